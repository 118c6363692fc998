"""Several nodes may use one subgraph. Before one of them is edited inside, it gets a copy of its own."""

import copy
import json
from itertools import count

from nodewright.graph.editor.canvas import Canvas, Raw
from nodewright.graph.editor.scopes import Scope, all_nodes

_COPY_OF = "nodewright_copy_of"


def original_id(definition: Raw) -> str:
    return str((definition.get("extra") or {}).get(_COPY_OF, definition["id"]))


def mark_as_ours(definition: Raw, original: str) -> None:
    definition["extra"] = {**(definition.get("extra") or {}), _COPY_OF: original}


def derived_id(*parts: object) -> str:
    """A UUID made from its parts, so that the same edit of the same file always gives the same result."""
    import uuid  # Slow to import, and reading a file seldom needs it.

    return str(uuid.uuid5(uuid.NAMESPACE_OID, repr(parts)))


def make_private(scope: Scope) -> None:
    """Copy shared subgraphs until this scope, and each around it, is the only user of its canvas."""
    *inner, top = scope.lineage()
    for each in reversed(inner):
        if top.uses[each.host["type"]] > 1:
            each.canvas.save()
            definition = copy.deepcopy(each.canvas.raw)
            mark_as_ours(definition, original_id(definition))
            top.uses[definition["id"]] -= 1
            fresh = (derived_id(definition["id"], each.prefix, attempt) for attempt in count())
            definition["id"] = each.host["type"] = next(i for i in fresh if i not in top.definitions)
            definition.pop("definitions", None)
            _file_beside(top.canvas.raw["definitions"]["subgraphs"], definition, each.canvas.raw)
            each.canvas = top.definitions[definition["id"]] = Canvas(definition, is_subgraph=True)
            top.uses.update(node.get("type", "") for node in each.canvas.nodes.values())


def _file_beside(definitions: list[Raw], duplicate: Raw, original: Raw) -> None:
    """The editor misplaces promoted values if a subgraph is listed after one that uses it."""
    after = (index + 1 for index, definition in enumerate(definitions) if definition is original)
    definitions.insert(next(after, 0), duplicate)


def merge_equal_copies(document: Raw) -> None:
    """When every user of a subgraph got the same change, they can share it again."""
    while twins := _twins(document):
        definitions = document["definitions"]["subgraphs"]
        definitions[:] = [definition for definition in definitions if definition["id"] not in twins]
        for node in all_nodes(document):
            if node.get("type") in twins:
                node["type"] = twins[node["type"]]


def _twins(document: Raw) -> dict[str, str]:
    """For each of our copies that equals an earlier subgraph of the same origin, that one's id."""
    definitions = (document.get("definitions") or {}).get("subgraphs") or []
    copied = {
        original_id(definition) for definition in definitions if original_id(definition) != definition["id"]
    }
    first: dict[tuple[str, str], str] = {}
    twins = {}
    for definition in (each for each in definitions if original_id(each) in copied):
        kept = first.setdefault((original_id(definition), _content(definition)), definition["id"])
        if definition["id"] not in (kept, original_id(definition)):
            twins[definition["id"]] = kept
    return twins


def _content(definition: Raw) -> str:
    drawn = {key: value for key, value in definition.items() if key not in ("id", "extra", "state")}
    return json.dumps(drawn, sort_keys=True)
