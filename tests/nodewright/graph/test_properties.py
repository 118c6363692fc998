"""What holds for any edit of any file, tried with seeded dice."""

import copy
import random
from contextlib import suppress

import pytest

from benchmarks.random_edits import MAKERS, random_edits
from nodewright.errors import EditError, InputError
from nodewright.graph.edits import AddNode, RemoveNode, ReplaceNode, SetValue
from nodewright.graph.view import Link
from nodewright.graph.workflow import Workflow
from tests.support.editor_files import BYPASSED, text_to_image_with_subgraph

JUNK = [None, True, -1, 0, 2.5, 1e308, 10**30, "", "x", "-10", [], [[]], [1, 2], {}, {"id": 1}]


def tangled(version=0.4):
    """One of everything: reroutes, Set/Get, a primitive, a bypass, nested and shared subgraphs."""
    top = text_to_image_with_subgraph()
    scale = top.subgraph("Scale", inputs={"in": "IMAGE", "by": "FLOAT"}, outputs={"out": "IMAGE"})
    scaled = scale.add("ImageScaleBy", image=scale.reroute(scale.edge("in")), scale_by=scale.edge("by"))
    scale.give("out", scale.add("ImageBlend", image1=scaled, image2=scale.edge("in")))
    twice = top.subgraph("Twice", inputs={"in": "IMAGE", "by": "FLOAT"}, outputs={"out": "IMAGE"})
    once = twice.use(scale, [1.5], **{"in": twice.edge("in"), "by": twice.edge("by")})
    twice.give("out", twice.use(scale, [0.5], **{"in": once}))
    side = top.primitive(64)
    bend = top.reroute(top.add("EmptyImage", width=side, height=side))
    top.setter("picture", top.add("ImageInvert", image=bend).set(mode=BYPASSED))
    results = [
        top.use(twice, [by], **{"in": source})
        for by, source in ((2, bend), (3, top.getter("picture", "IMAGE")))
    ]
    batch = top.add("BatchImagesNode", **{"images.image0": results[0], "images.image1": results[1]})
    top.add("SaveImage", images=batch), top.add("ResizeImageMaskNode", input=bend)
    top.raw["unknown"] = {"kept": True}
    top.raw["groups"].append({"title": "Pictures", "bounding": [0, 0, 900, 900]})
    for sheet in (top, scale, twice):
        for node in sheet.raw["nodes"]:
            node["color"] = f"#{node['id']:03}"
    return top.workflow(version)


def meaning(workflow, shared):
    """The graph with added nodes under their aliases, less the values that are shared with an edited one."""
    names = {node_id: alias for alias, node_id in workflow.added.items()}
    return {
        names.get(node.id, node.id): (
            node.type,
            {
                name: (names.get(value.node, value.node), value.slot) if isinstance(value, Link) else value
                for name, value in node.inputs.items()
                if (node.id, name) not in shared
            },
        )
        for node in workflow.graph
    }


def sharers(graph, edits):
    changed = {(e.node, e.input) for e in edits if isinstance(e, SetValue)}
    origins = {graph.nodes[node_id].origins.get(name) for node_id, name in changed}
    return {(n.id, name) for n in graph for name, origin in n.origins.items() if origin in origins} - changed


def looks(workflow):
    sheets = [workflow.document, *workflow.document["definitions"]["subgraphs"]]
    return {
        (n["id"], tuple(n["pos"]), n["color"]) for sheet in sheets for n in sheet["nodes"] if "color" in n
    }


@pytest.mark.parametrize("kind", MAKERS)
@pytest.mark.parametrize("version", [0.4, 1])
def test_an_edit_does_to_an_editor_file_what_it_does_to_its_api_form(kind, version):
    for seed in range(15):
        dice, workflow = random.Random(seed), tangled(version)
        for _ in range(seed % 4):
            workflow = workflow.apply(random_edits(workflow.graph, dice, ["set", "connect", "add"]))
        edits, untouched = random_edits(workflow.graph, dice, [kind]), copy.deepcopy(workflow.document)
        after, flat = workflow.apply(edits), Workflow(workflow.to_api(), workflow.catalog).apply(edits)
        shared = sharers(workflow.graph, edits)
        assert edits
        assert meaning(after, shared) == meaning(flat, shared), edits
        assert workflow.document == untouched


@pytest.mark.parametrize("seed", range(20))
def test_a_list_of_edits_equals_the_same_edits_one_by_one(seed):
    dice, stepwise, edits = random.Random(seed), tangled(), []
    for _ in range(12):
        edits += (step := random_edits(stepwise.graph, dice, ["set", "connect", "connect", "replace"]))
        stepwise = stepwise.apply(step)
    assert tangled().apply(edits).to_api() == stepwise.to_api()


@pytest.mark.parametrize("seed", range(20))
def test_layout_and_unknown_fields_survive(seed):
    dice, before = random.Random(seed), tangled()
    after = before
    for _ in range(8):
        after = after.apply(random_edits(after.graph, dice, [kind for kind in MAKERS if kind != "remove"]))
    assert looks(after) == looks(before)
    assert [after.document[key] for key in ("unknown", "groups")] == [
        before.document[key] for key in ("unknown", "groups")
    ]


@pytest.mark.parametrize("seed", range(20))
def test_both_ends_of_every_wire_know_of_it(seed):
    dice, workflow = random.Random(seed), tangled(1)
    for _ in range(8):
        workflow = workflow.apply(random_edits(workflow.graph, dice))
    for sheet in [workflow.document, *workflow.document["definitions"]["subgraphs"]]:
        ends = {"origin": set(), "target": set()}
        for node in sheet["nodes"]:
            ends["target"] |= {(s["link"], node["id"], n) for n, s in enumerate(node["inputs"]) if s["link"]}
            ends["origin"] |= {(i, node["id"], n) for n, s in enumerate(node["outputs"]) for i in s["links"]}
        for end, side, edge in (("origin", "inputs", -10), ("target", "outputs", -20)):
            ends[end] |= {(i, edge, n) for n, slot in enumerate(sheet.get(side, ())) for i in slot["linkIds"]}
            assert ends[end] == {(w["id"], w[f"{end}_id"], w[f"{end}_slot"]) for w in sheet["links"]}


def places(value):
    for key in value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else ():
        yield value, key
        yield from places(value[key])


@pytest.mark.parametrize("form", [0.4, 1, "api"])
def test_a_damaged_file_raises_only_our_errors(form):
    sound = Workflow(tangled().to_api(), tangled().catalog) if form == "api" else tangled(form)
    dice, read = random.Random(0), 0
    for _ in range(150):
        document = copy.deepcopy(sound.document)
        for owner, key in dice.sample(list(places(document)), 3):
            owner[key] = copy.deepcopy(dice.choice(JUNK))
        damaged, untouched = Workflow(document, sound.catalog), copy.deepcopy(document)
        with suppress(InputError):
            read += bool(damaged.graph.order)
        edits = [AddNode("n", "KSampler", near="4"), RemoveNode("1"), ReplaceNode("7:6", "VAEDecodeTiled")]
        with suppress(InputError, EditError):
            damaged.apply([*random_edits(sound.graph, dice), dice.choice(edits)]).to_api()
        assert document == untouched
    assert read > 50
