from agents.understanding import understand


def brief(axis):
    values = ",".join(axis.get("values", ())) or axis.get("count", "")
    return f"{'&' * axis.get('together', False)}{axis['input']}={values}"


SWEEPS = {
    "Try cfg 4 to 8 against three samplers": "cfg=4:8 sampler=3",
    "please sweep cfg from 4 to 8 in steps of 0.5": "cfg=4:8:0.5",
    "sweep cfg 4-8 by 2 x steps 10, 20 and 30": "cfg=4:8:2 steps=10,20,30",
    "sweep cfg 4 to 8 by 3 samplers": "cfg=4:8 sampler=3",
    "try cfg between 2 and 4": "cfg=2:4",
    "try 20, 30 and 40 steps": "steps=20,30,40",
    "try cfg 4, 6 and steps 20, 30": "cfg=4,6 steps=20,30",
    "try cfg 4, 6 and 8 with 30 steps": "cfg=4,6,8 steps=30",
    "try cfg 4 to 8 and three samplers": "cfg=4:8 sampler=3",
    "test cfg values of 3, 5, 7 and see which is best": "cfg=3,5,7",
    "compare seeds": "seed=",
    "try 6 seeds": "seed=6",
    "try a few different seeds": "seed=",
    "try 5 cfg values": "cfg=5",
    "compare all schedulers": "scheduler=200",
    "sweep cfg and steps": "cfg= steps=",
    "make an XY plot of cfg vs steps": "cfg= steps=",
    "sweep cfg with 4, 6 and 8": "cfg=4,6,8",
    "compare euler and DPM++ 2M": "sampler=euler,dpmpp_2m",
    "euler vs heun": "sampler=euler,heun",
    "try cfg 4 to 8 against euler and heun": "cfg=4:8 sampler=euler,heun",
    "sweep 5.cfg=4:8:2 against 5.scheduler=karras,normal": "5.cfg=4:8:2 5.scheduler=karras,normal",
    "vary the steps of node 5 from 10 to 20": "5.steps=10:20",
    "try batch size 1, 2": "batch_size=1,2",
    "try width 512, 768 together with height 768, 512": "width=512,768 &height=768,512",
    'compare the prompts "a cat, with 3 seeds" and "a dog"': "prompt=a cat, with 3 seeds,a dog",
    "compare the models dreamy and sdxl_base_1.0.safetensors": "model=dreamy,sdxl_base_1.0.safetensors",
    "try lora strength 0.4 to 1": "lora_strength=0.4:1",
    "loras A and B at strength 0.5 and 1": "lora=A,B lora_strength=0.5,1",
    "try the loras ink and neon glow at 0.5 and 1": "lora=ink,neon glow lora_strength=0.5,1",
    "compare loras a.safetensors, b.safetensors at strength 0.5 and 1": (
        "lora=a.safetensors,b.safetensors lora_strength=0.5,1"
    ),
    "sweep loras none and ink at strengths 0.5 and 1": "lora=(none),ink lora_strength=0.5,1",
    "对比 lora ink 和 neon，强度 0.5 和 1": "lora=ink,neon lora_strength=0.5,1",
    "run it with these images": "image=",
    "试试 cfg 4 到 8，搭配三种采样器": "cfg=4:8 sampler=3",
    "试试cfg从4到8和三个采样器": "cfg=4:8 sampler=3",
    "扫描步数10到30，步长5": "steps=10:30:5",
    "对比一下不同的种子": "seed=",
    "试试20、30、40步": "steps=20,30,40",
    "对比 euler 和 heun 的效果": "sampler=euler,heun",
    "把重绘幅度0.3到0.7都试一下": "denoise=0.3:0.7",
    "对比提示词“一只猫”和“一只狗”": "prompt=一只猫,一只狗",
}
OTHERS = {
    "sweep": ("propose_sweep", {}),
    "try different settings": ("propose_sweep", {}),
    "做个参数扫描": ("propose_sweep", {}),
    "A/B snapshots 2 and 5": ("run_sweep", {"versions": [2, 5]}),
    "A/B the last two versions": ("run_sweep", {"versions": [1]}),
    "对比最近两个版本": ("run_sweep", {"versions": [1]}),
    "resume the sweep": ("resume_sweep", {}),
    "继续扫描": ("resume_sweep", {}),
    "retry the failed cells": ("resume_sweep", {"retry": True}),
    "show sweep 2": ("show_sweep", {"sweep": 2}),
    "adopt the winner": ("adopt_cell", {}),
    "采用第三格": ("adopt_cell", {"cell": 3}),
    "refine around the best": ("refine_sweep", {}),
    "rate cell 3 five stars": ("rate_cell", {"cell": 3, "stars": 5}),
    "给第2格打4星": ("rate_cell", {"cell": 2, "stars": 4}),
    "cell 2 is better than cell 1": ("pick_cell", {"winner": 2, "loser": 1}),
    "make a contact sheet": ("report_sweep", {}),
    "export the experiment": ("export_archive", {}),
}
NOT_SWEEPS = [
    *(
        "set cfg to 4",
        "try 30 steps",
        "try cfg 4 and 30 steps",
        "try a different seed",
        "try another sampler",
    ),
    *(
        "try euler",
        "try seed 42",
        "try the sdxl model",
        "try it with a cat and a dog",
        'try "a cat, sitting"',
    ),
    *(
        "compare SDXL and Flux",
        "try a model with better hands",
        "try 512 x 768",
        "try more steps",
        "generate 4 images",
    ),
    *(
        "try 4 images",
        "try -1 seed",
        "sweep the leaves off the path",
        "make a grid of cats",
        "run it with 30 steps",
    ),
    *("试试30步", "换个种子试试", "把cfg改成4", "比较暗", "试试种子42", "try steps", "what is cfg vs steps"),
]


async def test_sentences_give_their_axes(bench):
    read = {sentence: (await understand(sentence, bench)).orders for sentence in SWEEPS}
    axes = {
        s: " ".join(brief(a) for order in orders for a in order.arguments.get("axes", ()))
        for s, orders in read.items()
    }
    assert {sentence: found for sentence, found in axes.items() if found != SWEEPS[sentence]} == {}


async def test_a_comma_between_two_digits_is_left_for_the_tool_to_ask_about(bench):
    expected = {
        "try cfg 4,5 and 6,5": ["4,5", "6,5"],
        "try lora strength 0,5, 1": ["0,5", "1"],
        "try cfg 4,5": ["4,5"],
        "try cfg 4,8": ["4", "8"],
        "try cfg 4,5,6": ["4", "5", "6"],
    }
    read = {sentence: (await understand(sentence, bench)).orders[0] for sentence in expected}
    assert {sentence: order.arguments["axes"][0]["values"] for sentence, order in read.items()} == expected


async def test_sentences_about_a_sweep(bench):
    read = {s: [(o.tool, o.arguments) for o in (await understand(s, bench)).orders] for s in OTHERS}
    assert {sentence: found for sentence, found in read.items() if found != [OTHERS[sentence]]} == {}


async def test_other_requests_are_left_alone(orders):
    assert [words for words in NOT_SWEEPS if any("sweep" in tool for tool, _ in await orders(words))] == []
