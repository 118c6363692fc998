"""The editor strips some signs from the type of a missing node, which then stays missing whatever is installed."""

import copy

from nodewright.graph.catalog import Catalog
from nodewright.graph.editor.canvas import Raw, properties_of
from nodewright.graph.editor.scopes import all_nodes

_STRIPPED = str.maketrans("", "", "&<>\"'`=")


def with_whole_types(document: Raw, earlier: Raw, catalog: Catalog) -> Raw:
    """The whole type is found in an earlier save, in the node's properties, or among the group nodes."""
    hints = [node.get("type") for node in all_nodes(earlier)]
    hints += [properties_of(node).get("Node name for S&R") for node in all_nodes(document)]
    hints += [f"workflow>{name}" for name in (document.get("extra") or {}).get("groupNodes") or ()]
    whole = {
        kind: hint
        for hint in hints
        if isinstance(hint, str) and (kind := hint.translate(_STRIPPED)) != hint and kind not in catalog
    }
    if any(node.get("type") in whole for node in all_nodes(document)):
        document = copy.deepcopy(document)
        for node in all_nodes(document):
            if node.get("type") in whole:
                node["type"] = whole[node["type"]]
    return document
