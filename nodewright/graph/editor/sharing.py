"""Several nodes may use one subgraph. Before one of them is edited inside, it gets a copy of its own."""

import copy
import uuid
from collections import Counter

from nodewright.graph.editor.canvas import Canvas, Raw
from nodewright.graph.editor.scopes import Scope, subgraphs_of

_COPY_OF = "nodewright_copy_of"


def original_id(definition: Raw) -> str:
    return str((definition.get("extra") or {}).get(_COPY_OF, definition["id"]))


def mark_as_ours(definition: Raw, original: str) -> None:
    definition["extra"] = {**(definition.get("extra") or {}), _COPY_OF: original}


def derived_id(*parts: object) -> str:
    """The same edit of the same file always gives the same result."""
    return str(uuid.uuid5(uuid.NAMESPACE_OID, repr(parts)))


def make_private(scope: Scope) -> None:
    """See that this scope, and each around it, is the only user of its canvas."""
    *inner, top = scope.lineage()
    for each in reversed(inner):
        canvases = [top.canvas, *top.definitions.values()]
        uses = Counter(node.get("type") for canvas in canvases for node in canvas.nodes.values())
        if uses[each.host["type"]] > 1:
            each.canvas.save_wires()
            definition = copy.deepcopy(each.canvas.raw)
            mark_as_ours(definition, original_id(definition))
            definition["id"] = each.host["type"] = derived_id(
                definition["id"], each.prefix, sorted(top.definitions)
            )
            definition.pop("definitions", None)
            top.canvas.raw["definitions"]["subgraphs"].append(definition)
            each.canvas = top.definitions[definition["id"]] = Canvas(definition, is_subgraph=True)


def merge_equal_copies(document: Raw) -> None:
    """When every user of a subgraph got the same change, they can share it again."""
    while twins := _find_twins(document):
        spare, kept = twins
        document["definitions"]["subgraphs"].remove(spare)
        for canvas in [document, *subgraphs_of(document)]:
            for node in filter(None, canvas.get("nodes") or ()):
                if node.get("type") == spare["id"]:
                    node["type"] = kept["id"]


def _find_twins(document: Raw) -> tuple[Raw, Raw] | None:
    definitions = (document.get("definitions") or {}).get("subgraphs") or []
    for index, spare in enumerate(definitions):
        for kept in definitions[:index] if original_id(spare) != spare["id"] else ():
            if original_id(kept) == original_id(spare) and _content(kept) == _content(spare):
                return spare, kept
    return None


def _content(definition: Raw) -> Raw:
    return {key: value for key, value in definition.items() if key not in ("id", "extra", "state")}
