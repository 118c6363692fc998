import pytest

from nodewright import recipes as r
from nodewright.graph.edits import AddNode, SetMode
from nodewright.graph.workflow import Workflow
from nodewright.recipes.locks import Lock, Locked
from nodewright.semantics.pipeline import family_of_workflow
from tests.support.workflows import node, text_to_image, workflow


def one(graph, kind):
    [found] = graph.of_type(kind)
    return found


def path(graph, node, *inputs):
    """The types of the nodes met by following these inputs back."""
    return [(node := graph.source(node, name)).type for name in inputs]


def texts(graph):
    return [node.inputs["text"] for node in graph.of_type("CLIPTextEncode")]


def test_values_are_found_by_role(sd15, cook):
    graph = cook(
        sd15,
        r.SetSetting("steps", 2, "times"),
        r.SetSetting("sampler", "Euler a"),
        r.SetSeed(9),
        r.SetSize(aspect="16:9"),
    )
    sampler, latent = one(graph, "KSampler").inputs, one(graph, "EmptyLatentImage").inputs
    assert (sampler["steps"], sampler["sampler_name"], sampler["seed"]) == (40, "euler_ancestral", 9)
    assert (latent["width"], latent["height"]) == (680, 384)


def test_values_are_found_behind_a_guider(flux, cook):
    graph = cook(flux, r.SetSetting("steps", 30), r.SetSeed(9), r.SetSetting("guidance", 2.5))
    assert (one(graph, "BasicScheduler").inputs["steps"], one(graph, "RandomNoise").inputs["noise_seed"]) == (
        30,
        9,
    )
    assert graph.source(one(graph, "BasicGuider"), "conditioning").inputs["guidance"] == 2.5


def test_two_samplers_keep_their_shares_of_the_steps(wan, cook):
    graph = cook(wan, r.SetSetting("steps", 30), r.SetLength(3, "seconds"))
    marks = [
        [n.inputs[k] for k in ("steps", "start_at_step", "end_at_step")]
        for n in graph.of_type("KSamplerAdvanced")
    ]
    assert marks == [[30, 0, 15], [30, 15, 10000]]
    assert one(graph, "EmptyHunyuanLatentVideo").inputs["length"] == 49


def test_prompts_are_edited_by_side(sd15, cook):
    edits = [
        r.EditPrompt("dusk", how="replace", old="dawn"),
        r.EditPrompt("blurry", "negative", "remove"),
        r.EditPrompt("fog", how="append"),
    ]
    assert texts(cook(sd15, *edits)) == ["a lighthouse at dusk, fog", "watermark"]


def test_a_lora_brings_its_trigger_words_and_takes_them_away(sd15, cook):
    triggers = {"sd15_ink_style.safetensors": ["inkwash"]}
    graph = cook(sd15, r.AddLora("ink", 0.6), trigger_words=triggers)
    assert path(graph, one(graph, "KSampler"), "positive", "clip") == ["CLIPTextEncode", "LoraLoader"]
    assert graph.source(one(graph, "KSampler"), "model").inputs["strength_model"] == 0.6
    assert texts(graph)[0] == "a lighthouse at dawn, inkwash"
    assert cook(sd15, r.AddLora("ink"), r.RemoveLora(), trigger_words=triggers).nodes == sd15.graph.nodes


def test_a_swapped_lora_keeps_the_strength(sd15, cook):
    lora = one(cook(sd15, r.AddLora("ink", 0.6), r.AddLora("clay", replaces="ink")), "LoraLoader").inputs
    assert (lora["lora_name"], lora["strength_model"]) == ("sd15_clay.safetensors", 0.6)


def test_each_wan_model_gets_its_half_of_the_speed_lora(wan, cook):
    graph = cook(wan, r.GoFaster())
    high, low = graph.of_type("KSamplerAdvanced")
    assert ["high" in graph.source(n, "model").inputs["lora_name"] for n in (high, low)] == [True, False]
    assert (
        high.inputs["steps"],
        high.inputs["end_at_step"],
        low.inputs["start_at_step"],
        low.inputs["cfg"],
    ) == (4, 2, 2, 1)


@pytest.mark.parametrize(
    ("recipe", "told"),
    [
        (r.AddLora("neon"), "for SDXL.*sd15_ink_style"),
        (r.AddLora("nothing like it"), "models/loras"),
        (r.AddControlNet("depth"), "No depth ControlNet for SD1.5"),
        (r.Upscale(model="Remacri"), "models/upscale_models"),
        (r.UseModel("Z-Image"), "qwen_3_4b"),
        (r.UseModel("Wan 2.1"), "cannot be carried over"),
        (r.ImageToImage(picture="absent.png"), "Attach it"),
        (r.SetSetting("steps", 0), "Not done"),
        (r.EditPrompt("zebra", how="remove"), "does not contain"),
    ],
)
def test_what_cannot_be_done_says_why(sd15, recipe, told):
    with pytest.raises(r.RecipeError, match=told):
        r.apply_recipe(recipe, sd15)


def test_a_controlnet_goes_between_the_prompts_and_the_sampler(sd15, flux, cook):
    graph = cook(sd15, r.AddControlNet("edge"))
    assert path(graph, one(graph, "KSampler"), "negative", "image", "image") == [
        "ControlNetApplyAdvanced",
        "Canny",
        "LoadImage",
    ]
    graph = cook(flux, r.AddControlNet("depth"))
    assert path(graph, one(graph, "BasicGuider"), "conditioning", "negative") == [
        "ControlNetApplyAdvanced",
        "ConditioningZeroOut",
    ]


@pytest.mark.parametrize(
    ("recipe", "inputs", "types"),
    [
        (r.ImageToImage(), ["pixels"], ["VAEEncode", "ImageScaleToTotalPixels"]),
        (r.Inpaint(mask="photo_mask.png"), ["mask"], ["SetLatentNoiseMask", "LoadImageMask"]),
        (r.Outpaint(left=64, picture="photo.png"), ["mask"], ["VAEEncodeForInpaint", "ImagePadForOutpaint"]),
    ],
)
def test_a_picture_takes_the_place_of_the_empty_latent(sd15, cook, recipe, inputs, types):
    graph = cook(sd15, recipe)
    assert path(graph, one(graph, "KSampler"), "latent_image", *inputs) == types
    assert not graph.of_type("EmptyLatentImage")


def test_with_no_picture_anywhere_one_is_asked_for():
    with pytest.raises(r.NeedsPicture):
        r.apply_recipe(r.ImageToImage(), workflow(input=[]))


def test_finishing_steps_follow_one_another(sd15, cook):
    graph = cook(sd15, r.HiresFix(), r.Upscale(2), r.AddText("Sale"))
    assert path(
        graph,
        one(graph, "SaveImage"),
        "images",
        "images",
        "image",
        "image",
        "samples",
        "latent_image",
        "samples",
    ) == [
        *(
            "TextOverlay",
            "ImageScaleBy",
            "ImageUpscaleWithModel",
            "VAEDecode",
            "KSampler",
            "LatentUpscaleBy",
            "KSampler",
        )
    ]
    assert one(graph, "ImageScaleBy").inputs["scale_by"] == 0.5


@pytest.mark.parametrize(
    ("recipe", "part"),
    [
        (r.HiresFix(), "hires_fix"),
        (r.Upscale(2), "upscale"),
        (r.AddControlNet(), "controlnet"),
        (r.AddText("a"), "text"),
    ],
)
def test_a_part_comes_out_as_it_went_in(sd15, cook, recipe, part):
    assert cook(sd15, recipe, r.RemovePart(part)).nodes == sd15.graph.nodes


def test_a_bypassed_part_keeps_its_nodes(sd15, cook):
    graph = cook(sd15, r.AddControlNet(), r.RemovePart("controlnet", bypass=True))
    assert not graph.of_type("ControlNetApplyAdvanced")
    assert graph.of_type("ControlNetLoader")


def test_a_second_pass_on_a_custom_sampler_takes_the_last_sigmas(flux, cook):
    graph = cook(flux, r.HiresFix(), r.AddReference(), r.UseLessMemory())
    second = graph.source(graph.source(one(graph, "SaveImage"), "images"), "samples")
    assert (graph.source(second, "sigmas").type, second.inputs["sigmas"].slot) == ("SplitSigmasDenoise", 1)
    assert path(graph, one(graph, "BasicGuider"), "conditioning") == ["StyleModelApply"]
    assert one(graph, "UNETLoader").inputs["weight_dtype"] == "fp8_e4m3fn"


def test_a_restyle_holds_the_composition_by_the_picture(sd15, cook):
    graph = cook(sd15, r.Restyle("ink"), picture="photo.png")
    assert texts(graph)[0] == "ink style, a lighthouse at dawn"
    assert one(graph, "LoadImage").inputs["image"] == "photo.png"


def test_a_port_keeps_the_prompts_and_says_what_it_left(sd15):
    result = r.apply_recipe(r.UseModel("Flux"), r.apply_recipe(r.AddLora("ink"), sd15).workflow)
    graph = result.workflow.graph
    assert (family_of_workflow(graph).id, texts(graph)) == ("flux1", texts(sd15.graph))
    assert (one(graph, "KSampler").inputs["cfg"], one(graph, "EmptySD3LatentImage").inputs["width"]) == (
        1,
        1024,
    )
    assert not graph.of_type("CheckpointLoaderSimple", "LoraLoader")
    assert "sd15_ink_style" in result.notes[0].en


def test_a_port_between_one_video_model_and_two(wan, cook):
    assert one(cook(wan, r.UseModel("Wan 2.1")), "UNETLoader").inputs["unet_name"].startswith("wan2.1")
    graph = cook(wan, r.UseModel("Wan 2.1"), r.UseModel("Wan 2.2"))
    assert path(graph, one(graph, "VAEDecode"), "samples", "latent_image") == ["KSamplerAdvanced"] * 2


@pytest.mark.parametrize("is_other_first", [True, False])
def test_a_chain_goes_from_the_one_that_saves_to_the_one_that_loads(sd15, cook, is_other_first):
    follower = r.apply_recipe(r.ImageToImage(), sd15).workflow
    this, other = (follower, sd15) if is_other_first else (sd15, follower)
    graph = cook(this, r.Chain(), other=other.graph)
    assert path(graph, one(graph, "VAEEncode"), "pixels", "image", "samples") == [
        "ImageScaleToTotalPixels",
        "VAEDecode",
        "KSampler",
    ]
    assert not graph.of_type("LoadImage")


def test_dead_nodes_go_but_not_those_of_a_bypassed_part(installed, cook):
    steered = r.apply_recipe(
        r.AddControlNet(), Workflow(Workflow(text_to_image(), installed).to_editor(), installed)
    ).workflow
    resting = steered.apply(
        [SetMode(one(steered.graph, "ControlNetApplyAdvanced").id, "bypass"), AddNode("x", "EmptyImage")]
    )
    graph = cook(resting, r.RemoveDeadNodes())
    assert graph.of_type("Canny") and not graph.of_type("EmptyImage")
    assert len(cook(resting, r.RemoveDeadNodes(switched_off=True)).nodes) == len(text_to_image())


def test_tidying_moves_nodes_with_their_groups_and_nothing_else(installed):
    document = Workflow(text_to_image(), installed).to_editor()
    for raw in document["nodes"]:
        raw["pos"] = [5000, 5000] if raw["type"] == "CLIPTextEncode" else [0, 0]
    document["groups"] = [{"title": "Prompts", "bounding": [4900, 4900, 900, 900]}]
    after = r.apply_recipe(r.TidyLayout(), Workflow(document, installed)).workflow
    x, y, width, height = after.document["groups"][0]["bounding"]
    inside = [
        n["type"]
        for n in after.document["nodes"]
        if x < n["pos"][0] < x + width and y < n["pos"][1] < y + height
    ]
    assert inside == ["CLIPTextEncode"] * 2
    assert len({tuple(raw["pos"]) for raw in after.document["nodes"]}) == len(document["nodes"])
    assert after.to_api() == Workflow(document, installed).to_api()


def test_a_lock_refuses_what_is_asked_and_bends_what_is_incidental(sd15, cook):
    locks = [Lock(one(sd15.graph, "KSampler").id, "KSampler", "steps")]
    with pytest.raises(Locked):
        cook(sd15, r.SetSetting("steps", 30), locks=locks)
    sampler = one(cook(sd15, r.GoFaster(), locks=locks), "KSampler").inputs
    assert (sampler["steps"], sampler["sampler_name"]) == (20, "lcm")


def test_a_frame_rate_is_set_at_its_dial():
    document = text_to_image() | {
        "8": node("PrimitiveInt", "Frame Rate", value=25),
        "9": node("ComfyMathExpression", expression="a", **{"values.a": ["8", 0]}),
        "10": node("CreateVideo", images=["6", 0], fps=["9", 0]),
        "7": node("SaveVideo", video=["10", 0], filename_prefix="v", format="auto", codec="auto"),
    }
    after = r.apply_recipe(r.SetSetting("fps", 30), workflow(document)).workflow.to_api()
    assert (after["8"]["inputs"]["value"], after["10"]["inputs"]["fps"]) == (30, ["9", 0])


def test_a_port_prefers_a_model_that_is_not_distilled():
    files = ["sd15/dreamy_v1.safetensors", "sd_xl_turbo_1.0_fp16.safetensors", "inkyXL_v2.safetensors"]
    after = r.apply_recipe(r.UseModel("SDXL"), workflow(checkpoints=files)).workflow
    assert one(after.graph, "CheckpointLoaderSimple").inputs["ckpt_name"] == files[2]


def test_a_size_far_beyond_the_model_is_said_to_be():
    [note] = r.apply_recipe(r.SetSize(2048, 2048), workflow()).notes
    assert "far larger than SD1.5" in note.en


def test_the_checkpoints_own_vae_takes_the_loaders_place(installed, cook):
    document = text_to_image() | {
        "9": node("VAELoader", vae_name="gone.safetensors"),
        "6": node("VAEDecode", samples=["5", 0], vae=["9", 0]),
    }
    graph = cook(Workflow(document, installed), r.UseVae())
    assert path(graph, one(graph, "VAEDecode"), "vae") == ["CheckpointLoaderSimple"]
    assert not graph.of_type("VAELoader")


def test_a_vae_that_cannot_be_had_is_explained(sd15, flux, cook):
    for start, name, words in (
        (sd15, "", "already uses the checkpoint's own"),
        (flux, "", "no VAE of its own"),
        (sd15, "kl-f8", "No VAE that suits this model is installed"),
        (flux, "kl-f8", "These do: ae"),
    ):
        with pytest.raises(r.RecipeError, match=words):
            cook(start, r.UseVae(name))
