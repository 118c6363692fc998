"""Reads requests for what is done to a finished picture."""

import re
from collections.abc import Iterator
from typing import Literal

from nodewright.recipes import (
    AddText,
    CleanUp,
    EditPrompt,
    HiresFix,
    Recipe,
    Upscale,
)
from nodewright.recipes.phrases.clause import Clause

_COLOURS = {
    "red|红": "#ff0000",
    "green|绿": "#00a000",
    "blue|蓝": "#0050ff",
    "white|白": "#ffffff",
    "black|黑": "#000000",
    "yellow|黄": "#ffff00",
    "orange|橙": "#ff8c00",
    "pink|粉": "#ff69b4",
    "purple|紫": "#800080",
    "gold|金": "#ffd700",
    "gr[ae]y|灰": "#808080",
}
_SMALLEST_SIDE, _LARGEST_SCALE = 256, 8


def _scale(clause: Clause) -> float | None:
    if token := clause.take("times"):
        return float(token.value)
    if token := clause.take("percent"):
        return float(token.value / 100 + (token.value < 100))
    numbers = [
        t
        for t in clause.all("number")
        if 1 < t.value <= _LARGEST_SCALE and not clause.has("cfg", "batch", "pictures")
    ]
    clause.use(*numbers[:1])
    return float(numbers[0].value) if numbers else None


def read_hires(clause: Clause) -> Iterator[Recipe]:
    is_resampled = clause.has("upscale") and (
        clause.has("denoise") or re.search("(?i)latent|resampl|sample again", clause.words)
    )
    if clause.has("hires") or is_resampled:
        steps, denoise = clause.amount_of("steps"), clause.amount_of("denoise", "strength")
        scale = _scale(clause)
        yield HiresFix(
            scale, clause.fraction() if denoise is None else denoise, int(steps) if steps else None
        )
        clause.take("hires", "upscale", "resize", "detail", "up", "size")


def read_upscale(clause: Clause) -> Iterator[Recipe]:
    is_resizing = clause.has("resize") and clause.has("result", "up") and not clause.has("cfg", "guidance")
    if not (clause.has("upscale", "upscaler") or is_resizing):
        return
    named = clause.take("file", "upscaler", "quoted")
    is_plain = clause.take("plain") or (is_resizing and not clause.has("model", "upscale"))
    model = str(named.value or named.words) if named else "none" if is_plain else ""
    size, resolution = clause.take("dimensions"), clause.take("resolution")
    side = next((token for token in clause.all("number") if token.value >= _SMALLEST_SIDE), None)
    width, height = size.value if size else (side.value if side else None, None)
    if resolution:
        width = resolution.value * 16 // 9
    clause.use(side)
    yield Upscale(None if width else _scale(clause), width, height, model)
    clause.take("upscale", "resize", "model", "up", "size", "wide", "width")


def read_clean_up(clause: Clause) -> Iterator[Recipe]:
    is_cleaning = clause.has("clean") and (
        clause.has("artefacts", "product", "detail", "picture", "result")
        or not clause.has("word", "prompt", "negative")
    )
    is_enhancing = clause.has("sharpen") and clause.has("detail", "product")
    is_enhancing |= clause.has("product") and clause.has("detail", "save")
    if is_cleaning or is_enhancing or (clause.has("artefacts") and clause.has("remove", "down", "fixed")):
        yield CleanUp()
        clause.use(*clause.tokens)


def lettering(clause: Clause, text: str) -> AddText:
    colour, words = clause.take("colour"), clause.words.lower()
    code = next(
        (code for names, code in _COLOURS.items() if colour and re.match(names, colour.words.lower())), None
    )
    is_top = (
        clause.has("top")
        and not re.search(r"on top of|over the top|图片?上[面方]?[加写叠]", words)
        and not clause.has("bottom")
    )
    align: Literal["left", "center", "right"] = (
        "left" if re.search("left|左", words) else "right" if re.search("right|右", words) else "center"
    )
    size = (
        10
        if re.search(r"\b(?:big|large|huge)|大", words)
        else 4
        if re.search(r"\b(?:small|tiny)|小", words)
        else 6
    )
    clause.take("text", "write", "top", "bottom", "left", "right", "word", "title")
    return AddText(
        text, "top" if is_top else "bottom", align, code or (colour.words if colour else "#ffffff"), size
    )


def read_text(clause: Clause) -> Iterator[Recipe]:
    is_placed = clause.has("top", "bottom") or (clause.has("add") and clause.has("picture", "result"))
    is_rewording = re.search(r"(?i)\b(?:change|update|set|replace) the text\b", clause.words)
    if clause.has("quoted") and is_rewording and not is_placed and "font_size" not in clause.scene.inputs:
        yield EditPrompt(clause.text_of(clause.all("quoted")[:1]))
    elif clause.has("quoted") and (clause.has("text", "write") or is_placed) and not clause.has("input"):
        yield lettering(clause, clause.text_of(clause.all("quoted")[:1]))
    elif clause.has("text") and clause.has("add", "write"):
        given = re.search(
            r"(?:[:：]\s*(.+)|\b([A-Z0-9][A-Z0-9%! ]+[A-Z0-9%!]|(?<=the text )(?!overlay).+?(?= (?:to|on|at|in) the )))",
            clause.words,
        )
        yield lettering(clause, (given[1] or given[2]).strip() if given else "")
