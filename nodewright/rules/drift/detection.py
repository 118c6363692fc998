"""Finds the nodes that were saved under another signature, and the possible readings of each."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from nodewright.graph.specs import NodeSpec, types_overlap
from nodewright.graph.view import Graph, Link, Node
from nodewright.packs.changes import changes_of, value_key
from nodewright.packs.signatures import Signature
from nodewright.rules.base import Case
from nodewright.rules.drift.readings import Reading, read_as, stranded_values
from nodewright.rules.drift.renames import are_similar_names, only_item
from nodewright.rules.drift.resaved import before_loading
from nodewright.rules.drift.value_fit import ODD, longer_options, value_cost
from nodewright.rules.drift.value_names import MARGIN, NamedValues, named_values, wired_inputs


class Difference(NamedTuple):
    """How a reading differs from the way the editor loads the node."""

    values: Mapping[str, Any]
    wires: Mapping[str, str]
    outputs: Mapping[int, int]

    def __bool__(self) -> bool:
        return any(map(bool, self))


class Drift(NamedTuple):
    node: Node
    #: The best readings. More than one means that they tie.
    readings: Sequence[Reading]
    differences: Sequence[Difference]

    @property
    def is_certain(self) -> bool:
        return len(self.readings) == 1 and self.readings[0].is_complete and not changes_of(self.node.type).ask

    @property
    def loses_something(self) -> bool:
        """Whether a run would differ from what was meant. ComfyUI takes the word "enable" for on, as meant."""
        [first, *_] = self.differences
        given = self.node.inputs
        is_harmless = all(
            isinstance(v, bool) and name in given and bool(given[name]) == v
            for name, v in first.values.items()
        )
        return bool(first.wires or first.outputs or self.readings[0].socket_values) or not is_harmless

    def changes(self, name: str) -> bool:
        return any(name in difference.values for difference in self.differences)

    def moves(self, slot: int) -> bool:
        return any(slot in difference.outputs for difference in self.differences)


def drifts(case: Case) -> dict[str, Drift]:
    return {drift.node.id: drift for drift in _drifts_among(case.graph, case.nodes)}


def dormant_drifts(case: Case) -> dict[str, Drift]:
    """Drift in unused, muted and bypassed nodes, where it is certain and would change a run."""
    graph, running = case.graph, case.node_ids
    nodes = (n for n in (*graph, *graph.inactive.values()) if n.id not in running and n.type in case.catalog)
    found = _drifts_among(graph, nodes)
    return {drift.node.id: drift for drift in found if drift.is_certain and drift.loses_something}


def _drifts_among(graph: Graph, nodes: Iterable[Node]) -> Iterator[Drift]:
    """Each node of a graph is examined once, though a repair checks that graph several times."""
    examined = graph.derive(_examined)
    for node in nodes:
        if node.id not in examined:
            examined[node.id] = drift_of(graph, node, graph.catalog[node.type])
        if drift := examined[node.id]:
            yield drift


def _examined(graph: Graph) -> dict[str, Drift | None]:
    return {}


def drift_of(graph: Graph, node: Node, spec: NodeSpec) -> Drift | None:
    candidates = named_values(node, spec)
    if _is_plainly_current(node, spec, candidates):
        return None
    candidates = before_loading(node, spec) or candidates
    changes = changes_of(node.type)
    readings = distinct_readings(
        read_as(graph, node, named, spec, changes) for named in likeliest(graph, node, candidates)
    )
    differences = [difference(graph, node, reading) for reading in readings]
    if len(readings) > 1 and not any(d.values for d in differences):
        readings, differences = readings[:1], differences[:1]
    return Drift(node, readings, differences) if any(differences) else None


def _is_plainly_current(node: Node, spec: NodeSpec, candidates: Sequence[NamedValues]) -> bool:
    """A fast check that rules out drift, as it does for nearly every node."""
    specs, first = spec.inputs_for(node.inputs), candidates[0]
    return (
        len(candidates) == 1
        and first.is_as_read
        and not stranded_values(node, first, spec)
        and specs.keys() >= {*first.values, *wired_inputs(node)}
        and all(a == b.name for a, b in zip(node.saved_output_names, spec.outputs, strict=False))
        and len(node.saved_output_names) <= len(spec.outputs)
        and all(value_cost(specs[name], value) < ODD for name, value in first.values.items())
    )


def likeliest(graph: Graph, node: Node, candidates: Sequence[NamedValues]) -> list[NamedValues]:
    """The best candidates. Ties go to signatures from the same period as those of the pack's other nodes here."""
    # A guess by kinds and ranges alone must lead by more.
    is_guess = bool(candidates) and not (candidates[0].signature or candidates[0].is_as_read)
    close = _close(candidates, 2 * MARGIN if is_guess else MARGIN)
    dated = [named.signature for named in close if named.signature and named.signature.since]
    if len(dated) < max(len(close), 2) or len({tuple(named.values) for named in close}) == 1:
        return close
    siblings = [found for other in graph if (found := _signatures_fitting(graph, other, node))]
    clashes = [sum(_never_met(signature, theirs) for theirs in siblings) for signature in dated]
    return [named for named, count in zip(close, clashes, strict=True) if count == min(clashes)]


def _close(candidates: Sequence[NamedValues], margin: float) -> list[NamedValues]:
    return [named for named in candidates if named.cost <= candidates[0].cost + margin]


def _signatures_fitting(graph: Graph, other: Node, node: Node) -> list[Signature]:
    ours, theirs = graph.spec(node), graph.spec(other)
    if other.type == node.type or (ours and theirs and ours.module != theirs.module):
        return []
    return [named.signature for named in _close(named_values(other, theirs), ODD) if named.signature]


def _never_met(signature: Signature, others: Sequence[Signature]) -> bool:
    dated = [other for other in others if other.pack == signature.pack and other.since]
    return bool(dated) and not any(o.since <= signature.until and signature.since <= o.until for o in dated)


def distinct_readings(readings: Iterable[Reading]) -> list[Reading]:
    """Drops readings that give the same values, keeping the one that can name what it leaves out."""
    kept: dict[str, Reading] = {}
    for reading in sorted(
        readings, key=lambda r: (not r.is_complete, bool(r.named.strays), not r.named.signature)
    ):
        kept.setdefault(repr([reading.spec.name, *map(_comparable, _all_values(reading).values())]), reading)
    return sorted(kept.values(), key=lambda reading: reading.named.cost)


def _all_values(reading: Reading) -> dict[str, Any]:
    specs = reading.spec.inputs_for(reading.values)
    return {name: reading.values.get(name, spec.default) for name, spec in specs.items() if spec.is_widget}


def _comparable(value: Any) -> tuple[bool, Any]:
    return isinstance(value, bool), int(value) if isinstance(value, float) and value.is_integer() else value


def difference(graph: Graph, node: Node, reading: Reading) -> Difference:
    wired = wired_inputs(node)
    wires = {old: new for old, new in reading.inputs.items() if old in wired}
    fed = {wires.get(name, name) for name in wired}
    values = {
        n: v for n, v in _all_values(reading).items() if n not in fed and _is_misread(node, reading, n, v)
    }
    outputs = {
        old: new
        for old, new in reading.outputs.items()
        if old != new and _has_moved(graph, node, reading, old)
    }
    return Difference(values | reading.socket_values, wires, outputs)


def _is_misread(node: Node, reading: Reading, name: str, value: Any) -> bool:
    """Whether the editor loads this value wrongly. Misspelled, absent or blank values are left to other rules."""
    if name not in node.inputs:
        return name in reading.values and node.saved_values is None
    was, named = node.inputs[name], reading.named
    if _comparable(was) == _comparable(value) or name.startswith("Select to add "):
        return False
    if name not in named.values and name not in reading.values:
        return not named.is_as_read
    if name not in named.values:
        return True
    saved = named.values[name]
    if _comparable(saved) != _comparable(was):
        # The editor itself reads a few values otherwise than they are saved.
        return not named.is_as_read and not (saved is None and was == value)
    if saved in (None, "") or (
        type(saved) in (int, float) and isinstance(value, str) and value == str(saved)
    ):
        return False
    changes = changes_of(node.type)
    is_written = any(value_key(saved) in table.get(name, {}) for table in (changes.options, changes.implies))
    is_worded_switch = isinstance(value, bool) and value_key(saved) not in ("true", "false", "0", "1")
    is_relisted = isinstance(saved, dict) or value in longer_options(
        reading.spec.inputs_for(reading.values)[name], saved
    )
    is_old = named.signature is not None and not named.signature.is_current
    return is_written or is_worded_switch or is_relisted or is_old


def _has_moved(graph: Graph, node: Node, reading: Reading, slot: int) -> bool:
    """Whether wires from this slot must move. They stay if their input now wants what the old slot gives."""
    outputs = reading.spec.outputs
    for socket in graph.consumers.get(Link(node.id, slot), ()):
        specs = graph.input_specs(graph.nodes[socket.node])
        wanted = specs.get(socket.input) or specs.get(
            only_item([n for n in specs if are_similar_names(socket.input, n)]) or ""
        )
        stays = slot < len(outputs) and wanted and types_overlap(outputs[slot].type, wanted.type)
        if not stays or not wanted or types_overlap(outputs[reading.outputs[slot]].type, wanted.type):
            return True
    return False
