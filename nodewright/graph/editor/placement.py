"""Finds a free spot on a canvas for a new node."""

from collections.abc import Iterator
from itertools import product

from nodewright.graph.editor.canvas import TITLE_HEIGHT, Canvas, Raw, pair

#: Left, top, right, bottom.
Box = tuple[float, float, float, float]

_MARGIN, _CLEARANCE = 30, 10
_USUAL_SIZE, _LARGEST_SIDE = (300, 100), 5000
_CELL = 500
_STEPS = range(-12, 13)
_OFFSETS = sorted(
    ((i * 80, j * 60) for i, j in product(_STEPS, _STEPS)), key=lambda o: 2 * o[0] ** 2 + o[1] ** 2
)


class Placer:
    """The space that a canvas's nodes take, filed in a grid so that a search looks only at neighbours."""

    def __init__(self, canvas: Canvas) -> None:
        self._cells: dict[tuple[int, int], list[Box]] = {}
        boxes = [box for node in canvas.nodes.values() if (box := _box(node))]
        self._rightmost = max(boxes, key=lambda box: box[2], default=(0, 0, 0, 0))
        self._bottom = 0.0
        for box in boxes:
            self._take(box)

    def place(self, node: Raw, near: Raw | None) -> None:
        """Put a node on the free spot nearest its neighbour: left of it if nothing feeds the node, else right."""
        width, height = node["size"]
        anchor = _box(near or {}) or self._rightmost
        x = anchor[2] + _MARGIN if node["inputs"] or not near else anchor[0] - width - _MARGIN
        self._put(node, x, anchor[1], width, height)

    def _put(self, node: Raw, x: float, y: float, width: float, height: float) -> None:
        boxes = ((x + dx, y + dy, x + dx + width, y + dy + TITLE_HEIGHT + height) for dx, dy in _OFFSETS)
        below_all = x, self._bottom + _MARGIN, x + width, self._bottom + _MARGIN + TITLE_HEIGHT + height
        box = next(filter(self._is_free, boxes), below_all)
        node["pos"] = [round(box[0]), round(box[1]) + TITLE_HEIGHT]
        self._take(box)

    def settle(self, node: Raw) -> None:
        """Leave a node where it is if that spot is free, else move it to the nearest that is."""
        own = _box(node) or (0, 0, *_USUAL_SIZE)
        if self._is_free(own) and _box(node):
            self._take(own)
        else:
            self._put(node, own[0], own[1], own[2] - own[0], own[3] - own[1] - TITLE_HEIGHT)

    def _take(self, box: Box) -> None:
        self._bottom = max(self._bottom, box[3])
        padded = box[0] - _CLEARANCE, box[1] - _CLEARANCE, box[2] + _CLEARANCE, box[3] + _CLEARANCE
        for cell in _cells(padded):
            self._cells.setdefault(cell, []).append(padded)

    def _is_free(self, box: Box) -> bool:
        left, top, right, bottom = box
        nearby = (other for cell in _cells(box) for other in self._cells.get(cell, ()))
        return not any(left < o[2] and o[0] < right and top < o[3] and o[1] < bottom for o in nearby)


def _box(node: Raw) -> Box | None:
    position = pair(node.get("pos"))
    width, height = (min(side, _LARGEST_SIDE) for side in pair(node.get("size")) or _USUAL_SIZE)
    return position and (position[0], position[1] - TITLE_HEIGHT, position[0] + width, position[1] + height)


def _cells(box: Box) -> Iterator[tuple[int, int]]:
    left, top, right, bottom = (int(edge // _CELL) for edge in box)
    return product(range(left, right + 1), range(top, bottom + 1))
