"""A layered left-to-right layout: from the sizes of boxes and the wires between them to their places."""

import math
from bisect import bisect_right, insort
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from operator import attrgetter
from typing import NamedTuple

from nodewright.graph.loops import post_order

Point = tuple[float, float]
Size = tuple[float, float]
#: A box, and where on it wires leave.
Output = tuple[str, float]

_ORDERING_SWEEPS, _PLACING_SWEEPS = 6, 5
# A long wire takes a place in every layer that it passes. This many for each box keeps the work linear.
_LANES_PER_BOX = 8
# Wires that run straight matter more to the eye than boxes that line up.
_LANE_WEIGHT = 4.0


class Edge(NamedTuple):
    source: str
    target: str
    #: Where it leaves and arrives, from 0 at the top of the box to 1 at the bottom.
    start: float = 0.5
    end: float = 0.5

    @property
    def output(self) -> Output:
        return self.source, self.start


class WireSegment(NamedTuple):
    """A level stretch of a wire. A curve from one segment to the next crosses no box."""

    left: float
    right: float
    y: float

    def moved(self, x: float, y: float) -> "WireSegment":
        return WireSegment(self.left + x, self.right + x, self.y + y)


class Branch(NamedTuple):
    """An edge follows its output's trunk for so many segments, then turns off to where it arrives."""

    shared: int
    arrival: WireSegment


@dataclass(slots=True)
class Layout:
    #: Each box's top left corner.
    positions: dict[str, Point] = field(default_factory=dict)
    trunks: dict[Output, list[WireSegment]] = field(default_factory=dict)
    branches: dict[Edge, Branch] = field(default_factory=dict)
    size: Size = (0, 0)


#: The other cell, where the wire meets that, and where it meets this.
_Tie = tuple["_Cell", float, float]


@dataclass(eq=False, slots=True)
class _Cell:
    """A box, or the place that a passing wire takes in a layer."""

    width: float
    height: float
    is_lane: bool = False
    y: float = 0
    rank: int = 0
    before: list[_Tie] = field(default_factory=list)
    after: list[_Tie] = field(default_factory=list)


def arrange(
    sizes: Mapping[str, Size],
    edges: Iterable[Edge],
    *,
    gap: Size = (60, 30),
    lane: float = 8,
    most_per_layer: int | None = None,
) -> Layout:
    """`gap` is the room between layers and within one; `lane` is the room that a passing wire takes."""
    known = [edge for edge in dict.fromkeys(edges) if edge.source in sizes and edge.target in sizes]
    parts = [
        _arrange_part({key: sizes[key] for key in keys}, own, gap, lane, most_per_layer or len(keys))
        for keys, own in connected_parts(sizes, known)
    ]
    return _packed(parts, max(gap))


def connected_parts(keys: Iterable[str], edges: list[Edge]) -> Iterator[tuple[list[str], list[Edge]]]:
    touching: dict[str, list[Edge]] = {key: [] for key in keys}
    for edge in edges:
        touching[edge.source].append(edge)
        touching[edge.target].append(edge)
    part_of: dict[str, str] = {}
    for start in touching:
        pending = [start]
        while pending:
            if (key := pending.pop()) not in part_of:
                part_of[key] = start
                pending += (end for edge in touching[key] for end in edge[:2])
    parts: dict[str, tuple[list[str], list[Edge]]] = {}
    for key in touching:
        parts.setdefault(part_of[key], ([], []))[0].append(key)
    for edge in edges:
        parts[part_of[edge.source]][1].append(edge)
    return iter(parts.values())


def _arrange_part(sizes: Mapping[str, Size], edges: list[Edge], gap: Size, lane: float, most: int) -> Layout:
    depth = _depths(list(sizes), edges, most)
    cells = {key: _Cell(*sizes[key]) for key in depth}
    layers: list[list[_Cell]] = [[] for _ in range(max(depth.values()) + 1)]
    for key, cell in cells.items():
        layers[depth[key]].append(cell)
    lanes = _tie(cells, depth, edges, layers, lane)
    _untangle(layers)
    height = _place(layers, gap[1])
    spans, x = [], 0.0
    for layer in layers:
        spans.append((x, x + max((cell.width for cell in layer), default=0)))
        x = spans[-1][1] + gap[0]
    layout = Layout({key: (spans[depth[key]][0], cell.y) for key, cell in cells.items()})
    layout.size = spans[-1][1], height
    for (key, start), chain in lanes.items():
        (left, right), cell = spans[depth[key]], cells[key]
        passing = (
            WireSegment(*spans[index], c.y + lane / 2) for index, c in enumerate(chain, depth[key] + 1)
        )
        layout.trunks[key, start] = [
            WireSegment(left + cell.width, right, cell.y + start * cell.height),
            *passing,
        ]
    for edge in edges:
        left, cell = spans[depth[edge.target]][0], cells[edge.target]
        shared = min(max(depth[edge.target] - depth[edge.source], 1), len(layout.trunks[edge.output]))
        layout.branches[edge] = Branch(shared, WireSegment(left, left, cell.y + edge.end * cell.height))
    return layout


def _feeders_first(keys: list[str], edges: list[Edge]) -> list[str]:
    """Depth first from the last boxes, top input first. A wire that closes a loop is passed over."""
    feeders: dict[str, list[str]] = {key: [] for key in keys}
    for edge in sorted(edges, key=lambda edge: edge.end):
        feeders[edge.target].append(edge.source)
    sources = {edge.source for edge in edges}
    return post_order(sorted(keys, key=sources.__contains__), feeders)


def _depths(keys: list[str], edges: list[Edge], most: int) -> dict[str, int]:
    """The last boxes come as early as they can, and every other as late: next to what it feeds."""
    place = {key: index for index, key in enumerate(_feeders_first(keys, edges))}
    fed: dict[str, list[str]] = {key: [] for key in place}
    for edge in edges:
        if place[edge.source] < place[edge.target]:
            fed[edge.source].append(edge.target)
    depth = dict.fromkeys(place, 0)
    for key, targets in fed.items():
        for target in targets:
            depth[target] = max(depth[target], depth[key] + 1)
    filled: Counter[int] = Counter()
    for key in sorted(place, key=lambda key: -depth[key]):
        depth[key] = min((depth[target] - 1 for target in fed[key]), default=depth[key])
        while filled[depth[key]] >= most:
            depth[key] -= 1
        filled[depth[key]] += 1
    numbers = {layer: number for number, layer in enumerate(sorted(set(depth.values())))}
    return {key: numbers[layer] for key, layer in depth.items()}


def _tie(
    cells: Mapping[str, _Cell],
    depth: Mapping[str, int],
    edges: list[Edge],
    layers: list[list[_Cell]],
    lane: float,
) -> dict[Output, list[_Cell]]:
    """Ties each cell to its neighbours in the next layer. All the wires of one output share a lane."""
    lanes: dict[Output, list[_Cell]] = {}
    budget = _LANES_PER_BOX * len(cells)
    for edge in sorted(edges, key=lambda edge: depth[edge.target] - depth[edge.source]):
        first, passed = depth[edge.source], depth[edge.target] - depth[edge.source] - 1
        chain = lanes.setdefault(edge.output, [])
        if passed < 0 or passed - len(chain) > budget:
            continue
        tail = (chain[-1], 0.5) if chain else (cells[edge.source], edge.start)
        while len(chain) < passed:
            chain.append(_Cell(0, lane, is_lane=True))
            layers[first + len(chain)].append(chain[-1])
            _join(*tail, chain[-1], 0.5)
            tail, budget = (chain[-1], 0.5), budget - 1
        _join(*tail, cells[edge.target], edge.end)
    return lanes


def _join(left: _Cell, start: float, right: _Cell, end: float) -> None:
    left.after.append((right, end, start))
    right.before.append((left, start, end))


def _untangle(layers: list[list[_Cell]]) -> None:
    """Sorts each layer by where its wires lead, to and fro, and keeps the order with the fewest crossings."""
    best, fewest = layers, math.inf
    for layer in layers:
        _rank(layer)
    for sweep in range(_ORDERING_SWEEPS):
        is_backward = sweep % 2 == 0
        for layer in reversed(layers) if is_backward else layers:
            pulls = {
                cell: sum(other.rank + there for other, there, _ in ties) / len(ties)
                for cell in layer
                if (ties := cell.after if is_backward else cell.before)
            }
            # A cell with no wire on that side keeps its place.
            moved = iter(sorted(pulls, key=pulls.__getitem__))
            layer[:] = [next(moved) if cell in pulls else cell for cell in layer]
            _rank(layer)
        if (count := sum(map(_crossings, layers))) < fewest:
            best, fewest = [list(layer) for layer in layers], count
    layers[:] = best


def _rank(layer: list[_Cell]) -> None:
    for rank, cell in enumerate(layer):
        cell.rank = rank


def _crossings(layer: list[_Cell]) -> int:
    wires = sorted(
        (cell.rank + here, other.rank + there) for cell in layer for other, there, here in cell.after
    )
    ends: list[float] = []
    count = 0
    for _, end in wires:
        count += len(ends) - bisect_right(ends, end)
        insort(ends, end)
    return count


def _place(layers: list[list[_Cell]], gap: float) -> float:
    """Set each cell's y so that wires run as level as possible, and return the total height."""
    stacked = [_stacked(layer, gap) for layer in layers]
    for layer, offsets in zip(layers, stacked, strict=True):
        for cell, offset in zip(layer, offsets, strict=True):
            cell.y = offset - (offsets[-1] + layer[-1].height) / 2
    for sweep in range(_PLACING_SWEEPS):
        for index in range(len(layers))[:: 1 if sweep % 2 else -1]:
            _settle(layers[index], stacked[index], lambda cell: cell.before + cell.after)
    # Away from the tallest layer each one follows its inner neighbour alone, which straightens the chains.
    tallest = max(range(len(layers)), key=lambda index: stacked[index][-1] + layers[index][-1].height)
    for index in reversed(range(tallest)):
        _settle(layers[index], stacked[index], attrgetter("after"))
    for index in range(tallest + 1, len(layers)):
        _settle(layers[index], stacked[index], attrgetter("before"))
    top = min(layer[0].y for layer in layers)
    for layer in layers:
        for cell in layer:
            cell.y -= top
    return max(layer[-1].y + layer[-1].height for layer in layers)


def _stacked(layer: list[_Cell], gap: float) -> list[float]:
    offsets = [0.0]
    for upper, lower in pairwise(layer):
        offsets.append(offsets[-1] + upper.height + gap * (2 - upper.is_lane - lower.is_lane) / 2)
    return offsets


def _settle(layer: list[_Cell], offsets: list[float], ties: Callable[[_Cell], list[_Tie]]) -> None:
    """The least-squares places that keep the order: cells that would overlap move on as one block."""
    blocks: list[tuple[float, float, int]] = []
    for cell, offset in zip(layer, offsets, strict=True):
        # A slight pull to where it is holds a cell that has no ties.
        weight, total, count = 0.01, 0.01 * (cell.y - offset), 1
        for other, there, here in ties(cell):
            pull = _LANE_WEIGHT if cell.is_lane and other.is_lane else 1.0
            total += pull * (other.y + there * other.height - here * cell.height - offset)
            weight += pull
        while blocks and blocks[-1][0] / blocks[-1][1] > total / weight:
            above = blocks.pop()
            total, weight, count = total + above[0], weight + above[1], count + above[2]
        blocks.append((total, weight, count))
    shifts = (total / weight for total, weight, count in blocks for _ in range(count))
    for cell, offset, shift in zip(layer, offsets, shifts, strict=True):
        cell.y = offset + shift


def _packed(parts: list[Layout], gap: float) -> Layout:
    """The unconnected parts in rows, the largest first."""
    area = sum((part.size[0] + gap) * (part.size[1] + gap) for part in parts)
    room = max([math.sqrt(area), *(part.size[0] for part in parts)])
    whole, x, y = Layout(), 0.0, 0.0
    for part in sorted(parts, key=lambda part: -len(part.positions)):
        if x + part.size[0] > room:
            x, y = 0, whole.size[1] + gap
        whole.positions |= {key: (left + x, top + y) for key, (left, top) in part.positions.items()}
        whole.trunks |= {output: [run.moved(x, y) for run in runs] for output, runs in part.trunks.items()}
        whole.branches |= {e: Branch(shared, end.moved(x, y)) for e, (shared, end) in part.branches.items()}
        whole.size = max(whole.size[0], x + part.size[0]), max(whole.size[1], y + part.size[1])
        x += part.size[0] + gap
    return whole
