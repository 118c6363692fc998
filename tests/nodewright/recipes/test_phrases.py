import random

import pytest

from nodewright import recipes as r
from nodewright.recipes.phrases import Locking, read_request
from tests.support.workflows import workflow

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
    "add the ink LoRA, strength 0.7": [r.AddLora("ink", 0.7)],
    "turn the lora down to 0.4": [r.WeighLora(0.4)],
    "swap the ink lora for clay": [r.AddLora("clay", replaces="ink")],
    "加高清修复，放大两倍": [r.HiresFix(2)],
    "改成图生图，重绘幅度 0.5": [r.ImageToImage(0.5)],
    "左右各扩展 128 像素": [r.Outpaint(128, 128)],
    "保持人物不变，改成油画风格": [Locking("hold", ""), r.Restyle("油画", "character")],
    "port it from SD1.5 to SDXL": [r.UseModel("SDXL")],
    "use 30 steps without changing the seed": [STEPS, Locking("hold", "seed")],
    "lock the prompt and the cfg": [Locking("lock", "prompt"), Locking("lock", "cfg")],
    "30 steps, leave the rest alone": [STEPS, Locking("hold", "")],
    "stpes 30 so I can compare": [STEPS],
    "步数拉到30": [STEPS],
    "cfg 5 not 8": [CFG],
    "knock 5 off the step count": [r.SetSetting("steps", -5, "plus")],
    "I had luck with seed 88, go back to that one": [r.SetSeed(88)],
    "随机种子就用88": [r.SetSeed(88)],
    "I want a rusty robot watering tulips": [r.EditPrompt("a rusty robot watering tulips")],
    "negatives: add fog": [r.EditPrompt("fog", "negative", "append")],
    "提示词后面补一句 soft light": [r.EditPrompt("soft light", how="append")],
    "改成局部重绘，原图a.png，蒙版b.png": [r.Inpaint("a.png", "b.png")],
    "depth controlnet, strenght 0.7": [r.AddControlNet("depth", 0.7)],
    "sd15_ink_style @ 0.8": [r.WeighLora(0.8, "sd15_ink_style")],
    "8 seconds long at 24 fps": [r.SetSetting("fps", 24), r.SetLength(8, "seconds")],
    "use 30 steps not 25": [STEPS],
    "use heun not euler": [r.SetSetting("sampler", "heun")],
    "make it a portrait of a sailor": [r.EditPrompt("a portrait of a sailor")],
    "remove the lighthouse": [r.EditPrompt("lighthouse", how="remove")],
    "don't add a hires fix": [Locking("hold", "")],
}


@pytest.mark.parametrize("request_", READINGS)
def test_a_request_is_read_whole(request_):
    assert read_request(request_, workflow()) == (READINGS[request_], "")


@pytest.mark.parametrize(
    "words",
    [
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
        *("make it cinematic, highly detailed, 8k", "make it 2 steps faster"),
        *(
            "change the prompt to something darker",
            "提示词改成英文",
            "make the prompt shorter",
            "outpaint to 16:9",
        ),
        *("add a canny controlnet for the first half of the steps", "upscale only the face"),
        *("cfg 4, 6 and 8", "make me a workflow for upscaling", "fix the hands", "帮我做一个图生图的工作流"),
    ],
)
def test_what_is_no_rewrite_is_left_to_others(words):
    assert read_request(words, workflow()) is None


@pytest.mark.parametrize(
    "rest", ['make her "wink"', "no people should turn up", "keep it dark", "不要出现人"]
)
def test_what_is_not_understood_is_handed_back(rest):
    assert read_request(f"use 30 steps, {rest}", workflow()) == ([STEPS], rest)


def test_a_number_that_no_recipe_took_is_handed_back():
    assert read_request("4 images at 768", workflow()).unclear == "4 images at 768"


def test_no_jumble_of_words_makes_it_fail():
    rng, flow = random.Random(0), workflow()
    words = [*" ".join(READINGS).split(), "0x", "0:0", "#9", '"', "-1", "\ue000", "a.json", "b.png", "9" * 30]
    for _ in range(300):
        reading = read_request(" ".join(rng.choices(words, k=rng.randint(1, 9))), flow)
        assert reading is None or reading.wishes
