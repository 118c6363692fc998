import random

from agents.understanding import understand
from nodewright import recipes as r

STEPS, CFG = r.SetSetting("steps", 30), r.SetSetting("cfg", 5)
READINGS = {
    "30 steps cfg 5": [STEPS, CFG],
    "steps 30 cfg 5": [STEPS, CFG],
    "could you use thirty steps?": [STEPS],
    "go from 20 steps to 30": [STEPS],
    "20 steps is too few, use 30": [STEPS],
    "步数改成三十，CFG 设为 5": [STEPS, CFG],
    "ten fewer steps": [r.SetSetting("steps", -10, "plus")],
    "步数翻倍": [r.SetSetting("steps", 2, "times")],
    "cfg a bit lower": [r.SetSetting("cfg", 0.85, "times")],
    "use DPM++ 2M Karras": [r.SetSetting("sampler", "dpmpp_2m"), r.SetSetting("scheduler", "karras")],
    "make it 16:9 and 5 seconds long": [r.SetSize(aspect="16:9"), r.SetLength(5, "seconds")],
    "prompt: a cat and a dog, portrait, 8k, and use 30 steps": [
        r.EditPrompt("a cat and a dog, portrait, 8k"),
        STEPS,
    ],
    'set the prompt to "30 steps, upscale"': [r.EditPrompt("30 steps, upscale")],
    "add fog, rain and snow to the negative prompt": [
        r.EditPrompt("fog, rain and snow", "negative", "append")
    ],
    "change the lighthouse to a tower": [r.EditPrompt("tower", how="replace", old="lighthouse")],
    "add the ink LoRA, strength 0.7": [r.AddLora("sd15_ink_style.safetensors", 0.7)],
    "turn the lora down to 0.4": [r.WeighLora(0.4)],
    "swap the ink lora for clay": [r.AddLora("clay")],
    "加高清修复，放大两倍": [r.HiresFix(2)],
    "改成图生图，重绘幅度 0.5": [r.ImageToImage(0.5)],
    "左右各扩展 128 像素": [r.Outpaint(128, 128)],
    "保持人物不变，改成油画风格": [r.Restyle("油画", "character")],
    "port it from SD1.5 to SDXL": [r.UseModel("SDXL")],
    "use 30 steps without changing the seed": [
        STEPS,
    ],
    "30 steps, leave the rest alone": [
        STEPS,
    ],
    "stpes 30 so I can compare": [STEPS],
    "步数拉到30": [STEPS],
    "cfg 5 not 8": [CFG],
    "knock 5 off the step count": [r.SetSetting("steps", -5, "plus")],
    "I had luck with seed 88, go back to that one": [r.SetSeed(88)],
    "随机种子就用88": [r.SetSeed(88)],
    "I want a rusty robot watering tulips": [r.EditPrompt("a rusty robot watering tulips", how="append")],
    "negatives: add fog": [r.EditPrompt("fog", "negative", "append")],
    "提示词后面补一句 soft light": [r.EditPrompt("soft light", how="append")],
    "改成局部重绘，原图a.png，蒙版b.png": [r.Inpaint("a.png", "b.png")],
    "depth controlnet, strenght 0.7": [r.AddControlNet("depth", 0.7)],
    "sd15_ink_style @ 0.8": [r.AddLora("sd15_ink_style.safetensors", 0.8)],
    "8 seconds long at 24 fps": [r.SetSetting("fps", 24), r.SetLength(8, "seconds")],
    "use 30 steps not 25": [STEPS],
    "use heun not euler": [r.SetSetting("sampler", "heun")],
    "make it a portrait of a sailor": [r.EditPrompt("a sailor")],
    "remove the lighthouse": [r.EditPrompt("lighthouse", how="remove")],
    "don't add a hires fix": [],
}


NO_CHANGE = [
    *(
        "are 30 steps enough?",
        "30 steps?",
        "what if I add a LoRA and use 30 steps",
        "步数改成 30 会更好吗",
    ),
    *("I used 30 steps yesterday", "it crashes with 30 steps", "recommend a LoRA", "try cfg 4 to 8"),
    *(
        "my friend had 12 steps and euler",
        "set my monitor to 60 fps",
        "order me 4 prints at 30x40",
        "群里有人说12步更好",
    ),
    *("put FreeU on the model", "加一个 EasyCache 节点来跳过一些采样步骤", "save it as a WebP at 16 fps"),
    *("highly detailed, 8k", "make it 2 steps faster"),
    *(
        "change the prompt to something darker",
        "提示词改成英文",
        "make the prompt shorter",
        "outpaint to 16:9",
    ),
    *("add a canny controlnet for the first half of the steps", "upscale only the face"),
    *("cfg 4, 6 and 8", "make me a workflow for upscaling", "fix the lighting", "帮我做一个图生图的工作流"),
]


async def test_requests_give_their_recipes(recipes):
    assert {words: found for words in READINGS if (found := await recipes(words)) != READINGS[words]} == {}


async def test_what_asks_for_no_change_gives_none(orders):
    asked = {
        words: [given for tool, given in await orders(words) if tool == "apply_recipes"]
        for words in NO_CHANGE
    }
    assert {words: found for words, found in asked.items() if any(each["recipes"] for each in found)} == {}


async def test_what_is_to_stay_is_held_or_locked(orders):
    [(_, given)] = await orders("use 30 steps without changing the seed")
    assert given["keep"] == ["seed"]
    assert await orders("lock the prompt and the cfg") == [
        ("lock", {"what": "prompt"}),
        ("lock", {"what": "cfg"}),
    ]


async def test_what_is_not_understood_is_handed_back(bench):
    for rest in ("make her wink", "no dogs please", "不要出现人"):
        understood = await understand(f"use 30 steps, {rest}", bench)
        assert (len(understood.orders[0].arguments["recipes"]), understood.unread) == (1, rest)


async def test_it_is_complete_only_when_every_word_is_accounted_for(bench):
    complete = {
        "30 steps, cfg 5": True,
        'set the prompt to "a fox"': True,
        "prompt: a fox, at night": True,
        "请把步数改成三十": True,
        "set the prompt to a fox": False,
        "add a moon": False,
        "add stars": False,
        "lower the cfg to 5, please": True,
        "30 steps at most": False,
        "30 steps then back": False,
        "keep text and watermarks out of it": False,
        "undo that and set cfg to 5": False,
        "30 steps for my banner": False,
        "30 steps, and make her wink": False,
        "30 steps, it is for a poster": False,
    }
    assert {words: (await understand(words, bench)).is_complete for words in complete} == complete


async def test_a_supposition_gets_a_button_and_no_change(bench):
    understood = await understand("maybe one day I will use 30 steps", bench)
    assert not understood.orders
    assert understood.nearest[0].label.en == "Set a value: steps 30"


async def test_no_jumble_of_words_makes_it_fail(bench):
    rng = random.Random(0)
    odd = [
        "0x",
        "0:0",
        "#9",
        '"',
        "-1",
        "\ue000",
        "a.json",
        "b.png",
        "9" * 30,
        "0",
        "第",
        "二十十",
        "try",
        "back",
    ]
    words = [*" ".join([*READINGS, *NO_CHANGE]).split(), *odd * 3]
    for _ in range(300):
        message = " ".join(rng.choices(words, k=rng.randint(1, 9)))
        understood = await understand(message, bench)
        assert not (understood.is_complete and understood.unread), message


async def test_the_checkpoints_own_vae_is_no_files_name(recipes):
    expected = {
        "use the checkpoint's own VAE": "",
        "use the built-in VAE": "",
        "switch to the baked vae": "",
        "use the VAE from the checkpoint": "",
        "用模型自带的VAE": "",
        "VAE换成大模型内置的": "",
        "use the anime vae model": "anime",
        "use ae instead of the baked vae": "ae",
    }
    for words, name in expected.items():
        assert [(each.recipe, each.name) for each in await recipes(words)] == [("vae", name)], words
