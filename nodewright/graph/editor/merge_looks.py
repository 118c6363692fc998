"""The part of a merge that changes no result: places, titles, properties and groups. Theirs wins in silence."""

import copy
from collections.abc import Collection, Iterable
from typing import Any

from nodewright.graph.editor.canvas import Raw, pair, properties_of
from nodewright.graph.editor.merge_changes import Changes
from nodewright.graph.editor.merge_facts import SUBGRAPH
from nodewright.graph.editor.scopes import Scope

_FIELDS = ("pos", "size", "title", "color", "bgcolor", "flags")
_OF_A_TYPE = ("cnr_id", "aux_id", "ver", "models")
# They say which widgets a subgraph node shows, and are kept in step with its wires and values.
_OF_SUBGRAPHS = ("proxyWidgets", "proxyWidgetErrorQuarantine")


def merge_looks(changes: Changes, top: Scope, reshaped: Collection[str]) -> None:
    base, ours, theirs = changes.base, changes.ours, changes.theirs
    _merge_groups(base.top.canvas.raw, ours.top.canvas.raw, top.canvas.raw)
    for name in (name for name in theirs.ids if name in base.ids and name in ours.ids):
        scope, local_id = top.require(name)
        was, own, node = base.raw(base.ids[name]), ours.raw(ours.ids[name]), scope.canvas.nodes[local_id]
        is_subgraph = base.type_of(base.ids[name]) == ours.type_of(ours.ids[name]) == SUBGRAPH
        _merge_fields(was, own, node, _FIELDS if base.host(name) == theirs.host(name) else _FIELDS[1:])
        # Properties tell a node's pack and its models, and so go with its type.
        if was.get("type") == own.get("type") or is_subgraph or name in reshaped:
            keys = [key for key in properties_of(was) | properties_of(own) if key not in _OF_SUBGRAPHS]
            properties = dict(properties_of(node))
            _merge_fields(properties_of(was), properties_of(own), properties, keys)
            if was.get("type") != own.get("type") and not is_subgraph:
                properties = {
                    k: v for k, v in properties.items() if k not in _OF_A_TYPE or k in properties_of(own)
                }
            node |= {"properties": properties} if properties != properties_of(node) else {}
        if is_subgraph and (child := scope.child(local_id)):
            inner = (side.top.definitions[raw["type"]].raw for side, raw in ((base, was), (ours, own)))
            _merge_groups(next(inner), next(inner), child.canvas.raw)


def _merge_fields(base: Raw, ours: Raw, theirs: Raw, keys: Iterable[str]) -> None:
    for key in keys:
        was, own, now = (_plain(key, side.get(key)) for side in (base, ours, theirs))
        if own != was and now == was:
            theirs[key] = copy.deepcopy(ours.get(key))
            if key not in ours:
                del theirs[key]


def _plain(key: str, value: Any) -> Any:
    """A field as it is after the editor has loaded and saved it."""
    numbers = pair(value) if key in ("pos", "size") else None
    return tuple(map(round, numbers)) if numbers else value or None


def _merge_groups(base: Raw, ours: Raw, theirs: Raw) -> None:
    was, own, now = ({_frame(g): g for g in side.get("groups") or ()} for side in (base, ours, theirs))
    if was.keys() == own.keys():
        return
    groups = [
        group for group in theirs.get("groups") or () if _frame(group) in own or _frame(group) not in was
    ]
    # A group that both moved stays where they put it.
    moved = {title for title, _ in was.keys() - now.keys()}
    for key in (key for key in own if key not in was and key not in now and key[0] not in moved):
        taken = [group["id"] for group in groups if isinstance(group.get("id"), int)]
        is_free = own[key].get("id") not in taken
        groups.append(copy.deepcopy(own[key]) | ({} if is_free else {"id": max(taken) + 1}))
    theirs["groups"] = groups


def _frame(group: Raw) -> tuple[str, tuple[int, ...]]:
    return str(group.get("title")), tuple(round(number) for number in group.get("bounding") or ())
