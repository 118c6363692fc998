import pytest

from nodewright.families import FAMILIES
from nodewright.graph.workflow import Workflow
from nodewright.install_facts import InstallFacts
from nodewright.installing.items import ModelInstall, Need, PackInstall
from nodewright.packs import pack_files
from nodewright.readiness.planning import Planner
from nodewright.readiness.wording import plan_json, plan_words, total_of
from nodewright.rules.engine import find_errors
from tests.support.installing import upscaling
from tests.support.workflows import catalog_with, node, text_to_image

SD15, SDXL = "sd15/dreamy_v1.safetensors", "sdxl_base_1.0.safetensors"
PACK = Need(
    name="pack", is_pack=True, source="github.com/a/pack", install=PackInstall(id="pack", is_registered=True)
)


def planner(document, *, links=(), **files):
    """Files in `links` can be downloaded, at 1 GB each. Every missing node is of one pack."""
    workflow = Workflow(document, catalog_with(**files))

    def need_of(wanted):
        install = ModelInstall(url="https://x/y", folder=wanted.folder, name=wanted.name)
        known = {"source": "x", "size": 10**9, "install": install} if wanted.name in links else {}
        return Need(name=wanted.name, target=f"models/{wanted.folder}", **known)

    packs = {each.type: PACK for each in workflow.graph if each.type not in workflow.catalog}
    return Planner(workflow, InstallFacts(), packs=packs, need_of=need_of)


def kinds(plan):
    return {line.title.en: "needless" if line.is_needless else line.way.kind for line in plan.lines}


def picking(plan, title, kind):
    [line] = [line for line in plan.lines if line.title.en == title]
    return plan.with_pick(line, next(way for way in line.ways if way.kind == kind))


def value(plan, node_id, name):
    return plan.changes.workflow.graph.nodes[node_id].inputs[name]


def with_lora(name, **changes):
    lora = node("LoraLoaderModelOnly", model=["1", 0], lora_name=name, strength_model=1.0)
    return text_to_image(sampler={"model": ["8", 0]}, **changes) | {"8": lora}


def with_text_node(**more):
    return text_to_image(positive={"text": ["8", 0]}) | {"8": node("Text Multiline", text="a fox"), **more}


def offered(document, **files):
    [problem] = find_errors(Workflow(document, catalog_with(**files)))
    return [fix.edits[0].value for fix in problem.fixes]


UNTELLING = {"ckpt_name": "plumBlossom_v3.safetensors"}


@pytest.mark.parametrize(
    ("document", "fitting"),
    [
        (text_to_image(loader={"ckpt_name": "juggernautXL_v9.safetensors"}), [SDXL]),
        (text_to_image(loader={"ckpt_name": "flux1-dev-fp8.safetensors"}), []),
        (text_to_image(loader=UNTELLING), [SD15]),
        (text_to_image(loader=UNTELLING, latent={"width": 832, "height": 1216}), [SDXL]),
        (
            with_lora("sd15_ink_style.safetensors", loader=UNTELLING, latent={"width": 1024, "height": 1024}),
            [SD15],
        ),
    ],
)
def test_a_checkpoint_is_offered_those_of_its_family_and_no_other(document, fitting):
    assert offered(document) == fitting
    plan = planner(document).plan()
    assert plan.lines[0].way.kind == ("substitute" if fitting else "by-hand")
    assert [value(plan, "1", "ckpt_name")] == (fitting or [document["1"]["inputs"]["ckpt_name"]])


def test_where_nothing_tells_the_family_all_are_offered_and_none_is_chosen():
    document = text_to_image(loader=UNTELLING, latent={"width": 832, "height": 832})
    assert sorted(offered(document)) == [SD15, SDXL]
    assert kinds(planner(document).plan()) == {UNTELLING["ckpt_name"]: "by-hand"}


def test_a_model_that_needs_other_settings_is_offered_with_a_warning_and_not_chosen():
    name = "dreamXL_lightning.safetensors"
    [line] = planner(text_to_image(loader={"ckpt_name": name}), links=[name]).plan().lines
    assert (line.way.kind, line.ways[0].edits[0].value) == ("install", SDXL)
    assert "lightning" in line.ways[0].notes[1].en


def test_the_total_follows_the_picks_and_the_preference():
    name = "juggernautXL_v9.safetensors"
    made = planner(with_lora("fox.safetensors", loader={"ckpt_name": name}), links=[name, "fox.safetensors"])
    plan = made.plan()
    assert (kinds(plan), plan.download_bytes) == ({name: "substitute", "fox.safetensors": "install"}, 10**9)
    both = made.plan(picking(plan, name, "install"))
    assert (total_of(both).en, both.changes.reasons) == ("Downloads 2 files: about 2.0 GB.", ())
    assert both.fingerprint == made.plan({}, "as-saved").fingerprint != plan.fingerprint


def test_a_lora_that_cannot_be_fetched_is_left_out_unless_the_settings_rest_on_it():
    plan = planner(with_lora("fox.safetensors")).plan()
    assert (value(plan, "5", "model").node, find_errors(plan.changes.workflow)) == ("1", [])
    assert "will lack this LoRA" in plan_words(plan).en
    assert planner(with_lora("lcm_lora.safetensors")).plan().lines[0].way.kind == "by-hand"


def test_an_upscaler_of_the_same_factor_stands_in_and_else_it_is_left_out():
    assert (
        value(planner(upscaling(), upscale_models=["4x_beta.pth"]).plan(), "2", "model_name") == "4x_beta.pth"
    )
    plan = planner(upscaling(), upscale_models=["2x_beta.pth"]).plan()
    assert (value(plan, "4", "images").node, find_errors(plan.changes.workflow)) == ("1", [])


def test_the_checkpoints_own_vae_stands_in():
    document = text_to_image(decode={"vae": ["8", 0]}) | {
        "8": node("VAELoader", vae_name="kl-f8-anime2.ckpt")
    }
    assert tuple(value(planner(document, vae=[]).plan(), "6", "vae")) == ("1", 2)


def test_a_pack_is_installed_only_while_one_of_its_nodes_is_kept():
    made = planner(with_text_node())
    plan = made.plan()
    assert (kinds(plan), plan.installs) == ({"pack": "swap", "Text Multiline": "swap"}, [])
    assert find_errors(plan.changes.workflow) == []
    for picks in (picking(plan, "Text Multiline", "keep"), picking(plan, "pack", "install")):
        kept = made.plan(picks)
        assert (kinds(kept), kept.restarts) == ({"pack": "install", "Text Multiline": "keep"}, True)
        assert kinds(made.plan(picking(kept, "pack", "swap"))) == kinds(plan)


def test_nodes_are_kept_where_their_pack_is_needed_anyway():
    document = with_text_node(**{"9": node("Strange", image=["6", 0])})
    document["7"]["inputs"]["images"] = ["9", 0]
    plan = planner(document).plan()
    assert kinds(plan) == {"pack": "install", "Text Multiline": "keep"}
    assert plan.lines[0].way.notes[0].en == "It is needed for Strange."


def test_a_missing_packs_models_are_listed_and_needless_once_a_swap_loads_another():
    document = text_to_image(sampler={"model": ["8", 0]}) | {
        "8": node("UnetLoaderGGUF", unet_name="owl-Q4_0.gguf")
    }
    made = planner(document, diffusion_models=["owl-fp16.safetensors"])
    assert kinds(made.plan())["owl-Q4_0.gguf"] == "needless"
    assert [need.target for need in made.plan({}, "as-saved").needs if not need.is_pack] == [
        "models/diffusion_models"
    ]
    assert [way.kind for way in made.plan({}, "as-saved").lines[-1].ways] == ["by-hand"]
    assert made.plan(consented=False).changes.reasons == ()


def test_the_files_behind_a_preset_are_listed():
    loader = node("IPAdapterUnifiedLoader", model=["1", 0], preset="PLUS FACE (portraits)")
    plan = planner(text_to_image(sampler={"model": ["8", 0]}) | {"8": loader}).plan()
    assert [need.name for need in plan.needs[1:]] == [
        "ip-adapter-plus-face_sd15.safetensors",
        "CLIP-ViT-H-14-laion2B-s32B-b79K.safetensors",
    ]


def test_every_preset_names_families_and_files():
    nodes = [presets for file in pack_files() for presets in file.tables.get("models", {}).values()]
    families = {
        family: files for presets in nodes for each in presets.values() for family, files in each.items()
    }
    assert families
    assert families.keys() <= FAMILIES.keys()
    assert all(
        name.endswith((".bin", ".safetensors")) for files in families.values() for name in files.values()
    )


def test_of_the_users_own_pictures_none_is_chosen_for_them():
    document = {"1": node("LoadImage", image="theirs.png"), "2": node("PreviewImage", images=["1", 0])}
    [line] = planner(document).plan().lines
    assert ([way.kind for way in line.ways], line.way.kind) == (["substitute", "attach"], "attach")
    assert value(planner(document, input=["photo.png", "example.png"]).plan(), "1", "image") == "example.png"


def test_a_repair_that_is_a_question_is_a_line():
    plan = planner(text_to_image(sampler={"sampler_name": "no_such_sampler"})).plan()
    [line] = plan_json(plan)["lines"]
    assert (line["obstacle"], line["ways"][0]["kind"], line["ways"][-1]["kind"]) == (
        "problem",
        "repair",
        "by-hand",
    )
    assert find_errors(plan.changes.workflow) == []
