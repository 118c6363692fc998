"""Mends the missing nodes of a document that comes straight from the editor.

It strips some signs from such a node's type, which then stays missing whatever is installed. And it saves the
node's sockets as they were loaded, so that only the list of wires knows what was wired to them since."""

import copy

from nodewright.graph.editor.canvas import Canvas, Raw, properties_of, wire_key
from nodewright.graph.editor.scopes import Scope, all_nodes
from nodewright.graph.editor.virtual import BROWSER_ONLY
from nodewright.graph.workflow import Workflow

_STRIPPED = str.maketrans("", "", "&<>\"'`=")


def with_placeholders_mended(canvas: Workflow, earlier: Raw) -> Workflow:
    """`earlier` is any earlier save of it. The canvas itself is returned if there is nothing to mend."""
    document = copy.deepcopy(canvas.to_editor())
    top, whole = Scope.top(document), _whole_types(document, earlier)
    for each in (top.canvas, *top.definitions.values()):
        for node_id, node in each.nodes.items():
            kind = node.get("type", "")
            if not (kind in canvas.catalog or kind in BROWSER_ONLY or kind in top.definitions):
                node |= {"type": whole[kind]} if kind in whole else {}
                _claim_wires(each, node_id)
    return canvas if document == canvas.document else Workflow(document, canvas.catalog)


def _whole_types(document: Raw, earlier: Raw) -> dict[str, str]:
    """A whole type is found in the earlier save, in the node's properties, or among the group nodes."""
    hints = [node.get("type") for node in all_nodes(earlier)]
    hints += [properties_of(node).get("Node name for S&R") for node in all_nodes(document)]
    hints += [f"workflow>{name}" for name in (document.get("extra") or {}).get("groupNodes") or ()]
    texts = (hint for hint in hints if isinstance(hint, str))
    return {stripped: hint for hint in texts if (stripped := hint.translate(_STRIPPED)) != hint}


def _claim_wires(canvas: Canvas, node_id: str) -> None:
    inputs, outputs = (canvas.nodes[node_id].get(side) or [] for side in ("inputs", "outputs"))
    claimed = {wire_key(slot.get("link")) for slot in inputs}
    for wire in canvas.wires_at(node_id):
        if wire.target == node_id and wire.id not in claimed and wire.target_slot in range(len(inputs)):
            slot = inputs[wire.target_slot]
            if wire_key(slot.get("link")) not in canvas.wires:
                slot["link"] = wire.id
        if wire.origin == node_id and wire.slot in range(len(outputs)):
            listed = outputs[wire.slot].get("links") or []
            if wire.id not in map(wire_key, listed):
                outputs[wire.slot]["links"] = [*listed, wire.id]
