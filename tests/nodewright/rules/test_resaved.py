"""Old nodes after today's editor has loaded and saved them, with and without the file that it loaded."""

import copy
from dataclasses import replace

import pytest

from nodewright.graph.editor.merge import merge
from nodewright.graph.edits import Connect, SetValue
from nodewright.graph.specs import parse_node
from nodewright.graph.view import Link
from nodewright.graph.workflow import Workflow
from nodewright.packs.signatures import Renames, signatures_of
from nodewright.rules.drift import renames, value_names
from nodewright.rules.drift.opened import as_opened
from nodewright.rules.engine import find_errors, repair
from tests.nodewright.rules.test_drift import COUNT, SEED, SWITCH, UNIT, catalog, entry, mended, saved_by
from tests.support.editor_files import Sheet

MODE = [["fast", "good"]]


def loaded(workflow, *, by_name=True):
    """What the editor makes of each Thing: today's widgets, filled in order, and today's outputs."""
    document, spec = copy.deepcopy(workflow.document), workflow.catalog["Thing"]
    widgets = [entry for entry in spec.inputs.values() if entry.is_widget]
    defaults = {}
    for widget in widgets:
        defaults |= {
            widget.name: widget.default,
            **({"control_after_generate": "fixed"} if widget.has_control else {}),
        }
    for node in (node for node in document["nodes"] if node["type"] == "Thing"):
        named = defaults | dict(zip(defaults, node["widgets_values"], strict=False))
        node |= {
            "widgets_values": list(named.values()),
            **({"widgets_values_named": named} if by_name else {}),
        }
        dropped = [slot["link"] for slot in node["inputs"] if "widget" in slot]
        document["links"] = [link for link in document["links"] if link[0] not in dropped]
        node["inputs"] = [slot for slot in node["inputs"] if "widget" not in slot]
        node["inputs"] += [
            {"name": w.name, "type": w.type, "widget": {"name": w.name}, "link": None} for w in widgets
        ]
        links = [slot["links"] for slot in node["outputs"]] + [[] for _ in spec.outputs]
        node["outputs"] = [
            {"name": o.name, "type": o.type, "links": links[i]} for i, o in enumerate(spec.outputs)
        ]
    return Workflow(document, workflow.catalog)


@pytest.fixture
def history(monkeypatch):
    [known, *_] = signatures_of("KSampler")

    def once_was(old):
        signatures = [replace(known, spec=parse_node("Thing", old), is_current=False)]
        monkeypatch.setattr(value_names, "signatures_of", lambda kind: signatures * (kind == "Thing"))
        monkeypatch.setattr(renames, "renames_since", lambda signature: Renames({}, {}, {}))

    return once_was


@pytest.mark.parametrize("by_name", [True, False])
def test_the_defaults_that_fill_up_a_short_list_are_not_the_authors(history, by_name):
    history(old := entry({"seed": SEED, "mode": MODE, "denoise": UNIT}))
    new = entry({"steps": COUNT, "seed": SEED, "mode": MODE, "denoise": UNIT, "tiled": SWITCH})
    file, thing = saved_by(old, new, [123456, "increment", "good", 0.4])
    node = mended(loaded(file, by_name=by_name), thing)
    assert node.inputs == {"steps": 20, "seed": 123456, "mode": "good", "denoise": 0.4, "tiled": True}
    assert node.controls == {"seed": "increment"}


def test_a_value_that_was_cut_off_is_a_question_unless_the_file_is_known(history):
    history(old := entry({"mode": MODE, "steps": COUNT, "denoise": UNIT}))
    file, thing = saved_by(old, entry({"steps": COUNT, "denoise": UNIT}), ["good", 30, 0.4])
    canvas = loaded(file)
    result = repair(canvas)
    [fix] = result.remaining[0].fixes
    assert result.workflow.document == canvas.document
    assert fix.safety == "ask" and "dropped what denoise was set to" in fix.summary.en
    assert mended(as_opened(canvas, file.document), thing).inputs == {"steps": 30, "denoise": 0.4}


def test_one_unknown_option_moves_no_other_value(history):
    history(entry({"mode": MODE, "prefix": ["STRING", {}]}))
    new = entry({"prefix": ["STRING", {}], "mode": MODE})
    canvas = loaded(saved_by(new, new, ["good", "slow"])[0])
    assert [problem.code for problem in find_errors(canvas)] == ["unknown-option"]


def test_a_node_that_the_user_has_set_is_left_as_it_is_but_a_seed_may_move_on(history):
    history(old := entry({"seed": SEED, "mode": MODE, "steps": COUNT}))
    file, thing = saved_by(old, entry({"seed": SEED, "steps": COUNT}), [5, "randomize", "good", 30])
    by_hand = loaded(file).apply([SetValue(thing, "steps", 12)])
    assert as_opened(by_hand, file.document).document == by_hand.document
    queued = loaded(file).apply([SetValue(thing, "seed", 999)])
    assert mended(as_opened(queued, file.document), thing).inputs == {"seed": 999, "steps": 30}


def test_outputs_get_their_saved_names_back_unless_the_user_wired_one():
    sheet = Sheet(catalog(Thing=entry({}, outputs={"image": "IMAGE", "cropped": "IMAGE"})))
    thing = sheet.add("Thing")
    for output, name in zip(thing.raw["outputs"], ("image", "cropped"), strict=True):
        output["name"] = name
    whole, cropped = (sheet.add("PreviewImage", images=thing[slot]) for slot in (0, 1))
    new = entry({}, outputs={"image": "IMAGE", "blurred": "IMAGE", "cropped": "IMAGE"})
    canvas = loaded(file := Workflow(sheet.document(), catalog(Thing=new)))
    base = as_opened(canvas, file.document)
    merged = merge(base, repair(base).workflow, canvas)
    assert (merged.workflow.graph.nodes[cropped.id].inputs["images"], merged.conflicts) == (
        Link(thing.id, 2),
        [],
    )
    assert not find_errors(as_opened(merged.workflow, file.document))
    assert not find_errors(as_opened(canvas.apply([Connect(whole.id, "images", thing.id, 1)]), file.document))


def test_the_wire_of_a_renamed_widget_comes_back():
    sheet = Sheet(catalog(Thing=entry({"frames": COUNT})))
    thing = sheet.add("Thing", frames=sheet.add("PrimitiveInt", value=9))
    file = Workflow(sheet.document(), catalog(Thing=entry({"num_frames": COUNT})))
    base = as_opened(canvas := loaded(file), file.document)
    merged = merge(base, repair(base).workflow, canvas)
    assert (merged.workflow.graph.nodes[thing.id].inputs, merged.conflicts) == (
        {"num_frames": Link("1", 0)},
        [],
    )
    assert as_opened(merged.workflow, file.document).to_api() == merged.workflow.to_api()


def test_a_missing_node_gets_the_signs_of_its_type_back():
    sheet = Sheet()
    sheet.custom("Segs  Mask").set(properties={"Node name for S&R": "Segs & Mask"})
    sheet.custom("a  b")
    types = [node.type for node in as_opened(sheet.workflow(), {"nodes": [{"id": 2, "type": "a > b"}]}).graph]
    assert types == ["Segs & Mask", "a > b"]


@pytest.mark.parametrize("opened", [None, {}, {"nodes": 3}, {"nodes": [7]}, {"nodes": [], "links": [[]]}])
def test_a_useless_file_changes_nothing(opened):
    canvas = saved_by(entry({"steps": COUNT}), entry({"steps": COUNT}))[0]
    assert as_opened(canvas, opened) is canvas
