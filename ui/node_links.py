"""Finds the nodes that some words name. public/node_links.js makes their links work in ComfyUI's sidebar."""

import re
from collections.abc import Iterator
from urllib.parse import quote, urlencode

from tools.runtime.editor import TabNodes

_ID = r"(?P<id>\d+(?::\d+)*)(?![\d:]*[A-Za-z]|\.\d|\d)"
_NODE = r"(?:(?<![A-Za-z])[Nn]ode|节点|ノード) ?"
_MENTION = re.compile(rf"(?P<noun>{_NODE}#?|(?<![A-Za-z0-9&\\])#){_ID}")
_OTHER_THING = re.compile(
    r"(?:cell|snapshot|version|run|sweep|issue|option|格|快照|版本|运行|选项) ?$", re.IGNORECASE
)


def address(nodes: TabNodes, node_id: str) -> str:
    return "#" + urlencode({"node": node_id, "tab": nodes.tab.encode(errors="replace")}, quote_via=quote)


def pieces(words: str, nodes: TabNodes | None, *, is_loose: bool = False) -> Iterator[tuple[str, str | None]]:
    """The words in runs, each with its link if it names a node.

    A number alone may be a cell's or another workflow's, so it needs the node's name or "node #" before it, unless
    the words are `loose` ones such as a model's."""
    done = 0
    for found in _MENTION.finditer(words) if nodes else ():
        if nodes and (span := _span(words, found, nodes, is_loose=is_loose)):
            start = max(span[0], done)
            yield from ((words[done:start], None), (words[start : span[1]], address(nodes, found["id"])))
            done = span[1]
    yield words[done:], None


def _span(words: str, found: re.Match[str], nodes: TabNodes, *, is_loose: bool) -> tuple[int, int] | None:
    if (names := nodes.names.get(found["id"])) is None:
        return None
    start, end = found.span()
    mark = found.start("id") - 1
    for name in filter(None, (" ".join(each.split()) for each in names)):
        for opening, closing in ((f"{name} (#", ")"), (f"{name} #", "")):
            if words.endswith(opening, 0, mark + 1) and words.startswith(closing, end):
                return mark + 1 - len(opening), end + len(closing)
    if is_loose:
        return None if _OTHER_THING.search(words[max(start - 12, 0) : start]) else (start, end)
    return (start, end) if found["noun"][1:] and found["noun"].endswith("#") else None
