"""An input that the workflow has, and whose name is also a word of the lexicon."""

import pytest

from tests.support.workflows import node, text_to_image
from tests.tools.sweep.test_sweeps import sent

GRAIN = {
    "1": node("EmptyImage", width=64, height=64, batch_size=1, color=0),
    "2": node("ImageAddNoise", image=["1", 0], seed=5, strength=0.5),
    "4": node("SaveImage", images=["2", 0], filename_prefix="grain"),
}
WITH_LORA = text_to_image(sampler={"model": ["8", 0]}) | {
    "8": node(
        "LoraLoaderModelOnly", model=["1", 0], lora_name="sd15_ink_style.safetensors", strength_model=1
    ),
    "9": node("ImageAddNoise", image=["6", 0], seed=5, strength=0.5),
    "10": node("PreviewImage", images=["9", 0]),
}
CONTROLLED = {
    "9": node("ControlNetApply", conditioning=["2", 0], strength=1.0),
    "10": node("KSampler", positive=["9", 0]),
    "11": node("SaveLatent", samples=["10", 0]),
}


def adjusted(**inputs):
    """A pack's node with these numbers, behind a sampler."""
    return text_to_image() | {
        "9": node("Adjust", image=["6", 0], **inputs),
        "10": node("PreviewImage", images=["9", 0]),
    }


@pytest.mark.parametrize(
    "words",
    [
        "try strength 0.1 and 0.3",
        "对比一下 strength 0.1、0.3",
        "try 2.strength 0.1, 0.3",
        "试试强度 0.1 和 0.3",
    ],
)
async def test_it_is_swept(chat, comfyui, words):
    await chat.send(words, GRAIN)
    assert sorted(sent(comfyui, "strength", "2")) == [0.1, 0.3]


@pytest.mark.parametrize(
    "words",
    ["strength 0.25", "set 2.strength to 0.25", "2.strength 0.25", "halve the strength", "强度改成0.25"],
)
async def test_it_is_set(chat, words):
    await chat.send(words, GRAIN)
    assert chat.inputs("2")["strength"] == 0.25


@pytest.mark.parametrize(
    ("document", "words", "meant"),
    [
        (GRAIN, "try strength 0,2 and 0,7", "strength"),
        (GRAIN, "sweep strength", "strength"),
        (GRAIN, "try lora strength 0.2, 0.7", "lora_strength"),
        (WITH_LORA, "try strength 0.2, 0.7", "lora_strength"),
        (WITH_LORA, "try 9.strength 0.2, 0.7", "9.strength"),
        (WITH_LORA, "vary the strength of node 9 from 0.2 to 0.7", "9.strength"),
        (WITH_LORA, "try 5.scheduler karras, normal", "5.scheduler"),
        (text_to_image() | CONTROLLED, "try strength 0.2, 0.7", "controlnet_strength"),
        (adjusted(weight=1.0), "try weight 1, 1.5", "weight"),
        (adjusted(amount=1.0), "sweep amount 1, 1.5", "amount"),
    ],
)
async def test_which_input_a_sweep_means(bench, orders, document, words, meant):
    await bench.adopt(document, "mine.json")
    [(_, arguments)] = await orders(words)
    assert [axis["input"] for axis in arguments["axes"]] == [meant]


@pytest.mark.parametrize(
    ("document", "words", "meant"),
    [
        (adjusted(noise=1.0), "set noise to 0.2", ["set noise"]),
        (adjusted(noise=1.0), "add noise to the negative prompt", ["prompt "]),
        (adjusted(size=3), "size 768", ["size "]),
        (adjusted(strength=1.0), "add the ink lora at strength 0.5", ["add_lora sd15_ink_style.safetensors"]),
        (text_to_image(), "1.steps 30 2.cfg 5", ["set steps", "set cfg"]),
    ],
)
async def test_which_change_is_meant(bench, recipes, document, words, meant):
    await bench.adopt(document, "mine.json")
    assert [f"{each.recipe} {getattr(each, 'name', '')}" for each in await recipes(words)] == meant
