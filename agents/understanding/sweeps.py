"""Reads a request for a sweep: "cfg 4 to 8 against three samplers", "euler vs heun"."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import groupby, takewhile

from agents.understanding.clause import Clause
from agents.understanding.context import MessageContext
from agents.understanding.decimals import LIKE_A_DECIMAL, TWO_NUMBERS
from agents.understanding.settings import subjects_in
from agents.understanding.tokens import Token, joined
from nodewright.genlab.plan import NO_LORA
from nodewright.genlab.proposals import Vary
from tools.runtime.orders import Order
from tools.sweep.sweeps import run_sweep
from tools.workflow.undo import previous_snapshot

_VALUES = "number|option|text|file|image_file|ratio"
_PLAIN = (
    f"=setting|field|lora|model|vae|controlnet|compare|sweep|sheet|run|node_id|{_VALUES} !elsewhere|at_once"
)
_COUNTED = ("seed", "sampler", "scheduler", "model", "lora", "vae")
_OWNERS = {"a_sampler": "sampler", "a_scheduler": "scheduler", "lora_file": "lora", "base_file": "model"}
_LORA_NAMES = "lora_file|model_file|text|none"
_EVERY, _MOST_CLAUSES = 200, 10


@dataclass
class _Axis:
    name: str
    together: bool = False
    values: list[str] = field(default_factory=list)
    count: int | None = None
    is_several: bool = False

    @property
    def varies(self) -> bool:
        is_range = self.name != "aspect" and any(":" in each for each in self.values)
        may_be_two = any(map(TWO_NUMBERS.fullmatch, self.values))
        return bool(self.values[1:] or is_range or may_be_two) if self.values else self.is_several


def read_sweep(clauses: list[Clause], context: MessageContext) -> tuple[int, Order | None]:
    """Its lists run over commas, so it takes as many clauses as read as one, and says how many."""
    runs = clauses[:1] if clauses[0].fits("a_sweep", "request ^lora plural") else []
    for clause in clauses[1:_MOST_CLAUSES] if runs else ():
        if clause.fits("after_stop|after_ask|after_then|after_because|negation|wh", "lead !compare"):
            break
        runs.append(runs[-1] + clause)
    for count, run in reversed(list(enumerate(runs, 1))):
        if versions := _versions(run, context):
            return count, run_sweep.order(versions=versions)
        is_cued = run.fits("compare|sweep|try|dash_range|sheet") or clauses[0].fits(
            "run|want !way|from|file|text|replace"
        )
        run = run.without([t for t in run.all("number") if t.value == 1 and run.beside(t, 1).has("picture")])
        run = _with_lora_names(run)
        axes = (
            _axes(run)
            if (is_cued or run.fits("^lora strength")) and run.without("file").fits(f"{_PLAIN} ~3")
            else []
        )
        varying = sum(each.varies for each in axes)
        if varying >= (1 if is_cued else 2) and all(each.values or each.is_several for each in axes):
            found = (Vary(input=a.name, values=[*a.values], count=a.count, together=a.together) for a in axes)
            return count, run_sweep.order(axes=[axis.model_dump(exclude_defaults=True) for axis in found])
    return 1, None


def _versions(clause: Clause, context: MessageContext) -> list[int]:
    numbers = [round(token.value) for token in clause.all("number")]
    if not (clause.fits("ab !setting|option") or (clause.fits("compare earlier version") and numbers == [2])):
        return []
    last_two = [previous_snapshot(context.bench) or 0, context.bench.state["snapshot"] or 0]
    # Two files that were brought one after the other have no such link.
    last_two = last_two if all(last_two) else [each.id for each in context.bench.chat.snapshots()[-2:]]
    return numbers if numbers[1:] else last_two or [1]


def _with_lora_names(clause: Clause) -> Clause:
    """In "loras A and B" the words are names even if no such file is installed, so that none is dropped unseen."""
    if not (lora := clause.first("lora")):
        return clause
    listed = list(
        takewhile(
            lambda t: t.has("break|word|file|model_file|text|none") or t.text == "A",
            clause.after(lora).tokens,
        )
    )
    names = [list(name) for is_break, name in groupby(listed, lambda t: t.has("break")) if not is_break]
    if len(names) < 2 or not (lora.has("plural") or clause.fits("compare|sweep", "!latin")):
        return clause
    texts = [
        name[0]
        if not name[1:] and name[0].has("text|none")
        else joined(clause.message, name[0], name[-1], "text", clause.message[name[0].start : name[-1].end])
        for name in names
    ]
    others = clause.without([token for name in names for token in name]).tokens
    return clause.of(sorted([*others, *texts], key=lambda token: token.start))


def _name(clause: Clause, token: Token) -> str:
    if token.has("picture"):
        return "image" if token.has("plural") and clause.beside(token, -1).has("it") else ""
    name = next(iter(subjects_in(clause.of([token]), "setting field lora model vae")), "")
    lists_loras = name == "lora" and clause.fits(_LORA_NAMES) and not clause.beside(token, 1).has("strength")
    if clause.fits("strength") and name in ("lora", "strength") and not lists_loras:
        name = _strength_meant(clause, token)
    node = clause.first("node_id")
    return (
        f"{node.value}.{name}"
        if node and name and "." not in name
        else {"batch": "batch_size"}.get(name, name)
    )


def _strength_meant(clause: Clause, token: Token) -> str:
    """That of the part which is named, else of the one that the workflow has."""
    if clause.fits("controlnet", "+controlnet !+lora !lora|file"):
        return "controlnet_strength"
    return token.text.lower() if clause.fits("+reference !+lora !lora|file") else "lora_strength"


def _axes(clause: Clause) -> list[_Axis]:
    axes, current, loose = dict[str, _Axis](), None, list[str]()
    after_commas = {found.start(1) for found in TWO_NUMBERS.finditer(clause.message)}
    # "0,8" comes as 0.8, but one value is no sweep.
    is_lone_number = clause.fits("compare|sweep") and len(clause.all("number")) == 1
    for token in clause.tokens:
        before = clause.beside(token, -1, "chat the new article values")
        if name := _name(clause, token):
            current = axes.setdefault(name, _Axis(name, clause.before(token).fits("together")))
            _take(current, loose, clause, token)
        elif token.has("none") and current and current.name == "lora":
            current.values.append(NO_LORA)
        elif token.has(_VALUES):
            owner = _OWNERS.get(
                clause.of([token]).which(" ".join(_OWNERS)), "prompt" * (token.has("text") and not current)
            )
            if (
                current
                and current.name == "lora"
                and current.values
                and token.has("number")
                and before.has("at")
            ):
                owner = "lora_strength"
            if owner and not (current and owner in current.name.removesuffix("lora_strength")):
                current = axes.setdefault(owner, _Axis(owner))
            # In "cfg 4 to 8 against three samplers" the three belongs to what follows it.
            following = _name(clause, clause.beside(token, 1, "chat new article"))
            is_apart = before.has("and with by cross" + " comma" * clause.after(token).fits("!amount"))
            is_next = following and is_apart and current and following != current.name
            held = loose if current is None or loose or is_next else current.values
            value = (
                token.text
                if token.has("file") or (is_lone_number and LIKE_A_DECIMAL.fullmatch(token.text))
                else f"{token.value:g}"
                if token.has("number")
                else token.value
            )
            is_range = before.has("to-at-colon by") or (before.has("and") and clause.fits("between"))
            if held and is_range and token.has("number") and held[-1][-1:].isdigit():
                value = f"{held.pop()}:{value}"
            elif held and token.start in after_commas and held[-1][-1:].isdigit():
                value = f"{held.pop()},{token.text}"
            held.append(value)
    _part_lone_pairs(axes.values())
    # In "try the ink LoRA, 0.8" the number is no second LoRA.
    is_mixed = any(
        re.sub("[.,]", "", v).isdecimal() for n in axes.keys() & _COUNTED[1:] for v in axes[n].values
    )
    return [] if loose or is_mixed else list(axes.values())


def _part_lone_pairs(axes: Iterable[_Axis]) -> None:
    """Alone, "4,8" is two values. "4,5", "0,8" and any pair among others stay whole, and the tool asks."""
    for axis in axes:
        lone = axis.values[0] if len(axis.values) == 1 else ""
        if TWO_NUMBERS.fullmatch(lone) and not LIKE_A_DECIMAL.fullmatch(lone):
            axis.values = lone.split(",")


def _take(axis: _Axis, loose: list[str], clause: Clause, token: Token) -> None:
    """The values that stood before the axis's name, or how many of them are wanted."""
    is_plural = token.has("plural") and axis.name != "steps"
    is_counted = axis.name in _COUNTED and (is_plural or clause.fits("!latin"))
    if (is_counted or clause.beside(token, 1).has("values")) and loose in (
        [str(n)] for n in range(2, _EVERY)
    ):
        axis.count = int(loose.pop())
    elif clause.beside(token, -1).has("all") and axis.name in _COUNTED[1:]:
        axis.count = _EVERY
    axis.values += loose
    loose.clear()
    is_several = (is_plural and clause.fits("try|new|picture")) or clause.before(token).fits("several")
    axis.is_several |= bool(axis.count) or is_several or clause.fits("compare|sweep")
