"""Which node the user means: by its number, type or title, by the selection, or its name in the Chinese editor."""

import asyncio
import re
from typing import NamedTuple

from nodewright.graph.annotations import drawn_nodes
from nodewright.graph.view import Graph, Node
from nodewright.recipes.matches import ids_in
from nodewright.text import msg
from tools.canvas.selection import selection, the_selected
from tools.runtime.errors import ToolError
from tools.runtime.tool import Reply, tool
from tools.runtime.workbench import Workbench

NO_NODE = msg('I found no node called "{name}".')
_WHICH = msg("Which node do you mean? Give its name or number.")
_SELECT = msg("Which node do you mean? Select it on the canvas and ask again, or give its name or number.")
_LAST_NAMED = "last_named_node"
_NUMBER = re.compile(r"(?:.*#)?(\d+(?::\d+)*)\)?")
#: A kind of node, and a part of the type of each such node.
_KINDS = {
    "sampler": "Sampler",
    "model": "CheckpointLoader|UNETLoader",
    "lora": "LoraLoader",
    "decoder": "Decode",
    "prompt": "TextEncode",
    "latent": "Empty.*Latent",
}


class Named(NamedTuple):
    type: str
    #: Those of the current workflow that are meant. There may be none.
    nodes: list[Node]


async def node_named(bench: Workbench, name: str, *, loosely: bool = False) -> Named | None:
    """`loosely` also takes a kind, such as "sampler", and "node" or nothing for the selection, or else the one
    last spoken of."""
    return await asyncio.to_thread(_named, bench, name.strip(), loosely)


async def required_nodes(bench: Workbench, name: str) -> Named:
    """Nodes of the current workflow, or an error."""
    named = await node_named(bench, name, loosely=True)
    if not (named and named.nodes):
        raise ToolError(NO_NODE.format(name=name[:120]))
    return named


@tool(msg("Ask which node"))
async def ask_for_node(bench: Workbench) -> Reply:
    """Ask which node "this" is."""
    return bench.stop(_SELECT if bench.canvas else _WHICH)


def label_of(bench: Workbench, node: Node) -> str:
    """As `Graph.label`, for a subgraph node or a note too."""
    title = bench.workflow.graph.title(node.id)
    return f"{(node.title or node.type) if title == '?' else title} (#{node.id})"


def is_of_kind(node: Node, kind: str) -> bool:
    return bool(re.search(_KINDS[kind], node.type))


def is_this(name: str) -> bool:
    return name.strip() in ("", "node")


def remember(bench: Workbench, named: Named) -> None:
    bench.chat.set_state(
        _LAST_NAMED, [named.type, [node.id for node in named.nodes], bench.conversation.turn]
    )


def last_named(bench: Workbench, *, just_now: bool = False) -> Named | None:
    """`just_now` takes only what the last answer was about."""
    node_type, ids, *turn = bench.chat.get_state(_LAST_NAMED, ["", []])
    if not node_type or (just_now and turn != [bench.conversation.turn - 1]):
        return None
    drawn = drawn_nodes(bench.workflow) if bench.has_workflow else {}
    nodes = [drawn[node_id] for node_id in ids if node_id in drawn]
    return Named(node_type, nodes if nodes and nodes[0].type == node_type else [])


def _named(bench: Workbench, name: str, loosely: bool) -> Named | None:
    selected = selection(bench)
    if is_this(name):
        return (Named(selected[0].type, selected) if selected else last_named(bench)) if loosely else None
    drawn = drawn_nodes(bench.workflow) if bench.has_workflow else {}
    ids = [number[1]] if (number := _NUMBER.fullmatch(name)) and not ids_in(name) else ids_in(name)
    if nodes := [drawn[node_id] for node_id in ids or [name.removeprefix("#")] if node_id in drawn]:
        return Named(nodes[0].type, nodes)
    named = _called(bench, name, loosely)
    one = the_selected((node.id for node in named.nodes), selected) if named else None
    return Named(drawn[one].type, [drawn[one]]) if one else named


def _called(bench: Workbench, name: str, loosely: bool) -> Named | None:
    graph = bench.workflow.graph if bench.has_workflow else Graph({}, bench.catalog)
    if not (key := _key(name)):
        return None
    nodes = [node for node in graph if key in (_key(node.type), _key(graph.title(node.id)))]
    if not nodes and (node_type := _type_called(bench, key)):
        return Named(node_type, graph.of_type(node_type))
    if not nodes and loosely:
        nodes = [
            n for n in graph if (is_of_kind(n, key) if key in _KINDS else key in _key(graph.title(n.id)))
        ]
    return Named(nodes[0].type, nodes) if nodes else None


def _type_called(bench: Workbench, key: str) -> str | None:
    entries = bench.catalog.entries
    names = {_key(str(entry.get("display_name") or "")): name for name, entry in entries.items()}
    names |= {_key(name): name for name in entries}
    if key in names or key.isascii():
        return names.get(key)
    titles = bench.services.knowledge.manual.titles("zh")
    return next((name for name in entries if _key(titles.get(name.lower(), "")) == key), None)


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())
