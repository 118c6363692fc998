"""Which node the user means: by its number, type, title, or its name in the Chinese editor."""

import asyncio
import re
from typing import NamedTuple

from nodewright.graph.view import Graph, Node
from tools.workbench import Workbench

_LAST_NAMED = "last_named_node"
_SHORTEST_NAME = 5
_FILLER = re.compile(
    r"^(?:(?:the|a|an|my|this|that)\s+|这个|那个|该|我的)+|^(?:node\s+|节点\s*)|(?:\s+node|\s*这?个?节点)$",
    re.IGNORECASE,
)
_NUMBER = re.compile(r"(?:.*#|第|number |id )?\s*(\d+(?::\d+)*)\s*号?\)?", re.IGNORECASE)
_THIS = re.compile(r"|it|this|that|node|这个?|那个?|它|此|该", re.IGNORECASE)
# What people call a kind of node, and a part of the type of each such node.
_KINDS = {
    r"sampler|采样器": "Sampler",
    r"(?:checkpoint|model)(?:loader)?|大?模型加载器?|加载大?模型": "CheckpointLoader|UNETLoader",
    r"lora(?:loader|加载器?)": "LoraLoader",
    r"decoder?|解码器?": "Decode",
    r"prompt|textencoder?|提示词|文本编码器?": "TextEncode",
    r"emptylatent|空latent|空潜空间": "Empty.*Latent",
}


class Named(NamedTuple):
    type: str
    #: Those of the current workflow that are meant. There may be none.
    nodes: list[Node]


async def node_named(bench: Workbench, words: str, *, loosely: bool = False) -> Named | None:
    """`loosely` also takes a kind, such as "the sampler", and "this node" for the one last spoken of."""
    return await asyncio.to_thread(_named, bench, bare_name(words), loosely)


async def node_in(bench: Workbench, sentence: str) -> str | None:
    """The id of the one node of the current workflow that a sentence speaks of."""
    return await asyncio.to_thread(_node_in, bench.workflow.graph, sentence) if bench.has_workflow else None


def _node_in(graph: Graph, sentence: str) -> str | None:
    if number := re.search(r"(?i)(?:#|node |节点 ?)(\d+(?::\d+)*)|(\d+) ?号", sentence):
        return found if (found := number[1] or number[2]) in graph.nodes else None
    key = _key(sentence)
    names = {
        name: node.id
        for node in reversed(list(graph))
        for name in (_key(node.type), _key(graph.title(node.id)))
    }
    if spelt := [name for name in names if len(name) >= _SHORTEST_NAME and name in key]:
        return names[max(spelt, key=len)]
    parts = (part for kind, part in _KINDS.items() if re.search(kind, key))
    return next((node.id for part in parts for node in graph if re.search(part, node.type)), None)


def bare_name(words: str) -> str:
    return _FILLER.sub("", _FILLER.sub("", words.strip())).strip("\"'“”‘’「」` ")


def is_this(words: str) -> bool:
    return bool(_THIS.fullmatch(bare_name(words)))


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
        part = next((part for kind, part in _KINDS.items() if re.fullmatch(kind, key)), None)
        nodes = [n for n in graph if (re.search(part, n.type) if part else key in _key(graph.title(n.id)))]
    return Named(nodes[0].type, nodes) if nodes else None


def _type_called(bench: Workbench, key: str) -> str | None:
    entries = bench.catalog.object_info
    names = {_key(str(entry.get("display_name") or "")): name for name, entry in entries.items()}
    names |= {_key(name): name for name in entries}
    if key in names or key.isascii():
        return names.get(key)
    titles = bench.services.knowledge.manual.titles("zh")
    return next((name for name in entries if _key(titles.get(name.lower(), "")) == key), None)


def _key(name: str) -> str:
    return re.sub(r"[\W_]", "", name.casefold())
