"""Translates a node's saved values and wires to its class as installed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from nodewright.graph.editor.custom_widgets import forced_size
from nodewright.graph.quirks import PRIMITIVES
from nodewright.graph.specs import InputSpec, NodeSpec
from nodewright.graph.view import Control, Graph, Node
from nodewright.packs.changes import Changes, value_key
from nodewright.packs.signatures import Renames, signatures_of
from nodewright.rules.drift.renames import (
    are_similar_names,
    derived_renames,
    moved_outputs,
    only_item,
    renamed_wires,
)
from nodewright.rules.drift.value_fit import FOREIGN, REFUSED, converted, value_cost
from nodewright.rules.drift.value_names import NamedValues, wired_inputs


@dataclass
class Reading:
    """What a node's author meant, in the terms of an installed class."""

    spec: NodeSpec
    named: NamedValues
    values: dict[str, Any] = field(default_factory=dict)
    controls: dict[str, Control] = field(default_factory=dict)
    #: Old name to new, for values and wires alike.
    inputs: dict[str, str] = field(default_factory=dict)
    #: Old slot to new, for every saved output that the class still has.
    outputs: dict[int, int] = field(default_factory=dict)
    #: By their old names: values whose widget is gone, and those that their widget can no longer hold.
    removed: dict[str, Any] = field(default_factory=dict)
    unplaced: dict[str, Any] = field(default_factory=dict)
    #: Values of widgets that have become sockets.
    socket_values: dict[str, Any] = field(default_factory=dict)
    #: The widgets whose saved value an editor has dropped.
    lost: list[str] = field(default_factory=list)
    #: Wired inputs that are gone.
    cut: list[str] = field(default_factory=list)
    #: The values and links of the numbered rows that each need a node of their own now.
    rows: list[dict[str, Any]] = field(default_factory=list)

    @property
    def is_complete(self) -> bool:
        """Whether all is accounted for. A nameless switch is taken for one that the pack removed."""
        loses_a_row = any(name[-1:].isdigit() for name in self.cut)
        loses_a_list = any(name.endswith("_1") for name in self.removed)
        strays = [value for value in self.named.strays if not isinstance(value, bool)]
        return not (self.unplaced or self.lost or loses_a_row or loses_a_list) and (
            not strays or self._was_only_shown(strays)
        )

    def _was_only_shown(self, strays: list[Any]) -> bool:
        """Whether the only stray is displayed text: it follows a known signature's values and fits no new widget."""
        new = (s for name, s in self.spec.inputs.items() if s.is_widget and name not in self.values)
        return (
            bool(self.named.signature)
            and len(strays) == 1
            and all(value_cost(s, *strays) >= REFUSED for s in new)
        )


def read_as(graph: Graph, node: Node, named: NamedValues, spec: NodeSpec, changes: Changes) -> Reading:
    reading, wired = Reading(spec, named), wired_inputs(node)
    derived = derived_renames(named.signature, spec)
    reading.inputs = renamed_wires(graph, node, wired, spec, changes, derived)
    reading.outputs = moved_outputs(_saved_outputs(node, named), spec, {**derived.outputs, **changes.outputs})
    gone = [
        name for name in wired if name not in spec.inputs_for(named.values) and name not in reading.inputs
    ]
    reading.cut = [name for name in gone if node.type != spec.name or _was_declared(node, spec, name)]
    for name, value in named.values.items():
        _carry(reading, name, value, changes, derived, is_wired=name in wired)
    lost = [changes.inputs.get(name) or derived.inputs.get(name, name) for name in named.lost]
    unset = (n for n, s in spec.inputs.items() if s.is_widget and n not in reading.values and n not in wired)
    reading.lost = [new for new in unset if any(are_similar_names(old, new) for old in lost)]
    if changes.joined_by in graph.catalog:
        _split_rows(reading, node)
    rewired = {reading.inputs[name] for name in wired if name in reading.inputs}
    reading.socket_values |= {n: v for n, v in stranded_values(node, named, spec).items() if n not in rewired}
    if not node.saved_inputs and node.saved_values is None:
        # The API format can give a socket a plain value.
        reading.values, reading.socket_values = reading.values | reading.socket_values, {}
    is_old = named.signature is not None or node.type != spec.name
    added = {name: value for name, value in changes.values.items() if is_old}
    added |= {new: named.values[old] for new, old in changes.copies.items() if old in named.values}
    implied = implied_by(named, changes) | forced_size(node.type, named.values)
    reading.values = added | reading.values | {n: v for n, v in implied.items() if n in spec.inputs}
    reading.controls = {reading.inputs.get(name, name): control for name, control in named.controls.items()}
    return reading


def _split_rows(reading: Reading, node: Node) -> None:
    given = {**reading.named.values, **{name: node.inputs[name] for name in node.origins}}
    given |= {**node.saved_links, **dict(node.links())}
    sockets = [name for name in reading.cut if name not in reading.named.values and name in given]
    for number in sorted({name.rpartition("_")[2] for name in sockets} - {"1"}):
        old_names = {name: f"{name}_{number}" for name in reading.spec.inputs}
        if row := {name: given[old] for name, old in old_names.items() if old in given}:
            reading.rows.append(row)
            reading.removed = {n: v for n, v in reading.removed.items() if n not in old_names.values()}


def stranded_values(node: Node, named: NamedValues, spec: NodeSpec) -> dict[str, Any]:
    """The values that the editor drops because a widget became a socket, including an old-style primitive's."""
    found: dict[str, Any] = {}
    for name, socket in spec.inputs.items():
        if socket.is_widget or socket.type not in PRIMITIVES:
            continue
        if origin := node.origins.get(name):
            # A subgraph's own widget does reach a socket.
            found |= {} if node.id.startswith(f"{origin.node}:") else {name: node.inputs[name]}
        elif socket.required and node.saved_values is not None and name not in node.saved_inputs:
            found |= {} if named.values.get(name) is None else {name: named.values[name]}
    return {name: converted(spec.inputs[name], value) for name, value in found.items()}


def implied_by(named: NamedValues, changes: Changes) -> dict[str, Any]:
    cases = (changes.implies.get(name, {}).get(value_key(value), {}) for name, value in named.values.items())
    return {name: value for case in cases for name, value in case.items()}


def _was_declared(node: Node, spec: NodeSpec, name: str) -> bool:
    """Whether some signature had this input. If none did, the pack's browser code may add it."""
    is_grown = spec.unlisted_input(name, node.inputs) or name.rstrip("0123456789") + "1" in spec.inputs
    return not is_grown and any(name in signature.spec.inputs for signature in signatures_of(node.type))


def _saved_outputs(node: Node, named: NamedValues) -> list[tuple[str, str]]:
    """The saved outputs' names and types. The API format has none, so they come from the matching signature."""
    if node.saved_output_names or named.signature is None:
        return list(zip(node.saved_output_names, node.saved_outputs, strict=False))
    inputs = named.signature.spec.inputs.keys()
    alike = [named.signature, *(s for s in signatures_of(node.type) if s.spec.inputs.keys() == inputs)]
    first, *others = ([(output.name, output.type) for output in s.outputs] for s in alike)
    return first if all(other == first for other in others) else []


def _carry(
    reading: Reading, name: str, value: Any, changes: Changes, derived: Renames, *, is_wired: bool
) -> None:
    signature = reading.named.signature
    old = signature.spec.inputs.get(name) if signature else None
    new = _new_input(reading, name, value, old, changes, derived)
    if new is None:
        is_said = value_key(value) in changes.implies.get(name, {})
        is_missed = name in changes.asks_about and not (old and value == old.default)
        if not (is_wired or is_said or value in (None, "")):
            (reading.unplaced if is_missed else reading.removed)[name] = value
        return
    if new.name != name:
        reading.inputs[name] = new.name
    if value is None:
        return
    meant = _new_value(new, name, value, old, changes, derived)
    if not new.is_widget:
        is_unset = value == "" or (old and value == old.default and new.type not in PRIMITIVES)
        if not is_wired and old and old.is_widget and (new.required or not is_unset):
            reading.socket_values[new.name] = meant
    elif value_cost(new, meant) < FOREIGN or (reading.named.is_as_read and new.name == name):
        reading.values[new.name] = meant
    elif not is_wired:
        (reading.removed if old and value == old.default else reading.unplaced)[name] = value


def _new_input(
    reading: Reading, name: str, value: Any, old: InputSpec | None, changes: Changes, derived: Renames
) -> InputSpec | None:
    saved = reading.named.values
    specs: Mapping[str, InputSpec] = reading.spec.inputs_for(saved)
    if name in (*changes.removed, *changes.asks_about):
        return None
    if name in specs:
        return specs[name]
    if name in reading.inputs:
        return None if reading.inputs[name] in saved else specs.get(reading.inputs[name])
    free = {n: s for n, s in specs.items() if n not in saved and n not in reading.inputs.values()}
    if name in changes.inputs:
        return free.get(changes.inputs[name])
    # A name that only history or likeness suggests must also suit the value.
    suited = [
        n
        for n, s in free.items()
        if s.is_widget and value_cost(s, _new_value(s, name, value, old, changes, derived)) < REFUSED
    ]
    if (renamed := derived.inputs.get(name)) in suited:
        return free[renamed]
    alike = [n for n in suited if are_similar_names(name, n)]
    listed = [n for n in free if old and old.type == "BOOLEAN" and _lists_switch(free[n], old)]
    return free.get(only_item(alike) or only_item(listed) or "")


def _lists_switch(new: InputSpec, old: InputSpec) -> bool:
    return any(str(option).lower().replace(" ", "_") == old.name for option in new.options or ())


def _new_value(
    new: InputSpec, name: str, value: Any, old: InputSpec | None, changes: Changes, derived: Renames
) -> Any:
    if isinstance(value, dict | list):
        return converted(new, value)
    written = changes.options.get(name, {})
    if value_key(value) in written and not (new.name == name and value_cost(new, value) < 1):
        return written[value_key(value)]
    return converted(new, derived.options.get(new.name, {}).get(value, value), old)
