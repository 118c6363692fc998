"""The nodes that are selected on the canvas, which is what "this node" means in the sidebar."""

from collections.abc import Iterable, Sequence

from nodewright.graph.annotations import drawn_nodes
from nodewright.graph.view import Node, is_within
from tools.canvas.tabs import is_same_workflow, ties
from tools.runtime.workbench import Workbench


def selection(bench: Workbench) -> list[Node]:
    """Empty once the turn has gone over to another workflow, whose ids mean other nodes."""
    canvas, snapshot = bench.canvas, bench.state["snapshot"]
    if not (canvas and canvas.selection and snapshot):
        return []
    if not ((tie := ties(bench).get(canvas.tab)) and is_same_workflow(bench, tie.snapshot, snapshot)):
        return []
    nodes = drawn_nodes(bench.workflow)
    return [nodes[node_id] for node_id in dict.fromkeys(canvas.selection) if node_id in nodes]


def the_selected(ids: Iterable[str], selected: Sequence[Node]) -> str | None:
    """Of several nodes that a request fits, the only one that is selected, or inside a selected subgraph."""
    hits = [each for each in dict.fromkeys(ids) if any(is_within(each, node.id) for node in selected)]
    return hits[0] if len(hits) == 1 else None
