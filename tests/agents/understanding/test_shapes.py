"""Recipes on workflows that are more than one sampler and one picture."""

import pytest

from nodewright import recipes as r
from tests.support.workflows import node, text_to_image, workflow

LORAS = ["ink.safetensors", "clay.safetensors"]
PICTURES = ["photo.png", "a.png", "b.png"]


@pytest.fixture
def asked(bench, recipes):
    async def after(words, document):
        flow = workflow(document, loras=LORAS, input=PICTURES)
        bench.catalog = flow.catalog
        await bench.adopt(document, "mine.json")
        for recipe in await recipes(words):
            flow = r.apply_recipe(recipe, flow).workflow
        return {key: entry["inputs"] for key, entry in flow.to_api().items()}

    return after


def hires():
    document = text_to_image(decode={"samples": ["9", 0]})
    size = {"width": 768, "height": 768, "upscale_method": "bislerp", "crop": "disabled"}
    second = document["5"]["inputs"] | {"latent_image": ["8", 0], "denoise": 0.5}
    return document | {"8": node("LatentUpscale", samples=["5", 0], **size), "9": node("KSampler", **second)}


async def test_a_hires_pass_to_a_fixed_size_is_adjusted_and_not_doubled(asked):
    after = await asked("hires fix 2x, denoise 0.3", hires())
    assert (len(after), after["8"]["width"], after["9"]["denoise"]) == (9, 1024, 0.3)


async def test_it_follows_a_new_shape(asked):
    after = await asked("512x768", hires())
    assert (after["8"]["width"], after["8"]["height"]) == (768, 1152)


async def test_a_size_is_set_on_the_blank_picture_that_it_is_measured_from(asked):
    document = text_to_image(latent={"width": ["9", 0], "height": ["9", 1]}) | {
        "8": node("EmptyImage", width=512, height=512, batch_size=1, color=0),
        "9": node("GetImageSize", image=["8", 0]),
    }
    after = await asked("768x512", document)
    assert (after["8"]["width"], after["4"]["width"]) == (768, ["9", 0])


def test_a_masked_picture_is_not_cropped_without_its_mask():
    masked = r.apply_recipe(r.Inpaint("photo.png"), workflow()).workflow
    with pytest.raises(r.RecipeError, match="its mask"):
        r.apply_recipe(r.SetSize(aspect="16:9"), masked)


async def test_a_hires_pass_goes_before_a_detailer(asked):
    inputs = {name: value for name, value in text_to_image()["5"]["inputs"].items() if name != "latent_image"}
    document = text_to_image(save={"images": ["8", 0]}) | {
        "8": node("FaceDetailer", image=["6", 0], **inputs)
    }
    after = await asked("add a hires fix", document)
    assert after["7"]["images"] == ["8", 0]
    assert after[after["6"]["samples"][0]]["denoise"] == 0.5


async def test_a_picture_goes_to_the_frame_that_was_named(asked):
    wires = {
        "positive": ["2", 0],
        "negative": ["3", 0],
        "vae": ["1", 2],
        "start_image": ["8", 0],
        "end_image": ["9", 0],
    }
    document = text_to_image(sampler={"latent_image": ["4", 2]}) | {
        "4": node("WanFirstLastFrameToVideo", width=512, height=512, length=33, batch_size=1, **wires),
        "8": node("LoadImage", image="a.png"),
        "9": node("LoadImage", image="b.png"),
    }
    after = await asked("use photo.png as the last frame", document)
    assert (after["8"]["image"], after["9"]["image"]) == ("a.png", "photo.png")


@pytest.mark.parametrize("words", ["set the second lora to 0.5", "把第二个LoRA的权重改成0.5"])
async def test_a_lora_is_known_by_its_place(words, asked):
    document = text_to_image(sampler={"model": ["9", 0]}) | {
        key: node("LoraLoaderModelOnly", model=[source, 0], lora_name=name, strength_model=1.0)
        for key, source, name in zip("89", "18", LORAS, strict=True)
    }
    after = await asked(words, document)
    assert (after["8"]["strength_model"], after["9"]["strength_model"]) == (1.0, 0.5)


async def test_a_duration_in_seconds_is_no_frame_count(recipes):
    assert await recipes("set the duration to 30 seconds") == [r.SetLength(30, "seconds")]


async def test_a_port_keeps_a_seed_node_and_takes_the_detailer_along(asked):
    inputs = {name: value for name, value in text_to_image()["5"]["inputs"].items() if name != "latent_image"}
    document = text_to_image(sampler={"seed": ["9", 0]}, save={"images": ["8", 0]}) | {
        "8": node("FaceDetailer", image=["6", 0], **inputs),
        "9": node("Seed (rgthree)", seed=5),
    }
    after = await asked("port it to SDXL", document)
    assert (after["5"]["seed"], after["8"]["model"]) == (["9", 0], after["5"]["model"])
    assert after[after["8"]["model"][0]]["ckpt_name"] == "sdxl_base_1.0.safetensors"


async def test_an_edit_model_takes_an_instruction_as_its_prompt(asked, recipes):
    document = text_to_image(sampler={"positive": ["8", 0]}) | {
        "8": node("ReferenceLatent", conditioning=["2", 0], latent=["4", 0])
    }
    assert await recipes("change her hair to blonde") == []
    assert (await asked("change her hair to blonde", document))["2"]["text"] == "change her hair to blonde"
    assert [await recipes(words) for words in ("add a FreeU", "remove the errors")] == [[], []]


def test_chinese_for_a_model_that_reads_english_is_noted():
    [note] = r.apply_recipe(r.EditPrompt("一只猫"), workflow()).notes
    assert "English" in note.en
