"""Recipes on workflows that keep their values behind pipes, constants and presets."""

import pytest

from nodewright import recipes as r
from nodewright.graph.workflow import Workflow
from tests.support.pack_nodes import LORA, SIZES, all_in_one, piped, pre_sampled, unpacked, with_packs
from tests.support.workflows import node, text_to_image


def changes(document, recipe, **supplies):
    """What differs afterwards, by "node.input". No node may have gone."""
    after = r.apply_recipe(recipe, with_packs(document), r.Supplies(**supplies)).workflow.to_api()
    assert after.keys() >= document.keys()
    return {
        f"{key}.{name}": value
        for key, each in after.items()
        for name, value in each["inputs"].items()
        if document.get(key, {}).get("inputs", {}).get(name) != value
    }


def sized(width, height, **nodes):
    latent = node("EmptyLatentImage", width=width, height=height, batch_size=1)
    return text_to_image() | {"4": latent} | {name.removeprefix("n"): each for name, each in nodes.items()}


def test_each_prompt_goes_into_its_own_box():
    assert changes(unpacked(), r.EditPrompt("a fox")) == {"2.text": "a fox"}
    assert changes(all_in_one(), r.EditPrompt("a fox")) == {"1.positive": "a fox"}
    assert changes(all_in_one(), r.EditPrompt("fog", "negative", "append")) == {"1.negative": "blurry, fog"}


def test_a_size_is_set_at_its_constants_and_through_their_sums():
    half = node("ComfyMathExpression", expression="a / 2", **{"values.a": ["9", 0]})
    document = sized(
        ["8", 0], ["10", 1], n8=node("INTConstant", value=512), n9=node("INTConstant", value=1024), n10=half
    )
    assert changes(document, r.SetSize(640, 896)) == {"8.value": 640, "9.value": 1792}


def test_one_constant_for_both_sides_is_parted_only_when_they_differ():
    document = sized(["8", 0], ["8", 0], n8=node("INTConstant", value=512))
    assert changes(document, r.SetSize(640, 896)) == {"8.value": 640, "4.height": 896}
    assert changes(document, r.SetSize(640, 640)) == {"8.value": 640}


def test_an_editors_primitive_for_both_sides_is_parted():
    workflow = with_packs(sized(["8", 0], ["8", 0], n8=node("PrimitiveInt", value=512)))
    editor = workflow.to_editor()
    (primitive,) = (each for each in editor["nodes"] if each["type"] == "PrimitiveInt")
    primitive |= {"type": "PrimitiveNode", "inputs": []}
    graph = r.apply_recipe(r.SetSize(640, 896), Workflow(editor, workflow.catalog)).workflow.graph
    assert [graph.value(graph.nodes["4"], side) for side in ("width", "height")] == [640, 896]


def test_one_text_for_both_prompts_is_parted():
    document = text_to_image(positive={"text": ["8", 0]}, negative={"text": ["8", 0]})
    document["8"] = node("PrimitiveString", value="rain")
    assert changes(document, r.EditPrompt("a fox")) == {"8.value": "a fox", "3.text": "rain"}
    assert changes(document, r.EditPrompt("fog", "negative")) == {"3.text": "fog"}


def test_a_preset_gives_way_to_the_size():
    own = {"1.resolution": SIZES[0], "1.empty_latent_width": 640, "1.empty_latent_height": 896}
    assert changes(pre_sampled(), r.SetSize(640, 896)) == own
    shape = node("Shape", width=64, height=64, aspect_ratio=SIZES[1], swap_dimensions="On")
    swapped = {"8.aspect_ratio": SIZES[0], "8.width": 896, "8.height": 640}
    assert changes(sized(["8", 0], ["8", 1], n8=shape), r.SetSize(640, 896)) == swapped


def test_a_list_with_no_custom_size():
    document = text_to_image() | {"4": node("Canvas", dimensions=SIZES[1])}
    assert changes(document, r.SetSize(640, 896)) == {"4.dimensions": SIZES[2]}
    changed = changes(document, r.SetSize(704, 704))
    new = changed["5.latent_image"][0]
    assert (changed[f"{new}.width"], changed[f"{new}.height"]) == (704, 704)


def test_a_global_seed_is_set_and_held():
    document = pre_sampled() | {"9": node("easy globalSeed", value=3, action="randomize")}
    assert changes(document, r.SetSeed(42)) == {"2.seed": 42, "9.value": 42, "9.action": "fixed"}


def answers(document, recipe):
    with pytest.raises(r.NeedsChoice) as asked:
        changes(document, recipe)
    return [changes(document, recipe, places=places) for _, places in asked.value.choices]


def test_two_unrelated_prompts_are_asked_about():
    document = text_to_image(sampler={"positive": ["9", 0]}) | {
        "8": node("CLIPTextEncode", text="volcano", clip=["1", 1]),
        "9": node("ConditioningCombine", conditioning_1=["2", 0], conditioning_2=["8", 0]),
    }
    one, other = {"2.text": "a fox"}, {"8.text": "a fox"}
    assert answers(document, r.EditPrompt("a fox")) == [one, other, one | other]
    assert changes(document, r.EditPrompt("hill", how="replace", old="volcano")) == {"8.text": "hill"}


def test_a_caption_is_replaced_only_when_the_user_says_so():
    document = text_to_image(positive={"text": ["9", 0]}) | {
        "8": node("LoadImage", image="photo.png"),
        "9": node("Captioner", image=["8", 0], prompt="Describe this."),
    }
    assert answers(document, r.EditPrompt("a fox")) == [{"2.text": "a fox"}]


def test_a_sum_that_cannot_give_the_value_is_asked_about():
    document = text_to_image(sampler={"steps": ["9", 1]}) | {
        "8": node("INTConstant", value=5),
        "9": node("ComfyMathExpression", expression="a * 4", **{"values.a": ["8", 0]}),
    }
    assert changes(document, r.SetSetting("steps", 28)) == {"8.value": 7}
    assert answers(document, r.SetSetting("steps", 23)) == [{"5.steps": 23}]


@pytest.mark.parametrize("document", [all_in_one(), pre_sampled()])
def test_a_lora_goes_into_a_loaders_own_slot_and_out_again(document):
    assert changes(document, r.AddLora(LORA, 0.6)) == {"1.lora_name": LORA, "1.lora_model_strength": 0.6}
    loaded = r.apply_recipe(r.AddLora(LORA), with_packs(document)).workflow.to_api()
    assert changes(loaded, r.RemoveLora()) == {"1.lora_name": "None"}


def test_a_lora_goes_in_before_the_pipe():
    changed = changes(piped(), r.AddLora(LORA))
    assert changed[f"{changed['20.model'][0]}.lora_name"] == LORA


@pytest.mark.parametrize("recipe", [r.AddControlNet(), r.HiresFix(), r.ImageToImage()])
def test_what_cannot_be_wired_into_a_pipe_is_declined(recipe):
    with pytest.raises(r.RecipeError, match="through a pipe"):
        changes(pre_sampled(), recipe)


def test_constants_outlive_the_node_that_used_them():
    document = sized(["8", 0], 512, n8=node("INTConstant", value=512))
    after = r.apply_recipe(r.ImageToImage(), with_packs(document)).workflow.graph
    assert ("8" in after.nodes, "4" in after.nodes) == (True, False)


def test_a_model_behind_a_pipe_is_changed_in_its_loader():
    suited = {"5.sampler_name": "dpmpp_2m", "5.scheduler": "karras", "5.steps": 25}
    assert changes(unpacked(), r.UseModel("SDXL")) == {"1.ckpt_name": "sdxl_base_1.0.safetensors", **suited}


def test_an_empty_latent_that_a_picture_replaces_is_not_the_size():
    document = pre_sampled() | {"9": node("LoadImage", image="photo.png")}
    document["2"]["inputs"]["image_to_latent"] = ["9", 0]
    with pytest.raises(r.RecipeError, match="no size"):
        changes(document, r.SetSize(640, 896))


def test_an_all_in_one_loader_picks_the_checkpoints_vae_from_its_list():
    document = all_in_one()
    document["1"]["class_type"] = "Loader With VAE"
    document["1"]["inputs"]["vae_name"] = "other.safetensors"
    assert changes(document, r.UseVae()) == {"1.vae_name": "Baked VAE"}
