"""Axes worth trying: for a workflow's model family, and around the best cell of a sweep."""

import contextlib
from collections.abc import Iterable
from random import Random

from pydantic import BaseModel, ConfigDict, Field

from nodewright.errors import InputError
from nodewright.families.table import SamplerSettings
from nodewright.genlab.plan import (
    MOST_CELLS,
    NO_LORA,
    Axis,
    Place,
    SweepPlan,
    Target,
    Value,
    held_value,
    meaning_of,
)
from nodewright.genlab.targets import find_targets, kind_of, spec_of
from nodewright.genlab.values import in_range
from nodewright.graph.view import Graph

_USUAL_COUNT, _SEED_COUNT, _MOST_LISTED = 3, 4, 6
_LARGEST = 1e30
_USUAL_OPTIONS = {
    "sampler_name": ("euler", "dpmpp_2m", "euler_ancestral", "uni_pc", "dpmpp_2m_sde", "heun", "ddim"),
    "scheduler": ("simple", "normal", "beta", "karras", "sgm_uniform", "exponential"),
}
_USUAL_RANGES = {"denoise": (0.3, 0.8), "strength_model": (0.5, 1.0), "strength": (0.5, 1.0)}
_ROLES_BY_WORTH = ("denoise", "cfg", "guidance", "steps", "lora_strength", "seed")


class Vary(BaseModel):
    """One axis, as it is asked for."""

    model_config = ConfigDict(extra="forbid")

    input: str = Field(
        description="NODE.INPUT such as 3.cfg, or a role: cfg, steps, seed, sampler, model, lora, prompt"
    )
    values: list[Value] = Field(
        default=[], description='Values, or a range as "4:8:0.5". Empty for sensible ones'
    )
    count: int | None = Field(
        default=None, ge=1, le=MOST_CELLS, description="How many, if no values are listed"
    )
    together: bool = Field(default=False, description="Move with the axis before, instead of crossing it")


def propose(graph: Graph) -> list[Vary]:
    """The two settings that matter most here. A distilled model's cfg is not among them."""
    found: dict[Target, Vary] = {}
    for role in _ROLES_BY_WORTH:
        try:
            targets = find_targets(graph, role)
        except InputError:
            continue
        values = sensible_values(graph, targets[0], _USUAL_COUNT)
        is_idle = role in ("denoise", "cfg", "guidance") and held_value(graph, targets[0]) == 1
        if len(values) > 1 and not is_idle:
            found.setdefault(targets[0], Vary(input=role if targets[1:] else str(targets[0]), values=values))
    return list(found.values())[:2]


def axis_for(graph: Graph, name: str) -> Vary:
    """One input with values to try. A text has only its present one."""
    target = find_targets(graph, name)[0]
    now = held_value(graph, target)
    return Vary(input=name, values=sensible_values(graph, target) or ([] if now is None else [now]))


def sensible_values(graph: Graph, target: Target, count: int | None = None) -> list[Value]:
    """Values to try, including the present one. Empty for a text."""
    kind, spec, now = kind_of(graph, target), spec_of(graph, target), held_value(graph, target)
    if kind in ("seed", "number") and not (type(now) in (int, float) and abs(now) < _LARGEST):
        now = spec.default if spec and type(spec.default) in (int, float) else 0
    if kind == "seed":
        first, rng = max(now, 0), Random(now)
        ceiling = int(min(2**32, (spec.maximum if spec else None) or 2**32))
        return [first, *rng.sample(range(ceiling), min((count or _SEED_COUNT) - 1, ceiling))]
    if kind == "number":
        numbers = _numbers_near(graph, target, now, count or _USUAL_COUNT)
        return list(dict.fromkeys(in_range(spec, number) if spec else number for number in numbers))
    if kind == "text":
        return []
    if spec is None or spec.options is None:
        return [False, True]
    usual = [option for option in _USUAL_OPTIONS.get(target.input, ()) if option in spec.options]
    ranked = dict.fromkeys([now, *usual, *spec.options, *([NO_LORA] if kind == "lora" else [])])
    return [v for v in ranked if v is not None][: count or (_USUAL_COUNT if usual else _MOST_LISTED)]


def _numbers_near(graph: Graph, target: Target, now: float, count: int) -> list[Value]:
    spec, name = spec_of(graph, target), target.field or target.input
    is_whole = spec.type == "INT" if spec else isinstance(now, int) and not target.field
    grain = (spec.config.get("step") or 1) if spec and is_whole else 1 if is_whole else 0.01
    known = _USUAL_RANGES.copy()
    if settings := _settings(graph, target):
        known |= {"cfg": settings.cfg_range, "steps": settings.steps_range}
    reach = max(abs(now) * 0.3, grain if is_whole else 0.1)
    low, high = known.get(name, (now - reach, now + reach))
    numbers = [low + (high - low) * step / max(count - 1, 1) for step in range(count)]
    numbers = [round(round(number / grain) * grain, 2) for number in numbers]
    numbers[min(range(count), key=lambda index: abs(numbers[index] - now))] = now
    return [*sorted(int(number) if is_whole else float(number) for number in numbers)]


def _settings(graph: Graph, target: Target) -> SamplerSettings | None:
    fed = graph.downstream([target.node])
    return next((p.pipeline.settings for p in meaning_of(graph).every_pass if p.sampler.id in fed), None)


def narrower(plan: SweepPlan, place: Place, graph: Graph) -> list[Vary]:
    """Axes for a follow-up sweep: numbers at half their spacing around a cell's, and all else fixed. If no
    number is left to narrow, seeds are varied to show whether the winner was luck."""
    axes = [
        Vary(input=axis.name, values=_around(axis, value) if [axis] in plan.dimensions else [value])
        for axis, value in plan.choices(place)
        if axis.kind != "version"
    ]
    has_seed = any(axis.kind == "seed" for axis in plan.axes)
    if not has_seed and all(len(axis.values) == 1 for axis in axes):
        with contextlib.suppress(InputError):
            axes.append(Vary(input="seed", values=sensible_values(graph, find_targets(graph, "seed")[0])))
    return axes


def _around(axis: Axis, best: Value) -> list[Value]:
    if axis.kind != "number" or isinstance(best, str):
        return [best]
    gaps = [number - best for number in _numbers(axis.values)]
    below = max((gap for gap in gaps if gap < 0), default=None)
    above = min((gap for gap in gaps if gap > 0), default=None)
    # A winner at the edge may have better beyond it.
    offsets = (below or -(above or 0), 0, above or -(below or 0))
    if isinstance(best, int):
        return list(dict.fromkeys(best + int(offset / 2) for offset in offsets))
    return list(dict.fromkeys(round(best + offset / 2, 6) for offset in offsets))


def _numbers(values: Iterable[Value]) -> list[float]:
    return [value for value in values if not isinstance(value, str)]
