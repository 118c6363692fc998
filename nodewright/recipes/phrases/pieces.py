"""Cuts a request into clauses, keeping each detail with the request that it belongs to."""

import re
import unicodedata
from dataclasses import dataclass

from nodewright.recipes.phrases import moods
from nodewright.recipes.phrases.clause import Clause, Scene
from nodewright.recipes.phrases.free_text import BREAK
from nodewright.recipes.phrases.settings import NUMBERED

HEADS = (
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
GLUE = ("filler", "to", "by", "for", "set", "from", "picture", "up", "resize", "model")


@dataclass
class Piece:
    #: Whether its sentence ends in a question mark.
    is_asked: bool
    opens_sentence: bool
    clause: Clause

    @property
    def words(self) -> str:
        return self.clause.words


def narrowed(words: str) -> str:
    """Full-width digits and letters as ordinary ones, and "1,024" as one number."""
    words = re.sub(
        "[０-９Ａ-Ｚａ-ｚ．％＝（）]", lambda found: unicodedata.normalize("NFKC", found[0]), words
    )
    return re.sub(r"(?<=\b\d),(?=\d{3}\b)", "", re.sub(r"(?<=\b0),(?=\d)", ".", words))


def pieces_of(words: str, scene: Scene) -> list[Piece]:
    pieces: list[Piece] = []
    for sentence in re.findall(r".+?(?:[?？!！。\n]+|(?<!res)\.(?=\s)|$)", words, re.DOTALL):
        is_asked, is_first = sentence.rstrip().endswith(("?", "？")), True
        for part in map(moods.without_reason, filter(str.strip, BREAK.split(sentence))):
            clause = Clause(part, scene)
            if pieces and _belong_together(pieces[-1].clause, clause):
                pieces[-1].clause = Clause(f"{pieces[-1].words} and {part}", scene)
            else:
                pieces.append(Piece(is_asked, is_first, clause))
            is_first = False
    return pieces


def _belong_together(first: Clause, second: Clause) -> bool:
    """A detail goes with the request before it, and "width and height" is not two requests."""
    kinds = {token.kind for token in second.tokens}
    if first.has(*HEADS) and not first.has("picture_file") and "picture_file" in kinds and "add" not in kinds:
        kinds -= {"reference", "img2img"}
    if first.has(*HEADS) and kinds & {*_DETAILS} and kinds <= {*_DETAILS, *GLUE}:
        return not (first.has("lora") and "denoise" in kinds) and not ("file" in kinds and first.has("file"))
    if (
        first.has("text", "write")
        and kinds & {"top", "bottom"}
        and kinds <= {*_DETAILS, *GLUE, "add", "word"}
    ):
        return True
    if (
        first.has("hires")
        and not first.has("times")
        and "times" in kinds
        and kinds <= {*_DETAILS, *GLUE, "upscale"}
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
