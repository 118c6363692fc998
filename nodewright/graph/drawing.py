"""A picture of the flat graph for the chat: one self-contained SVG, with changes and problems marked."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import cycle, pairwise
from types import MappingProxyType
from typing import NamedTuple

from nodewright.graph import cards
from nodewright.graph.cards import FAINT, OUTLINE, PLAIN_HEADER, SMALL, NodeCard
from nodewright.graph.diff import Change
from nodewright.graph.fonts import FAMILIES, escape
from nodewright.graph.layout import Edge, Layout, Point, WireSegment, arrange
from nodewright.graph.view import Graph
from nodewright.text import Language, msg, plural

# The room that the chat gives it. A small graph is laid out whichever way shows largest there.
_VIEW = (700, 760)
_MOST_CARDS_TO_TURN = 30
# ComfyUI's users read from left to right, so running downwards has to be this much larger to win.
_WORTH_TURNING = 1.2
_MARGIN, _LEGEND_LINE, _LEAST_WIDTH, _MOST_SUBGRAPHS_NAMED = 18, 20, 320, 6

_BACKGROUND, _OTHER_WIRE = "#f3f5f8", "#8c97a8"
_WIRE_COLOURS = {
    "MODEL": "#8b6fd6",
    "CLIP": "#d2ab00",
    "VAE": "#e5646a",
    "CONDITIONING": "#f08c1e",
    "LATENT": "#e066c9",
    "IMAGE": "#3d9be9",
    "MASK": "#7fa650",
    "CONTROL_NET": "#22b8a0",
    "AUDIO": "#a9744f",
    "VIDEO": "#2f6f8f",
}
_SUBGRAPH_TINTS = ("#e6defa", "#cfeeea", "#f8e6c8", "#f9dcea", "#dfeccb", "#d3e8f7")

_DESCRIPTION = plural("A workflow of {count} node", "A workflow of {count} nodes")
_NEW_LINK = msg("new link")
_OTHER = msg("other")
_SUBGRAPH = msg("in subgraph {name}")


#: Left, top, width and height.
Box = tuple[int, int, int, int]


class _Wire(NamedTuple):
    colour: str
    is_new: bool = False
    #: Drawn in the editor, but from a node that is switched off.
    is_idle: bool = False


@dataclass(frozen=True, slots=True)
class _Sheet:
    """A layout on the page. One that runs downwards is a left-to-right one with x and y swapped."""

    layout: Layout
    is_turned: bool

    def turn(self, along: float, across: float) -> Point:
        return (across, along) if self.is_turned else (along, across)

    def corner(self, node_id: str) -> Point:
        return self.turn(*self.layout.positions[node_id])

    @property
    def size(self) -> Point:
        return self.turn(*self.layout.size)

    @property
    def legibility(self) -> float:
        scale = min(1, *(room / (used + 2 * _MARGIN) for room, used in zip(_VIEW, self.size, strict=True)))
        return scale / _WORTH_TURNING if self.is_turned else scale


def draw(
    graph: Graph,
    *,
    changes: Sequence[Change] = (),
    problems: Mapping[str, str] = MappingProxyType({}),
    language: Language = "en",
) -> str:
    """`problems` gives a severity by node id. `data-focus` on the root is the box round the marked nodes."""
    return draw_with_boxes(graph, changes, problems, language)[0]


def draw_with_boxes(
    graph: Graph, changes: Sequence[Change], problems: Mapping[str, str], language: Language
) -> tuple[str, dict[str, Box]]:
    """The picture, and where each node is in it."""
    deck = _node_cards(graph, changes, problems, language)
    wires = _wires(graph, deck, changes)
    sheet = _best_sheet(deck, wires)
    scopes = dict.fromkeys(scope for key in deck if (scope := key.rpartition(":")[0]))
    tints = dict(zip(scopes, cycle(_SUBGRAPH_TINTS)))
    room = max(sheet.size[0], _LEAST_WIDTH)
    legend, legend_height = _legend(_keys(graph, wires, tints, language), sheet.size[1] + _MARGIN, room)
    width, height = round(room + 2 * _MARGIN), round(sheet.size[1] + legend_height + 2 * _MARGIN)
    marked = [deck[key] for key in [*problems, *(change.node for change in changes)] if key in deck]
    focus = _box_round(marked, sheet) if marked else (0, 0, width, height)
    strokes, plugs = _draw_wires(sheet, wires)
    faces = (
        cards.draw_card(card, *sheet.corner(key), tints.get(key.rpartition(":")[0], PLAIN_HEADER), language)
        for key, card in deck.items()
    )
    svg = (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" data-focus="{" ".join(map(str, focus))}" font-family="{FAMILIES}" '
        f'role="img" aria-label="{escape(_DESCRIPTION.format(count=len(graph.nodes)).to(language))}">'
        f'<rect width="{width}" height="{height}" rx="10" fill="{_BACKGROUND}"/>'
        f'<g transform="translate({_MARGIN} {_MARGIN})">'
        f'<g fill="none" stroke-width="2" stroke-linecap="round">{strokes}</g>{"".join(faces)}'
        f'<g stroke="#fff">{plugs}</g>{legend}</g></svg>'
    )
    corners = {key: [round(each + _MARGIN) for each in sheet.corner(key)] for key in deck}
    return svg, {key: (x, y, cards.WIDTH, round(deck[key].height)) for key, (x, y) in corners.items()}


def _node_cards(
    graph: Graph, changes: Sequence[Change], problems: Mapping[str, str], language: Language
) -> dict[str, NodeCard]:
    """A card for each node. A muted or bypassed one is drawn only if a change or a problem involves it."""
    by_node: dict[str, list[Change]] = {}
    for change in changes:
        by_node.setdefault(change.node, []).append(change)
    missed = (gap.subject for n in graph for gap in n.gaps.values() if n.id in problems or n.id in by_node)
    involved = {*by_node, *problems, *missed}
    nodes = [*graph, *(node for node in graph.inactive.values() if node.id in involved)]
    deck = {
        n.id: cards.node_card(graph, n, by_node.get(n.id, ()), problems.get(n.id), language) for n in nodes
    }
    return deck | {
        c.node: cards.removed_card(c) for c in changes if c.kind == "removed" and c.node not in deck
    }


def _wires(graph: Graph, deck: Mapping[str, NodeCard], changes: Sequence[Change]) -> dict[Edge, _Wire]:
    new = {(change.node, change.input) for change in changes if change.kind == "link"}
    slots: dict[str, list[int]] = {}
    for link in sorted(graph.consumers):
        slots.setdefault(link.node, []).append(link.slot)
    colours = {
        link: _WIRE_COLOURS.get(graph.output_type(link) or "", _OTHER_WIRE) for link in graph.consumers
    }
    wires = {}
    for node in graph:
        arriving = [
            (
                link.node,
                _spread(slots[link.node].index(link.slot), len(slots[link.node])),
                _Wire(colours[link], (node.id, name) in new),
            )
            for name, link in node.links()
            if link.node in graph.nodes
        ]
        missed = (gap.subject for gap in node.gaps.values() if gap.subject in graph.inactive)
        arriving += [(key, 0.5, _Wire(_OTHER_WIRE, is_idle=True)) for key in missed if key in deck]
        for index, (source, start, wire) in enumerate(arriving):
            wires[Edge(source, node.id, start, _spread(index, len(arriving)))] = wire
    return wires


def _spread(index: int, count: int) -> float:
    return (index + 1) / (count + 1)


def _best_sheet(deck: Mapping[str, NodeCard], edges: Iterable[Edge]) -> _Sheet:
    sizes = {key: (cards.WIDTH, card.height) for key, card in deck.items()}
    sheets = [_Sheet(arrange(sizes, edges, gap=(48, 20)), is_turned=False)]
    if len(deck) <= _MOST_CARDS_TO_TURN:
        turned = {key: (height, width) for key, (width, height) in sizes.items()}
        layouts = (arrange(turned, edges, gap=(36, 18), lane=10, most_per_layer=most) for most in (5, 4, 3))
        sheets += (_Sheet(layout, is_turned=True) for layout in layouts)
    return max(sheets, key=lambda sheet: sheet.legibility)


def _box_round(marked: Sequence[NodeCard], sheet: _Sheet) -> Box:
    """The box around some cards, with a margin, in the coordinates of the whole picture."""
    corners = [(*sheet.corner(card.id), card.height) for card in marked]
    left, top = int(min(x for x, _, _ in corners)), int(min(y for _, y, _ in corners))
    right, bottom = max(x for x, _, _ in corners) + cards.WIDTH, max(y + h for _, y, h in corners)
    return left, top, int(right) - left + 2 * _MARGIN, int(bottom) - top + 2 * _MARGIN


def _draw_wires(sheet: _Sheet, wires: Mapping[Edge, _Wire]) -> tuple[str, str]:
    """The wires, which go under the cards with the new ones uppermost, and the dots at their ends."""
    plain, new, plugs = [], [], []
    for output, wire in {edge.output: wire for edge, wire in wires.items()}.items():
        trunk = sheet.layout.trunks[output]
        plain.append(_stroke(_path(sheet, trunk), wire))
        plugs.append(_plug(sheet, trunk[0], wire))
    for edge, arrival in _arrivals(sheet.layout).items():
        wire, trunk, shared = (
            wires[edge],
            sheet.layout.trunks[edge.output],
            sheet.layout.branches[edge].shared,
        )
        if wire.is_new:
            new.append(_new_stroke(_path(sheet, [*trunk[:shared], arrival]), wire.colour))
        else:
            fork = trunk[shared - 1]
            plain.append(_stroke(_path(sheet, [fork._replace(left=fork.right), arrival]), wire))
        plugs.append(_plug(sheet, arrival, wire))
    return "".join(plain + new), "".join(plugs)


def _arrivals(layout: Layout) -> dict[Edge, WireSegment]:
    """Where each wire meets its card. Inputs have no labels, so they are ordered to avoid crossings."""
    by_target: dict[str, list[Edge]] = {}
    for edge in layout.branches:
        by_target.setdefault(edge.target, []).append(edge)
    arrivals: dict[Edge, WireSegment] = {}
    for edges in by_target.values():
        edges.sort(key=lambda edge: layout.trunks[edge.output][layout.branches[edge].shared - 1].y)
        arrivals.update(zip(edges, sorted(layout.branches[edge].arrival for edge in edges), strict=True))
    return arrivals


def _path(sheet: _Sheet, runs: Sequence[WireSegment]) -> str:
    def at(along: float, across: float) -> str:
        return f"{across:.0f} {along:.0f}" if sheet.is_turned else f"{along:.0f} {across:.0f}"

    steps = [f"M{at(runs[0].left, runs[0].y)}L{at(runs[0].right, runs[0].y)}"]
    for last, run in pairwise(runs):
        reach = min(abs(run.left - last.right) * 0.55, 90)
        steps.append(f"C{at(last.right + reach, last.y)} {at(run.left - reach, run.y)} {at(run.left, run.y)}")
        steps.append(f"L{at(run.right, run.y)}" if run.right > run.left else "")
    return "".join(steps)


def _stroke(path: str, wire: _Wire) -> str:
    dashes = ' stroke-dasharray="3 5"' if wire.is_idle else ""
    return f'<path d="{path}" stroke="{wire.colour}"{dashes}/>'


def _new_stroke(path: str, colour: str) -> str:
    glow = f'<path d="{path}" stroke="#22c55e" stroke-opacity=".4" stroke-width="11"/>'
    return f'{glow}<path d="{path}" stroke="{colour}" stroke-width="3.5"/>'


def _plug(sheet: _Sheet, run: WireSegment, wire: _Wire) -> str:
    x, y = sheet.turn(run.left, run.y)
    return f'<circle cx="{x:.0f}" cy="{y:.0f}" r="4" fill="{wire.colour}"/>'


def _keys(
    graph: Graph, wires: Mapping[Edge, _Wire], tints: Mapping[str, str], language: Language
) -> Iterator[tuple[str, str]]:
    """The legend's samples and words. Marked cards need none: their badges name the mark."""
    if any(wire.is_new for wire in wires.values()):
        yield _new_stroke("M4 0h10", _OTHER_WIRE), _NEW_LINK.to(language)
    for scope, tint in list(tints.items())[:_MOST_SUBGRAPHS_NAMED]:
        name = f"#{scope}" if graph.title(scope) == "?" else graph.label(scope)
        sample = f'<rect y="-6" width="18" height="12" rx="3" fill="{tint}" stroke="{OUTLINE}"/>'
        yield sample, _SUBGRAPH.format(name=name).to(language)
    used = {wire.colour for wire in wires.values()}
    for kind, colour in (_WIRE_COLOURS | {_OTHER.to(language): _OTHER_WIRE}).items():
        if colour in used:
            yield f'<path d="M2 0h15" stroke="{colour}" stroke-width="3"/>', kind


def _legend(keys: Iterable[tuple[str, str]], top: float, room: float) -> tuple[str, float]:
    """The legend in rows below the graph, and the height that it adds."""
    parts, x, row = [], 0.0, 0
    for sample, words in keys:
        words = SMALL.fit(words, _LEAST_WIDTH - 24)
        width = 24 + SMALL.width(words)
        if x + width > room:
            x, row = 0, row + 1
        place = f'transform="translate({x:.0f} {top + _LEGEND_LINE * row + 10:.0f})"'
        parts.append(f'<g {place} stroke-linecap="round">{sample}{SMALL.draw(words, 24, 4, FAINT)}</g>')
        x += width + 14
    return "".join(parts), _MARGIN + _LEGEND_LINE * row + 14 if parts else 0
