from itertools import combinations
from random import Random

import pytest

from nodewright.graph.layout import Edge, arrange


def arranged(wires, **options):
    edges = [Edge(*wire) for wire in wires.split()]
    return arrange(dict.fromkeys(sorted(wires.replace(" ", "")), (100, 50)), edges, gap=(20, 10), **options)


def overlap(a, b):
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]


def test_a_chain_is_one_straight_line():
    assert list(arranged("ab bc").positions.values()) == [pytest.approx((x, 0)) for x in (0, 120, 240)]


def test_a_source_sits_next_to_what_it_feeds():
    positions = arranged("ab bc cd sd").positions
    assert positions["s"][0] == positions["c"][0]


def test_wires_that_need_not_cross_do_not():
    positions = arranged("az bx cy cz ax xo yo zo").positions
    wires = [(positions[a][1], positions[b][1]) for a, b in ("az", "bx", "cy", "cz", "ax")]
    assert all((a - c) * (b - d) >= 0 for (a, b), (c, d) in combinations(wires, 2))


def test_a_full_layer_spills_into_earlier_ones():
    columns = [x for x, _ in arranged("az bz cz dz ez", most_per_layer=2).positions.values()]
    assert max(map(columns.count, columns)) == 2


@pytest.mark.parametrize("seed", range(20))
def test_nothing_overlaps_whatever_the_loops_and_parts(seed):
    rng = Random(seed)
    sizes = {str(n): (rng.randint(50, 400), rng.randint(30, 300)) for n in range(40)}
    edges = [Edge(str(rng.randrange(42)), str(rng.randrange(42))) for _ in range(seed * 5)]
    layout = arrange(sizes, edges)
    boxes = [(x, y, x + sizes[key][0], y + sizes[key][1]) for key, (x, y) in layout.positions.items()]
    runs = [(run.left + 1, run.y, run.right - 1, run.y) for trunk in layout.trunks.values() for run in trunk]
    assert len(boxes) == 40
    assert not any(overlap(a, b) for a, b in combinations(boxes, 2))
    assert not any(overlap(box, run) for box in boxes for run in runs)
    assert all(
        min(box) >= 0 and box[2] <= layout.size[0] + 1 and box[3] <= layout.size[1] + 1 for box in boxes
    )


def test_a_long_graph_of_long_wires_needs_little_room_and_no_recursion():
    edges = [Edge(str(n), str(n + step)) for n in range(1500) for step in (1, 700)]
    layout = arrange({str(n): (100, 50) for n in range(1500)}, edges)
    assert all(layout.positions[e.source][0] < layout.positions[e.target][0] for e in layout.branches)
    assert sum(map(len, layout.trunks.values())) < 10 * 1500


def test_nothing_to_arrange():
    assert arrange({}, []).size == (0, 0)
