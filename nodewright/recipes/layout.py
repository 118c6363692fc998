"""Lays out an editor file afresh. Only places change: of nodes, of the groups around them, and of reroutes."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass, field

from nodewright.graph.editor.canvas import TITLE_HEIGHT, Canvas, Raw, pair, wire_key
from nodewright.graph.editor.scopes import Scope
from nodewright.graph.editor.space import USUAL_SIZE, bounding_box
from nodewright.graph.layout import Edge, arrange

_GAP, _PADDING, _GROUP_TITLE = (80, 40), 20, 60


@dataclass(eq=False)
class _Box:
    """A node, a subgraph's edge, or a group with all that is in it."""

    raw: Raw
    x: float
    y: float
    width: float
    height: float
    node: str | None = None
    inside: list["_Box"] = field(default_factory=list)

    def holds(self, other: "_Box") -> bool:
        x, y = other.x + other.width / 2, other.y + other.height / 2
        return self.x <= x <= self.x + self.width and self.y <= y <= self.y + self.height

    def nodes(self) -> list[str]:
        return [self.node] if self.node else [node for box in self.inside for node in box.nodes()]


def tidy_document(document: Raw) -> Raw:
    document = copy.deepcopy(document)
    top = Scope.top(document)
    for canvas in (top.canvas, *top.definitions.values()):
        boxes = _nested(canvas)
        _arrange(boxes, canvas)
        _write(boxes, 0, 0)
        _move_reroutes(canvas)
    # The saved view may now look at nothing.
    if isinstance(document.get("extra"), dict):
        document["extra"].pop("ds", None)
    return document


def _bounded(raw: object, node: str | None = None) -> list[_Box]:
    box = bounding_box(raw)
    if not (box and isinstance(raw, dict)):
        return []
    return [_Box(raw, box.left, box.top, box.right - box.left, box.bottom - box.top, node)]


def _nested(canvas: Canvas) -> list[_Box]:
    nodes = []
    for node_id, raw in canvas.nodes.items():
        (x, y), (width, height) = pair(raw.get("pos")) or (0, 0), pair(raw.get("size")) or USUAL_SIZE
        is_collapsed = isinstance(raw.get("flags"), dict) and raw["flags"].get("collapsed")
        nodes.append(
            _Box(raw, x, y - TITLE_HEIGHT, width, TITLE_HEIGHT + (0 if is_collapsed else height), node_id)
        )
    groups = [box for raw in canvas.raw.get("groups") or () for box in _bounded(raw)]
    groups.sort(key=lambda group: group.width * group.height)
    loose = [*_bounded(canvas.raw.get("inputNode"), "-10"), *_bounded(canvas.raw.get("outputNode"), "-20")]
    for box, around in [
        *((node, groups) for node in nodes),
        *((g, groups[n + 1 :]) for n, g in enumerate(groups)),
    ]:
        next((group.inside for group in around if group.holds(box)), loose).append(box)
    return loose


def _arrange(boxes: Sequence[_Box], canvas: Canvas) -> tuple[float, float]:
    """Place boxes relative to their corner, the insides of groups first, and give the size of them all."""
    for group in (box for box in boxes if box.inside):
        width, height = _arrange(group.inside, canvas)
        group.width, group.height = width + 2 * _PADDING, height + _PADDING + _GROUP_TITLE
    owner = {node: str(number) for number, box in enumerate(boxes) for node in box.nodes()}
    ends = ((owner.get(wire.origin), owner.get(wire.target)) for wire in canvas.wires.values())
    edges = dict.fromkeys(
        Edge(source, target) for source, target in ends if source and target and source != target
    )
    layout = arrange({str(n): (box.width, box.height) for n, box in enumerate(boxes)}, edges, gap=_GAP)
    for number, box in enumerate(boxes):
        box.x, box.y = layout.positions[str(number)]
    return max((b.x + b.width for b in boxes), default=0), max((b.y + b.height for b in boxes), default=0)


def _write(boxes: Sequence[_Box], left: float, top: float) -> None:
    for box in boxes:
        x, y = round(left + box.x), round(top + box.y)
        if "bounding" in box.raw:
            box.raw["bounding"] = [x, y, round(box.width), round(box.height)]
        else:
            box.raw["pos"] = [x, y + TITLE_HEIGHT]
        _write(box.inside, x + _PADDING, y + _GROUP_TITLE)


def _move_reroutes(canvas: Canvas) -> None:
    """Each goes beside the output that it carries."""
    extra = canvas.raw.get("extra")
    reroutes = (
        canvas.raw.get("reroutes") or (extra.get("reroutes") if isinstance(extra, dict) else None) or ()
    )
    for reroute in reroutes:
        wire = next(
            (canvas.wires[i] for i in map(wire_key, reroute.get("linkIds") or ()) if i in canvas.wires), None
        )
        if wire and (origin := canvas.nodes.get(wire.origin)):
            width, _ = pair(origin.get("size")) or USUAL_SIZE
            reroute["pos"] = [
                origin["pos"][0] + width + _GAP[0] / 2,
                origin["pos"][1] + _PADDING * (wire.slot + 1),
            ]
