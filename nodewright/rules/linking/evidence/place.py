"""Where the two nodes lie: in which subgraph, where on the canvas, and how far apart their ids are."""

import math

from nodewright.graph.view import Link
from nodewright.rules.linking.evidence.base import closeness, evidence
from nodewright.rules.linking.opening import Opening
from nodewright.text import Text

_NEAR = Text("it lies close by", "它就在附近")

# About the width of two nodes on the canvas.
_CANVAS_STEP = 600


@evidence(_NEAR)
def same_subgraph(at: Opening, link: Link) -> float:
    return bool(at.node.scope) and at.node.scope == at.draft.nodes[link.node].scope


@evidence()
def other_subgraph(at: Opening, link: Link) -> float:
    """It lies inside another subgraph, and is used only there."""
    nodes, scope = at.draft.nodes, at.draft.nodes[link.node].scope
    is_apart = scope and not f"{at.node.scope}:".startswith(f"{scope}:")
    return bool(is_apart) and {nodes[user.node].scope for user in at.users(link)} == {scope}


@evidence()
def parallel_subgraph(at: Opening, link: Link) -> float:
    return at.draft.nodes[link.node].scope not in ("", at.node.scope) and bool(at.node.scope)


@evidence(_NEAR)
def near_on_canvas(at: Opening, link: Link) -> float:
    offset = _offset(at, link)
    return 1 / (1 + math.hypot(offset[0], 2 * offset[1]) / _CANVAS_STEP) if offset else 0


@evidence()
def to_the_right(at: Opening, link: Link) -> float:
    offset = _offset(at, link)
    return bool(offset and offset[0] > _CANVAS_STEP / 6)


@evidence()
def made_at_the_same_time(at: Opening, link: Link) -> float:
    return closeness(abs(at.draft.age[link.node] - at.draft.age[at.node.id]))


def _offset(at: Opening, link: Link) -> tuple[float, float] | None:
    source = at.draft.nodes[link.node]
    if not (source.position and at.node.position and source.scope == at.node.scope):
        return None
    return source.position[0] - at.node.position[0], source.position[1] - at.node.position[1]
