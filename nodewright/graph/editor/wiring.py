"""Draws and cuts the wires that a link of the flat graph stands for, across subgraph edges if need be."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cached_property
from itertools import takewhile

from nodewright.graph.catalog import Catalog
from nodewright.graph.editor.canvas import (
    BYPASSED,
    INPUT_EDGE,
    MUTED,
    OUTPUT_EDGE,
    Canvas,
    Raw,
    is_everywhere,
    type_name,
    wire_key,
)
from nodewright.graph.editor.flatten import loose_outputs
from nodewright.graph.editor.migration import counter
from nodewright.graph.editor.new_nodes import ensure_input, ensure_output, extend_edge
from nodewright.graph.editor.promotion import Promotions, carry_over, drop_proxy, keeps_values, spec_of
from nodewright.graph.editor.scopes import Scope
from nodewright.graph.editor.subgraph_copies import make_private
from nodewright.graph.editor.tracer import Port, Tracer
from nodewright.graph.editor.use_everywhere import Outlet
from nodewright.graph.editor.virtual import BROWSER_ONLY
from nodewright.graph.editor.widgets import read_widgets
from nodewright.graph.specs import ANY, InputSpec
from nodewright.graph.view import Gap, Link, Socket

#: A Port without its type.
Place = tuple[Scope, str, str]


class WireEditor:
    def __init__(self, top: Scope, catalog: Catalog) -> None:
        self._top = top
        self._catalog = catalog
        canvases = [top.canvas, *top.definitions.values()]
        self._first_id = (
            max(counter(top.canvas.raw, "Link"), *(n for c in canvases for n in _wire_ids(c)), 0) + 1
        )
        self.last_id = self._first_id - 1
        #: Each canvas that was changed, and the id for its next wire. They count separately, so that the
        #: same change to two uses of a subgraph comes out the same.
        self.touched: dict[Canvas, int] = {}
        self._in_change: set[Scope] = set()
        self._loose: dict[Scope, dict[Link, Outlet]] = {}

    @contextmanager
    def changing(self, scope: Scope) -> Iterator[Canvas]:
        """Wrap a change to a canvas. A subgraph node's values go by position, so they are realigned
        afterwards."""
        make_private(scope)
        hosted = (each for each in scope.lineage() if each not in self._in_change)
        valued = [each for each in hosted if keeps_values(each.host)]
        self._in_change.update(valued)
        before = [Promotions(self._catalog).inputs(each) for each in valued]
        if scope.canvas not in self.touched:
            self.touched[scope.canvas] = max(self._first_id - 1, *_wire_ids(scope.canvas), 0) + 1
        yield scope.canvas
        self._in_change.difference_update(valued)
        for each, old in zip(valued, before, strict=True):
            carry_over(each, old, self._catalog)

    def connect(self, port: Port, link: Link, together: Collection[Socket], *, is_repair: bool) -> None:
        tracer = Tracer(self._catalog)
        if tracer.resolve(port) == link and not self._could_drift(port, together):
            return
        source, _ = self._top.require(link.node)
        # Of the places equally near the source, the one furthest back keeps the user's reroutes in use.
        entry = min(
            reversed(self._cuttable(tracer, port, together)), key=lambda hop: _distance(hop.scope, source)
        )
        outlet = self._take_loose(entry, link) if is_repair else None
        self.draw(entry.scope, outlet or self._bring(link, entry.scope), entry.node, entry.name)
        # What the new wire passes through has users now that were not counted.
        for hop in Tracer(self._catalog).hops(entry) if "_users" in self.__dict__ else ():
            self._users.pop(hop[:3], None)

    def forget_users(self) -> None:
        """To be called after wires were drawn by other means than `connect`."""
        self.__dict__.pop("_users", None)

    def draw(self, scope: Scope, outlet: Outlet, target: str, name: str) -> None:
        with self.changing(scope) as canvas:
            if target != OUTPUT_EDGE:
                ensure_input(canvas.nodes[target], name, self._input_spec(scope, target, name))
            if outlet[0] != INPUT_EDGE:
                drop_proxy(scope.host, target, name)
            kind = self._prepare_outlet(scope, outlet)
            wire_id = self.touched[canvas]
            self.touched[canvas] += 1
            self.last_id = max(self.last_id, wire_id)
            canvas.connect(wire_id, *outlet, target, name, kind)

    def _could_drift(self, port: Port, together: Collection[Socket]) -> bool:
        """Whether only a broadcast feeds an input and is not being moved with it, so that the input needs its
        own wire."""
        scope = port.scope
        moving = {socket.node for socket in together}
        is_wired = scope.canvas.link_id(port.node, port.name) in scope.canvas.wires
        # An ordinary node that broadcasts its outputs passes none of its inputs on.
        senders = (i for i in scope.canvas.broadcasters if is_everywhere(scope.canvas.nodes.get(i, {})))
        return not is_wired and moving.isdisjoint(scope.prefix + i for i in senders)

    def _cuttable(self, tracer: Tracer, port: Port, together: Collection[Socket]) -> list[Port]:
        """The ports on the way to an input where a new wire would disturb no other working input."""
        hops = list(tracer.hops(port))
        if len(hops) == 1:
            return hops
        spec = self._input_spec(port.scope, port.node, port.name)
        # A break that starves a required input is mended where it is, for all who are behind it.
        if isinstance(tracer.resolve(port), Gap) and (spec is None or spec.required):
            return hops
        users = self._users
        return [
            port,
            *takewhile(lambda h: h[:3] in users and all(u in together for u in users[h[:3]]), hops[1:]),
        ]

    @cached_property
    def _users(self) -> dict[Place, list[Socket]]:
        """The inputs that each reroute or subgraph edge leads to. Computed once; a place that is missing
        counts as in use."""
        tracer = Tracer(self._catalog)
        users: dict[Place, list[Socket]] = {}
        for scope in self._top.walk():
            for node_id, node in scope.canvas.nodes.items():
                is_unpacked = scope.child(node_id) and node.get("mode") not in (MUTED, BYPASSED)
                for port in (
                    ()
                    if is_unpacked or node.get("type") in BROWSER_ONLY
                    else tracer.fed_ports(scope, node_id)
                ):
                    for hop in list(tracer.hops(port))[1:]:
                        users.setdefault(hop[:3], []).append(Socket(scope.prefix + node_id, port.name))
        return users

    def _take_loose(self, entry: Port, link: Link) -> Outlet | None:
        """A dangling reroute, Get node or bypassed node that carries this link, which is where a lost wire
        began."""
        scope, tracer = entry.scope, Tracer(self._catalog)
        if scope not in self._loose:
            self._loose[scope] = {link: (node, slot) for link, node, slot in loose_outputs(tracer, scope)}
        outlet = self._loose[scope].pop(link, None)
        still_carries = outlet and tracer.resolve(tracer.output(scope, *outlet, entry.kind)) == link
        return outlet if still_carries and outlet and outlet[0] != entry.node else None

    def _bring(self, link: Link, scope: Scope) -> Outlet:
        """An outlet in this scope that carries the link, adding to subgraph edges on the way where none does."""
        source, node_id = self._top.require(link.node)
        if source is scope:
            return node_id, link.slot
        child = next((each for each in source.lineage() if each.parent is scope), None)
        owner, edge = (child.host_id, child.canvas.outputs) if child else (INPUT_EDGE, scope.canvas.inputs)
        tracer = Tracer(self._catalog)
        for slot, entry in enumerate(edge):
            if tracer.resolve(tracer.output(scope, owner, slot, type_name(entry))) == link:
                return owner, slot
        return owner, self._export(link, child) if child else self._import(link, scope)

    def _export(self, link: Link, scope: Scope) -> int:
        outlet = self._bring(link, scope)
        with self.changing(scope) as canvas:
            kind = self._prepare_outlet(scope, outlet)
            slot = extend_edge(canvas, "outputs", kind, kind)
        self.draw(scope, outlet, OUTPUT_EDGE, str(slot))
        return slot

    def _import(self, link: Link, scope: Scope) -> int:
        parent = scope.parent or scope
        outlet = self._bring(link, parent)
        with self.changing(scope) as canvas:
            kind = self._prepare_outlet(parent, outlet)
            slot = extend_edge(canvas, "inputs", kind.lower(), kind)
        self.draw(parent, outlet, scope.host_id, scope.canvas.inputs[slot]["name"])
        return slot

    def _prepare_outlet(self, scope: Scope, outlet: Outlet) -> str:
        """See that the file has the output, and give its type."""
        node_id, slot = outlet
        if node_id == INPUT_EDGE:
            return type_name(scope.canvas.inputs[slot])
        node, child = scope.canvas.nodes[node_id], scope.child(node_id)
        spec = spec_of(node, self._catalog)
        declared = [(output.name, output.type) for output in spec.outputs] if spec else []
        ensure_output(
            node, slot, [(o["name"], type_name(o)) for o in child.canvas.outputs] if child else declared
        )
        return type_name(node["outputs"][slot])

    def _input_spec(self, scope: Scope, node_id: str, name: str) -> InputSpec | None:
        if child := scope.child(node_id):
            kind = next((type_name(slot) for slot in child.canvas.inputs if slot["name"] == name), ANY)
            is_widget = name in Promotions(self._catalog).inputs(child)
            return InputSpec(name, kind, False, {"forceInput": not is_widget})
        node: Raw = scope.canvas.nodes[node_id]
        spec = spec_of(node, self._catalog)
        values = {key: widget.value for key, widget in read_widgets(node, spec).items()}
        return spec.inputs_for(values).get(name) or spec.unlisted_input(name, values) if spec else None


def _wire_ids(canvas: Canvas) -> list[int]:
    """The ids in use, including those that dangling inputs claim, since a new wire with such an id would join
    them."""
    claimed = (
        wire_key(slot.get("link")) for node in canvas.nodes.values() for slot in node.get("inputs") or ()
    )
    return [wire_id for wire_id in (*canvas.wires, *claimed) if isinstance(wire_id, int)]


def _distance(one: Scope, other: Scope) -> int:
    return len(set(one.lineage()) ^ set(other.lineage()))
