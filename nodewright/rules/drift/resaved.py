"""Names the values of an old node that a newer editor has loaded and saved again.

Its list then has today's length: a longer one was cut off, and a shorter one was filled up with defaults."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from nodewright.graph.diff import same
from nodewright.graph.specs import InputSpec, NodeSpec
from nodewright.graph.view import CONTROLS, Node
from nodewright.packs.signatures import Signature
from nodewright.rules.drift.alignment import Aligner, Place, places_of
from nodewright.rules.drift.value_fit import FOREIGN, ODD, REFUSED, value_cost
from nodewright.rules.drift.value_names import (
    NamedValues,
    date_cost,
    earlier_layouts,
    has_own_layout,
    wired_inputs,
)

# How much better an older layout must fit than the editor's own, and the cost of one that was cut off.
_CLEAR, _CUT_OFF = 1.5, 1.0


def before_loading(node: Node, spec: NodeSpec) -> list[NamedValues]:
    """The earlier layouts that explain values which do not suit their widgets, likeliest first."""
    today = places_of([entry for entry in spec.inputs.values() if entry.is_widget])
    if not _is_resaved(node, spec, today):
        return []
    values = (node.saved_values or ())[: len(today)]
    aligner = Aligner(today, values, wired_inputs(node))
    if aligner.worst() < ODD:
        return []
    loaded = aligner.as_loaded()
    found = [
        named
        for signature, widgets in earlier_layouts(node, spec)
        for named in _under(node, signature, widgets, today, values)
        if named.cost < loaded.cost - _CLEAR
    ]
    # One value of the right kind that is refused is no ground for moving the others.
    costs = {name: value_cost(spec.inputs[name], value) for name, value in loaded.values.items()}
    if sum(cost >= REFUSED for cost in costs.values()) <= 1 and aligner.worst() < FOREIGN:
        kept = {name: value for name, value in loaded.values.items() if costs[name] < REFUSED}
        found = [n for n in found if all(same(v, n.values.get(name, v)) for name, v in kept.items())]
    return sorted(found, key=lambda named: named.cost)


def _is_resaved(node: Node, spec: NodeSpec, places: Sequence[Place]) -> bool:
    """Whether the file has exactly today's widgets, as only an editor that knew them would write."""
    if len(node.saved_values or ()) < len(places) or spec.is_dynamic or has_own_layout(node, spec):
        return False
    names = {place.spec.name for place in places}
    if node.saved_named is None:
        return set(node.saved_widgets) - (set(node.saved_wired) - names) - {"upload"} == names
    return names <= node.saved_named.keys() and tuple(node.saved_named.values()) == node.saved_values


def _under(
    node: Node,
    signature: Signature | None,
    widgets: Sequence[InputSpec],
    today: Sequence[Place],
    values: Sequence[Any],
) -> Iterator[NamedValues]:
    """The readings under one layout: of each length that the list may have had, and as the start of a longer one."""
    places, wired = places_of(widgets), wired_inputs(node)
    prior = date_cost(node, signature) + _socket_cost(node, signature) if signature else 0
    shortest = len(values)
    while shortest > 1 and _may_be_filled_in(today[shortest - 1], values[shortest - 1]):
        shortest -= 1
    whole = [(len(places), length) for length in range(shortest, len(values) + 1)]
    cut_off = [(count, len(values)) for count in range(len(values), len(places))]
    for count, length in whole + cut_off:
        found = next(Aligner(places[:count], values[:length], wired).best(math.inf, exact=True), None)
        # A layout under which a value is still wrong explains nothing.
        seen = (w for w in widgets if w.is_widget and w.name not in wired)
        if found and all(
            value_cost(w, found.values[w.name]) < REFUSED for w in seen if w.name in found.values
        ):
            lost = tuple(place.spec.name for place in places[count:] if not place.part)
            cost = found.cost + prior + _CUT_OFF * bool(lost)
            yield NamedValues(cost, found.values, found.controls, found.strays, signature, lost=lost)


def _may_be_filled_in(place: Place, value: Any) -> bool:
    return value in (*CONTROLS, "") if place.part else same(value, place.spec.default)


def _socket_cost(node: Node, signature: Signature) -> float:
    """The editor adds today's sockets and keeps the old ones, so only what is lacking tells anything."""
    old = signature.spec.inputs
    absent = sum(s.required and not s.is_widget and name not in node.saved_inputs for name, s in old.items())
    return min(absent, 2) * 0.8
