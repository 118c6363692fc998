"""Reads numbers and options: steps, cfg, the seed, the size, the length."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from agents.understanding.amounts import Quantity, amount_in, amount_of
from agents.understanding.clause import Clause
from agents.understanding.context import Focus, MessageContext
from agents.understanding.grammar import grammar
from agents.understanding.intents import Either, Intent, merged_size
from agents.understanding.lexicon import lexicon
from agents.understanding.targets import place_in
from agents.understanding.tokens import Token
from nodewright.recipes import Recipe, SetLength, SetSeed, SetSetting, SetSize

WEIGHED = ("lora", "controlnet", "reference")
_WHOLE = ("steps", "batch", "seed", "width", "height", "size")
_STRETCHED = {"width": "wider", "height": "taller", "size": "scale"}
_SECONDS_BELOW, _SMALLEST_SIDE, _LARGEST_BATCH = 17, 64, 64


def subjects_in(clause: Clause, kinds: str = "setting field part-chain") -> list[str]:
    """The settings, prompts and parts that it names."""
    known = [each for kind in ("setting", "field", "part") for each in lexicon().meanings[kind]]
    named = (t.value if t.has("input") else next(filter(t.has, known), "") for t in clause.all(kinds))
    return list(dict.fromkeys(filter(None, named)))


def roles_in(clause: Clause) -> list[str]:
    roles = grammar()["roles"] | {token.value: token.value for token in clause.all("input")}
    return list(dict.fromkeys(roles.get(each, each) for each in subjects_in(clause)))


def implied(clause: Clause, context: MessageContext) -> list[Focus]:
    """What a clause that names no subject can be about."""
    subjects = clause.pick("qualities").split()
    focus = context.focus[:1] if clause.fits("+named in_turn") else context.focus
    fitting = (each for each in focus if _fits(each.subject, clause))
    found = {each.subject: each for each in fitting if each.subject in subjects or not subjects}
    if found or not subjects:
        return list(found.values())
    if subjects[0] in WEIGHED:
        return [Focus(part) for part in WEIGHED if part in context.parts]
    return (
        [Focus(subjects[0])]
        if clause.fits("!complaint", "@size of_width|of_height", "video of_length")
        else []
    )


def _fits(subject: str, clause: Clause) -> bool:
    if subject not in (*grammar()["ranges"], "seed", "frames", "seconds", "clip_skip", "shift"):
        return False
    if (number := clause.first("number")) is None:
        is_sized = subject != "size" or clause.fits("of_size|quantity")
        return subject != "seed" and is_sized
    low, high = grammar()["ranges"].get(subject, (-abs(number.value), abs(number.value)))
    is_within = amount_of(clause, number).how == "plus" or low <= number.value <= high
    return is_within and (subject not in _WHOLE or number.value % 1 == 0)


def read_settings(clause: Clause, context: MessageContext) -> list[Intent] | None:
    place, clause = place_in(clause, context)
    # "A wider frame" is about the width.
    clause = clause.without("aspect frames-plural" if clause.fits("of_width !value") else "")
    counted = [token for token in clause.all("picture at_once") if _is_a_batch(clause, token)]
    clause = clause.of(t.becomes("setting batch") if t in counted else t for t in clause.tokens)
    if not clause.fits("plain_settings !qualified") or (counted and clause.strays > 1):
        return None
    found: list[Intent] = [*_options(clause), *_seed(clause), *_shapes(clause)]
    rest = clause.without("sampler scheduler filename_prefix" + " seed" * any(_seed(clause)))
    numbers = _numbers(rest, context, is_alone=not found)
    if numbers is None:
        return None
    sizes = [intent for intent in (*found, *numbers) if isinstance(intent, SetSize)]
    if "node" in place:
        return _at_node([*found, *numbers], place["node"])
    if sizes and place not in ({}, {"stage": "first"}):
        return None
    others = (replace(w, **place) if isinstance(w, SetSetting) else w for w in (*found, *numbers))
    return [*(w for w in others if not isinstance(w, SetSize)), *([merged_size(*sizes)] if sizes else [])]


def _at_node(intents: list[Intent], node: str) -> list[Intent] | None:
    """One node's seed and sides are inputs like any other. None for a shape, which is the whole workflow's."""
    found: list[Intent] = []
    for each in intents:
        if isinstance(each, SetSize):
            if each != SetSize(each.width, each.height):
                return None
            sides = {"width": each.width, "height": each.height}
            found += [SetSetting(name, value, node=node) for name, value in sides.items() if value]
        elif isinstance(each, SetSeed) and each.value is not None:
            found.append(SetSetting("seed", each.value, node=node))
        else:
            found.append(replace(each, node=node) if isinstance(each, SetSetting) else each)
    return found


def _is_a_batch(clause: Clause, token: Token) -> bool:
    """As in "four pictures", "two at a time" and "more images"."""
    count = clause.beside(token, -1, "chat new up")
    is_counted = count.has("number") and count.value in range(_LARGEST_BATCH + 1)
    is_more = token.has("plural") and clause.beside(token, -1).has("way-quality plain_more less")
    return is_counted or is_more or (token.has("at_once") and clause.fits("number !seed"))


def _options(clause: Clause) -> Iterator[Recipe]:
    for token in clause.all("option-range") if clause.fits("!remove") else ():
        # "Normal" and "simple" are everyday words.
        if token.value not in ("normal", "simple") or clause.fits("scheduler|a_sampler"):
            yield SetSetting("sampler" if token.has("a_sampler") else "scheduler", token.value)
    for token in clause.all("sampler scheduler filename_prefix")[:1]:
        rest = clause.after(token)
        if rest.fits("to word ~1 !option", "snake_case ~1", "^word ~1 =nothing latin !light") or (
            token.has("filename_prefix") and rest.fits("to|text")
        ):
            yield SetSetting(subjects_in(clause.of([token]))[0], rest.trimmed("light action").said)


def _seed(clause: Clause) -> Iterator[Recipe]:
    beside = (clause.beside(t, step, "chat link action the") for t in clause.all("seed") for step in (-1, 1))
    if not clause.fits("seed_meant") or any(token.has("number") for token in beside):
        return
    if clause.fits("random", "at_once new|replace"):
        yield SetSeed(mode="randomize")
    elif clause.fits("increment|fixed !number"):
        yield SetSeed(mode="increment" if clause.fits("increment") else "fixed")
    elif clause.fits("another_seed"):
        yield SetSeed(mode="new")


def _shapes(clause: Clause) -> Iterator[SetSize]:
    for token in sorted(clause.all("shape"), key=lambda each: each.value is not None):
        if token.has("dimensions"):
            yield SetSize(*token.value)
        elif token.has("short_side full_hd"):
            yield SetSize(short_side=token.value or 1080)
        else:
            yield SetSize(
                aspect=token.value or clause.of([token]).which("portrait landscape square") or "16:9"
            )
    if aspect := clause.pick("aspects"):
        yield SetSize(aspect=aspect)


def _numbers(clause: Clause, context: MessageContext, *, is_alone: bool) -> list[Intent] | None:
    """None where a number or a setting is left over."""
    pairs, subjects, values = _paired(clause)
    if values and clause.fits("shape|batch") and values[0].value >= grammar()["ranges"]["size"][0]:
        pairs.append(("size", values.pop(0)))
    if pairs or not is_alone:
        idle = ["size", "aspect", "length", *dict(pairs), *["frames"] * ("fps" in dict(pairs))]
        is_left = values or set(subjects) - {*idle, *["width", "height"] * clause.fits("turned")}
        intents = [None] if is_left else [_named(name, clause, amount_of(clause, t), t) for name, t in pairs]
    elif values[1:] or (amount := amount_in(clause)) is None:
        return None
    elif subjects:
        intents = [_named(subject, clause, amount, *values) for subject in subjects]
    else:
        options = list(filter(None, (_again(each, amount, values) for each in implied(clause, context))))
        return [Either(options)] if options[1:] else [*options] or None
    return list(filter(None, intents)) if all(intents) else None


def _again(focus: Focus, amount: Quantity, values: list[Token]) -> Recipe | None:
    """Another value for what was just set, in the same unit and the same place."""
    found = _setting(focus.recipe.get("unit", focus.subject), amount, *values)
    place = {key: focus.recipe[key] for key in ("node", "stage") if key in focus.recipe}
    return replace(found, **place) if isinstance(found, SetSetting) else found


def _paired(clause: Clause) -> tuple[list[tuple[str, Token]], list[str], list[Token]]:
    """Each value goes with the settings that wait before it, else with the one right after it."""
    pairs, waiting, loose = list[tuple[str, Token]](), list[str](), list[Token]()
    for token in clause.all("setting quantity"):
        if token.has("quantity"):
            exact = [each for each in waiting if each not in ("size", "length")]
            if waiting and (exact or not clause.beside(token, 1, "chat way").has("seconds frames")):
                pairs += [(each, token) for each in exact or waiting]
            else:
                loose.append(token)
            waiting = []
        elif loose:
            pairs.append((subjects_in(clause.of([token]))[0], loose.pop()))
        else:
            waiting += [each for each in subjects_in(clause.of([token])) if each not in dict(pairs[-1:])]
    return pairs, list(dict.fromkeys(waiting)), loose


def _named(subject: str, clause: Clause, amount: Quantity, token: Token | None = None) -> Recipe | None:
    """An input's own name, which may be NODE.INPUT, is set as it stands."""
    if all(each.value != subject for each in clause.all("input")):
        return _setting(subject, amount, token)
    node, _, name = subject.rpartition(".")
    found = _setting("input", amount, token)
    return replace(found, name=name, node=node) if isinstance(found, SetSetting) else None


def _setting(subject: str, amount: Quantity, token: Token | None = None) -> Recipe | None:
    value: Any = int(amount.value) if amount.value % 1 == 0 else amount.value
    how = "times" if token and token.has("percentage") and subject != "denoise" else amount.how
    match subject, how:
        case "seed", "to":
            return SetSeed(int(value)) if value >= 0 else SetSeed(mode="randomize")
        case "width" | "height" | "size", "to":
            sides = (None if subject == other else round(value) for other in ("height", "width"))
            return SetSize(*sides) if value >= _SMALLEST_SIDE else None  # type: ignore[arg-type]
        case "width" | "height" | "size", "times":
            return SetSize(**{_STRETCHED[subject]: value})
        case "frames" | "seconds" | "length", _:
            is_few = subject == "length" and how != "times" and value < _SECONDS_BELOW
            return SetLength(value, "seconds" if is_few or subject == "seconds" else "frames", how)
    is_no_input = subject in ("size", "aspect", "strength", "upscale", "hires", *WEIGHED)
    return None if is_no_input else SetSetting(subject, value, how)
