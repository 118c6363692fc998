"""The room that things take on a canvas."""

from collections.abc import Iterable, Iterator
from itertools import chain, product
from typing import NamedTuple

from nodewright.graph.editor.canvas import INPUT_EDGE, OUTPUT_EDGE, TITLE_HEIGHT, Canvas, Raw, pair

USUAL_SIZE = (300, 100)
_LARGEST_SIDE = 5000
_CELL, _MOST_CELLS = 500, 400


class Box(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    def moved(self, x: float, y: float) -> "Box":
        return Box(self.left + x, self.top + y, self.right + x, self.bottom + y)

    def grown(self, by: float) -> "Box":
        return Box(self.left - by, self.top - by, self.right + by, self.bottom + by)

    def holds(self, other: "Box") -> bool:
        return around([self, other]) == self

    def middle(self) -> "Box":
        x, y = (self.left + self.right) / 2, (self.top + self.bottom) / 2
        return Box(x, y, x, y)


class Space:
    """Boxes filed in a grid, so that a search looks only at neighbours. Vast ones are kept apart."""

    def __init__(self, boxes: Iterable[Box]) -> None:
        self._cells: dict[tuple[int, int], list[Box]] = {}
        self._all: list[Box] = []
        self._vast: list[Box] = []
        self.bottom = 0.0
        for box in boxes:
            self.take(box)

    def take(self, box: Box) -> None:
        self.bottom = max(self.bottom, box.bottom)
        self._all.append(box)
        if _is_vast(box):
            self._vast.append(box)
            return
        for cell in _cells(box):
            self._cells.setdefault(cell, []).append(box)

    def under(self, box: Box) -> Iterator[Box]:
        """The boxes that overlap this one, some more than once."""
        left, top, right, bottom = box
        filed = (other for cell in _cells(box) for other in self._cells.get(cell, ()))
        nearby = self._all if _is_vast(box) else chain(self._vast, filed)
        return (o for o in nearby if left < o[2] and o[0] < right and top < o[3] and o[1] < bottom)


def around(boxes: Iterable[Box]) -> Box:
    lefts, tops, rights, bottoms = zip(*boxes, strict=True)
    return Box(min(lefts), min(tops), max(rights), max(bottoms))


def node_box(node: Raw) -> Box | None:
    position = pair(node.get("pos"))
    width, height = (min(side, _LARGEST_SIDE) for side in pair(node.get("size")) or USUAL_SIZE)
    return position and Box(0, -TITLE_HEIGHT, width, height).moved(*position)


def node_boxes(canvas: Canvas) -> dict[str, Box]:
    """By id, with a subgraph's two edges."""
    boxes = {node_id: node_box(node) for node_id, node in canvas.nodes.items()}
    for node_id, key in ((INPUT_EDGE, "inputNode"), (OUTPUT_EDGE, "outputNode")):
        boxes[node_id] = bounding_box(canvas.raw.get(key))
    return {node_id: box for node_id, box in boxes.items() if box}


def group_boxes(canvas: Canvas) -> list[Box]:
    groups = canvas.raw.get("groups")
    return [box for group in groups if (box := bounding_box(group))] if isinstance(groups, list) else []


def bounding_box(raw: object) -> Box | None:
    """That of a group or of a subgraph's edge."""
    bounds = raw.get("bounding") if isinstance(raw, dict) else None
    corner, size = (pair(bounds[:2]), pair(bounds[2:])) if isinstance(bounds, list) else (None, None)
    return Box(0, 0, *size).moved(*corner) if corner and size else None


def _is_vast(box: Box) -> bool:
    columns, rows = (abs(side) / _CELL + 1 for side in (box.right - box.left, box.bottom - box.top))
    return not columns * rows <= _MOST_CELLS


def _cells(box: Box) -> Iterator[tuple[int, int]]:
    left, top, right, bottom = (int(edge // _CELL) for edge in box)
    yield from product(range(left, right + 1), range(top, bottom + 1))
