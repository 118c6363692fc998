"""Matches a user's words to installed files and to nodes."""

import re
from collections.abc import Iterable, Sequence
from difflib import SequenceMatcher

from nodewright.families.names import words_of
from nodewright.graph.files import base_name
from nodewright.graph.view import Graph, Node, is_within
from nodewright.text import Text, msg

_MOST_LISTED = 6
_NEAR_SPELLING = 0.8
_ENOUGH_OF_THE_WORDS = 0.6
_NONE = msg("none")


def letters(words: str) -> str:
    return re.sub(r"[\W_]", "", words.casefold())


def matching(wanted: str, names: Iterable[str]) -> list[str]:
    """The names that fit the words best, shortest first: forgiving of case, punctuation and typos."""
    scores = {name: _score(wanted, name) for name in names}
    best = max(scores.values(), default=0)
    found = [name for name, score in scores.items() if score == best >= _ENOUGH_OF_THE_WORDS]
    return sorted(found, key=lambda name: (len(base_name(name)), len(name), name))


def _score(wanted: str, name: str) -> float:
    if wanted.casefold() in (name.casefold(), base_name(name).casefold()):
        return 4
    ours, theirs = (letters(re.sub(r"\.[a-zA-Z]{2,11}$", "", base_name(each))) for each in (wanted, name))
    if not ours:
        return 0
    if ours in theirs:
        return 3 if ours == theirs else 2
    words, known = words_of(wanted).split(), words_of(name).split()
    hits = sum(word in known or (len(word) > 2 and word in theirs) or _is_typo(word, known) for word in words)
    return max(hits / max(len(words), 1), 0.9 * _is_typo(ours, [theirs]))


def _is_typo(word: str, known: Sequence[str]) -> bool:
    return len(word) > 4 and any(SequenceMatcher(None, word, k).ratio() >= _NEAR_SPELLING for k in known)


def most_like(example: str, names: Iterable[str]) -> list[str]:
    """The names that share most words with the example, and have fewest others, first."""
    wanted = set(words_of(example).split())

    def distance(name: str) -> tuple[int, int, int, str]:
        words = set(words_of(name).split())
        return -len(words & wanted), len(words - wanted), not name.endswith(".safetensors"), name

    return sorted(names, key=distance)


def listed(names: Iterable[str]) -> Text:
    unique = list(dict.fromkeys(names))
    return Text.join([*unique[:_MOST_LISTED], *["…"] * (len(unique) > _MOST_LISTED)]) if unique else _NONE


def ids_in(words: str) -> list[str]:
    """Those of a list such as "#5, #12:3". Empty for any other words."""
    ids = [each.strip().removeprefix("#") for each in words.split(",")]
    return ids if all(re.fullmatch(r"\d+(:\d+)*", each) for each in ids) else []


def nodes_called(graph: Graph, words: str) -> list[Node]:
    """The nodes with these ids, else this title or type, else a part of one. Muted and bypassed nodes count
    too, and a subgraph node stands for those inside it."""
    nodes = {**graph.nodes, **graph.inactive}
    if (node_id := words.strip().removeprefix("#")) in nodes:
        return [nodes[node_id]]
    ids = ids_in(words)
    if inside := [node for node in nodes.values() if any(is_within(node.id, each) for each in ids)]:
        return inside
    if node_id.isdecimal():
        return [node for node in nodes.values() if node.id.endswith(f":{node_id}")]
    wanted = letters(words)
    names = {node.id: (letters(graph.title(node.id)), letters(node.type)) for node in nodes.values()}
    whole = [nodes[i] for i, pair in names.items() if wanted in pair]
    return whole or [nodes[i] for i, pair in names.items() if len(wanted) > 2 and wanted in " ".join(pair)]
