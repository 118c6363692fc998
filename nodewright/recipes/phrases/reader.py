"""Cuts a request into clauses, and has each read."""

import re
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from nodewright.graph.workflow import Workflow
from nodewright.recipes import (
    AddLora,
    EditPrompt,
    GoFaster,
    Restyle,
    SetSetting,
    Supplies,
    UseModel,
    WeighLora,
)
from nodewright.recipes.draft import Draft
from nodewright.recipes.phrases import moods
from nodewright.recipes.phrases.clause import VERBS, Clause, Locking, Scene, Wish
from nodewright.recipes.phrases.files import read_chain, read_lora, read_model
from nodewright.recipes.phrases.free_text import BREAK, mark_literals, mark_prompts, restored
from nodewright.recipes.phrases.holding import note_what_is_kept, read_holding
from nodewright.recipes.phrases.settings import NUMBERED, drop_old_values, read_settings
from nodewright.recipes.phrases.structure import AFTER_FILES, BEFORE_FILES
from nodewright.recipes.prompts import mentions
from nodewright.recipes.roles import prompt_sockets

_RULES = (*BEFORE_FILES, read_chain, read_lora, *AFTER_FILES, read_model, read_settings)
_HEADS = (
    *("pose", "edge", "depth"),
    "lora",
    "controlnet",
    "hires",
    "upscale",
    "img2img",
    "inpaint",
    "outpaint",
    "extend",
    "reference",
    "text",
    "write",
)
_DETAILS = (
    *(
        "number",
        "percent",
        "times",
        "strength",
        "denoise",
        "picture_file",
        "file",
        "upscaler",
        "colour",
        "mask",
    ),
    *("left", "right", "top", "bottom", "around", "sideways", "upright", "pose", "edge", "depth"),
)
_GLUE = ("filler", "to", "by", "for", "set", "from", "picture", "up", "resize", "model")
_BARE_NEGATION = (*_GLUE, "not", "keep", "up", "down", "add", "word")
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
_TOO_MANY_UNKNOWN = 4
_MOST_CLAUSES = 60


class Reading(NamedTuple):
    wishes: list[Wish]
    #: The words that were not understood, or that ask for something else.
    unclear: str


@dataclass
class _Piece:
    words: str
    #: Whether its sentence ends in a question mark.
    is_asked: bool
    opens_sentence: bool
    clause: Clause = field(repr=False)


def read_request(request: str, workflow: Workflow | None = None) -> Reading | None:
    """None where nothing in it asks for a change."""
    scene = _scene(workflow)
    words = mark_literals(request, scene)
    if moods.wants_a_new_workflow(words):
        return None
    words = mark_prompts(words, scene, lambda clause: _is_request(clause, scene))
    if len(BREAK.findall(words)) > _MOST_CLAUSES:
        return None
    wishes: list[Wish] = []
    unclear: list[str] = []
    is_asking = is_negated = False
    pieces = _pieces(_narrowed(words), scene)
    for piece in (piece for piece in pieces if piece.clause.has("keep")):
        note_what_is_kept(piece.clause)
    for piece in pieces:
        clause = piece.clause
        is_asking = _is_asking(piece, was_asking=is_asking)
        is_negated = is_negated and not piece.opens_sentence and not clause.has(*VERBS, "number", "recipe")
        if is_asking or moods.is_for_another(piece.words) or clause.has("range"):
            unclear.append(piece.words)
            _note_the_subject(clause)
            continue
        found, is_negated = _read(clause, was_negated=is_negated)
        wishes += found or []
        if found is None or (_unknown(clause) >= _TOO_MANY_UNKNOWN and found):
            unclear.append(piece.words)
    if not wishes or (unclear and all(isinstance(w, Locking) and w.action == "hold" for w in wishes)):
        return None
    wishes = [replace(w, keep=scene.keep) if isinstance(w, Restyle) and scene.keep else w for w in wishes]
    return Reading(_in_working_order(wishes), ", ".join(restored(each, scene).strip() for each in unclear))


def _in_working_order(wishes: list[Wish]) -> list[Wish]:
    """What resets values goes before the values that were asked for, so that those have the last word."""

    def rank(wish: Wish) -> int:
        is_fps = isinstance(wish, SetSetting) and wish.name == "fps"
        is_new_prompt = isinstance(wish, EditPrompt) and wish.how == "set"
        early = (
            isinstance(wish, UseModel),
            is_new_prompt,
            isinstance(wish, GoFaster | AddLora),
            is_fps,
            True,
        )
        return early.index(True)

    has_style = any(isinstance(wish, Restyle) and wish.style for wish in wishes)
    kept = [w for w in dict.fromkeys(wishes) if not (has_style and isinstance(w, Restyle) and not w.style)]
    return (
        kept if any(isinstance(w, Locking) and w.action != "hold" for w in kept) else sorted(kept, key=rank)
    )


def _scene(workflow: Workflow | None) -> Scene:
    if workflow is None:
        return Scene()
    draft = Draft(workflow, Supplies())
    positive, negative = (
        " ".join(map(draft.value, prompt_sockets(draft, side))) for side in ("positive", "negative")
    )
    names = {
        name
        for node in draft.running
        for name, _ in node.values()
        if re.fullmatch(r"[a-z][a-z_\d]{3,40}", name)
    }
    models = (*draft.files("checkpoints"), *draft.files("diffusion_models"))
    return Scene(positive, negative, frozenset(names - {"value", "type"}), draft.files("loras"), models)


def _narrowed(words: str) -> str:
    """Full-width digits and letters as ordinary ones, and "1,024" as one number."""
    words = re.sub(
        "[０-９Ａ-Ｚａ-ｚ．％＝（）]", lambda found: unicodedata.normalize("NFKC", found[0]), words
    )
    return re.sub(r"(?<=\b\d),(?=\d{3}\b)", "", re.sub(r"(?<=\b0),(?=\d)", ".", words))


def _pieces(words: str, scene: Scene) -> list[_Piece]:
    pieces: list[_Piece] = []
    for sentence in re.findall(r".+?(?:[?？!！。\n]+|(?<!res)\.(?=\s)|$)", words, re.DOTALL):
        is_asked, is_first = sentence.rstrip().endswith(("?", "？")), True
        for part in filter(str.strip, BREAK.split(sentence)):
            clause = Clause(part, scene)
            if pieces and _belong_together(pieces[-1].clause, clause):
                pieces[-1].words += f" and {part}"
                pieces[-1].clause = Clause(pieces[-1].words, scene)
            else:
                pieces.append(_Piece(part, is_asked, is_first, clause))
            is_first = False
    return pieces


def _belong_together(first: Clause, second: Clause) -> bool:
    """A detail goes with the request before it, and "width and height" is not two requests."""
    kinds = {token.kind for token in second.tokens}
    if first.has(*_HEADS) and kinds & {*_DETAILS} and kinds <= {*_DETAILS, *_GLUE}:
        return not (first.has("lora") and "denoise" in kinds) and not ("file" in kinds and first.has("file"))
    if (
        first.has("text", "write")
        and kinds & {"top", "bottom"}
        and kinds <= {*_DETAILS, *_GLUE, "add", "word"}
    ):
        return True
    if (
        first.has("hires")
        and not first.has("times")
        and "times" in kinds
        and kinds <= {*_DETAILS, *_GLUE, "upscale"}
    ):
        return "model" not in kinds and "upscaler" not in kinds and "放大" in second.words
    if first.has("number") and first.has(*NUMBERED) and kinds <= {"number", "filler"}:
        return True
    is_open = not first.has("number", "times", "percent") and first.tokens and first.tokens[-1].kind
    pairs = (
        ("width", "height"),
        ("pose", "controlnet"),
        ("edge", "controlnet"),
        ("depth", "controlnet"),
        ("dead", "nodes"),
        ("detail", "artefacts"),
    )
    return any(is_open == end and kind in kinds for end, kind in pairs)


def _is_asking(piece: _Piece, *, was_asking: bool) -> bool:
    if moods.is_polite(piece.words):
        return False
    if moods.is_question(piece.words):
        return True
    tokens = [token for token in piece.clause.tokens if token.kind != "filler"]
    is_command = bool(tokens) and (
        tokens[0].kind in (*VERBS, "upscale", "recipe") or piece.words.lstrip().startswith("把")
    )
    if piece.opens_sentence:
        return piece.is_asked and not is_command and not moods.is_remark(piece.words)
    return was_asking


def _read(clause: Clause, *, was_negated: bool = False) -> tuple[list[Wish] | None, bool]:
    """What a clause asks for, or None if it is not understood; and whether it says to leave things be."""
    scene = clause.scene
    if moods.is_remark(clause.words) and not _opens_with_a_verb(clause):
        _note_the_subject(clause)
        return [], False
    drop_old_values(clause)
    # "No people" and "keep it dark" are wishes about the picture, which must not pass as understood.
    is_about_the_picture = clause.has("word") and all(t.kind in _BARE_NEGATION for t in clause.tokens)
    if (held := read_holding(clause, was_negated=was_negated)) is not None:
        return None if is_about_the_picture and held == [Locking("hold", "")] else held, True
    if _lists_values(clause):
        return None, False
    found: list[Wish] = [*_about_the_lora(clause)] or [recipe for rule in _RULES for recipe in rule(clause)]
    found = found or list(_by_the_prompt(clause))
    if found and clause.said("lock") and scene.subject:
        found.append(Locking("lock", scene.subject))
    is_empty = not clause.has("word") and all(
        token.kind in (*_GLUE, "product", "memory") for token in clause.all()
    )
    is_empty = is_empty and not re.search(r"(?i)\b(?:run|render|generate)\b|生成", clause.words)
    return found if found or is_empty else None, False


def _note_the_subject(clause: Clause) -> None:
    named = (token.kind for token in clause.all(*NUMBERED, "memory", "lora"))
    clause.scene.subject = next(named, clause.scene.subject)


def _opens_with_a_verb(clause: Clause) -> bool:
    first = next((token for token in clause.tokens if token.kind != "filler"), None)
    is_mine = re.match(r"(?i)\s*(?:i|we)\b", clause.words)
    return first is not None and first.kind in (*VERBS, "recipe") and not is_mine and clause.words.isascii()


def _lists_values(clause: Clause) -> bool:
    """ "Cfg 4, 6 and 8" is a sweep."""
    numbers = clause.all("number")
    in_a_row = any((after := clause.beside(token, 1)) and after.kind == "number" for token in numbers)
    return (
        in_a_row
        and len(numbers) > len(clause.all(*NUMBERED, "wide", "tall", "pictures", "strength"))
        and not clause.has(*_HEADS)
    )


def _about_the_lora(clause: Clause) -> Iterator[Wish]:
    """ "... and set its strength to 0.5", with nothing else that it could be the strength of."""
    if (
        clause.has("strength")
        and not clause.has(*_HEADS, *NUMBERED, "word", "file", "quoted", "pose", "edge", "depth")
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
    elif wanted := _INSTEAD.match(words):
        yield EditPrompt(wanted[1])
    elif clause.has("restyle") or (clause.has("style") and clause.has("set") and not clause.has("word")):
        yield Restyle("")
    elif scene.subject == "lora" and (named := clause.all("word", "file", "quoted")) and clause.has("number"):
        yield AddLora(clause.text_of(named), clause.fraction(most=2))
    else:
        return
    clause.use(*clause.tokens)


def _unknown(clause: Clause) -> float:
    return sum(1 if token.words.isascii() else 0.5 for token in clause.all("word"))


def _is_request(words: str, scene: Scene) -> bool:
    """Whether a clause that follows an unquoted prompt is a request of its own. "Portrait" and "8k" are not."""
    clause = Clause(words, replace(scene, subject=""))
    first = next((token.kind for token in clause.tokens if token.kind != "filler"), "")
    is_explicit = first in (*VERBS, "upscale", "tidy", "outpaint", "inpaint", "random") or words.startswith(
        "把"
    )
    is_technical = clause.has(
        "dimensions", "ratio", "sampler_name", "hires", "lora", "controlnet", "seed", "cfg"
    ) or (clause.has(*NUMBERED, "pictures") and clause.has("number", "times") and not clause.has("word"))
    found, _ = _read(clause)
    is_vague = first in ("up", "down", "not") and not is_technical and not clause.said(*NUMBERED, "memory")
    return bool(found) and (is_explicit or is_technical) and not is_vague and _unknown(clause) < 2
