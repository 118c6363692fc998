"""Offers what may come after a node, and attaches the one that the user picks."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from typing import NamedTuple

from indexes.next_node_edits import Continuation, continuations_of
from ingest.node_graph import only_passes_values
from nodewright.errors import EditError
from nodewright.graph.diff import diff
from nodewright.graph.drawing import draw
from nodewright.graph.edits import AddNode, Connect
from nodewright.graph.files import is_model_name
from nodewright.graph.install_facts import InstallFacts
from nodewright.graph.view import Graph, Link, Node, is_within
from nodewright.graph.workflow import Workflow
from nodewright.recipes import SwitchNode
from nodewright.rules.engine import new_errors
from nodewright.text import SPACE, Text, msg, plural
from tools.canvas.placing import offer_to_place
from tools.present.cards import PAID, Badge, Card, Row
from tools.present.source_cards import show
from tools.present.summary import node_purpose
from tools.runtime.errors import ToolError
from tools.runtime.events import Working
from tools.runtime.orders import Choice
from tools.runtime.tool import Reply, Tool, tool
from tools.runtime.workbench import Workbench
from tools.workflow.edits import keep_if_no_worse
from tools.workflow.node_names import NO_NODE, Named, is_this, label_of, node_named, remember
from tools.workflow.rewrites import order_for

OFFERED = 3
_MOST_ASKED = 16
_ARROW = Text.same(" → ")
_MINING = msg("Looking through known workflows…")
_WHICH = msg("Which node do you mean? Pick one, or give its name or number.")
_IS_OFF = msg("{node} is switched off. Nothing that follows it would get its result.")
_SWITCH_ON = msg("Switch it on, and show what can follow")
_AFTER = msg("These can come after {node}.")
_ALREADY = msg("It already feeds {nodes}.")
_IS_END = msg("{node} has no outputs, so nothing comes after it.")
_NOTHING = msg("I know nothing more that can follow {node} with what is installed.")
_NOT_IN_WORKFLOW = msg(
    "These usually come after {node}. To attach one, ask about a workflow that has this node."
)
_SEEN = plural("Follows it in {count} known workflow", "Follows it in {count} known workflows")
_FITS = msg("Takes this kind of output")
_ALSO, _FILES, _PLACE = msg("Also adds"), msg("Uses", context="these files"), msg("Place")
_INSERTED = msg("Between this node and what follows it now")
_ATTACH = msg("Attach")
_ATTACHED = msg("You chose to continue with {chain}")
_GONE = msg("That no longer fits the workflow. Ask again what comes next.")


class _Offer(NamedTuple):
    continuation: Continuation
    after: Workflow


@tool(msg("Find what comes next"))
async def continue_after(bench: Workbench, node: str = "") -> Reply:
    """Show the user three things that can come after a node (by id or name), to attach with a click."""
    named = await node_named(bench, node, loosely=True)
    if not is_this(node) and named is None:
        raise ToolError(NO_NODE.format(name=node[:120]))
    nodes = named.nodes if named else _loose_ends(bench.workflow.graph)
    if len(nodes) == 1 and nodes[0].id not in bench.workflow.graph.nodes:
        label, key = label_of(bench, nodes[0]), f"#{nodes[0].id}"
        if nodes[0].mode != "active":
            orders = (order_for([SwitchNode(key, "active")]), continue_after.order(node=key))
            return bench.say(_IS_OFF.format(node=label), Choice(_SWITCH_ON, orders))
        if not (nodes := _sources(bench.workflow.graph, nodes[0])):
            return bench.say(_NOTHING.format(node=label))
    if nodes[1:] or not (named or nodes):
        return ask_which(bench, continue_after, "node", nodes)
    named = Named(nodes[0].type, nodes) if nodes else named
    assert named is not None
    remember(bench, named)
    bench.emit(Working(_MINING))
    return await (_offer(bench, nodes[0]) if nodes else _usual_followers(bench, named.type))


def ask_which(bench: Workbench, asked: Tool, argument: str, nodes: Sequence[Node]) -> Text:
    choices = [
        Choice(Text.same(label_of(bench, node)), (asked.order(**{argument: f"#{node.id}"}),))
        for node in nodes
        if not only_passes_values(node.type)
    ]
    return bench.say(_WHICH, *choices[:_MOST_ASKED])


def _sources(graph: Graph, drawn: Node) -> list[Node]:
    """The nodes whose results a subgraph node or a reroute hands on."""
    inside = {node.id for node in graph if is_within(node.id, drawn.id)}
    leaving = [link for link, sockets in graph.consumers.items() if {s.node for s in sockets} - inside]
    ids = [link.node for link in (*leaving, *graph.loose_ends) if link.node in inside]
    ids = ids if inside else [link.node for link in drawn.saved_links.values()]
    return [graph.nodes[node_id] for node_id in dict.fromkeys(ids) if node_id in graph.nodes]


def _loose_ends(graph: Graph) -> list[Node]:
    """The nodes whose outputs are unused or, in a finished workflow, all nodes with outputs."""
    nodes = [graph.nodes[key] for key in reversed(graph.order) if graph.outputs_of(graph.nodes[key])]
    return [node for node in nodes if not graph.children[node.id] and node not in graph.output_nodes] or nodes


async def _offer(bench: Workbench, node: Node) -> Text:
    graph, install = bench.workflow.graph, await bench.install()
    label = graph.label(node.id)
    if not graph.outputs_of(node):
        return bench.say(_IS_END.format(node=label))
    cards = await asyncio.to_thread(
        lambda: [_card(bench, node, offer) for offer in islice(_offers(bench, node, install), OFFERED)]
    )
    fed = [graph.label(child) for child in dict.fromkeys(graph.children[node.id])][:OFFERED]
    words = [(_AFTER if cards else _NOTHING).format(node=label)]
    said = Text.join([*words, *([_ALREADY.format(nodes=Text.join(fed))] if fed else [])], SPACE)
    return show(bench, said, cards) if cards else bench.say(said)


def _offers(bench: Workbench, node: Node, install: InstallFacts) -> Iterator[_Offer]:
    """The continuations that can be applied without making the workflow worse."""
    before = bench.workflow
    for continuation in continuations_of(
        bench.services.knowledge.continuations(bench.catalog), before.graph, node
    ):
        try:
            after = before.apply(continuation.edits)
        except EditError:
            continue
        if not new_errors(before, after, install):
            yield _Offer(continuation, after)


def _card(bench: Workbench, node: Node, offer: _Offer) -> Card:
    continuation, catalog = offer.continuation, bench.catalog
    added = [edit for edit in continuation.edits if isinstance(edit, AddNode)]
    helpers = [catalog[edit.type].display_name for edit in added if edit.type not in continuation.chain]
    files = [value for edit in added for value in edit.values.values() if is_model_name(value)]
    rows = [Row(label, Text.join(names)) for label, names in ((_ALSO, helpers), (_FILES, files)) if names]
    is_paid = any(catalog[edit.type].costs_money for edit in added)
    order = attach_continuation.order(node=node.id, first=continuation.chain[0])
    return Card(
        title=_chain_title(bench, continuation),
        badges=[_support(continuation.support), *([Badge(PAID, "warn")] if is_paid else [])],
        summary=node_purpose(bench, continuation.chain[0]),
        rows=[*rows, *([Row(_PLACE, _INSERTED)] if continuation.is_inserted else [])],
        picture=_picture(bench, offer),
        choices=[Choice(_ATTACH, (replace(order, snapshot=bench.state["snapshot"]),))],
    )


def _chain_title(bench: Workbench, continuation: Continuation) -> Text:
    return Text.join((bench.catalog[name].display_name for name in continuation.chain), _ARROW)


def _support(count: int) -> Badge:
    return Badge(_SEEN.format(count=count) if count else _FITS)


def _picture(bench: Workbench, offer: _Offer) -> str:
    """The new nodes and their neighbours, without the neighbours' values."""
    graph, new = offer.after.graph, set(offer.after.added.values())
    wires = [edit for edit in offer.continuation.edits if isinstance(edit, Connect)]
    shown = new | {name for wire in wires for name in (wire.node, wire.source) if name in graph.nodes}

    def trimmed(node: Node) -> Node:
        inputs = {
            name: value
            for name, value in node.inputs.items()
            if (
                value.node in shown and new & {node.id, value.node}
                if isinstance(value, Link)
                else node.id in new
            )
        }
        return replace(node, inputs=inputs, gaps={})

    part = Graph({node.id: trimmed(node) for node in graph if node.id in shown}, graph.catalog)
    changes = [change for change in diff(bench.workflow.graph, graph) if change.node in new]
    return draw(part, changes=changes, language=bench.language)


async def _usual_followers(bench: Workbench, node_type: str) -> Text:
    def cards() -> list[Card]:
        alone = Node("1", node_type, {})
        found = bench.services.knowledge.continuations(catalog).candidates(
            Graph({"1": alone}, catalog), alone
        )
        return [
            Card(
                Text.same(catalog[c.type].display_name),
                c.type,
                [_support(c.support)],
                node_purpose(bench, c.type),
                choices=offer_to_place(bench, c.type),
            )
            for c in found[:OFFERED]
        ]

    catalog = bench.catalog
    found = await asyncio.to_thread(cards)
    words = (_NOT_IN_WORKFLOW if found else _NOTHING).format(node=node_type)
    return show(bench, words, found) if found else bench.say(words)


@tool(msg("Attach nodes"))
async def attach_continuation(bench: Workbench, node: str, first: str) -> Reply:
    """Attach the continuation of a node that begins with the type `first`."""
    anchor, install = bench.workflow.graph.nodes.get(node), await bench.install()
    offers = (
        (o for o in _offers(bench, anchor, install) if o.continuation.chain[0] == first)
        if anchor
        else iter(())
    )
    offer = await asyncio.to_thread(lambda: next(offers, None))
    if offer is None:
        raise ToolError(_GONE)
    why = _ATTACHED.format(chain=_chain_title(bench, offer.continuation))
    return await keep_if_no_worse(bench, offer.continuation.edits, why)
