"""Makes facts hold in their document, taking whole nodes from ours where it must."""

import copy
import math
from collections.abc import Iterator
from typing import Any

from nodewright.graph.diff import same
from nodewright.graph.editor.canvas import (
    INPUT_EDGE,
    Canvas,
    Raw,
    input_slot,
    list_at,
    pair,
    properties_of,
    wire_key,
)
from nodewright.graph.editor.merge_changes import Changes
from nodewright.graph.editor.merge_facts import (
    ABSENT,
    SUBGRAPH,
    Fact,
    Facts,
    set_mode,
    switch_back,
    switch_on,
)
from nodewright.graph.editor.merge_looks import merge_looks
from nodewright.graph.editor.named import NAMED
from nodewright.graph.editor.placement import Footprint, Placer, blocks
from nodewright.graph.editor.promotion import HeldValue
from nodewright.graph.editor.scopes import Scope
from nodewright.graph.editor.subgraph_copies import derived_id, make_private, mark_as_ours, original_id
from nodewright.graph.editor.tracer import Tracer
from nodewright.graph.editor.use_everywhere import Outlet
from nodewright.graph.editor.writer import EditorWriter
from nodewright.graph.view import Link, Socket


class MergeWriter(EditorWriter):
    def __init__(self, document: Raw, changes: Changes) -> None:
        super().__init__(document, changes.theirs.catalog)
        switch_on(document)
        self._changes, self._ours = changes, changes.ours
        #: Each node's id in the document, by its name in the merge.
        self.ids = dict(changes.theirs.ids)
        #: The names of the nodes that were copied from ours, by their ids in each scope.
        self._grafted: dict[Scope, dict[str, str]] = {}

    def write(self, facts: Facts) -> None:
        types = {fact.node: value for fact, value in facts.items() if fact.kind == "type"}
        taken = [name for name in self._ours.ids if types.get(name, ABSENT) is not ABSENT]
        numbers = (self._ours.local_id(name) for name in taken if name not in self.ids)
        self._last_id = max([self._last_id, *(int(number) for number in numbers if number.isdecimal())])
        merge_looks(self._changes, self._top, {name for name in taken if name in self.ids})
        for name in taken:
            if name in self._changes.theirs.ids:
                self._reshape(name)
            elif name not in self.ids:
                self._graft(name, facts)
        inputs = {f: v for f, v in facts.items() if f.kind == "input" and f.node in self.ids}
        self._write_values({f: v for f, v in inputs.items() if not isinstance(v, Link)}, facts)
        self._write_links({f: v for f, v in inputs.items() if isinstance(v, Link)})
        for fact, value in facts.items():
            if fact.kind == "mode" and value is not ABSENT:
                scope, local_id = self._top.require(self.ids[fact.node])
                make_private(scope)
                set_mode(scope.canvas.nodes[local_id], value)
        for name in (name for name, kind in types.items() if kind is ABSENT and name in self.ids):
            if self._top.locate(flat_id := self.ids.pop(name)):
                self.remove(flat_id)
        self._make_room()
        switch_back(self._document)
        self.finish()

    def _number(self, name: str, scope: Scope) -> int:
        """The id that a node has in our document if that is free, since the chat may have named it by that."""
        own = self._ours.local_id(name)
        # The copies of one subgraph have the same ids.
        family = original_id(scope.canvas.raw) if scope.parent else None
        others = (c for c in self._top.definitions.values() if original_id(c.raw) != family)
        is_taken = any(own in canvas.nodes for canvas in (self._top.canvas, scope.canvas, *others))
        if own.isdecimal() and not is_taken and all(w.origin != own for w in scope.canvas.wires.values()):
            return int(own)
        self._last_id += 1
        return self._last_id

    def _graft(self, name: str, facts: Facts) -> None:
        """Copy a node of ours, without its wires."""
        flat_id = self._ours.ids[name]
        node, (scope, position) = _unwired(self._ours.raw(flat_id)), self._home(name, facts)
        node["id"] = number = self._number(name, scope)
        node |= {"pos": list(position)} if position else {}
        if self._ours.type_of(flat_id) == SUBGRAPH:
            node["type"] = self._copy_subgraph(node["type"])
        with self._wiring.changing(scope) as canvas:
            canvas.add(node)
        self._grafted.setdefault(scope, {})[str(number)] = name
        self._top.uses[node["type"]] += 1
        self.ids[name] = f"{scope.prefix}{number}"
        self._added.add(self.ids[name])
        for inner, inner_name in self._ours.names.items():
            if inner.startswith(f"{flat_id}:") and inner_name not in self.ids:
                self.ids[inner_name] = self.ids[name] + inner.removeprefix(flat_id)

    def _copy_subgraph(self, subgraph_id: str) -> str:
        """File one of our subgraphs in the document, with those that it uses, and give its id there."""
        definition = copy.deepcopy(self._ours.top.definitions[subgraph_id].raw)
        definition.pop("definitions", None)
        for node in filter(None, definition.get("nodes") or ()):
            if node.get("type") in self._ours.top.definitions:
                node["type"] = self._copy_subgraph(node["type"])
        if (filed := self._top.definitions.get(subgraph_id)) and filed.raw == definition:
            return subgraph_id
        mark_as_ours(definition, original_id(definition))
        while definition["id"] in self._top.definitions:
            definition["id"] = derived_id(definition["id"])
        self._top.file(definition)
        return str(definition["id"])

    def _home(self, name: str, facts: Facts) -> tuple[Scope, tuple[float, float] | None]:
        """Where a new node goes: it follows its neighbours if they were moved, packed or unpacked."""
        ends = ((fact.node, link.node) for fact, link in facts.items() if isinstance(link, Link))
        wired = [a if b == name else b for a, b in ends if name in (a, b)]
        host = self._ours.named(name).scope
        beside = {
            other: self._top.require(self.ids[other])
            for other in wired
            if other in self.ids and other in self._ours.ids and self._ours.named(other).scope == host
        }
        found = self._top.locate(self.ids.get(self._ours.names.get(host, ""), ""))
        own = (found[0].child(found[1]) if found else None) if host else self._top
        scopes = [scope for scope, _ in beside.values()]
        home = scopes[0] if scopes and own not in scopes else own or self._top
        position = self._ours.named(name).position
        moves = [
            (was, now)
            for other, (scope, local_id) in beside.items()
            if scope is home
            and (was := self._ours.named(other).position)
            and (now := pair(scope.canvas.nodes[local_id].get("pos")))
        ]
        if not (position and moves):
            return home, position
        was, now = min(moves, key=lambda move: math.dist(move[0], position))
        return home, (position[0] + now[0] - was[0], position[1] + now[1] - was[1])

    def _make_room(self) -> None:
        """Move the new nodes off any that stand where they were put. A block keeps the shape that we gave it."""
        for scope, names in self._grafted.items():
            canvas, placer = scope.canvas, Placer(scope.canvas, names)
            sources: dict[Canvas, dict[str, Raw]] = {}
            for node_id, name in names.items():
                own, local_id = self._ours.places[self._ours.ids[name]]
                sources.setdefault(own.canvas, {})[node_id] = own.canvas.nodes[local_id]
            loose = set(names)
            for source, nodes in sources.items():
                was = Footprint(source)
                for block in blocks(canvas, nodes):
                    for node_id in block:
                        canvas.nodes[node_id]["pos"] = list(pair(nodes[node_id].get("pos")) or (0, 0))
                    placer.settle_block(block, was)
                    loose.difference_update(block)
            for node_id in sorted(loose):
                placer.settle(canvas.nodes[node_id])

    def _reshape(self, name: str) -> None:
        """Give their node the type, sockets and values of ours. Wires that still have a socket stay as drawn."""
        scope, local_id = self._top.require(self.ids[name])
        fresh = _unwired(self._ours.raw(self._ours.ids[name]))
        with self._wiring.changing(scope) as canvas:
            node = canvas.nodes[local_id]
            if self._ours.type_of(self._ours.ids[name]) == SUBGRAPH:
                fresh["type"] = self._copy_subgraph(fresh["type"])
            dropped = self._changes.base.named(name).saved_inputs.keys() - self._ours.named(name).saved_inputs
            for slot in node.get("inputs") or ():
                kept = input_slot(fresh, slot.get("name"))
                is_wired = slot.get("link") is not None
                if kept is not None:
                    kept |= {key: slot[key] for key in ("link", "label") if slot.get(key) is not None}
                elif is_wired and slot.get("name") not in dropped and self._has_input(name, slot):
                    list_at(fresh, "inputs").append(slot)
                elif is_wired:
                    canvas.disconnect(local_id, slot.get("name"))
            outputs = fresh.get("outputs") or []
            for wire, target_name in canvas.wires_from(local_id):
                if wire.slot < len(outputs):
                    outputs[wire.slot]["links"].append(wire.id)
                else:
                    canvas.disconnect(wire.target, target_name)
            for key in ("type", "inputs", "outputs", "widgets_values", NAMED):
                node.pop(key, None)
                node |= {key: fresh[key]} if key in fresh else {}
            canvas.renumber_inputs(local_id)

    def _has_input(self, name: str, slot: Raw) -> bool:
        node = self._ours.named(name)
        spec = self._catalog.get(node.type)
        is_same_type = node.type == self._changes.theirs.named(name).type
        return is_same_type or bool(spec and slot.get("name") in spec.inputs_for(node.inputs))

    def _write_values(self, values: Facts, facts: Facts) -> None:
        for fact in self._unsettled(values, facts):
            socket = self._socket(fact)
            value = values.get(fact, self._now(fact))
            wanted = facts.get(fact._replace(kind="primitive"))
            if wanted is ABSENT and self._primitive(fact):
                self.disconnect(socket)
            if value is ABSENT:
                if isinstance(self._now(fact), Link):
                    self.disconnect(socket)
                continue
            if wanted in self.ids or (isinstance(self._now(fact), Link) and wanted is None):
                self._draw_as_ours(fact, None)
            control = facts.get(fact._replace(kind="control"))
            controls: dict[str, Any] = (
                {socket.input: "fixed" if control is ABSENT else control} if control else {}
            )
            if controls or not same(self._now(fact), value):
                self.set_values(socket.node, {socket.input: value}, controls)

    def _unsettled(self, values: Facts, facts: Facts) -> Iterator[Fact]:
        """The inputs whose value, control or primitive is to change. A list comes before the inputs it reveals."""
        more = (f._replace(kind="input") for f in facts if f.kind in ("control", "primitive"))
        wanted = (f for f in dict.fromkeys([*values, *more]) if not isinstance(facts.get(f), Link))
        for fact in sorted(wanted, key=lambda f: (f.input or "").count(".")):
            if fact in values or (fact.node in self.ids and not isinstance(self._now(fact), Link)):
                yield fact

    def _write_links(self, links: Facts) -> None:
        by_source: dict[Link, list[Fact]] = {}
        for fact, link in links.items():
            by_source.setdefault(Link(self.ids[link.node], link.slot), []).append(fact)
        for link, users in by_source.items():
            together = {self._socket(fact) for fact in users}
            for fact in users:
                is_as_ours = fact not in self._changes.theirs.facts or self._now(fact) != link
                if not (is_as_ours and self._draw_as_ours(fact, link)) and self._now(fact) != link:
                    self._wiring.forget_users()
                    self.connect(self._socket(fact), link, together)

    def _draw_as_ours(self, fact: Fact, link: Link | None) -> bool:
        """Draw the very wire that we have, be it from a reroute, if it brings this link. None: a held value."""
        port = self._port(self._socket(fact))
        outlet = self._outlet_as_ours(fact, port.scope)
        if outlet is None:
            return False
        tracer = Tracer(self._catalog)
        brought = tracer.resolve(tracer.output(port.scope, *outlet, port.kind))
        if brought != link if link else not isinstance(brought, HeldValue):
            return False
        canvas = port.scope.canvas
        drawn = canvas.wires.get(canvas.link_id(port.node, port.name))
        if drawn and (drawn.origin, drawn.slot) == outlet:
            return True
        # A reroute that they put into the wire is to stay in it.
        if (
            (
                drawn
                and drawn.origin != INPUT_EDGE
                and port.scope.prefix + drawn.origin not in self._changes.base.ids
            )
            and link
            and self._changes.theirs.facts.get(fact) == self._changes.base.facts.get(fact)
        ):
            return False
        self._wiring.draw(port.scope, outlet, port.node, port.name)
        return True

    def _outlet_as_ours(self, fact: Fact, scope: Scope) -> Outlet | None:
        if fact.node not in self._ours.ids:
            return None
        own, local_id = self._ours.places[self._ours.ids[fact.node]]
        wire = own.canvas.wires.get(wire_key(own.canvas.link_id(local_id, fact.input or "")))
        if wire and wire.origin == INPUT_EDGE:
            return (INPUT_EDGE, wire.slot) if scope.parent else None
        origin = self._ours.names.get(own.prefix + wire.origin) if wire else None
        found = self._top.locate(self.ids.get(origin or "", ""))
        return (found[1], wire.slot) if wire and found and found[0] is scope else None

    def _socket(self, fact: Fact) -> Socket:
        return Socket(self.ids[fact.node], fact.input or "")

    def _now(self, fact: Fact) -> Any:
        node = self.node(self.ids[fact.node])
        return node.inputs.get(fact.input or "", ABSENT) if node else ABSENT

    def _primitive(self, fact: Fact) -> bool:
        return fact._replace(kind="primitive") in self._changes.theirs.facts


def _unwired(node: Raw) -> Raw:
    node = copy.deepcopy(node)
    for slot in node.get("inputs") or ():
        slot["link"] = None
    for slot in node.get("outputs") or ():
        slot["links"] = []
    return node | {"properties": properties_of(node)}
