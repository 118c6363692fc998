"""One drawing surface of an editor file, the top one or a subgraph's: its nodes and wires."""

import math
from functools import cached_property
from typing import Any, NamedTuple

from nodewright.graph.editor.named import named_copy
from nodewright.graph.editor.virtual import SETTERS
from nodewright.graph.quirks import quirks_of

Raw = dict[str, Any]

# Inside a subgraph, wires start at and end at these two pseudo-nodes.
INPUT_EDGE, OUTPUT_EDGE = "-10", "-20"
MUTED, BYPASSED = 2, 4
TITLE_HEIGHT = 30

_WIRE_FIELDS = ("id", "origin_id", "origin_slot", "target_id", "target_slot", "type")


class Wire(NamedTuple):
    id: Any
    origin: str
    slot: int
    target: str
    target_slot: Any


class Canvas:
    """An index over the document's own dictionaries: changes made through it change the document."""

    def __init__(self, raw: Raw, *, is_subgraph: bool) -> None:
        self.raw = raw
        self.is_subgraph = is_subgraph
        self.nodes: dict[str, Raw] = {id_text(node["id"]): node for node in raw.get("nodes") or () if node}
        self.wires = {wire.id: wire for wire in map(read_wire, filter(None, raw.get("links") or ()))}
        self._removed_nodes: list[Raw] = []

    @property
    def inputs(self) -> list[Raw]:
        return self.raw.get("inputs") or []

    @property
    def outputs(self) -> list[Raw]:
        return self.raw.get("outputs") or []

    @cached_property
    def setters(self) -> dict[str, str]:
        """The id of the Set node for each name. Of two with one name the first counts."""
        setters = (item for item in reversed(self.nodes.items()) if item[1].get("type") in SETTERS)
        return {str(first_value(node)): node_id for node_id, node in setters}

    @cached_property
    def broadcasters(self) -> list[str]:
        """The Use Everywhere nodes, and the ordinary nodes that were told to act as one."""
        return [i for i, n in self.nodes.items() if is_everywhere(n) or properties_of(n).get("ue_convert")]

    @cached_property
    def has_named_values(self) -> bool:
        """Whether it was saved by one of the editors that keep a named copy."""
        return any(named_copy(node) is not None for node in self.nodes.values())

    @cached_property
    def _ends(self) -> dict[str, list[Any]]:
        """The ids of the wires that start or end at each node, some of them cut since."""
        ends: dict[str, list[Any]] = {}
        for wire in self.wires.values():
            for node_id in {wire.origin, wire.target}:
                ends.setdefault(node_id, []).append(wire.id)
        return ends

    def wires_at(self, node_id: str) -> list[Wire]:
        return [self.wires[i] for i in dict.fromkeys(self._ends.get(node_id, ())) if i in self.wires]

    def link_id(self, node_id: str, name: str) -> Any:
        """The wire that an input claims, even if no such wire exists. An edge's inputs are named by number."""
        if node_id == OUTPUT_EDGE:
            listed = map(wire_key, self.outputs[int(name)].get("linkIds") or ())
            drawn = (w.id for w in self.wires_at(node_id) if w.target_slot == int(name))
            found = next((wire_id for wire_id in listed if wire_id in self.wires), None)
            return next(drawn, None) if found is None else found
        slot = input_slot(self.nodes[node_id], name)
        return wire_key(slot.get("link")) if slot else None

    def connect(self, wire_id: int, origin: str, slot: int, target: str, name: str, kind: str) -> None:
        """Draw a wire to an input that exists, in place of any it had."""
        self.disconnect(target, name)
        if target == OUTPUT_EDGE:
            index = int(name)
            self.outputs[index]["linkIds"] = [wire_id]
        else:
            inputs = self.nodes[target]["inputs"]
            index = next(index for index, entry in enumerate(inputs) if entry.get("name") == name)
            inputs[index]["link"] = wire_id
        self._outgoing(origin, slot).append(wire_id)
        self.wires[wire_id] = Wire(wire_id, origin, slot, target, index)
        for node_id in (origin, target):
            self._ends.setdefault(node_id, []).append(wire_id)
        fields = [wire_id, self._saved_id(origin), slot, self._saved_id(target), index, kind]
        as_objects = self.is_subgraph or self.raw.get("version") == 1
        list_at(self.raw, "links").append(
            dict(zip(_WIRE_FIELDS, fields, strict=True)) if as_objects else fields
        )

    def disconnect(self, target: str, name: str) -> None:
        wire_id = self.link_id(target, name)
        if target == OUTPUT_EDGE:
            self.outputs[int(name)]["linkIds"] = []
        elif slot := input_slot(self.nodes[target], name):
            slot["link"] = None
        # A pasted node may still claim the wire of the node that it was copied from.
        if (wire := self.wires.get(wire_id)) and wire.target == target:
            del self.wires[wire_id]
            self._forget_at_origin(wire)

    def wires_from(self, node_id: str) -> list[tuple[Wire, str]]:
        """Each wire that leaves a node, with the name of the input that it reaches."""
        leaving = (wire for wire in self.wires_at(node_id) if wire.origin == node_id)
        return [(wire, name) for wire in leaving if (name := self.target_name(wire)) is not None]

    def target_name(self, wire: Wire) -> str | None:
        """The name of the input that lists this wire. The wire's own slot number is often stale."""
        if wire.target == OUTPUT_EDGE:
            return id_text(wire.target_slot) if wire.target_slot in range(len(self.outputs)) else None
        slots = self.nodes.get(wire.target, {}).get("inputs") or ()
        return next((slot.get("name") for slot in slots if wire_key(slot.get("link")) == wire.id), None)

    def renumber_inputs(self, node_id: str) -> None:
        """Make the wires into a node follow, after its inputs changed places."""
        places = {
            wire_key(slot.get("link")): i for i, slot in enumerate(self.nodes[node_id].get("inputs") or ())
        }
        for saved in filter(None, self.raw.get("links") or ()):
            wire = read_wire(saved)
            if wire.target == node_id and wire.id in places and wire.id in self.wires:
                key = 4 if isinstance(saved, list) else "target_slot" if "id" in saved else "4"
                saved[key] = places[wire.id]
                self.wires[wire.id] = wire._replace(target_slot=places[wire.id])

    def unplug(self, node_id: str) -> None:
        for slot in self.nodes[node_id].get("inputs") or ():
            self.disconnect(node_id, slot.get("name"))
        for wire, name in self.wires_from(node_id):
            self.disconnect(wire.target, name)
        for wire in self.wires_at(node_id):
            del self.wires[wire.id]
            self._forget_at_origin(wire)

    def add(self, node: Raw) -> None:
        self.nodes[str(node["id"])] = node
        list_at(self.raw, "nodes").append(node)
        if is_everywhere(node):
            self.__dict__.pop("broadcasters", None)

    def remove(self, node_id: str) -> None:
        self.unplug(node_id)
        self._removed_nodes.append(self.nodes.pop(node_id))
        if self._removed_nodes[-1].get("type") in SETTERS:
            self.__dict__.pop("setters", None)

    def save(self) -> None:
        """Drop the removed nodes and wires from the document, and from the bends that were drawn in them."""
        if removed := set(map(id, self._removed_nodes)):
            self.raw["nodes"] = [node for node in self.raw["nodes"] if id(node) not in removed]
        if self.raw.get("links"):
            self.raw["links"] = [w for w in self.raw["links"] if not w or read_wire(w).id in self.wires]
        extra = self.raw.get("extra") or {}
        for bend in [*(self.raw.get("reroutes") or ()), *(extra.get("reroutes") or ())]:
            bend["linkIds"] = [each for each in bend.get("linkIds") or () if wire_key(each) in self.wires]
        if extra.get("linkExtensions"):
            extra["linkExtensions"] = [
                entry for entry in extra["linkExtensions"] if wire_key(entry["id"]) in self.wires
            ]

    def _saved_id(self, node_id: str) -> Any:
        return int(node_id) if node_id in (INPUT_EDGE, OUTPUT_EDGE) else self.nodes[node_id]["id"]

    def _outgoing(self, origin: str, slot: int) -> list[Any]:
        if origin == INPUT_EDGE:
            return list_at(self.inputs[slot], "linkIds")
        return list_at(self.nodes[origin]["outputs"][slot], "links")

    def _forget_at_origin(self, wire: Wire) -> None:
        slots = self.inputs if wire.origin == INPUT_EDGE else self.nodes.get(wire.origin, {}).get("outputs")
        if wire.slot in range(len(slots or ())):
            listed = self._outgoing(wire.origin, wire.slot)
            listed[:] = [each for each in listed if wire_key(each) != wire.id]


def read_wire(saved: Any) -> Wire:
    """Format 0.4 saves a wire as a list, which some tools turn into {"0": ...}; format 1 as an object."""
    if isinstance(saved, dict):
        keys = _WIRE_FIELDS if "id" in saved else "012345"
        saved = [saved.get(key) for key in keys]
    return Wire(wire_key(saved[0]), id_text(saved[1]), int(saved[2] or 0), id_text(saved[3]), saved[4])


def wire_key(saved: Any) -> Any:
    """A wire's id as `Canvas.wires` has it. Some tools save the number as text, in some places or all."""
    return int(saved) if isinstance(saved, str) and saved.isdecimal() else saved


def id_text(saved: Any) -> str:
    """An id as a string. To JavaScript 12, 12.0 and "12" are one key."""
    return str(int(saved) if isinstance(saved, float) and saved.is_integer() else saved)


def properties_of(node: Raw) -> Raw:
    properties = node.get("properties")
    return properties if isinstance(properties, dict) else {}


def is_everywhere(node: Raw) -> bool:
    return bool(quirks_of(node.get("type")).broadcasts)


def slot_types(slots: list[Raw]) -> dict[str, str]:
    return {slot.get("name", ""): type_name(slot) for slot in slots}


def type_name(slot: Raw) -> str:
    kind = slot.get("type")
    return "COMBO" if isinstance(kind, list) else kind if kind and isinstance(kind, str) else "*"


def input_slot(node: Raw, name: str) -> Raw | None:
    """A node's saved input of this name. If two have the name, the wired one."""
    named: list[Raw] = [slot for slot in node.get("inputs") or () if slot.get("name") == name]
    if len(named) > 1:
        named.sort(key=lambda slot: slot.get("link") is None)
    return named[0] if named else None


def saved_list(node: Raw) -> list[Any]:
    """Its `widgets_values`, if those are a list."""
    values = node.get("widgets_values")
    return values if isinstance(values, list) else []


def first_value(node: Raw) -> Any:
    """What a primitive holds, or the name of a Set or Get node."""
    named, values = named_copy(node) or {}, saved_list(node)
    if name := next((name for name in ("value", "Constant") if name in named), None):
        return named[name]
    return values[0] if values else None


def pair(saved: Any) -> tuple[float, float] | None:
    """A position or a size: old files have {"0": x, "1": y}."""
    try:
        x, y = (saved["0"], saved["1"]) if isinstance(saved, dict) else saved[:2]
        return (float(x), float(y)) if math.isfinite(float(x) + float(y)) else None
    except (LookupError, TypeError, ValueError, OverflowError):
        return None


def list_at(owner: Raw, key: str) -> list[Any]:
    if not isinstance(owner.get(key), list):
        owner[key] = []
    listed: list[Any] = owner[key]
    return listed
