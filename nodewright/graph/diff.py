"""What differs between two graphs, row by row, in words that can be shown as they are."""

import json
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any, Literal

from nodewright.graph.files import folder_of
from nodewright.graph.view import Graph, Link, Node
from nodewright.text import SPACE, Text, msg

Kind = Literal["value", "link", "added", "removed", "replaced", "mode", "control"]
#: A node's values as its author meant them, by name. None where that is not known.
Reader = Callable[[Graph, Node], Mapping[str, Any] | None]

LONGEST_VALUE = 80
# How much of what is the same stays in front of a long text's difference.
_LEAD_IN = 20
_ABSENT = object()

NOTHING = Text.same("—")
_UNLINKED = msg("not connected")
_UNSET = msg("not set")
_EMPTY = msg("(empty)")
_NEW = msg("new {type} node")
_WITH = msg("{node}: {values}")
_OLDER = msg("{type}, as an older version saved it")
_BECAME = Text.same("{name} {before} → {after}")
_REMOVED = msg("removed")
_NO_SOURCE = msg("missing node #{node}")
_SWITCHED_OFF = msg("{node}, {mode}")
_SWITCHES = {True: msg("on"), False: msg("off")}
MODES = {
    "active": msg("active"),
    "mute": msg("muted"),
    "bypass": msg("bypassed"),
}
_CONTROLS = {
    "fixed": msg("stays fixed"),
    "increment": msg("goes up after each run"),
    "increment-wrap": msg("goes up after each run, then starts over"),
    "decrement": msg("goes down after each run"),
    "randomize": msg("random after each run"),
}


@dataclass(frozen=True, slots=True)
class Change:
    kind: Kind
    node: str
    title: str
    #: None where the change is to the whole node.
    input: str | None
    before: Text
    after: Text


def folded(changes: Sequence[Change]) -> list[Change]:
    """Merge each added node's changes into one row with its values. Its wires are shown only in the
    picture."""
    values: dict[str, list[Text]] = {change.node: [] for change in changes if change.kind == "added"}
    for change in changes:
        if change.kind == "value" and change.node in values:
            values[change.node].append(Text.join([change.input or "", change.after], Text.same(" ")))
    return [
        replace(change, after=_WITH.format(node=change.after, values=Text.join(values[change.node])))
        if change.kind == "added" and values[change.node]
        else change
        for change in changes
        if change.kind == "added" or change.node not in values
    ]


def diff(before: Graph, after: Graph, meant: Reader | None = None) -> list[Change]:
    """The changes in the order that the nodes run, with the removed nodes last.

    With `meant`, a node that was swapped or realigned is one change."""
    old, new = _everything(before, after), _everything(after, before)
    changes: list[Change] = []
    for node_id in dict.fromkeys([*after.order, *new]):
        node = new[node_id]
        if node_id in old:
            own = list(_node_changes(before, old[node_id], after, node))
            changes += (own and meant and _as_one(before, old[node_id], after, node, meant)) or own
        elif not _is_hidden(before, node_id):
            changes += _added(after, node)
    gone = (node for node in old.values() if node.id not in new and not _is_hidden(after, node.id))
    changes += (Change("removed", n.id, before.title(n.id), None, Text.same(n.type), _REMOVED) for n in gone)
    return changes


def _hosts(node_id: str) -> Iterator[str]:
    return (node_id[: colon.start()] for colon in re.finditer(":", node_id))


def _everything(graph: Graph, other: Graph) -> dict[str, Node]:
    """All nodes, active or not. A graph lists a subgraph node only while it is off, so an active one is
    copied from `other`."""
    nodes = {**graph.nodes, **graph.inactive}
    live = {host for node_id in nodes for host in _hosts(node_id)}
    return {i: replace(node, mode="active") for i, node in other.inactive.items() if i in live} | nodes


def _is_hidden(graph: Graph, node_id: str) -> bool:
    """Whether a node is inside a muted or bypassed subgraph, and so only absent from the graph rather than
    removed."""
    return any(host in graph.inactive for host in _hosts(node_id))


def _added(graph: Graph, node: Node) -> Iterator[Change]:
    title, specs = graph.title(node.id), graph.input_specs(node)
    yield Change("added", node.id, title, None, NOTHING, _NEW.format(type=node.type))
    for name, value in node.inputs.items():
        if isinstance(value, Link):
            yield Change("link", node.id, title, name, NOTHING, _source(graph, value))
        elif name not in specs or not same(value, specs[name].default) or folder_of(node.type, specs[name]):
            yield Change("value", node.id, title, name, NOTHING, describe(value))


def _node_changes(before: Graph, old: Node, after: Graph, new: Node) -> Iterator[Change]:
    title = new.title or after.title(new.id)
    if old.type != new.type:
        yield Change("replaced", new.id, title, None, Text.same(old.type), Text.same(new.type))
    if old.mode != new.mode:
        yield Change("mode", new.id, title, None, MODES[old.mode], MODES[new.mode])
    for name in {**new.inputs, **old.inputs}:
        was, now = old.inputs.get(name, _ABSENT), new.inputs.get(name, _ABSENT)
        if not same(was, now):
            is_link = isinstance(was, Link) or isinstance(now, Link)
            words = (_feed(before, old, name), _feed(after, new, name)) if is_link else _values(was, now)
            yield Change("link" if is_link else "value", new.id, title, name, *words)
        first, second = old.controls.get(name, "fixed"), new.controls.get(name, "fixed")
        if first != second and now is not _ABSENT and not isinstance(now, Link):
            yield Change("control", new.id, title, name, _CONTROLS[first], _CONTROLS[second])


def _as_one(before: Graph, old: Node, after: Graph, new: Node, meant: Reader) -> list[Change]:
    """A swapped or realigned node as one change, without its wires. Empty for a node that was only edited."""
    saved = dict(old.values())
    was = meant(before, old) or saved
    if old.type == new.type:
        is_refitted = new.type in after.catalog and was != saved and meant(after, new) == dict(new.values())
        if not is_refitted:
            return []
        first = _OLDER.format(type=old.type)
    else:  # A name that only lost a space must not read as no change.
        first = Text.same(_json(old.type) if old.type.strip() == new.type else old.type)
    values = list(_really_changed(was, after, new))
    second = _WITH.format(node=new.type, values=Text.join(values)) if values else Text.same(new.type)
    title = new.title or after.title(new.id)
    modes = [change for change in _node_changes(before, old, after, new) if change.kind == "mode"]
    return [Change("replaced", new.id, title, None, first, second), *modes]


def _really_changed(was: Mapping[str, Any], graph: Graph, node: Node) -> Iterator[Text]:
    """The changed values of a node, skipping those that were only renamed and new inputs at their
    defaults."""
    specs = graph.input_specs(node)
    for name, now in node.values():
        if name in was:
            if not same(was[name], now):
                first, second = _values(was[name], now)
                yield _BECAME.format(name=name, before=first, after=second)
        elif not any(same(now, value) for value in was.values()):
            spec = specs.get(name)
            if spec is None or not same(now, spec.default) or folder_of(node.type, spec):
                yield Text.join([name, describe(now)], SPACE)


def same(first: Any, second: Any) -> bool:
    """7 and 7.0 are one value, and so are two NaNs; 1 and true are not, nor a link and a list."""
    if any(isinstance(first, kind) != isinstance(second, kind) for kind in (bool, Link)):
        return False
    return bool(first == second or (first != first and second != second))


def _feed(graph: Graph, node: Node, name: str) -> Text:
    if name in node.inputs:
        value = node.inputs[name]
        return _source(graph, value) if isinstance(value, Link) else describe(value)
    gap = node.gaps.get(name)
    if gap and gap.subject != node.id and (off := graph.inactive.get(gap.subject)):
        return _SWITCHED_OFF.format(node=graph.label(off.id), mode=MODES[off.mode])
    return _UNLINKED


def _source(graph: Graph, link: Link) -> Text:
    return (
        Text.same(graph.link_label(link)) if link.node in graph.nodes else _NO_SOURCE.format(node=link.node)
    )


def _values(was: Any, now: Any) -> tuple[Text, Text]:
    if (
        was is _ABSENT
        or now is _ABSENT
        or not isinstance(was, str | list | dict)
        or type(was) is not type(now)
    ):
        first, second = describe(was), describe(now)
        # "20" that became 20 must not read as no change.
        return (Text.same(_json(was)), Text.same(_json(now))) if first == second else (first, second)
    words = _words(was), _words(now)
    if words[0].split() == words[1].split():
        words = _json(was), _json(now)
    shared = sum(1 for _ in takewhile(lambda pair: pair[0] == pair[1], zip(*words, strict=False)))
    start = max(shared - _LEAD_IN, 0) if max(map(len, words)) > LONGEST_VALUE else 0
    start = words[0].find(" ", start, shared) + 1 or start if start else 0
    return _excerpt(words[0], start), _excerpt(words[1], start)


def describe(value: Any) -> Text:
    """A plain value on one short line."""
    if value is _ABSENT or value is None:
        return _UNSET
    return _SWITCHES[value] if isinstance(value, bool) else _excerpt(_words(value), 0)


def _words(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.12g}"
    return " ".join(value.split()) if isinstance(value, str) else _json(value)


def _json(value: Any) -> str:
    return _UNSET.en if value is _ABSENT else json.dumps(value, ensure_ascii=False, default=str)


def _excerpt(words: str, start: int) -> Text:
    end = start + LONGEST_VALUE
    return Text.same("…" * (start > 0) + words[start:end] + "…" * (end < len(words))) if words else _EMPTY
