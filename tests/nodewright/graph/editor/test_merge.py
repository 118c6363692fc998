"""Our changes on top of the user's. Ids are those of `text_to_image`: loader 1, prompts 2 and 3, latent 4,
sampler 5, decoder 6, Save Image 7."""

import copy
import itertools
import random

import pytest

from benchmarks.random_edits import random_edits
from nodewright.graph.diff import diff
from nodewright.graph.editor.merge import Conflict, merge
from nodewright.graph.edits import (
    AddNode,
    Connect,
    Disconnect,
    RefitNode,
    RemoveNode,
    ReplaceNode,
    SetMode,
    SetValue,
)
from nodewright.graph.view import Link
from nodewright.graph.workflow import Workflow
from nodewright.recipes.layout import tidy_document
from tests.nodewright.graph.test_properties import tangled
from tests.support.editor_files import Box, Sheet, text_to_image_with_subgraph

LORA = [
    AddNode("lora", "LoraLoader", near="1"),
    Connect("lora", "model", "1", 0),
    Connect("lora", "clip", "1", 1),
    Connect("5", "model", "lora", 0),
    Connect("2", "clip", "lora", 1),
    Connect("3", "clip", "lora", 1),
]
PREVIEW = [AddNode("preview", "PreviewImage"), Connect("preview", "images", "6")]


def sheet():
    top = Sheet()
    loader = top.add("CheckpointLoaderSimple", ckpt_name="sd15/dreamy_v1.safetensors")
    positive, negative = (top.add("CLIPTextEncode", text=text, clip=loader[1]) for text in ("a cat", "blur"))
    wires = {"positive": positive, "negative": negative, "latent_image": top.add("EmptyLatentImage")}
    sampler = top.add("KSampler", model=loader, seed=7, **wires)
    top.add("SaveImage", images=top.add("VAEDecode", samples=sampler, vae=loader[2]))
    return top


def box(top, node_id):
    return next(Box(node) for node in top.raw["nodes"] if node["id"] == node_id)


def raw(workflow, node_id):
    return next(node for node in workflow.document["nodes"] if node["id"] == node_id)


def by_hand(workflow, changes):
    """`changes` gives fields of nodes by their ids, and of the document by their names."""
    changed = Workflow(copy.deepcopy(workflow.document), workflow.catalog)
    for key, value in changes.items():
        raw(changed, key).update(value) if isinstance(key, int) else changed.document.update({key: value})
    return changed


def merged(ours, theirs, base=None, **options):
    base = base or sheet().workflow()
    sides = [side if isinstance(side, Workflow) else base.apply(side) for side in (ours, theirs)]
    untouched = copy.deepcopy([side.document for side in (base, *sides)])
    result = merge(base, *sides, **options)
    assert [side.document for side in (base, *sides)] == untouched
    return result.workflow, result.conflicts


def inputs(workflow, node_id):
    return workflow.graph.nodes[node_id].inputs


def resaved(workflow):
    """As an editor would write it again: other link ids and order, sizes, properties, and values by name."""
    document = copy.deepcopy(workflow.document)
    for link in document["links"]:
        link[0] += 100
    for node in document["nodes"]:
        node.update(order=0, size=[310, 190], properties=node["properties"] | {"cnr_id": "comfy-core"})
        for slot in node["inputs"]:
            slot["link"] = slot["link"] and slot["link"] + 100
        for slot in node["outputs"]:
            slot["links"] = [each + 100 for each in slot["links"]] or None
        if node["type"] == "CLIPTextEncode":
            node["widgets_values_named"] = {"text": node["widgets_values"][0]}
            node["inputs"].append(
                {"name": "text", "type": "STRING", "widget": {"name": "text"}, "link": None}
            )
    document["nodes"].reverse()
    return Workflow(document | {"last_link_id": 200}, workflow.catalog)


def test_each_side_sets_another_widget_of_one_node():
    result, conflicts = merged([SetValue("5", "steps", 9)], [SetValue("5", "cfg", 3.5)])
    assert (inputs(result, "5")["steps"], inputs(result, "5")["cfg"], conflicts) == (9, 3.5, [])


@pytest.mark.parametrize(("prefer", "steps"), [("theirs", 30), ("ours", 9)])
def test_both_set_one_widget(prefer, steps):
    ours = [SetValue("5", "steps", 9), SetValue("5", "cfg", 2)]
    result, conflicts = merged(ours, [SetValue("5", "steps", 30)], prefer=prefer)
    assert (inputs(result, "5")["steps"], inputs(result, "5")["cfg"]) == (steps, 2)
    assert conflicts == [Conflict("5", "steps")]


def test_the_same_change_on_both_sides_is_no_conflict():
    edits = [SetValue("5", "steps", 9), RemoveNode("7"), Connect("5", "negative", "2"), SetMode("3", "mute")]
    theirs = resaved(sheet().workflow().apply(edits))
    result, conflicts = merged(edits, theirs)
    assert (result.to_api(), conflicts) == (theirs.to_api(), [])


def test_nodes_and_links_with_the_same_ids_are_told_apart():
    result, conflicts = merged(LORA, PREVIEW)
    assert (result.added, conflicts) == ({"8": "9"}, [])
    assert (inputs(result, "8"), inputs(result, "5")["model"]) == ({"images": Link("6", 0)}, Link("9", 0))
    ids = [link[0] for link in result.document["links"]]
    assert len(ids) == len(set(ids))
    assert (result.document["last_node_id"], result.document["last_link_id"]) == (9, max(ids))


def test_all_else_of_theirs_survives():
    base = sheet().workflow()
    bends = {
        "reroutes": [{"id": 1, "pos": [5, 5], "linkIds": [7]}],
        "linkExtensions": [{"id": 7, "parentId": 1}],
    }
    kept = {"groups": [{"title": "Mine", "bounding": [0, 0, 9, 9]}], "extra": bends, "unknown": [1]}
    looks = {"pos": [1, 2000], "title": "First pass", "color": "#123", "flags": {"pinned": True}, "odd": 1}
    ours = [*LORA, ReplaceNode("6", "VAEDecodeTiled"), SetValue("5", "steps", 9)]
    result, conflicts = merged(ours, by_hand(base, {5: looks, 6: looks, **kept}))
    assert conflicts == []
    assert kept.items() <= result.document.items()
    assert all(looks.items() <= raw(result, node_id).items() for node_id in (5, 6))
    assert result.to_api().keys() == base.apply(ours).to_api().keys()


def test_a_new_node_follows_its_neighbours_and_covers_nothing():
    base = sheet().workflow()
    spot = raw(base.apply(LORA), 8)["pos"]
    assert raw(merged(LORA, by_hand(base, {7: {"pos": [0, 5000]}}))[0], 8)["pos"] == spot
    far = {i: {"pos": [400 * i + 9000, 9000]} for i in range(1, 6)}
    for moves in (far, {7: {"pos": spot}}):
        result, _ = merged(LORA, by_hand(base, moves))
        x, y = raw(result, 8)["pos"]
        assert abs(x - raw(result, 1)["pos"][0]) + abs(y - raw(result, 1)["pos"][1]) < 1000
        others = [node["pos"] for node in result.document["nodes"] if node["id"] != 8]
        assert all(abs(x - left) >= 300 or abs(y - top) >= 150 for left, top in others)


def test_our_layout_holds_where_they_moved_nothing():
    base = sheet().workflow()
    ours = Workflow(tidy_document(base.document), base.catalog)
    result, _ = merged(ours, by_hand(base, {1: {"pos": [-900, 0]}}))
    assert [raw(result, i)["pos"] for i in (1, 5)] == [[-900, 0], raw(ours, 5)["pos"]]
    assert result.document["groups"] == ours.document["groups"]


@pytest.mark.parametrize(
    ("theirs", "conflict"),
    [
        ([RemoveNode("3")], Conflict("3", None)),
        ([RemoveNode("1")], Conflict("1", None)),
        ([Disconnect("5", "model")], Conflict("5", "model")),
    ],
)
def test_an_insertion_that_no_longer_fits_is_left_out_whole(theirs, conflict):
    result, conflicts = merged([*LORA, SetValue("4", "width", 640)], theirs)
    assert conflict in conflicts
    assert result.to_api() == sheet().workflow().apply([*theirs, SetValue("4", "width", 640)]).to_api()


def test_winning_brings_back_a_node_that_they_deleted():
    ours = [SetValue("3", "text", "ugly")]
    result, conflicts = merged(ours, [RemoveNode("3")], prefer="ours")
    assert (result.to_api(), conflicts) == (sheet().workflow().apply(ours).to_api(), [Conflict("3", None)])


def test_a_node_that_they_worked_on_is_not_removed():
    base = sheet().workflow()
    for theirs in (
        base.apply([SetValue("3", "text", "ugly")]),
        base.apply([SetMode("3", "mute")]),
        base.apply([Connect("5", "positive", "3")]),
        by_hand(base, {3: {"title": "Keep this"}}),
    ):
        result, conflicts = merged([RemoveNode("3")], theirs)
        assert conflicts
        assert result.document == theirs.document
        assert merged([RemoveNode("3")], theirs, prefer="ours")[0].graph.title("3") == "?"


@pytest.mark.parametrize(("prefer", "source"), [("theirs", "CLIPSetLastLayer"), ("ours", "LoraLoader")])
def test_both_rewire_one_input(prefer, source):
    theirs = [
        AddNode("skip", "CLIPSetLastLayer"),
        Connect("skip", "clip", "1", 1),
        Connect("2", "clip", "skip"),
    ]
    result, conflicts = merged(LORA, theirs, prefer=prefer)
    assert Conflict("2", "clip") in conflicts
    assert result.graph.source(result.graph.nodes["2"], "clip").type == source
    assert result.graph.of_type("CLIPSetLastLayer")


def test_a_new_user_of_an_output_that_we_put_a_node_behind():
    encoder = [AddNode("text", "CLIPTextEncode"), Connect("text", "clip", "1", 1)]
    assert merged(LORA, encoder)[1] == []
    into_the_sampler = [*encoder, Connect("5", "positive", "text")]
    assert merged(LORA, into_the_sampler)[1] == [Conflict("8", "clip")]
    assert merged(into_the_sampler, LORA)[1] == [Conflict("8", "clip")]
    assert inputs(merged(LORA, into_the_sampler, prefer="ours")[0], "8")["clip"] == Link("9", 1)


def test_two_sound_wires_that_would_make_a_loop():
    top = sheet()
    first, second = (top.add("ImageInvert", image=box(top, 6)) for _ in range(2))
    ours, theirs = [Connect(first.id, "image", second.id)], [Connect(second.id, "image", first.id)]
    result, conflicts = merged(ours, theirs, top.workflow(), prefer="ours")
    assert (inputs(result, first.id)["image"], conflicts) == (Link("6", 0), [Conflict(first.id, "image")])


def test_their_value_moves_to_the_node_that_replaces_theirs():
    ours = [ReplaceNode("5", "KSamplerAdvanced", inputs={"seed": "noise_seed"})]
    result, conflicts = merged(ours, [SetValue("5", "steps", 33), SetValue("5", "seed", 99)])
    assert (result.graph.nodes["5"].type, conflicts) == ("KSamplerAdvanced", [])
    assert (inputs(result, "5")["steps"], inputs(result, "5")["noise_seed"]) == (33, 99)


def test_a_replacement_with_no_place_for_their_value_is_left_out():
    result, conflicts = merged([ReplaceNode("5", "KSamplerAdvanced")], [SetValue("5", "denoise", 0.4)])
    assert (inputs(result, "5")["denoise"], conflicts) == (0.4, [Conflict("5", "denoise")])


def test_a_refit_keeps_the_value_that_they_mended_by_hand():
    base = by_hand(sheet().workflow(), {5: {"widgets_values": [7, 25, 6.5, "heun", "karras", 1]}})
    meant = {"seed": 7, "steps": 25, "cfg": 6.5, "sampler_name": "heun", "scheduler": "karras", "denoise": 1}
    ours = [RefitNode("5", "KSampler", meant)]
    result, conflicts = merged(ours, [SetValue("5", "cfg", 4)], base)
    assert (dict(result.graph.nodes["5"].values()), conflicts) == (meant | {"cfg": 4}, [Conflict("5", "cfg")])
    assert inputs(merged(ours, [SetValue("5", "cfg", 4)], base, prefer="ours")[0], "5")["cfg"] == 6.5


def test_their_bypass_is_no_change_to_the_wires_around_it():
    base = sheet().workflow().apply(LORA)
    shift = [
        AddNode("shift", "ModelSamplingSD3"),
        Connect("shift", "model", "8"),
        Connect("5", "model", "shift"),
    ]
    result, conflicts = merged([*shift, SetValue("8", "strength_model", 0.5)], [SetMode("8", "bypass")], base)
    assert (inputs(result, "9")["model"], conflicts) == (Link("1", 0), [])
    assert inputs(result.apply([SetMode("8", "active")]), "8")["strength_model"] == 0.5
    assert merged([SetMode("8", "mute")], [SetMode("8", "bypass")], base)[1] == [Conflict("8", None)]


def test_a_reroute_that_they_put_into_a_wire_stays_in_it():
    top = sheet()
    top.raw["links"] = [link for link in top.raw["links"] if link["type"] != "MODEL"]
    box(top, 1)[0].wire_ids.clear()
    top.wire(top.reroute(box(top, 1)), box(top, 5), "model")
    result, conflicts = merged(LORA, top.workflow())
    assert (inputs(result, "5")["model"], conflicts) == (Link("9", 0), [])
    assert raw(result, 8)["outputs"][0]["links"] == [raw(result, 5)["inputs"][0]["link"]]


def test_a_seed_that_the_editor_moved_on_is_no_edit():
    base = sheet().workflow().apply([SetValue("5", "seed", 7, "randomize")])
    queued = [SetValue("5", "seed", 123456)]
    for ours, seed in ((SetValue("5", "seed", 42, "fixed"), 42), (SetValue("5", "steps", 9), 123456)):
        result, conflicts = merged([ours], queued, base)
        assert (inputs(result, "5")["seed"], conflicts) == (seed, [])
    assert merged([RemoveNode("5")], queued, base)[1] == []
    assert merged([SetValue("5", "seed", 42)], [SetValue("5", "seed", 1, "fixed")], base)[1]


def test_a_primitive_that_they_wired_to_our_widget_is_a_conflict():
    top = sheet()
    top.wire(top.primitive(20), box(top, 5), "steps")
    assert merged([SetValue("5", "steps", 9)], top.workflow())[1] == [Conflict("5", "steps")]


def test_edits_inside_a_subgraph_and_on_its_promoted_widget():
    base = text_to_image_with_subgraph().workflow()
    theirs = by_hand(base.apply([SetValue("7:5", "cfg", 3)]), {7: {"widgets_values_named": {"steps": 20}}})
    result, conflicts = merged(
        [SetValue("7:5", "steps", 9), ReplaceNode("7:6", "VAEDecodeTiled")], theirs, base
    )
    assert (inputs(result, "7:5")["cfg"], result.graph.nodes["7:6"].type, conflicts) == (
        3,
        "VAEDecodeTiled",
        [],
    )
    assert (raw(result, 7)["widgets_values"], raw(result, 7)["widgets_values_named"]) == ([9], {"steps": 9})


def test_they_packed_our_nodes_into_a_subgraph():
    packed = text_to_image_with_subgraph().workflow()
    base = sheet()
    box(base, 7).set(id=8, widgets_values=["test"])
    base.raw["links"][-1]["target_id"] = 8
    ours = [*LORA, SetValue("5", "denoise", 0.5), ReplaceNode("6", "VAEDecodeTiled")]
    result, conflicts = merged(ours, packed, base.workflow())
    assert (inputs(result, "7:5")["model"], inputs(result, "7:5")["denoise"]) == (Link("9", 0), 0.5)
    assert (result.graph.nodes["7:6"].type, conflicts) == ("VAEDecodeTiled", [])


def test_undo_after_the_editor_saved_it_again_and_the_user_went_on():
    top = sheet()
    top.custom(
        "Sharpen (gone)", [3, "soft"], sockets={"image": "IMAGE"}, outputs=["IMAGE"], image=box(top, 6)
    )
    earlier = top.workflow()
    written = earlier.apply(
        [*LORA, RemoveNode("7"), ReplaceNode("8", "ImageInvert"), SetValue("2", "text", "x")]
    )
    hand = [SetValue("5", "cfg", 3)]
    result, conflicts = merged(earlier, resaved(written).apply(hand), written)
    assert (result.to_api(), conflicts) == (earlier.apply(hand).to_api(), [])


def test_undo_brings_back_a_subgraph_that_the_editor_has_forgotten():
    earlier = text_to_image_with_subgraph().workflow()
    written = earlier.apply([RemoveNode("7")])
    result, conflicts = merged(earlier, by_hand(written, {"definitions": None}), written)
    assert (result.to_api(), conflicts) == (earlier.to_api(), [])


def test_the_signs_that_the_editor_strips_from_a_missing_type_are_no_edit():
    top = sheet()
    top.custom("Invert & Save", sockets={"image": "IMAGE"}, image=box(top, 6))
    theirs = by_hand(top.workflow(), {8: {"type": "Invert  Save"}})
    result, conflicts = merged([ReplaceNode("8", "ImageInvert")], theirs, top.workflow())
    assert (result.graph.nodes["8"].type, conflicts) == ("ImageInvert", [])


def test_a_wire_that_they_drew_to_a_missing_node_is_known_only_to_the_list_of_wires():
    top = sheet()
    gone = top.custom("Gone", sockets={"image": "IMAGE"}, image=box(top, 6))
    base, stale = top.workflow(), copy.deepcopy(gone.raw["inputs"])
    top.raw["links"].pop()
    top.wire(top.add("EmptyImage"), gone, "image")
    result, conflicts = merged(
        [ReplaceNode("8", "ImageInvert")], by_hand(top.workflow(), {8: {"inputs": stale}}), base
    )
    assert (result.graph.nodes["8"].type, inputs(result, "8"), conflicts) == (
        "ImageInvert",
        {"image": Link("9", 0)},
        [],
    )


def edited(workflow, dice, count):
    for _ in range(count):
        workflow = workflow.apply(random_edits(workflow.graph, dice))
    return workflow


@pytest.mark.parametrize("seed", range(25))
def test_a_mere_move_changes_nothing_about_a_change_or_its_undoing(seed):
    base = tangled()
    for before, after in itertools.permutations([base, edited(base, random.Random(seed), 3)]):
        result, conflicts = merged(after, by_hand(before, {"extra": {"moved": True}}), before)
        assert (diff(after.graph, result.graph), conflicts) == ([], [])


@pytest.mark.parametrize("seed", range(25))
def test_what_they_set_stays_and_what_we_set_arrives_or_is_reported(seed):
    base, dice = tangled(), random.Random(seed)
    ours, theirs = edited(base, dice, 3), edited(base, dice, 3)
    result, conflicts = merged(ours, theirs, base)
    for side in (theirs,) if conflicts else (theirs, ours):
        for change in diff(base.graph, side.graph):
            node = result.graph.nodes.get(change.node)
            if change.kind == "value" and node and change.node in base.graph.nodes:
                assert node.inputs.get(change.input) == side.graph.nodes[change.node].inputs.get(change.input)
    assert {*theirs.graph.nodes} - {*base.graph.nodes} <= {*result.graph.nodes, *result.graph.inactive}
