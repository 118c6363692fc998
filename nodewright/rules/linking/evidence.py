"""The evidence that an output is the one an input lost. Each piece gives a number, mostly from 0 to 1.

How much each counts, and whether for or against, is fitted: see `ingest.link_experience`.
"""

import math
from collections.abc import Callable
from typing import NamedTuple

from nodewright.graph.specs import ANY
from nodewright.graph.view import Link
from nodewright.rules.linking import experience
from nodewright.rules.linking.opening import Opening
from nodewright.rules.linking.sides import POLARITY, Sides, sides_labelled, sides_served, tone, words_in
from nodewright.text import Text

Measure = Callable[[Opening, Link], float]


class Evidence(NamedTuple):
    measure: Measure
    #: What the user is told when it speaks for a source.
    reason: Text | None


EVIDENCE: dict[str, Evidence] = {}

_UNUSED = Text("nothing else uses it", "没有其他节点使用它")
_NAMED = Text("the broken link points at that node", "原来的连线就指向该节点")
_LOOSE = Text("its wire ends in the open", "它的连线悬空未接")
_SIBLINGS = Text("related nodes use it too", "相关节点也在使用它")
_TWIN = Text("a node of the same type is wired this way", "同类节点就是这样连接的")
_TOGETHER = Text("the two nodes work together already", "这两个节点已有关联")
_POLARITY = Text("it is on the right side, positive or negative", "它的正向或负向属性相符")
_NAMES = Text("the names match", "名称相符")
_CHAIN_END = Text("it is the end of its chain", "它位于链条末端")
_NEAR = Text("it lies close by", "它就在附近")
_USUAL = Text("the official templates wire it this way", "官方模板就是这样连接的")

# About the width of two nodes on the canvas.
_CANVAS_STEP = 600


def evidence(reason: Text | None = None) -> Callable[[Measure], Measure]:
    def register(measure: Measure) -> Measure:
        EVIDENCE[measure.__name__] = Evidence(measure, reason)
        return measure

    return register


# What is left over


@evidence(_UNUSED)
def unused_output(at: Opening, link: Link) -> float:
    return not at.draft.users[link]


@evidence(_UNUSED)
def unused_node(at: Opening, link: Link) -> float:
    return at.is_dead_end(link.node)


@evidence(_UNUSED)
def unused_branch(at: Opening, link: Link) -> float:
    """Other nodes work for it alone."""
    feeds = at.draft.feeds[link.node].values()
    return at.is_dead_end(link.node) and any(feed.node not in at.draft.live for feed in feeds)


@evidence(_UNUSED)
def unused_work(at: Opening, link: Link) -> float:
    """A loader is often left lying about; a node that someone wired up, seldom."""
    return at.is_dead_end(link.node) and bool(at.draft.feeds[link.node])


@evidence(_UNUSED)
def seldom_unused(at: Opening, link: Link) -> float:
    question = experience.is_used(at.draft.nodes[link.node].type, link.slot)
    return unused_output(at, link) and at.counts.lean(0.5, question)


@evidence()
def feeds_only_leftovers(at: Opening, link: Link) -> float:
    return bool(at.draft.served[link.node]) and link.node not in at.draft.live


@evidence()
def saves_or_shows(at: Opening, link: Link) -> float:
    spec = at.draft.graph.spec(at.draft.nodes[link.node])
    return bool(spec and spec.is_output)


@evidence()
def lacks_inputs(at: Opening, link: Link) -> float:
    return link.node not in at.draft.live and bool(at.draft.broken[link.node])


@evidence(_CHAIN_END)
def cut_off_patch(at: Opening, link: Link) -> float:
    """It lacks the very thing that it hands on, so the chain broke on both sides of it."""
    specs = at.draft.graph.input_specs(at.draft.nodes[link.node])
    lacking = (name for name in at.draft.broken[link.node] if name not in at.draft.feeds[link.node])
    return unused_output(at, link) and any(specs[name].type == at.kind for name in lacking)


@evidence(_LOOSE)
def loose_end(at: Opening, link: Link) -> float:
    return link in at.draft.graph.loose_ends


@evidence(_LOOSE)
def loose_end_here(at: Opening, link: Link) -> float:
    return at.node.scope in at.draft.graph.loose_ends.get(link, ())


# What the broken link says


@evidence(_NAMED)
def named_node(at: Opening, link: Link) -> float:
    return bool(at.written and at.written.node == link.node and at.written != link)


@evidence()
def named_slot(at: Opening, link: Link) -> float:
    """The node is gone, but the number of its output is still written there."""
    return bool(at.written and at.written.node not in at.draft.nodes and 0 < at.written.slot == link.slot)


# What other nodes are wired to


@evidence()
def feeds_it_already(at: Opening, link: Link) -> float:
    return link in at.feeds.values()


@evidence(_TOGETHER)
def other_output_feeds_it(at: Opening, link: Link) -> float:
    return link not in at.feeds.values() and any(feed.node == link.node for feed in at.feeds.values())


@evidence(_TOGETHER)
def made_from_its_inputs(at: Opening, link: Link) -> float:
    return any(feed in at.feeds.values() for feed in at.draft.feeds[link.node].values())


@evidence(_TOGETHER)
def upstream(at: Opening, link: Link) -> float:
    return _closeness(at.upstream.get(link.node))


@evidence(_TOGETHER)
def few_links_away(at: Opening, link: Link) -> float:
    return _closeness(at.distances.get(link.node))


@evidence(_SIBLINGS)
def used_nearby(at: Opening, link: Link) -> float:
    users = at.near_users.get(link)
    return _closeness(at.distances[users[0].node]) if users else 0


@evidence(_SIBLINGS)
def used_upstream(at: Opening, link: Link) -> float:
    return max((_closeness(at.upstream.get(user.node)) for user in at.near_users.get(link, ())), default=0)


@evidence(_SIBLINGS)
def used_downstream(at: Opening, link: Link) -> float:
    return max((_closeness(at.downstream.get(user.node)) for user in at.near_users.get(link, ())), default=0)


@evidence(_SIBLINGS)
def used_by_the_nearest(at: Opening, link: Link) -> float:
    """Of the nodes that take this kind of thing, the nearest takes this one."""
    kind = at.draft.kinds[link]
    return link == next((other for other in at.near_users if at.draft.kinds[other] == kind), None)


@evidence(_TWIN)
def twin_source(at: Opening, link: Link) -> float:
    return sum(twin.source == link for twin in at.twins) / max(len(at.twins), 1)


@evidence(_TWIN)
def close_twin_source(at: Opening, link: Link) -> float:
    return max((twin.likeness for twin in at.twins if twin.source == link), default=0)


@evidence(_TWIN)
def like_twin_source(at: Opening, link: Link) -> float:
    """Each twin has a source of its own, of this type."""
    nodes = at.draft.nodes
    sources = [twin.source for twin in at.twins]
    alike = [s for s in sources if (nodes[s.node].type, s.slot) == (nodes[link.node].type, link.slot)]
    return link not in sources and len(alike) / max(len(sources), 1)


@evidence()
def taken_by_twin(at: Opening, link: Link) -> float:
    """The twins do not share their sources, and one has this."""
    sources = [twin.source for twin in at.twins]
    return link in sources and 1 < len(sources) == len(set(sources))


@evidence(_TWIN)
def copied_together(at: Opening, link: Link) -> float:
    """Nodes that are pasted, or are in two uses of a subgraph, keep the distance between their ids."""
    age, nodes = at.draft.age, at.draft.nodes
    return any(
        age[twin.source.node] - age[twin.node] == age[link.node] - age[at.node.id]
        and (nodes[twin.source.node].type, twin.source.slot) == (nodes[link.node].type, link.slot)
        for twin in at.twins
    )


@evidence()
def mid_chain(at: Opening, link: Link) -> float:
    """A LoRA, patch or other step goes on from it, and the input could take that step's result."""
    draft, kind = at.draft, at.draft.kinds[link]
    steps = (draft.nodes[user.node] for user in at.users(link) if not draft.is_behind(user.node, at.node.id))
    return any(draft.kinds[out] == kind for step in steps for out in draft.graph.outputs_of(step))


@evidence()
def model_mid_chain(at: Opening, link: Link) -> float:
    return at.kind in ("MODEL", "CLIP") and mid_chain(at, link)


# Names and texts


@evidence(_POLARITY)
def polarity_by_wiring(at: Opening, link: Link) -> float:
    wanted = at.kind == "CONDITIONING" and at.sides.get(POLARITY, 0)
    return wanted and wanted * sides_served(at.draft, link).get(POLARITY, 0)


@evidence(_POLARITY)
def polarity_by_title(at: Opening, link: Link) -> float:
    wanted = at.kind in ("CONDITIONING", "STRING") and at.sides.get(POLARITY, 0)
    return wanted and wanted * sides_labelled(at.draft, link).get(POLARITY, 0)


@evidence(_POLARITY)
def polarity_by_prompt(at: Opening, link: Link) -> float:
    wanted = at.kind == "CONDITIONING" and at.sides.get(POLARITY, 0)
    return wanted and wanted * tone(at.draft, link)


@evidence(_NAMES)
def same_side(at: Opening, link: Link) -> float:
    """High noise or low, base or refiner, first frame or last, width or height, video or audio."""
    wanted: Sides = {pair: side for pair, side in at.sides.items() if pair != POLARITY}
    given = sides_labelled(at.draft, link) if wanted else {}
    return max(-1, min(1, sum(side * given.get(pair, 0) for pair, side in wanted.items())))


@evidence(_NAMES)
def same_name(at: Opening, link: Link) -> float:
    """Beyond the name of the type."""
    wanted = set(words_in(at.socket.input).split()) - {at.kind.lower()}
    source = at.draft.nodes[link.node]
    return not wanted.isdisjoint(words_in(f"{at.draft.output_name(link)} {source.title or ''}").split())


@evidence()
def untyped(at: Opening, link: Link) -> float:
    return at.draft.kinds[link] == ANY != at.kind


# Place


@evidence(_NEAR)
def same_subgraph(at: Opening, link: Link) -> float:
    return bool(at.node.scope) and at.node.scope == at.draft.nodes[link.node].scope


@evidence()
def other_subgraph(at: Opening, link: Link) -> float:
    return at.draft.nodes[link.node].scope not in ("", at.node.scope) and bool(at.node.scope)


@evidence()
def no_wire_leads_here(at: Opening, link: Link) -> float:
    """In an editor file, a link across a subgraph's edge leaves a loose end when it breaks."""
    is_elsewhere = at.node.position is not None and at.node.scope != at.draft.nodes[link.node].scope
    return is_elsewhere and link not in at.draft.graph.loose_ends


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
    return _closeness(abs(at.draft.age[link.node] - at.draft.age[at.node.id]))


# The official templates


@evidence(_USUAL)
def usual_link(at: Opening, link: Link) -> float:
    source = at.draft.nodes[link.node].type
    return at.counts.lean(0.3, *experience.is_linked(source, link.slot, at.node.type, at.socket.input))


@evidence(_SIBLINGS)
def usually_one_source(at: Opening, link: Link) -> float:
    """It feeds an input that usually has the same source as this one."""
    users = at.near_users.get(link) or at.users(link)
    mine, kind = (at.node.type, at.socket.input), at.draft.kinds[link]
    others = {(at.draft.nodes[user.node].type, user.input) for user in users}
    return max((at.counts.lean(0.3, *experience.have_one_source(kind, mine, o)) for o in others), default=0)


@evidence(_SIBLINGS)
def usually_shared(at: Opening, link: Link) -> float:
    questions = experience.is_shared(at.draft.kinds[link], at.draft.nodes[link.node].type, link.slot)
    return bool(at.draft.users[link]) and at.counts.lean(0.5, *questions)


def _closeness(distance: float | None) -> float:
    return 0 if distance is None else 2 / (1 + max(distance, 1))


def _offset(at: Opening, link: Link) -> tuple[float, float] | None:
    source = at.draft.nodes[link.node]
    if not (source.position and at.node.position and source.scope == at.node.scope):
        return None
    return source.position[0] - at.node.position[0], source.position[1] - at.node.position[1]
