"""An editor file (format 0.4) of a flat graph, with a tidy layout."""

import copy
from collections.abc import Mapping
from dataclasses import replace
from itertools import count
from typing import Any

from nodewright.graph.editor.canvas import Canvas, Raw
from nodewright.graph.editor.new_nodes import ensure_input, ensure_output, new_node
from nodewright.graph.editor.placement import ROW_HEIGHT, lay_out
from nodewright.graph.editor.widgets import write_control
from nodewright.graph.specs import ANY, NodeSpec, primitive_for
from nodewright.graph.view import Graph, Link, Node

_MARGIN, _UNKNOWN_WIDTH = 60, 300
# No node has so many outputs: a link from further down is damage, not a reason to draw that many.
_MOST_OUTPUTS = 256
_LONGEST_ID = 9


def export(graph: Graph) -> Raw:
    """Links from nodes that do not exist are left out, as the editor itself would drop them."""
    graph = _with_primitives(graph)
    ids = editor_ids(graph)
    document: Raw = {
        "last_node_id": max(ids.values(), default=0),
        "last_link_id": 0,
        "nodes": [
            _node(graph, graph.nodes[key], ids[key]) | {"order": n} for n, key in enumerate(graph.order)
        ],
        "links": [],
        "groups": [],
        "config": {},
        "extra": {},
        "version": 0.4,
    }
    canvas = Canvas(document, is_subgraph=False)
    _wire(graph, canvas, ids)
    document["last_link_id"] = len(canvas.wires)
    _lay_out(canvas)
    return document


def editor_ids(graph: Graph) -> dict[str, int]:
    """A number for each node. Numeric ids are kept, and ids such as "57:3" count on from the highest."""
    numbers = (key for key in graph.nodes if key.isdecimal() and len(key) <= _LONGEST_ID)
    kept = {key: int(key) for key in numbers if str(int(key)) == key}
    fresh = count(max(kept.values(), default=0) + 1)
    return {key: kept[key] if key in kept else next(fresh) for key in graph.nodes}


def _with_primitives(graph: Graph) -> Graph:
    """The API format can put a value where the editor has only a socket. A Primitive node then holds it."""
    nodes = dict(graph.nodes)
    for node in graph:
        specs, links = graph.input_specs(node), {}
        for name, value in node.values():
            spec = specs.get(name)
            if spec and not spec.is_widget and (kind := primitive_for(spec, value) or "") in graph.catalog:
                links[name] = Link(f"{node.id}/{name}", 0)
                nodes[links[name].node] = Node(links[name].node, kind, {"value": value}, name)
        nodes[node.id] = replace(node, inputs=node.inputs | links)
    return Graph(nodes, graph.catalog)


def _node(graph: Graph, node: Node, number: int) -> Raw:
    values = copy.deepcopy(dict(node.values()))
    spec = graph.spec(node)
    raw = _installed(node, number, spec, values) if spec else _not_installed(node, number, values)
    raw["properties"] |= copy.deepcopy(dict(node.properties))
    return raw


def _installed(node: Node, number: int, spec: NodeSpec, values: Mapping[str, Any]) -> Raw:
    raw = new_node(number, spec, values, node.title)
    for name, control in node.controls.items():
        write_control(raw, spec, name, control)
    specs = spec.inputs_for(values)
    # The editor shows a growing list of sockets without holes, and with a spare one at its end.
    groups = {specs[name].group for name, _ in node.links() if name in specs}
    last = {entry.group: name for name, entry in specs.items() if name in node.inputs}
    for name, entry in specs.items():
        if entry.group and entry.group in groups:
            ensure_input(raw, name, entry)
            raw["size"][1] += ROW_HEIGHT * (not entry.required or name == last[entry.group])
            groups -= {entry.group} if name == last[entry.group] else set()
    order = {name: index for index, name in enumerate(specs)}
    raw["inputs"].sort(key=lambda slot: order[slot["name"]])
    for name, _ in node.links():
        ensure_input(raw, name, specs.get(name))
    return raw


def _not_installed(node: Node, number: int, values: Mapping[str, Any]) -> Raw:
    """A node whose class is unknown. Its widgets are listed among its inputs, so that their names are not
    lost."""
    saved: list[Any] = []
    for name, value in values.items():
        saved += [value, "fixed"] if name in ("seed", "noise_seed") and type(value) is int else [value]
    sockets = [{"name": name, "type": ANY, "link": None} for name, _ in node.links()]
    widgets = [{"name": name, "type": ANY, "widget": {"name": name}, "link": None} for name in values]
    return {
        "id": number,
        "type": node.type,
        **({"title": node.title} if node.title else {}),
        "pos": [0, 0],
        "size": [_UNKNOWN_WIDTH, ROW_HEIGHT * (len(sockets) + len(saved) + 2)],
        "flags": {},
        "mode": 0,
        "inputs": sockets + widgets,
        "outputs": [],
        "properties": {"Node name for S&R": node.type},
        "widgets_values": saved,
    }


def _wire(graph: Graph, canvas: Canvas, ids: Mapping[str, int]) -> None:
    for node in graph:
        specs, target = graph.input_specs(node), str(ids[node.id])
        for name, link in node.links():
            if link.node not in ids or not 0 <= link.slot < _MOST_OUTPUTS:
                continue
            origin = canvas.nodes[str(ids[link.node])]
            ensure_output(origin, link.slot, [])
            output = origin["outputs"][link.slot]
            if output["type"] == ANY:
                output["type"] = graph.output_type(link) or ANY
            if output["name"] == ANY and name in specs:
                output["name"] = output["type"] = specs[name].type
            canvas.connect(len(canvas.wires) + 1, str(origin["id"]), link.slot, target, name, output["type"])


def _lay_out(canvas: Canvas) -> None:
    for node in canvas.nodes.values():
        node["size"][1] = max(node["size"][1], ROW_HEIGHT * len(node["outputs"]))
    lay_out(canvas, canvas.nodes, (_MARGIN, _MARGIN))
