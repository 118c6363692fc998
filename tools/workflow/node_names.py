"""Which node the user means: by its number, type, title, or its name in the Chinese editor."""

import asyncio
import re
from typing import NamedTuple

from nodewright.graph.view import Graph, Node
from tools.runtime.workbench import Workbench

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
    """`loosely` also takes a kind, such as "sampler", and "node" or nothing for the one last spoken of."""
    return await asyncio.to_thread(_named, bench, name.strip(), loosely)


def is_this(name: str) -> bool:
    return name.strip() in ("", "node")


def remember(bench: Workbench, named: Named) -> None:
    bench.chat.set_state(_LAST_NAMED, [named.type, [node.id for node in named.nodes]])


def _named(bench: Workbench, name: str, loosely: bool) -> Named | None:
    graph = bench.workflow.graph if bench.has_workflow else Graph({}, bench.catalog)
    if is_this(name):
        node_type, ids = bench.chat.get_state(_LAST_NAMED, ["", []])
        nodes = [node for node in graph.of_type(node_type) if node.id in ids]
        return Named(node_type, nodes) if node_type and loosely else None
    if (number := _NUMBER.fullmatch(name)) and (node := graph.nodes.get(number[1])):
        return Named(node.type, [node])
    if not (key := _key(name)):
        return None
    nodes = [node for node in graph if key in (_key(node.type), _key(graph.title(node.id)))]
    if not nodes and (node_type := _type_called(bench, key)):
        return Named(node_type, graph.of_type(node_type))
    if not nodes and loosely:
        part = _KINDS.get(key)
        nodes = [n for n in graph if (re.search(part, n.type) if part else key in _key(graph.title(n.id)))]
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
