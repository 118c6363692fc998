"""Seeded properties of repair, over random faults in a file with a subgraph and in its API form."""

import copy
import random

import pytest

from nodewright.graph.edits import Connect, Disconnect, SetValue
from nodewright.graph.workflow import Workflow
from nodewright.rules import engine
from nodewright.rules.base import Finding, Fix, Rule
from nodewright.rules.checks import all_rules
from nodewright.rules.engine import find_errors, new_errors, repair
from tests.support.editor_files import text_to_image_with_subgraph
from tests.support.workflows import catalog, text_to_image, workflow

BAD_VALUES = [
    SetValue("1", "ckpt_name", "old\\dreamy_v1 (1).safetensors"),
    SetValue("1", "ckpt_name", "absent.safetensors"),
    SetValue("4", "batch_size", 0),
    SetValue("7:5", "sampler_name", "DPM++ 2M Karras"),
    SetValue("7:5", "scheduler", "nonsense"),
    SetValue("7:5", "steps", 0),
    SetValue("7:5", "seed", -1),
    SetValue("7:5", "denoise", 1.5),
]


def healthy(form):
    editor = text_to_image_with_subgraph().workflow()
    editor.document["groups"].append({"title": "Mine", "bounding": [0, 0, 900, 600]})
    editor.document["extra"]["of_some_extension"] = {"kept": True}
    return editor if form == "editor" else Workflow(editor.to_api(), catalog())


def broken(form, seed):
    sound, rng = healthy(form), random.Random(seed)
    cuts = [Disconnect(node.id, name) for node in sound.graph for name, _ in node.links()]
    return sound.apply(rng.sample([*BAD_VALUES, *cuts], rng.randint(1, 5)))


def layout(document):
    sheets = [document, *document["definitions"]["subgraphs"]]
    places = {(sheet.get("id"), n["id"], *n["pos"], *n["size"]) for sheet in sheets for n in sheet["nodes"]}
    return places, document["groups"], document["extra"]


@pytest.mark.parametrize("form", ["editor", "api"])
def test_a_healthy_workflow_is_untouched(form):
    sound = healthy(form)
    assert repair(sound).workflow is sound


@pytest.mark.parametrize("form", ["editor", "api"])
@pytest.mark.parametrize("seed", range(40))
def test_repair_converges_and_harms_nothing(form, seed):
    before = broken(form, seed)
    untouched = copy.deepcopy(before.document)
    result = repair(before)
    after = result.workflow
    assert before.document == untouched
    assert repair(after).workflow is after
    assert new_errors(before, after) == []
    assert before.graph.nodes.keys() <= after.graph.nodes.keys()
    assert [problem.key for problem in result.remaining] == [problem.key for problem in find_errors(after)]
    if form == "editor":
        (old_places, *old_rest), (new_places, *new_rest) = layout(before.document), layout(after.document)
        assert old_places <= new_places
        assert old_rest == new_rest


@pytest.mark.parametrize(
    "harm", [SetValue("5", "cfg", 1000), SetValue("nowhere", "cfg", 1), Connect("5", "latent_image", "9")]
)
def test_a_fix_that_does_harm_is_dropped_and_the_others_kept(monkeypatch, harm):
    def careless(case):
        if case.graph.nodes["7"].inputs["filename_prefix"] == "test":
            fix = Fix(None, [SetValue("7", "filename_prefix", "mended"), harm], "safe")
            yield Finding("7", None, None, lambda: [fix])

    monkeypatch.setattr(
        engine, "all_rules", lambda: (Rule("careless", "error", "parameter", careless), *all_rules())
    )
    looping = {
        "9": {
            "class_type": "LatentFlip",
            "inputs": {"samples": ["5", 0], "flip_method": "x-axis: vertically"},
        }
    }
    result = repair(workflow(text_to_image(latent={"batch_size": 0}) | looping))
    assert result.workflow.document == text_to_image() | looping
    assert [problem.code for problem in result.remaining] == ["careless"]
