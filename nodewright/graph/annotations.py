"""What an author has drawn and written around the nodes: groups, subgraphs' names, and notes."""

from typing import NamedTuple

from nodewright.graph.editor.canvas import Raw, first_value
from nodewright.graph.editor.flatten import read_node
from nodewright.graph.editor.scopes import Scope
from nodewright.graph.editor.tracer import Tracer
from nodewright.graph.editor.use_everywhere import group_holds
from nodewright.graph.editor.virtual import NOTES
from nodewright.graph.view import Node
from nodewright.graph.workflow import Workflow


class Region(NamedTuple):
    """A group or a subgraph."""

    title: str
    #: The ids of the graph's nodes in it, those that are switched off included.
    nodes: list[str]
    #: A subgraph's own id. A group has none.
    id: str = ""


class Annotations(NamedTuple):
    regions: list[Region]
    notes: list[str]


def annotations_of(workflow: Workflow) -> Annotations:
    """The groups, subgraphs and notes of a workflow. A file in API format has none."""
    graph, found = workflow.graph, Annotations([], [])
    inside: dict[str, list[str]] = {}
    for node_id in (*graph.nodes, *graph.inactive):
        steps = node_id.split(":")
        for depth in range(len(steps)):
            inside.setdefault(":".join(steps[: depth + 1]), []).append(node_id)
    for scope in Scope.top(workflow.document).walk() if workflow.format == "editor" else ():
        canvas, own_id = scope.canvas, scope.prefix.removesuffix(":")
        if own_id:
            title = scope.host.get("title") or canvas.raw.get("name")
            found.regions.append(Region(str(title or own_id), inside.get(own_id, []), own_id))
        for group in _groups(canvas.raw):
            held = (scope.prefix + key for key, node in canvas.nodes.items() if group_holds(group, node))
            if nodes := [node_id for key in held for node_id in inside.get(key, ())]:
                found.regions.append(Region(str(group.get("title") or "Group"), nodes))
        written = (first_value(node) for node in canvas.nodes.values() if node.get("type") in NOTES)
        found.notes.extend(text for text in written if isinstance(text, str) and text.strip())
    return Annotations(found.regions, list(dict.fromkeys(found.notes)))


def drawn_nodes(workflow: Workflow) -> dict[str, Node]:
    """Every node that the editor shows, by id: also those switched off, subgraph nodes, reroutes and notes."""
    nodes, tracer = {**workflow.graph.nodes, **workflow.graph.inactive}, Tracer(workflow.catalog)
    for scope in Scope.top(workflow.document).walk() if workflow.format == "editor" else ():
        others = (key for key in scope.canvas.nodes if scope.prefix + key not in nodes)
        nodes |= {scope.prefix + key: read_node(tracer, scope, key) for key in others}
    return nodes


def _groups(canvas: Raw) -> list[Raw]:
    groups = canvas.get("groups")
    drawn = (group for group in groups if isinstance(group, dict)) if isinstance(groups, list) else ()
    return [group for group in drawn if isinstance(group.get("bounding"), list)]
