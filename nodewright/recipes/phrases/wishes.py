"""Reads one clause into what it asks for."""

import re
from collections.abc import Iterator
from dataclasses import replace

from nodewright.recipes import (
    AddLora,
    EditPrompt,
    Restyle,
    SetLength,
    SetSeed,
    SetSetting,
    SetSize,
    UseLessMemory,
    WeighLora,
)
from nodewright.recipes.phrases import moods
from nodewright.recipes.phrases.clause import VERBS, Clause, Locking, Scene, Wish
from nodewright.recipes.phrases.files import read_chain, read_lora, read_model
from nodewright.recipes.phrases.free_text import restored
from nodewright.recipes.phrases.holding import read_holding
from nodewright.recipes.phrases.pieces import GLUE, HEADS
from nodewright.recipes.phrases.settings import NUMBERED, drop_old_values, read_settings
from nodewright.recipes.phrases.structure import AFTER_FILES, BEFORE_FILES
from nodewright.recipes.prompts import mentions

_RULES = (*BEFORE_FILES, read_chain, read_lora, *AFTER_FILES, read_model, read_settings)
_BARE_NEGATION = (*GLUE, "not", "keep", "up", "down", "add", "word")
_QUALIFIED = re.compile(
    r"(?i)\bsteps? (?:faster|slower|quicker)|(?:half|%|third|part) of the steps|\bupscale (?:only|just) the"
    r"|\bin the middle|\b(?:prompt|negative) (?:a bit |much )?(?:shorter|longer)"
)
_REMOVAL = re.compile(r"(?i)(?:remove|delete|get rid of) (?:the |an? )?(.+)|(?:去掉|删掉)(.+)")
_SWAP = re.compile(
    r"(?i)(?:(?:replace|change|swap|turn|make) (?:the )?(.+?) (?:with|to|for|into) (?:an? )?"
    r"|[把将](.+?)(?:替?换|改|变)[成为])(.+)"
)
_RESTYLED = re.compile(
    r"(?i)^(?:(?:make|turn|render|redo|do|paint|draw) (?:it|this|her|him|them) (?:into |as |in |look )?|as "
    r"|in |[改换变转][成为])(?:an? )?(.{2,40})$"
)
_INSTEAD = re.compile(r"(?i)(?:i'd like|i would like|i want|make it|show|generate) (an? .+) instead$")
_A_STYLE = re.compile(
    r"(?i)watercolou?r|painting|anime|cartoon|manga|comic|sketch|pixel art|realistic|cyberpunk|水[彩墨]|油画"
    r"|动漫|卡通|漫画|素描|写实"
)
#: So many words that no rule knows make a clause doubtful, though part of it was understood.
TOO_MANY_UNKNOWN, _STRANGE_WORDS = 4, 2
_OF_A_NUMBER = (SetSetting, SetSize, SetLength, SetSeed, UseLessMemory)


def read_clause(clause: Clause, *, was_negated: bool = False) -> tuple[list[Wish] | None, bool]:
    """What a clause asks for, or None if it is not understood; and whether it says to leave things be."""
    scene = clause.scene
    if moods.is_remark(clause.words) and not _opens_with_a_verb(clause):
        note_the_subject(clause)
        return [], False
    drop_old_values(clause)
    # "No people" and "keep it dark" are wishes about the picture, which must not pass as understood.
    is_about_the_picture = clause.has("word") and all(t.kind in _BARE_NEGATION for t in clause.tokens)
    if (held := read_holding(clause, was_negated=was_negated)) is not None:
        return None if is_about_the_picture and held == [Locking("hold", "")] else held, True
    if _lists_values(clause) or _names_a_new_node(clause) or _is_beyond_the_recipes(clause):
        return None, False
    found: list[Wish] = [*_about_the_lora(clause)] or [recipe for rule in _RULES for recipe in rule(clause)]
    if found and all(isinstance(wish, _OF_A_NUMBER) for wish in found) and _is_about_something_else(clause):
        clause.taken.clear()
        return None, False
    found = found or list(_by_the_prompt(clause))
    if found and clause.said("lock") and scene.subject:
        found.append(Locking("lock", scene.subject))
    is_empty = not clause.has("word") and all(
        token.kind in (*GLUE, "product", "memory") for token in clause.all()
    )
    is_empty = is_empty and not re.search(r"(?i)\b(?:run|render|generate)\b|生成", clause.words)
    return found if found or is_empty else None, False


def goes_on_with(aside: Clause, clause: Clause) -> bool:
    """With no verb of its own: "he had 12 steps and euler", "add an upload node, every 10 pictures"."""
    if clause.has(*VERBS, "recipe", "upscaler", *HEADS) or re.search("(?i)please|pls|吧|就", clause.words):
        return False
    is_reported = moods.is_remark(aside.words) and aside.said("number") and aside.words.isascii()
    is_strange = aside.unknown() >= _STRANGE_WORDS or aside.said("elsewhere")
    return is_reported or (is_strange and clause.unknown() >= 1 and clause.has("number"))


def pointed_at(remark: Clause, pointer: Clause) -> list[Wish] | None:
    """What the remark would ask for, were it a request."""
    known = " ".join(token.words for token in remark.tokens if token.kind not in ("filler", "earlier"))
    clause = Clause(f"use {known}", remark.scene)
    if not clause.has("lora"):
        clause.use(*clause.all("word"))
    found: list[Wish] = [recipe for rule in _RULES for recipe in rule(clause)]
    if found:
        remark.use(*remark.tokens)
        pointer.use(*pointer.tokens)
    return found or None


def _is_beyond_the_recipes(clause: Clause) -> bool:
    """Without its qualifier it would be another request, so none of it is done."""
    is_padding = clause.has("outpaint", "extend") and not clause.has("video", "seconds", "frames", "duration")
    return _QUALIFIED.search(clause.words) is not None or (is_padding and clause.has("ratio", "percent"))


def _names_a_new_node(clause: Clause) -> bool:
    """No recipe adds a node by its type, and the words around it are that node's settings."""
    words = clause.all("word")
    is_typed = any(
        re.search("[a-z][A-Z]|[A-Z]{2}[a-z]", t.words) and t.words.lower() in clause.scene.node_types
        for t in words
    )
    return (
        bool(words)
        and clause.has("add")
        and (is_typed or clause.has("nodes"))
        and not clause.has(*HEADS, "tiled", "recipe")
    )


def _is_about_something_else(clause: Clause) -> bool:
    """ "Order four prints at 30x40" and "set my monitor to 60 fps" hold a number and its unit, but no setting."""
    unknown = clause.unknown()
    is_steered = clause.said("to", "up", "down", "by") or re.search(
        r"(?i)\b(?:should|need|must)", clause.words
    )
    opens_strangely = clause.first() == "word" and unknown >= _STRANGE_WORDS and not is_steered
    return (
        clause.said("elsewhere")
        or opens_strangely
        or (unknown >= TOO_MANY_UNKNOWN and not clause.words.isascii() and not is_steered)
    )


def note_the_subject(clause: Clause) -> None:
    named = (token.kind for token in clause.all(*NUMBERED, "memory", "lora"))
    clause.scene.subject = next(named, clause.scene.subject)


def _opens_with_a_verb(clause: Clause) -> bool:
    is_mine = re.match(r"(?i)\s*(?:i|we)\b", clause.words)
    return clause.first() in (*VERBS, "recipe") and not is_mine and clause.words.isascii()


def _lists_values(clause: Clause) -> bool:
    """ "Cfg 4, 6 and 8" is a sweep."""
    numbers = clause.all("number")
    in_a_row = any((after := clause.beside(token, 1)) and after.kind == "number" for token in numbers)
    return (
        in_a_row
        and len(numbers) > len(clause.all(*NUMBERED, "wide", "tall", "pictures", "strength"))
        and not clause.has(*HEADS)
    )


def _about_the_lora(clause: Clause) -> Iterator[Wish]:
    """ "... and set its strength to 0.5", with nothing else that it could be the strength of."""
    if (
        clause.has("strength")
        and not clause.has(*HEADS, *NUMBERED, "word", "file", "quoted", "pose", "edge", "depth")
        and (strength := clause.amount_of("strength")) is not None
    ):
        yield WeighLora(strength)


def _by_the_prompt(clause: Clause) -> Iterator[Wish]:
    """What no rule knows may be words of the prompt: "change the cat to a dog"."""
    scene = clause.scene
    words = restored(clause.words, scene, quotes="").strip()
    if (swap := _SWAP.search(words)) and mentions(scene.prompt, old := swap[1] or swap[2]):
        yield EditPrompt(swap[3].strip(), how="replace", old=old)
    elif (scene.keep or clause.has("restyle") or _A_STYLE.search(words)) and (
        style := _RESTYLED.match(words)
    ):
        yield Restyle(style[1])
    elif (
        (gone := _REMOVAL.fullmatch(words))
        and not scene.edits_picture
        and mentions(scene.prompt, old := gone[1] or gone[2])
    ):
        yield EditPrompt(old, how="remove")
    elif wanted := _INSTEAD.match(words):
        yield EditPrompt(wanted[1])
    elif clause.has("restyle") or (clause.has("style") and clause.has("set") and not clause.has("word")):
        yield Restyle("")
    elif scene.subject == "lora" and (named := clause.all("word", "file", "quoted")) and clause.has("number"):
        yield AddLora(clause.text_of(named), clause.fraction(most=2))
    else:
        return
    clause.use(*clause.tokens)


def is_request(words: str, scene: Scene) -> bool:
    """Whether a clause that follows an unquoted prompt is a request of its own. "Portrait" and "8k" are not."""
    clause = Clause(words, replace(scene, subject=""))
    first = clause.first()
    is_explicit = first in (*VERBS, "upscale", "tidy", "outpaint", "inpaint", "random") or words.startswith(
        "把"
    )
    is_technical = (
        clause.has("dimensions", "ratio", "sampler_name", "hires", "lora", "controlnet", "seed", "cfg")
        or (not words.isascii() and clause.has("portrait", "landscape") and not clause.has("word"))
        or (clause.has(*NUMBERED, "pictures") and clause.has("number", "times") and not clause.has("word"))
    )
    found, _ = read_clause(clause)
    is_vague = first in ("up", "down", "not") and not is_technical and not clause.said(*NUMBERED, "memory")
    return bool(found) and (is_explicit or is_technical) and not is_vague and clause.unknown() < 2
