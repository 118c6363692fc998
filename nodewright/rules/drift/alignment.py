"""Aligns a node's saved list of values with its widgets, by edit distance."""

import heapq
import re
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from typing import Any, NamedTuple

from nodewright.graph.editor.positions import as_control, width
from nodewright.graph.specs import InputSpec
from nodewright.graph.view import CONTROLS, Control
from nodewright.rules.drift.value_fit import FOREIGN, MISFIT, is_flag, value_cost

# The cost of a widget with no value, in the middle and at the end. Packs mostly add at the end.
_NEW_WIDGET, _NEW_LAST_WIDGET = 2.6, 1.2
_NO_CONTROL, _STRAY, _STRAY_FLAG = 2.0, 5.0, 4.0
_WAYS = 4
_PREVIEW = re.compile(r"<(details|img|tr|table|div)\b|/view\?")
_LEAST_SEED = 10**6
_UPLOADS = ("image", "video", "audio")


class Place(NamedTuple):
    spec: InputSpec
    #: 0 for the value itself, 1 for its control, 2 for the control's filter.
    part: int = 0


class Alignment(NamedTuple):
    cost: float
    values: dict[str, Any]
    controls: dict[str, Control]
    #: The values that match no widget, except those saved by buttons and previews.
    strays: tuple[Any, ...] = ()


def places_of(widgets: Sequence[InputSpec]) -> list[Place]:
    return [Place(spec, part) for spec in widgets for part in range(width(spec))]


def _may_be_displayed(value: Any) -> bool:
    """Whether it could be displayed text, which many nodes save after their values."""
    return value == "" or (isinstance(value, str) and not is_flag(value))


class Aligner:
    def __init__(self, places: Sequence[Place], values: Sequence[Any], wired: Collection[str]) -> None:
        self._places, self._values, self._wired = places, values, wired
        self._costs: dict[tuple[int, int], float] = {}

    def as_loaded(self) -> Alignment:
        """The alignment that the editor uses: the nth value goes to the nth widget."""
        shared = min(len(self._places), len(self._values))
        total = sum(self._match(i, i) for i in range(shared))
        total += sum(self._empty_cost(i, len(self._values)) for i in range(shared, len(self._places)))
        total += sum(self._stray_cost(shared, j) for j in range(shared, len(self._values)))
        return self._alignment(total, tuple((i, i) for i in range(shared)))._replace(strays=())

    def worst(self) -> float:
        """The highest cost of any single value under the editor's alignment."""
        return max((self._match(i, i) for i in range(min(len(self._places), len(self._values)))), default=0)

    def best(self, limit: float, *, exact: bool) -> Iterator[Alignment]:
        """Alignments within `limit`, cheapest first. With `exact`, the widgets are known to be the saved ones."""
        end = (len(self._places), len(self._values))
        queue: list[tuple[float, int, int, tuple[tuple[int, int], ...]]] = [(0, 0, 0, ())]
        visits: Counter[tuple[int, int]] = Counter()
        while queue:
            total, i, j, pairs = heapq.heappop(queue)
            visits[i, j] += 1
            if visits[i, j] > (1 if exact else _WAYS):
                continue
            if (i, j) == end:
                yield self._alignment(total, pairs)
            for step, more_i, more_j in self._steps(i, j, exact=exact):
                if total + step <= limit:
                    paired = (*pairs, (i, j)) if more_i and more_j else pairs
                    heapq.heappush(queue, (total + step, i + more_i, j + more_j, paired))

    def _steps(self, i: int, j: int, *, exact: bool) -> Iterator[tuple[float, int, int]]:
        has_place, has_value = i < len(self._places), j < len(self._values)
        if has_place and has_value and self._match(i, j) <= (MISFIT - 1 if exact else FOREIGN - 0.1):
            yield self._match(i, j), 1, 1
        if has_place and (not exact or self._places[i].part):
            yield self._empty_cost(i, j), 1, 0
        if has_value and (
            not exact or self._is_browser_value(j) or (not has_place and _may_be_displayed(self._values[j]))
        ):
            yield self._stray_cost(i, j), 0, 1

    def _match(self, i: int, j: int) -> float:
        if (i, j) not in self._costs:
            self._costs[i, j] = self._match_cost(i, j)
        return self._costs[i, j]

    def _match_cost(self, i: int, j: int) -> float:
        (spec, part), value = self._places[i], self._values[j]
        if part == 1:
            # Some packs put a button or the last seed in the control's place, and the first editors a tick box.
            if type(value) is int and value > _LEAST_SEED and j and type(self._values[j - 1]) is int:
                return 1.5
            return 0 if value in CONTROLS else 0.3 if value is None else 1.5 if as_control(value) else MISFIT
        if part == 2:
            return 0 if isinstance(value, str) else MISFIT
        if not spec.is_widget and spec.type == "STRING" and value and is_flag(value):
            return MISFIT
        if not spec.is_widget and isinstance(value, list):
            # A socket for a batch of numbers has a list for its placeholder.
            return 0.3
        if spec.name in self._wired or not spec.is_widget:
            # What a wired widget holds is never seen, so it may be blank or stale.
            most = MISFIT if value in CONTROLS else 3
            return 0.3 if value in (None, "") else min(value_cost(spec, value), most)
        return value_cost(spec, value)

    def _empty_cost(self, i: int, j: int) -> float:
        if self._places[i].part:
            return 0.3 if j == len(self._values) else _NO_CONTROL
        return _NEW_LAST_WIDGET if j == len(self._values) else _NEW_WIDGET

    def _stray_cost(self, i: int, j: int) -> float:
        value = self._values[j]
        if self._is_browser_value(j):
            return 0.3 if i == len(self._places) else 1
        if i == len(self._places):
            return 1.5 if isinstance(value, str) else 3
        return _STRAY_FLAG if is_flag(value) else _STRAY

    def _is_browser_value(self, j: int) -> bool:
        """Whether a value was saved by the browser: a button, a preview, or a seed control that is gone."""
        value, before = self._values[j], self._values[j - 1] if j else None
        if value in CONTROLS:
            return type(before) in (int, float)
        if isinstance(value, str) and _PREVIEW.match(value):
            return True
        if isinstance(value, dict):
            return "content" not in value
        is_upload_button = value in _UPLOADS and any("." in v for v in self._values[:j] if isinstance(v, str))
        return value is None or isinstance(value, list) or is_upload_button

    def _alignment(self, total: float, pairs: Sequence[tuple[int, int]]) -> Alignment:
        placed = [(self._places[i], self._values[j]) for i, j in pairs]
        used = {j for _, j in pairs}
        return Alignment(
            total,
            {place.spec.name: value for place, value in placed if place.part == 0},
            {p.spec.name: control for p, value in placed if p.part == 1 and (control := as_control(value))},
            tuple(
                v
                for j, v in enumerate(self._values)
                if j not in used and v != "" and not self._is_browser_value(j)
            ),
        )
