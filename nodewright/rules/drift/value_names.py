"""Finds the names that a node's values had when it was saved."""

from collections.abc import Iterator, Mapping, Sequence
from datetime import date
from itertools import islice
from typing import Any, NamedTuple

from nodewright.graph.editor.named import is_control_name
from nodewright.graph.specs import ANY, InputSpec, NodeSpec
from nodewright.graph.view import CONTROLS, Control, Node
from nodewright.packs.changes import changes_of
from nodewright.packs.signatures import Signature, signatures_of
from nodewright.rules.drift.alignment import Aligner, Alignment, Place, places_of
from nodewright.rules.drift.value_fit import FOREIGN, ODD, REFUSED, value_cost

#: Readings whose costs are this close are equally good.
MARGIN = 0.7
# How much better another reading must be before values that the editor can place are moved.
_CLEAR = 3.0
_MOST_VALUES, _MOST_READINGS = 300, 4
_PLAIN_TYPES = ("INT", "FLOAT", "STRING", "BOOLEAN", "COMBO")


class NamedValues(NamedTuple):
    """One possible assignment of names to a node's saved values."""

    cost: float
    values: Mapping[str, Any]
    controls: Mapping[str, Control] = {}
    strays: tuple[Any, ...] = ()
    #: The earlier signature that gives the names, if one does.
    signature: Signature | None = None
    #: Whether this is how the editor loads the node today.
    is_as_read: bool = False
    #: The signature's widgets whose values an editor has cut off the list.
    lost: tuple[str, ...] = ()


def wired_inputs(node: Node) -> list[str]:
    """The saved names of the wired inputs, including those whose wire the editor would drop."""
    return list(dict.fromkeys([*node.saved_wired, *(name for name, _ in node.links()), *node.origins]))


def named_values(node: Node, spec: NodeSpec | None, *, is_installed: bool = True) -> list[NamedValues]:
    """The ways to name a node's values, likeliest first. `spec` is today's class, if known."""
    if node.saved_values is None or node.saved_named is not None:
        return _by_name(node, spec)
    values = node.saved_values
    if len(values) > _MOST_VALUES or (spec and is_installed and has_own_layout(node, spec)):
        return [NamedValues(0, dict(node.values()), node.controls, is_as_read=True)] if spec else []
    found = _by_position(node, spec, values) if spec else list(_by_known_layouts(node, None, values, 1e6))
    return sorted(found, key=lambda named: named.cost)


def has_own_layout(node: Node, spec: NodeSpec) -> bool:
    """Whether a value or the pack's browser code decides the widgets, so that they have no fixed order."""
    read = dict(node.values()).keys()
    declared = {name for name, widget in spec.inputs.items() if widget.is_widget and widget.options is None}
    if spec.earlier_order or any(
        s.row or (s.is_unknown_kind and s.name in read - {*node.origins}) for s in spec.inputs.values()
    ):
        return True
    return bool(
        read - spec.inputs_for(node.inputs).keys() - {*wired_inputs(node)} or declared - node.inputs.keys()
    )


def _by_name(node: Node, spec: NodeSpec | None) -> list[NamedValues]:
    values = dict(node.values())
    if node.saved_named is not None:
        # The editor's reading has the pack's own upgrades, but also defaults for what the file lacks.
        specs = spec.inputs if spec else {}
        given = {
            n: v for n, v in values.items() if n in specs and (n in node.saved_named or v != specs[n].default)
        }
        values = {
            n: v
            for n, v in node.saved_named.items()
            if not (isinstance(v, dict | list) or is_control_name(n))
        } | given
    named = NamedValues(
        0, values, node.controls, signature=_signature_with(node, spec, values), is_as_read=True
    )
    if not spec or spec.is_dynamic or named.signature:
        return [named]
    # An editor that misread an old file saves and exports the values under the wrong names.
    widgets = [s for s in spec.inputs.values() if s.is_widget and s.name in values]
    if all(value_cost(s, values[s.name]) < FOREIGN for s in widgets):
        return [named]
    aligner = Aligner([Place(s) for s in widgets], [values[s.name] for s in widgets], ())
    limit = aligner.as_loaded().cost - _CLEAR
    return [NamedValues(*found) for found in islice(aligner.best(limit, exact=False), _MOST_READINGS)] or [
        named
    ]


def _signature_with(node: Node, spec: NodeSpec | None, values: Mapping[str, Any]) -> Signature | None:
    """The earlier signature that has most of the saved names which the installed class lacks."""
    names = {*values, *wired_inputs(node)}
    gone = names - spec.inputs.keys() if spec else names
    fitting = [s for s in (signatures_of(node.type) if gone else ()) if gone & s.spec.inputs.keys()]
    return min(fitting, key=lambda s: len(names ^ s.spec.inputs.keys()), default=None)


def _by_position(node: Node, spec: NodeSpec, values: Sequence[Any]) -> list[NamedValues]:
    layouts = [places_of(widgets) for widgets in _layouts(spec.inputs_for(node.inputs))]
    places = next((places for places in layouts if len(places) == len(values)), layouts[0])
    aligner = Aligner(places, values, wired_inputs(node))
    stands, is_whole = aligner.as_loaded(), len(places) == len(values)
    as_read = NamedValues(
        stands.cost + _socket_cost(node, spec), stands.values, stands.controls, is_as_read=True
    )
    is_sound = aligner.worst() < ODD
    if is_sound and is_whole and not _socket_cost(node, spec):
        return [as_read]
    fitted = _by_known_layouts(node, spec, values, as_read.cost + _CLEAR)
    known = [named for named in fitted if not _hides_a_value(node, spec, named)]
    lead = _editor_bonus(aligner.worst(), known, is_short=len(values) < len(places))
    as_read = as_read._replace(cost=as_read.cost - lead)
    if spec.is_dynamic:
        return [as_read, *known]
    # With no signature to go by, a single bad value is a mistake of its own and no shift.
    limit = min(
        [stands.cost + (-_CLEAR if is_sound or is_whole else MARGIN - lead), *(n.cost - ODD for n in known)]
    )
    guessed = [named for places in layouts for named in _guesses(node, spec, places, limit)]
    moved = (n for n in guessed if n.values != stands.values and not _hides_a_value(node, spec, n))
    return [as_read, *known, *moved]


def _hides_a_value(node: Node, spec: NodeSpec, named: NamedValues) -> bool:
    """Whether the reading puts a text in a socket that the file does not mark as a converted widget."""
    specs = (named.signature.spec if named.signature else spec).inputs
    bare = (specs[name] for name in node.saved_inputs.keys() - {*node.saved_widgets} if name in specs)
    return any(
        not s.is_widget and s.type == "STRING" and named.values.get(s.name) not in (None, "", s.default)
        for s in bare
    )


def _editor_bonus(worst: float, known: Sequence[NamedValues], *, is_short: bool) -> float:
    """The bonus for the editor's own reading: a full set of values that suit their widgets is rarely chance."""
    if not is_short:
        return _CLEAR if worst < ODD else _CLEAR / 2 if worst < REFUSED else 0
    is_explained = any(not named.strays for named in known)
    return -ODD if is_explained else -_CLEAR if worst >= REFUSED else 0


def _guesses(node: Node, spec: NodeSpec, places: Sequence[Place], limit: float) -> Iterator[NamedValues]:
    """Readings by kinds, options and ranges alone. One that leaves a value refused is penalised."""
    wired = wired_inputs(node)
    for found in islice(
        Aligner(places, node.saved_values or (), wired).best(limit, exact=False), _MOST_READINGS
    ):
        refused = any(
            value_cost(spec.inputs[n], v) >= REFUSED for n, v in found.values.items() if n not in wired
        )
        yield NamedValues(*found._replace(cost=found.cost + _socket_cost(node, spec) + _CLEAR * refused))


def _layouts(inputs: Mapping[str, InputSpec]) -> list[list[InputSpec]]:
    """The possible widget lists. Editors before 1.16 saved a value for socket-only inputs too."""
    widgets = [spec for spec in inputs.values() if spec.is_widget]
    with_dummies = [s for s in inputs.values() if s.is_widget or (s.type in _PLAIN_TYPES and not s.group)]
    return [widgets, with_dummies] if len(with_dummies) > len(widgets) else [widgets]


def earlier_layouts(
    node: Node, spec: NodeSpec | None, *more: Sequence[str]
) -> Iterator[tuple[Signature | None, list[InputSpec]]]:
    """The widget lists that the class is known to have had: by its signatures, then by names alone."""
    for signature in signatures_of(node.type):
        yield from ((signature, widgets) for widgets in _layouts(signature.spec.inputs_for(node.inputs)))
    specs, unknown = (spec.inputs, "STRING") if spec else ({}, ANY)
    for names in filter(None, (*changes_of(node.type).orders, *more)):
        yield (
            None,
            [specs.get(n) or InputSpec(n, node.saved_inputs.get(n, unknown), False, {}) for n in names],
        )


def _by_known_layouts(
    node: Node, spec: NodeSpec | None, values: Sequence[Any], limit: float
) -> Iterator[NamedValues]:
    listed = _listed_widgets(node, spec.inputs if spec else {}, values)
    for signature, widgets in earlier_layouts(node, spec, listed):
        prior = _socket_cost(node, signature.spec) + date_cost(node, signature) if signature else 0
        if found := _exactly(node, widgets, values, limit - prior):
            yield NamedValues(*found._replace(cost=found.cost + prior), signature)


def _exactly(
    node: Node, widgets: Sequence[InputSpec], values: Sequence[Any], limit: float
) -> Alignment | None:
    if len(widgets) > len(values):
        return None
    return next(Aligner(places_of(widgets), values, wired_inputs(node)).best(limit, exact=True), None)


def _listed_widgets(node: Node, specs: Mapping[str, InputSpec], values: Sequence[Any]) -> Sequence[str]:
    """The widget names in the file, if complete. Newer editors list them all; older ones only converted ones."""
    names = node.saved_widgets
    if len(names) != sum(value not in CONTROLS for value in values):
        return []
    return [name for name in specs if name in names] if specs.keys() >= set(names) else names


def _socket_cost(node: Node, spec: NodeSpec) -> float:
    """How far the saved sockets are from a signature's. It counts for little: editors keep old ones."""
    strange = sum(name not in spec.inputs and not spec.unlisted_input(name, {}) for name in node.saved_inputs)
    absent = sum(
        s.type not in _PLAIN_TYPES and not s.is_widget and not s.group and name not in node.saved_inputs
        for name, s in spec.inputs.items()
    )
    outputs = tuple(output.name for output in spec.outputs)
    return min(strange, 2) + min(absent, 2) * 0.8 + (node.saved_output_names != outputs) * 0.8


def date_cost(node: Node, signature: Signature) -> float:
    """A small cost if `ver` is not of the signature's time. It survives later saves, so it is weak evidence."""
    was_in = signature.was_in(str(node.properties["ver"])) if "ver" in node.properties else None
    is_brief = not signature.is_current and signature.since and _days(signature) < 2
    return 0 if was_in else 0.2 + (was_in is False) + bool(is_brief)


def _days(signature: Signature) -> int:
    return (date.fromisoformat(signature.until) - date.fromisoformat(signature.since)).days
