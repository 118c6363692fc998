"""Finds where each of a node's values belongs after they slid, because a widget was added or taken away."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from nodewright.graph.editor.widgets import as_control
from nodewright.graph.files import is_model_name
from nodewright.graph.specs import InputSpec
from nodewright.graph.view import Control, Link, Node
from nodewright.rules.base import Case
from nodewright.rules.spelling import read_number, same_options

# One value that is simply wrong costs less than dropping it and defaulting its widget, so it is left be.
_SKIP, _SKIP_CONTROL, _MISFIT = 4, 3, 6
_MAX_READINGS = 4
_MAX_VALUES = 100


class _Place(NamedTuple):
    spec: InputSpec
    is_control: bool = False


class Reading(NamedTuple):
    """One way to hand out the values. A widget that gets none has its default."""

    values: dict[str, Any]
    controls: dict[str, Control]


def misaligned(case: Case) -> dict[str, list[Reading]]:
    """The nodes whose values fit better elsewhere, each with its equally good readings."""
    found = {}
    for node in case.nodes:
        spec = case.catalog[node.type]
        # Where a value itself decides which widgets follow, there is no one order to align with.
        if (
            not spec.is_dynamic
            and len(node.inputs) > 1
            and (readings := _readings(node, list(spec.inputs.values())))
        ):
            found[node.id] = readings
    return found


def _readings(node: Node, specs: Sequence[InputSpec]) -> list[Reading]:
    widgets = [spec for spec in specs if spec.is_widget]
    if node.saved_values is None:
        places = [
            _Place(s) for s in widgets if s.name in node.inputs and not isinstance(node.inputs[s.name], Link)
        ]
        values = [node.inputs[place.spec.name] for place in places]
    else:
        places = [_Place(s, control) for s in widgets for control in (False, True)[: 1 + s.has_control]]
        values = list(node.saved_values)
    fed = {name for name, _ in node.links()} | node.origins.keys()
    misfits = sum(not _fits(p, v) and p.spec.name not in fed for p, v in zip(places, values, strict=False))
    if not misfits or len(values) > _MAX_VALUES or _reads_soundly(node, widgets):
        return []
    cost, alignments = _align(places, values)
    as_it_stands = misfits * _MISFIT + abs(len(places) - len(values)) * _SKIP
    readings = [
        _reading(widgets, pairs) for pairs in alignments if all(_fits(p, v) for p, v in pairs) and pairs
    ]
    distinct = [reading for index, reading in enumerate(readings) if reading not in readings[:index]]
    return distinct if cost < as_it_stands else []


def _reads_soundly(node: Node, widgets: Sequence[InputSpec]) -> bool:
    """The editor knows of dummies and buttons among the saved values, so its reading may be fine after all."""
    plain = dict(node.values())
    lost_control = node.saved_values and any(
        s.has_control and s.name in plain.keys() - node.controls for s in widgets
    )
    return not lost_control and all(_fits(_Place(s), plain[s.name]) for s in widgets if s.name in plain)


def _fits(place: _Place, value: Any) -> bool:
    """Whether it could be meant for this widget, if only after a repair."""
    spec = place.spec
    if place.is_control:
        return as_control(value) is not None
    if spec.options is not None:
        is_file = is_model_name(value) or (spec.is_upload and isinstance(value, str))
        return (
            value in spec.options or is_file or (type(value) is not bool and bool(same_options(spec, value)))
        )
    if spec.type in ("INT", "FLOAT"):
        number = value if type(value) in (int, float) else read_number(spec, value)
        return number is not None and (spec.type == "FLOAT" or number % 1 == 0)
    return isinstance(value, {"STRING": str, "BOOLEAN": bool}.get(spec.type, object))


Pairs = tuple[tuple[_Place, Any], ...]


def _align(places: Sequence[_Place], values: Sequence[Any]) -> tuple[int, list[Pairs]]:
    """The cheapest ways to match the two sequences in order, as in an edit distance."""
    row: list[tuple[int, list[Pairs]]] = [(_SKIP * count, [()]) for count in range(len(values) + 1)]
    for place in places:
        skip = _SKIP_CONTROL if place.is_control else _SKIP
        above, row = row, [(row[0][0] + skip, row[0][1])]
        for index, value in enumerate(values):
            cost, ways = above[index]
            options = [
                (cost + _match_cost(place, value), [(*way, (place, value)) for way in ways]),
                (above[index + 1][0] + skip, above[index + 1][1]),
                (row[index][0] + _SKIP, row[index][1]),
            ]
            least = min(cost for cost, _ in options)
            row.append(
                (least, [way for cost, ways in options if cost == least for way in ways][:_MAX_READINGS])
            )
    return row[-1]


def _match_cost(place: _Place, value: Any) -> int:
    if not _fits(place, value):
        return _MISFIT
    low, high = place.spec.minimum, place.spec.maximum
    is_number = type(value) in (int, float) and not place.is_control
    return int(is_number and ((low is not None and value < low) or (high is not None and value > high)))


def _reading(widgets: Sequence[InputSpec], pairs: Pairs) -> Reading:
    values = {spec.name: spec.default for spec in widgets}
    controls = {}
    for place, value in pairs:
        if control := place.is_control and as_control(value):
            controls[place.spec.name] = control
        else:
            values[place.spec.name] = _typed(place.spec, value)
    return Reading(values, controls)


def _typed(spec: InputSpec, value: Any) -> Any:
    return read_number(spec, value) if spec.type in ("INT", "FLOAT") and isinstance(value, str) else value
