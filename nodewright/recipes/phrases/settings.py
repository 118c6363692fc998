"""Reads numbers and options, in whichever order they and their names come."""

import re
from collections.abc import Iterator
from typing import Literal

from nodewright.recipes import Recipe, SetLength, SetSeed, SetSetting, SetSize
from nodewright.recipes.phrases.clause import Clause
from nodewright.recipes.phrases.tokens import Token
from nodewright.recipes.values import How
from nodewright.sampler_names import translate_sampler

NUMBERED = (
    *("steps", "cfg", "guidance", "denoise", "seed", "batch", "width", "height", "frames", "fps", "seconds"),
    *("duration", "clip_skip", "size", "input"),
)
#: These follow their number: "768 wide", "four pictures".
_UNITS = {"wide": "width", "tall": "height", "pictures": "batch", "at_once": "batch", "square": "size"}
_AMOUNTS = ("number", "percent", "times")
_BETWEEN = ("to", "set", "by", "up", "down", "add", "drop", "fixed", "lock", "bit", "for", "strength", "keep")
_SHAPES = {"portrait": "portrait", "landscape": "landscape", "square": "square", "widescreen": "16:9"}
_VALUES = (
    "number",
    "dimensions",
    "ratio",
    "sampler_name",
    "scheduler_name",
    "family",
    "portrait",
    "landscape",
    "square",
)
_BIT, _USUAL, _LOT = 0.15, 0.25, 0.5
_SMALLEST_SIDE, _MOST_UNKNOWN = 64, 2
_COMPARATIVE = re.compile(r"bigger|larger|smaller|longer|shorter|as (?:big|large|long)", re.IGNORECASE)


def change(clause: Clause, amount: Token | None, *, near: Token | None = None) -> tuple[float, How] | None:
    """How a value is to move: to a number, by one, or by some share of itself."""
    ways = [
        token for token in clause.tokens if token.kind in ("up", "increment", "down", "drop", "add", "remove")
    ]
    anchor = amount or near
    way = (
        min(ways, key=lambda token: abs(token.start - anchor.start))
        if ways and anchor
        else next(iter(ways), None)
    )
    sign = 0 if way is None else 1 if way.kind in ("up", "increment", "add") else -1
    if amount is None:
        share = _BIT if clause.said("bit") else _LOT if clause.said("lot") else _USUAL
        is_vague = way is None or way.kind == "remove" or (way.kind == "add" and not clause.said("bit"))
        return None if is_vague else (1 + sign * share, "times")
    before = [token for token in clause.tokens if token.start < amount.start and token.kind != "filler"][-1:]
    after = [token for token in clause.tokens if token.start > amount.start and token.kind != "filler"][:2]
    is_target = any(token.kind == "to" for token in before)
    if amount.kind == "times":
        return 1 / amount.value if sign < 0 and amount.value > 1 else amount.value, "times"
    is_offset = (
        not is_target
        and way is not None
        and (
            any(token.kind == "by" for token in before)
            or (way in after and way.kind in ("up", "down"))
            or (
                way in before
                and (way.kind != "up" or not way.words.isascii())
                and way.words.lower() not in ("lower", "drop")
            )
        )
    )
    if amount.kind == "percent":
        return (
            (1 + sign * amount.value / 100, "times") if sign and not is_target else (amount.value / 100, "to")
        )
    return (sign * amount.value, "plus") if is_offset else (amount.value, "to")


def drop_old_values(clause: Clause) -> None:
    """ "From 20 to 30" and "30 instead of 20" both mean 30."""
    refused = [
        t for t in clause.all("not") if (new := clause.beside(t, -1, past=NUMBERED)) and new.kind in _VALUES
    ]
    for token in (*clause.all("from", "instead"), *refused):
        old = clause.beside(token, 1)
        if old and old.kind in _VALUES:
            unit = clause.beside(old, 1)
            clause.use(token, old, unit if unit and token.kind != "from" and unit.kind in NUMBERED else None)
    for token in clause.all("number"):
        link = clause.beside(token, 1, past=("set",))
        if (
            link
            and link.kind == "to"
            and link.words != "to"
            and (new := clause.beside(link, 1))
            and new.kind == "number"
        ):
            clause.use(token)


def _pairs(clause: Clause) -> list[tuple[str, Token, Token | None]]:
    """Each setting with its number. In "30 steps cfg 5" and "steps 30 cfg 5" alike, what comes first takes first."""
    pairs: list[tuple[str, Token, Token | None]] = []
    if clause.has("seconds", "frames") and clause.has("number"):  # "8 seconds long": the unit says it all.
        clause.take("duration")
    for name in clause.all(*NUMBERED, *_UNITS):
        before, after = (
            clause.beside(name, -1, past=("up", "down", "new")),
            clause.beside(name, 1, past=_BETWEEN),
        )
        before, after = (token if token and token.kind in _AMOUNTS else None for token in (before, after))
        is_corrected = before and after and (link := clause.beside(after, -1)) and link.kind == "to"
        amount = (
            after
            if is_corrected
            else before or (None if name.kind in ("wide", "tall", "pictures") else after)
        )
        role = (
            name.words.lower().replace(" ", "_") if name.kind == "input" else _UNITS.get(name.kind, name.kind)
        )
        is_an_article = (
            amount
            and name.kind == "pictures"
            and amount.value == 1
            and not clause.said("at_once")
            and "只" not in clause.words
        )
        if amount and not is_an_article:
            clause.use(name, amount, before if is_corrected else None)
            pairs.append((role, name, amount))
    return pairs + _loose_pairs(clause, pairs)


def _aims_at(clause: Clause, amount: Token) -> bool:
    """In "ease the denoise over to 0.9" the verb need not be known."""
    link = clause.beside(amount, -1)
    return (
        link is not None
        and link.kind == "to"
        and amount.kind == "number"
        and clause.unknown() <= _MOST_UNKNOWN
    )


def _loose_pairs(
    clause: Clause, pairs: list[tuple[str, Token, Token | None]]
) -> list[tuple[str, Token, Token | None]]:
    """Names and numbers that do not stand side by side, and changes that come with no number."""
    same = {"duration": ("seconds", "frames"), "size": ("width", "height")}
    done = {role for role, _, _ in pairs}
    names = [
        t for t in clause.all(*NUMBERED) if t.kind != "input" and not done & {t.kind, *same.get(t.kind, ())}
    ]
    amounts = clause.all(*_AMOUNTS)
    found: list[tuple[str, Token, Token | None]] = []
    if {"width", "height"} <= done | {t.kind for t in names} and len(pairs) == 1 and not amounts:
        found = [(t.kind, t, pairs[0][2]) for t in names if t.kind in ("width", "height")]
    elif len(amounts) == 1 and len(names) == 1 and (not clause.has("word") or _aims_at(clause, amounts[0])):
        found = [(names[0].kind, names[0], amounts[0])]
    elif not amounts:
        found = [(t.kind, t, None) for t in names if t.kind != "seed" and change(clause, None, near=t)]
    is_bare = not (clause.taken or names or clause.has("word") or _COMPARATIVE.search(clause.words))
    if is_bare and clause.scene.subject in NUMBERED and len(amounts) <= 1:
        verb = next(iter(clause.all("up", "down", "set", "drop")), None)
        if verb and (amounts or change(clause, None)):
            found = [(clause.scene.subject, verb, amounts[0] if amounts else None)]
    for _, name, amount in found:
        clause.use(name, amount)
    return found


def read_settings(clause: Clause) -> Iterator[Recipe]:
    stage: Literal["all", "first", "second"] = (
        "first" if clause.take("first_pass") else "second" if clause.take("second_sampler") else "all"
    )
    node = str(token.value) if (token := clause.take("node")) else ""
    yield from _sampling(clause, node, stage)
    sides: dict[str, float] = {}
    has_size = clause.has("dimensions", "resolution")
    for role, name, amount in _pairs(clause):
        moved = change(clause, amount, near=name)
        if moved is None or (role == "size" and has_size):
            continue
        value, how = moved
        clause.scene.subject = role
        if role in ("width", "height", "size") and how == "to" and not node:
            is_a_side = value >= _SMALLEST_SIDE or role != "size"
            sides |= dict.fromkeys((("width", "height") if role == "size" else (role,)) * is_a_side, value)
        else:
            yield _setting(role, value, how, node, stage)
    if re.search(
        r"(?i)\b(?:only|just) (?:one|1|a single) (?:image|picture)|\ba single (?:image|picture)", clause.words
    ):
        yield SetSetting("batch", 1)
    yield from _size(clause, sides)
    yield from _seed(clause)
    yield from _own_words(clause, node)


def _setting(
    role: str, value: float, how: How, node: str, stage: Literal["all", "first", "second"]
) -> Recipe:
    if role == "seed" and how == "to" and not node and stage == "all":
        return SetSeed(mode="randomize") if value < 0 else SetSeed(int(value))
    if role in ("frames", "seconds", "duration"):
        is_frames = role == "frames" or (role == "duration" and how == "to" and value > 16)
        return SetLength(value, "frames" if is_frames else "seconds", how)
    if role == "size" and how == "times":
        return SetSize(scale=value)
    return SetSetting(role, value, how, node, stage)


def _sampling(clause: Clause, node: str, stage: Literal["all", "first", "second"]) -> Iterator[Recipe]:
    samplers, is_about_sampling = (
        clause.all("sampler_name"),
        clause.said("sampler", "scheduler", "sampler_name"),
    )
    schedulers = [
        t
        for t in clause.all("scheduler_name")
        if is_about_sampling or t.words.lower() not in ("normal", "simple", "beta")
    ]
    for role, named in (("sampler", samplers), ("scheduler", schedulers)):
        if len(named) == 1 or (named and clause.said("replace", "to")):
            words = named[-1].words
            known = translate_sampler(words) if role == "sampler" else None
            clause.use(*named, *clause.all(role))
            yield SetSetting(role, known[0] if known else words.lower(), node=node, stage=stage)
        elif (name := next(iter(clause.all(role)), None)) and not samplers + schedulers:
            link = clause.beside(name, 1, past=("set",))
            given = clause.beside(link, 1) if link and link.kind == "to" else None
            if given and given.kind in ("word", "quoted") and given.words.isascii() == (given.kind == "word"):
                clause.use(name)
                yield SetSetting(role, clause.text_of([given]), node=node, stage=stage)


def _size(clause: Clause, sides: dict[str, float]) -> Iterator[Recipe]:
    if given := clause.take("dimensions"):
        sides = dict(zip(("width", "height"), given.value, strict=True))
    shapes = clause.all(*_SHAPES)
    is_shape_meant = clause.said("aspect", "size", "ratio", "resolution") or not clause.has("word")
    # On its own or among adjectives, "8k" is a word of praise for a prompt.
    is_praise = (
        re.search(r"(?i)8k", clause.words)
        and not clause.said("size")
        and (clause.has("word") or not clause.has("set"))
    )
    ratio, resolution = clause.take("ratio"), None if is_praise else clause.take("resolution")
    aspect = (
        "{:g}:{:g}".format(*ratio.value)
        if ratio
        else _SHAPES[shapes[-1].kind]
        if shapes and is_shape_meant
        else ""
    )
    if than := re.search(r"(?i)\b(wider|taller) than (?:it is |it's )?(?:tall|high|wide)", clause.words):
        aspect = "landscape" if than[1].lower() == "wider" else "portrait"
    if (way := next(iter(clause.all("wider", "taller")), None)) and (side := _aimed_side(clause)):
        clause.use(way, side)
        sides = {"width" if way.kind == "wider" else "height": side.value}
    if not (sides or aspect or clause.has("word", "number")) and (way := clause.take("wide", "tall")):
        aspect = "landscape" if way.kind == "wide" else "portrait"
    if (
        clause.has("flip", "replace")
        and not (sides or aspect)
        and clause.take("width", "height", "size", "aspect")
    ):
        aspect = "swap"
    if (
        aspect
        and not sides
        and (side := next((t for t in clause.all("number") if t.value >= _SMALLEST_SIDE), None))
    ):
        clause.use(side)
        sides = {"width": side.value}
    if sides or aspect or resolution:
        clause.take("size", "aspect", *_SHAPES)
        width, height = (int(sides[side]) if side in sides else None for side in ("width", "height"))
        yield SetSize(
            width, height, "" if width and height else aspect, resolution.value if resolution else None
        )
    else:
        yield from _comparatives(clause)


def _aimed_side(clause: Clause) -> Token | None:
    return next((t for t in clause.all("number") if t.value >= _SMALLEST_SIDE and _aims_at(clause, t)), None)


def _comparatives(clause: Clause) -> Iterator[Recipe]:
    """ "Make it bigger", "wider", "twice as long": the word itself says which setting."""
    if clause.has("word") or clause.taken:
        return
    word = next(iter(clause.all("up", "down", "wider", "taller")), None)
    words, factor = word.words.lower() if word else "", next(iter(clause.all("times", "percent")), None)
    if word and word.kind in ("wider", "taller"):
        yield SetSetting(
            "width" if word.kind == "wider" else "height",
            factor.value if factor and factor.kind == "times" else 1.25,
            "times",
        )
    elif (moved := change(clause, factor)) and any(
        end in words for end in ("long", "shorte", "lengthen", "长", "短")
    ):
        yield SetLength(moved[0], "seconds", "times")
    elif moved and any(end in words for end in ("big", "large", "smaller", "shrink", "大", "小")):
        yield SetSize(scale=moved[0])


def _seed(clause: Clause) -> Iterator[Recipe]:
    is_meant = clause.has("seed") or (clause.scene.subject == "seed" and clause.has("fixed", "random"))
    if not is_meant or clause.has("number"):
        return
    if clause.take("increment"):
        yield SetSeed(mode="increment")
    elif clause.take("fixed"):
        yield SetSeed()
    elif clause.take("random") or (clause.has("new") and clause.has("at_once", "everything")):
        yield SetSeed(mode="randomize")
    elif clause.take("new") or (clause.has("set", "replace") and not clause.has("word", "to")):
        yield SetSeed(mode="new")
    else:
        return
    clause.take("seed")


def _own_words(clause: Clause, node: str) -> Iterator[Recipe]:
    """An input that is called by its own name, and given a word: "set filename_prefix to shop"."""
    for name in clause.all("input", "prefix"):
        link = clause.beside(name, 1, past=("set",))
        rest = [token for token in clause.all() if link and token.start > link.start]
        if link and (link.kind == "quoted" or (link.kind == "to" and rest)):
            clause.use(name)
            words = clause.text_of(rest if link.kind == "to" else [link])
            value = {"true": True, "on": True, "false": False, "off": False}.get(words.lower(), words)
            role = "filename_prefix" if name.kind == "prefix" else name.words.lower().replace(" ", "_")
            yield SetSetting(role, value, node=node)
