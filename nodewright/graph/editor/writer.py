"""Writes edits of the flat graph into the editor file that it came from."""

from collections.abc import Collection, Mapping
from typing import Any

from nodewright.graph.catalog import Catalog
from nodewright.graph.editor.canvas import (
    BYPASSED,
    MUTED,
    Raw,
    first_value,
    input_slot,
    pair,
    type_name,
)
from nodewright.graph.editor.flatten import read_node
from nodewright.graph.editor.migration import Migration, counter
from nodewright.graph.editor.new_nodes import new_node
from nodewright.graph.editor.placement import place_new
from nodewright.graph.editor.primitives import write_primitive
from nodewright.graph.editor.promotion import HeldValue, Promotions, spec_of
from nodewright.graph.editor.refit import refit_node
from nodewright.graph.editor.replacement import replace_node
from nodewright.graph.editor.scopes import Scope
from nodewright.graph.editor.subgraph_copies import make_private, merge_equal_copies
from nodewright.graph.editor.tracer import Port, Tracer
from nodewright.graph.editor.use_everywhere import refuse_broadcasts
from nodewright.graph.editor.virtual import PRIMITIVE
from nodewright.graph.editor.widgets import write_control, write_widget
from nodewright.graph.editor.wiring import WireEditor
from nodewright.graph.edits import RefitNode, ReplaceNode
from nodewright.graph.specs import NodeSpec
from nodewright.graph.view import Control, Gap, Link, Mode, Node, Socket

_MODE_NUMBERS = {"active": 0, "mute": MUTED, "bypass": BYPASSED}


class EditorWriter:
    """Changes an editor-format document in place."""

    def __init__(self, document: Raw, catalog: Catalog) -> None:
        self._document = document
        self._catalog = catalog
        self._loaded = Migration(document, catalog)
        self._top = Scope.top(document)
        self._wiring = WireEditor(self._top, catalog)
        canvases = [self._top.canvas, *self._top.definitions.values()]
        # Wires count too: a new node must not take the id that a dangling one points at.
        ids = [i for c in canvases for i in (*c.nodes, *(wire.origin for wire in c.wires.values()))]
        self._last_id = max(counter(document, "Node"), *(int(i) for i in ids if i.isdecimal()), 0)
        self._added: set[str] = set()
        self._has_removed = False
        #: The node that each new one was added near. They are placed at the end, when their wires are known.
        self._neighbours: dict[Scope, dict[str, Raw | None]] = {}

    def node(self, node_id: str) -> Node | None:
        found = self._top.locate(node_id)
        return read_node(Tracer(self._catalog), *found) if found else None

    def set_values(self, node_id: str, values: Mapping[str, Any], controls: Mapping[str, Control]) -> None:
        for name, value in values.items():
            port = self._port(Socket(node_id, name))
            held = self._holder(port)
            self._write(held, value)
            # Which inputs a dynamic combo reveals goes by the node's own value, wherever the sent one is kept.
            spec = spec_of(port.scope.canvas.nodes[port.node], self._catalog)
            if spec and spec.is_dynamic:
                self._write(HeldValue(value, port.scope, port.node, name), value)
            if name in controls:
                self._set_control(port, held, controls[name])

    def _write(self, held: HeldValue, value: Any) -> None:
        make_private(held.scope)
        holder = held.scope.canvas.nodes[held.node]
        if isinstance(held.key, str):
            write_widget(holder, spec_of(holder, self._catalog), held.key, value)
        elif child := held.scope.child(held.node):
            Promotions(self._catalog).write(child, held.key, value)
        else:
            write_primitive(holder, value)

    def _holder(self, port: Port) -> HeldValue:
        """The widget that stores an input's value. A link from a real node is disconnected."""
        tracer = Tracer(self._catalog)
        outcome = tracer.feed(port)
        if isinstance(outcome, HeldValue):
            return outcome
        # Older editors carry a primitive's value through reroutes, so that wire would undo the edit there.
        if isinstance(tracer.resolve(port), Link | HeldValue):
            self.disconnect(Socket(port.scope.prefix + port.node, port.name))
        own = HeldValue(None, port.scope, port.node, port.name)
        return tracer.promotions.proxies(port.scope).get((port.node, port.name), own)

    def _set_control(self, port: Port, held: HeldValue, control: Control) -> None:
        holder = held.scope.canvas.nodes[held.node]
        if holder.get("type") == PRIMITIVE:
            write_primitive(holder, first_value(holder), control)
            return
        make_private(port.scope)
        node = port.scope.canvas.nodes[port.node]
        write_control(node, spec_of(node, self._catalog), port.name, control)

    def connect(self, socket: Socket, link: Link, together: Collection[Socket]) -> None:
        port = self._port(socket)
        is_repair = socket.node not in self._added and isinstance(Tracer(self._catalog).resolve(port), Gap)
        self._wiring.connect(port, link, together, is_repair=is_repair)

    def disconnect(self, socket: Socket) -> None:
        scope, node_id = self._top.require(socket.node)
        if scope.canvas.link_id(node_id, socket.input) is not None:
            with self._wiring.changing(scope) as canvas:
                canvas.disconnect(node_id, socket.input)
        elif outer := Promotions(self._catalog).revealed(scope).get((node_id, socket.input)):
            self.disconnect(Socket(scope.prefix.removesuffix(":"), outer))
        broadcasts = Tracer(self._catalog).broadcasts(scope)
        if broadcasts.source(node_id, socket.input):
            is_widget = bool(broadcasts.inputs(node_id)[socket.input].get("widget"))
            make_private(scope)
            refuse_broadcasts(scope.canvas.nodes[node_id], socket.input, is_widget=is_widget)

    def add(self, spec: NodeSpec, values: Mapping[str, Any], near: str | None, title: str | None) -> str:
        scope, neighbour = self._top.require(near) if near else (self._top, "")
        self._last_id += 1
        node = new_node(self._last_id, spec, values, title)
        with self._wiring.changing(scope) as canvas:
            self._neighbours.setdefault(scope, {})[str(self._last_id)] = near_node = canvas.nodes.get(
                neighbour
            )
            # Meanwhile it is in its neighbour's groups, which a broadcast may go by.
            node["pos"] = list(pair((near_node or {}).get("pos")) or (0, 0))
            canvas.add(node)
        self._added.add(flat_id := f"{scope.prefix}{self._last_id}")
        return flat_id

    def remove(self, node_id: str) -> None:
        scope, local_id = self._top.require(node_id)
        with self._wiring.changing(scope) as canvas:
            canvas.remove(local_id)
        self._has_removed = True

    def replace(self, node_id: str, spec: NodeSpec, edit: ReplaceNode) -> None:
        replace_node(self._wiring, *self._top.require(node_id), spec, edit)

    def refit(self, node_id: str, spec: NodeSpec, edit: RefitNode) -> None:
        refit_node(self._wiring, *self._top.require(node_id), spec, edit)

    def set_mode(self, node_id: str, mode: Mode) -> None:
        scope, local_id = self._top.require(node_id)
        make_private(scope)
        scope.canvas.nodes[local_id]["mode"] = _MODE_NUMBERS[mode]

    def finish(self) -> None:
        for scope, neighbours in self._neighbours.items():
            place_new(scope.canvas, neighbours)
        for canvas in self._wiring.touched:
            canvas.save()
        if self._added or self._has_removed:
            _set_counter(self._document, "Node", self._last_id)
        if self._wiring.touched:
            _set_counter(self._document, "Link", self._wiring.last_id)
        merge_equal_copies(self._document)
        self._loaded.undo(nodes_came_or_went=bool(self._added) or self._has_removed)

    def _port(self, socket: Socket) -> Port:
        scope, node_id = self._top.require(socket.node)
        saved = input_slot(scope.canvas.nodes[node_id], socket.input) or {}
        return Tracer(self._catalog).port(scope, node_id, socket.input, type_name(saved))


def _set_counter(document: Raw, kind: str, last_id: int) -> None:
    if isinstance(document.get("state"), dict):
        document["state"][f"last{kind}Id"] = last_id
    else:
        document[f"last_{kind.lower()}_id"] = last_id
