"""Edits that add one node, with the wires that admit no doubt."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from nodewright.graph.edits import AddNode, Connect, Edit
from nodewright.graph.specs import ANY, InputSpec, NodeSpec, types_overlap
from nodewright.graph.view import Graph, Link, Node, Socket

ALIAS = "placed"


def ways_to_place(
    graph: Graph, spec: NodeSpec, values: Mapping[str, Any], near: str | None, selected: Sequence[Node]
) -> list[list[Edit]]:
    """The most wired first, and last the loose node. `selected` are nodes of the graph."""
    add = AddNode(ALIAS, spec.name, dict(values), near)
    sockets = [each for each in spec.inputs.values() if not (each.is_widget or each.may_be_widget)]
    chosen = _only_fits(graph, sockets, selected)
    lacking = [each for each in sockets if each.required and each.name not in chosen]
    # What the whole workflow has just one of, such as its VAE.
    links = _only_fits(graph, lacking, list(graph)) | chosen
    fed: list[Edit] = [add, *(Connect(ALIAS, name, *link) for name, link in links.items())]
    if any(each.name not in links for each in lacking):
        return [fed, [add]]
    onward = [*_inserted(graph, spec, list(chosen.values())), *_gaps_filled(graph, spec, selected)]
    behind = set(graph.upstream(link.node for link in links.values()))
    is_loop = any(wire.node in behind for wire in onward)
    return [*([] if is_loop else [[*fed, *onward]]), fed, [add]]


def _only_fits(graph: Graph, sockets: Sequence[InputSpec], sources: Sequence[Node]) -> dict[str, Link]:
    """The inputs that just one output fits, where that output fits no other of them."""
    outputs = [(link, graph.output_type(link) or ANY) for node in sources for link in graph.outputs_of(node)]
    pairs = [
        (each.name, link)
        for each in sockets
        for link, kind in outputs
        if kind != ANY and types_overlap(kind, each.type)
    ]
    names, links = [name for name, _ in pairs], [link for _, link in pairs]
    return {name: link for name, link in pairs if names.count(name) == links.count(link) == 1}


def _inserted(graph: Graph, spec: NodeSpec, taken: Sequence[Link]) -> Iterator[Connect]:
    """A node that hands on the kind of thing that it takes goes into that wire."""
    kinds = [output.type for output in spec.outputs]
    for link in () if spec.is_output else taken:
        if kinds.count(kind := graph.output_type(link) or "") == 1:
            yield from (
                Connect(*socket, ALIAS, kinds.index(kind)) for socket in graph.consumers.get(link, ())
            )


def _gaps_filled(graph: Graph, spec: NodeSpec, selected: Sequence[Node]) -> Iterator[Connect]:
    """Each output goes to the selection's only empty input of its kind, if it is the only such output."""
    kinds = [output.type for output in spec.outputs]
    empty = [
        (Socket(node.id, name), each.type)
        for node in selected
        for name, each in graph.input_specs(node).items()
        if each.required and not each.is_widget and name not in node.inputs and name not in node.saved_wired
    ]
    for slot, kind in enumerate(kinds):
        sockets = [socket for socket, wanted in empty if wanted == kind]
        if len(sockets) == kinds.count(kind) == 1:
            yield Connect(*sockets[0], ALIAS, slot)
