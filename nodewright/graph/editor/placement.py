"""Finds free room on a canvas for new nodes: one by one, or as a block if several are wired together."""

import math
from collections.abc import Collection, Iterator, Mapping
from itertools import product

from nodewright.graph.editor.canvas import TITLE_HEIGHT, Canvas, Raw, Wire
from nodewright.graph.editor.space import USUAL_SIZE, Box, Space, around, group_boxes, node_box, node_boxes
from nodewright.graph.layout import Edge, Point, arrange, connected_parts

ROW_HEIGHT = 24
_GAP, _MARGIN, _CLEARANCE = (80, 40), 30, 10
_SMALLEST_BLOCK = 3
_STEPS = range(-12, 13)
_OFFSETS = sorted(
    ((i * 80, j * 60) for i, j in product(_STEPS, _STEPS)), key=lambda o: 2 * o[0] ** 2 + o[1] ** 2
)
# A block slides up and down from each of these sideways shifts, past so many obstacles at most.
_SHIFTS, _MOST_OBSTACLES = range(-800, 801, 100), 30
# How much further a step counts if it turns wires backwards.
_BACKWARDS = 3


def lay_out(canvas: Canvas, ids: Collection[str], corner: Point = (0, 0)) -> None:
    """Arrange some nodes from left to right, by the wires among them."""
    nodes = {node_id: canvas.nodes[node_id] for node_id in ids}
    sizes = {key: (node["size"][0], node["size"][1] + TITLE_HEIGHT) for key, node in nodes.items()}

    def socket(node_id: str, slot: int) -> float:
        return float(min((TITLE_HEIGHT + ROW_HEIGHT * (slot + 0.5)) / sizes[node_id][1], 0.99))

    edges = (
        Edge(w.origin, w.target, socket(w.origin, w.slot), socket(w.target, w.target_slot))
        for w in _wires_among(canvas, nodes)
    )
    for key, (x, y) in arrange(sizes, edges, gap=_GAP).positions.items():
        nodes[key]["pos"] = [round(x + corner[0]), round(y + corner[1]) + TITLE_HEIGHT]


def blocks(canvas: Canvas, ids: Collection[str]) -> list[list[str]]:
    """The sets of these nodes that are wired together, and are enough to be placed as one."""
    edges = [Edge(wire.origin, wire.target) for wire in _wires_among(canvas, ids)]
    return [part for part, _ in connected_parts(ids, edges) if len(part) >= _SMALLEST_BLOCK]


def place_new(canvas: Canvas, neighbours: Mapping[str, Raw | None]) -> None:
    """Place wired-up new nodes. Each is given with the node that it was added near, in the order of adding."""
    new = {node_id: near for node_id, near in neighbours.items() if node_id in canvas.nodes}
    placer, found = Placer(canvas, new), blocks(canvas, new)
    by_first, in_blocks = {block[0]: block for block in found}, {i for block in found for i in block}
    chained: dict[str, Raw] = {}
    for node_id, near in new.items():
        if block := by_first.get(node_id):
            lay_out(canvas, block, placer.beside(near))
            placer.place_block(block)
        elif node_id not in in_blocks:
            node, wires = canvas.nodes[node_id], canvas.wires_at(node_id)
            placer.place(node, chained.get(node_id, near))
            # The second of two in a chain follows the first. A loader leads nothing away from its neighbour.
            if any(wire.target == node_id for wire in wires):
                chained |= {wire.target: node for wire in wires}


class Footprint:
    """Where everything stood on a canvas, to tell later what has been moved."""

    def __init__(self, canvas: Canvas) -> None:
        self.boxes = {*node_boxes(canvas).values(), *group_boxes(canvas)}
        self.corners = {box[:2] for box in self.boxes}


class Placer:
    """Moves a canvas's new nodes into the room that the others leave."""

    def __init__(self, canvas: Canvas, new: Collection[str]) -> None:
        self._canvas = canvas
        self._old = {node_id: box for node_id, box in node_boxes(canvas).items() if node_id not in new}
        nodes = (box for node_id, box in self._old.items() if node_id in canvas.nodes)
        self._rightmost = max(nodes, key=lambda box: box.right, default=Box(0, 0, 0, 0))
        self._nodes, self._groups = Space(self._old.values()), Space(group_boxes(canvas))

    def beside(self, near: Raw | None) -> Point:
        anchor = node_box(near or {}) or self._rightmost
        return anchor.right + _MARGIN, anchor.top

    def place(self, node: Raw, near: Raw | None) -> None:
        """Put a node on the free spot nearest its neighbour: left of it if nothing feeds the node, else right."""
        width, height = node["size"]
        x, y = self.beside(near)
        if near and not node["inputs"]:
            x = (node_box(near) or self._rightmost).left - width - _MARGIN
        self._put(node, Box(x, y, x + width, y + TITLE_HEIGHT + height))

    def settle(self, node: Raw) -> None:
        """Leave a node where it is if that spot is free, else move it to the nearest that is."""
        own = node_box(node)
        if own and self._is_free(own):
            self._nodes.take(own)
        else:
            self._put(node, own or Box(0, 0, *USUAL_SIZE))

    def _put(self, node: Raw, wanted: Box) -> None:
        below_all = wanted.moved(0, self._nodes.bottom + _MARGIN - wanted.top)
        box = next(filter(self._is_free, (wanted.moved(*offset) for offset in _OFFSETS)), below_all)
        self._set(node, box)

    def _set(self, node: Raw, box: Box) -> None:
        node["pos"] = [round(box.left), round(box.top) + TITLE_HEIGHT]
        self._nodes.take(box)

    def _is_free(self, box: Box) -> bool:
        return not any(self._nodes.under(box.grown(_CLEARANCE)))

    def place_block(self, ids: Collection[str]) -> None:
        """Move nodes as one: to the right of what feeds them, or failing that to the left of what they feed."""
        boxes = self._boxes(ids)
        feeders, fed = self._ties(boxes)
        frame = around(boxes.values()).grown(_MARGIN)
        if feeders:
            anchor, own = max(feeders, key=lambda tie: tie[0].right - tie[1].left)
            x = anchor.right + _GAP[0] - own.left
        elif fed:
            anchor, own = min(fed, key=lambda tie: tie[0].left - tie[1].right)
            x = anchor.left - _GAP[0] - own.right
        else:
            anchor, own, x = frame, frame, 0
        homes = set(self._groups.under(anchor.middle()))
        spot = self._nearest(frame.moved(x, anchor.top - own.top), homes, -1 if feeders else 1)
        x, y = round(spot.left - frame.left), round(spot.top - frame.top)
        for node_id, box in boxes.items():
            self._set(self._canvas.nodes[node_id], box.moved(x, y))
        self._nodes.take(spot.grown(-_MARGIN))

    def settle_block(self, ids: Collection[str], was: Footprint) -> None:
        """Leave a block where it is, unless what it follows has moved, or something has come into its place."""
        boxes = self._boxes(ids)
        feeders, fed = self._ties(boxes)
        under = (o for box in boxes.values() for each in (self._nodes, self._groups) for o in each.under(box))
        if all(other[:2] in was.corners for other, _ in feeders or fed) and was.boxes.issuperset(under):
            for box in boxes.values():
                self._nodes.take(box)
        else:
            self.place_block(ids)

    def _boxes(self, ids: Collection[str]) -> dict[str, Box]:
        return {i: node_box(self._canvas.nodes[i]) or Box(0, 0, *USUAL_SIZE) for i in ids}

    def _ties(self, boxes: Mapping[str, Box]) -> tuple[list[tuple[Box, Box]], list[tuple[Box, Box]]]:
        """The wires into a block and those out of it, each as the box outside and the one inside."""
        wires = [wire for node_id in boxes for wire in self._canvas.wires_at(node_id)]
        return (
            [(self._old[w.origin], boxes[w.target]) for w in wires if w.origin in self._old],
            [(self._old[w.target], boxes[w.origin]) for w in wires if w.target in self._old],
        )

    def _nearest(self, wanted: Box, homes: Collection[Box], backwards: int) -> Box:
        def distance(spot: Box) -> float:
            x = spot.left - wanted.left
            return math.hypot(x * (_BACKWARDS if x * backwards > 0 else 1), spot.top - wanted.top)

        starts = [(wanted.moved(x, 0), (0, way)) for x in _SHIFTS for way in (1, -1)]
        starts += [(wanted, (way, 0)) for way in (1, -1)]
        spots = [spot for start, way in starts if (spot := self._slide(start, way, homes))]
        below_all = wanted.moved(0, max(self._nodes.bottom, self._groups.bottom) - wanted.top)
        return min([*spots, below_all], key=distance)

    def _slide(self, box: Box, way: tuple[int, int], homes: Collection[Box]) -> Box | None:
        """The first free spot in one direction."""
        for _ in range(_MOST_OBSTACLES):
            other = next(self._obstacles(box, homes), None)
            if other is None:
                return box
            x = other.right - box.left if way[0] > 0 else box.right - other.left
            y = other.bottom - box.top if way[1] > 0 else box.bottom - other.top
            box = box.moved(way[0] * (x + 1), way[1] * (y + 1))
        return None

    def _obstacles(self, box: Box, homes: Collection[Box]) -> Iterator[Box]:
        """A block may lie in a group that its neighbour is in, but not across that group's edge."""
        yield from (group for group in self._groups.under(box) if not (group in homes and group.holds(box)))
        yield from self._nodes.under(box)


def _wires_among(canvas: Canvas, ids: Collection[str]) -> Iterator[Wire]:
    return (w for i in ids for w in canvas.wires_at(i) if w.target == i and w.origin in ids)
