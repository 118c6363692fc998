"""Where new nodes go. In `sheet`, a row of nodes, sampler 5 feeds decoder 6."""

from itertools import pairwise

import pytest

from nodewright.graph.editor.merge import merge
from nodewright.graph.editor.scopes import Scope
from nodewright.graph.editor.space import Box, Space, around, group_boxes, node_boxes
from nodewright.graph.edits import AddNode, Connect, RemoveNode
from tests.nodewright.graph.editor.test_merge import by_hand, sheet
from tests.support.editor_files import text_to_image_with_subgraph


def chain(count=4, source="5", target="6"):
    """Added last first, so that only the wires tell their order."""
    names = [f"n{number}" for number in range(count)]
    edits = [AddNode(name, "LatentUpscaleBy", near=source) for name in reversed(names)]
    return edits + [Connect(b, "samples", a) for a, b in pairwise([source, *names, target])]


def canvas(workflow):
    top = Scope.top(workflow.document)
    return next(iter(top.definitions.values()), top.canvas)


def added(before, after):
    """The new nodes' boxes, in the order of `chain`. No old node has moved, and none is covered."""
    old, boxes = node_boxes(canvas(before)), node_boxes(canvas(after))
    assert old.items() <= boxes.items()
    new = [boxes[i] for i in sorted(boxes.keys() - old.keys(), key=int, reverse=True)]
    assert not any(Space(old.values()).under(around(new)))
    return new


def is_row(boxes):
    return all(0 < b.left - a.right <= 100 and abs(a.top - b.top) < 50 for a, b in pairwise(boxes))


def shape(boxes):
    return [box.moved(-boxes[0].left, -boxes[0].top) for box in boxes]


def grouped(*boundings):
    return by_hand(sheet().workflow(), {"groups": [{"title": "Mine", "bounding": b} for b in boundings]})


@pytest.mark.parametrize("count", [3, 17, 600])
def test_wired_nodes_read_from_left_to_right_from_what_feeds_them(count):
    before = sheet().workflow()
    new, feeder = added(before, before.apply(chain(count))), node_boxes(canvas(before))["5"]
    assert is_row(new)
    assert 0 < new[0].left - feeder.right <= 100 and abs(new[0].top - feeder.top) < 300


def test_a_block_in_a_subgraph_keeps_off_its_edges():
    before = text_to_image_with_subgraph().workflow()
    canvas(before).raw["outputNode"]["bounding"] = [2900, -400, 120, 500]
    assert is_row(added(before, before.apply(chain(source="7:5", target="7:6"))))


def test_a_block_that_nothing_feeds_ends_before_what_it_feeds():
    before = sheet().workflow()
    edits = [AddNode(name, "LatentUpscaleBy") for name in "cb"] + [AddNode("a", "EmptyLatentImage")]
    edits += [Connect("b", "samples", "a"), Connect("c", "samples", "b"), Connect("5", "latent_image", "c")]
    new = added(before, before.apply(edits))
    assert is_row(new) and 0 < node_boxes(canvas(before))["5"].left - new[-1].right <= 100


@pytest.mark.parametrize(
    "bounding",
    [[2350, -600, 900, 1400], [1900, -300, 1400, 800], [2350, -1e7, 1e7, 2e7]],
    ids=["another's", "its feeder's but too small", "vast"],
)
def test_a_block_keeps_out_of_a_group(bounding):
    before = grouped(bounding)
    after = before.apply(chain())
    assert not any(Space(group_boxes(canvas(after))).under(around(added(before, after))))
    assert after.document["groups"] == before.document["groups"]


def test_a_block_may_join_its_feeders_group():
    before = grouped([0, -1000, 6000, 2000], None, [1, "x"])
    assert Box(0, -1000, 6000, 1000).holds(around(added(before, before.apply(chain()))))


def test_of_two_in_a_chain_the_first_stays_beside_its_neighbour_and_the_second_follows():
    before = sheet().workflow()
    second, first, *wires = chain(2)
    alone, both = before.apply([first]), before.apply([first, second, *wires])
    one, other = (both.graph.nodes[both.added[name]].position for name in ("n0", "n1"))
    assert one == alone.graph.nodes[alone.added["n0"]].position
    assert other == (one[0] + 330, one[1])


def test_a_node_stays_near_a_neighbour_that_the_same_edits_remove():
    after = sheet().workflow().apply([AddNode("x", "PreviewImage", near="7"), RemoveNode("7")])
    assert after.graph.nodes[after.added["x"]].position == (3130, 0)


def test_a_merged_block_stays_where_it_is_if_nothing_near_it_moved():
    base = sheet().workflow()
    ours, theirs = base.apply(chain()), by_hand(base, {1: {"pos": [0, 4000]}, 6: {"pos": [0, 5000]}})
    assert added(theirs, merge(base, ours, theirs).workflow) == added(base, ours)


@pytest.mark.parametrize("change", ["feeder", "node", "group"])
def test_a_merged_block_moves_as_one(change):
    base = sheet().workflow()
    ours = base.apply(chain())
    x, y, *_ = added(base, ours)[2]
    changes = {
        "feeder": {5: {"pos": [-3000, 3000]}},
        "node": {1: {"pos": [x, y]}},
        "group": {"groups": [{"title": "Mine", "bounding": [x, y, 200, 100]}]},
    }
    theirs = by_hand(base, changes[change])
    result = merge(base, ours, theirs)
    new, feeder = added(theirs, result.workflow), node_boxes(canvas(theirs))["5"]
    assert (shape(new), result.conflicts) == (shape(added(base, ours)), [])
    assert abs(new[0].left - feeder.right) + abs(new[0].top - feeder.top) < 500
    assert not any(Space(group_boxes(canvas(theirs))).under(around(new)))


def test_undo_brings_removed_nodes_back_to_their_places():
    before = by_hand(sheet().workflow(), {4: {"pos": [2000, 50]}})
    after = before.apply([RemoveNode(i) for i in "567"])
    assert node_boxes(canvas(merge(after, before, after).workflow)) == node_boxes(canvas(before))
