"""Reads requests that add a part to the workflow, or take one out."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Literal, cast

from nodewright.recipes import (
    AddControlNet,
    AddReference,
    AddText,
    CleanUp,
    EditPrompt,
    GoFaster,
    HiresFix,
    ImageToImage,
    Inpaint,
    Outpaint,
    Recipe,
    RemoveDeadNodes,
    RemovePart,
    Restyle,
    SwitchNode,
    TidyLayout,
    Upscale,
    UseLessMemory,
    WeighPart,
)
from nodewright.recipes.controlnet import KINDS, Kind
from nodewright.recipes.phrases.clause import Clause
from nodewright.recipes.phrases.settings import NUMBERED, change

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
_Part = Literal["controlnet", "hires_fix", "upscale", "text", "reference"]
_PARTS: dict[str, _Part] = {
    "controlnet": "controlnet",
    "hires": "hires_fix",
    "upscale": "upscale",
    "text": "text",
    "reference": "reference",
}
_USUAL_PADDING, _LARGEST_SCALE = 256, 8


def _recipes(clause: Clause) -> Iterator[Recipe]:
    """Those that were found in the free text, with what the rest of the clause adds to them."""
    for token in clause.all("recipe"):
        clause.use(token)
        if isinstance(token.value, AddText):
            yield _lettering(clause, token.value.text)
        elif isinstance(token.value, Restyle):
            yield replace(token.value, picture=clause.picture())
        else:
            yield token.value


def _housekeeping(clause: Clause) -> Iterator[Recipe]:
    is_removal = clause.has("remove", "drop", "clean", "tidy")
    if is_removal and clause.has("dead", "bypassed") and not clause.has("lora", "controlnet"):
        yield RemoveDeadNodes(switched_off=clause.has("bypassed"))
        clause.use(*clause.tokens)
    elif (
        clause.has("tidy")
        or (clause.has("layout", "nodes", "workflow") and clause.has("clean"))
        or (clause.has("layout") and clause.has("fixed", "set") and not clause.has("keep"))
    ):
        yield TidyLayout()
        clause.use(*clause.tokens)
    elif (
        (verb := next(iter(clause.all("bypass", "mute", "remove", "enable")), None))
        and clause.has("node", "nodes")
        and not clause.has("lora", *_PARTS)
    ):
        named = [t for t in clause.all() if t.kind not in ("filler", "nodes", verb.kind)]
        node = token.value if (token := clause.take("node")) else clause.text_of(named)
        modes: dict[str, Literal["bypass", "mute", "active", "remove"]] = {
            "bypass": "bypass",
            "mute": "mute",
            "enable": "active",
        }
        is_off = re.search("(?i)disable|off|[关禁停]", verb.words)
        if node:
            yield SwitchNode(node, modes.get(verb.kind, "bypass" if is_off else "remove"))


def _removal(clause: Clause) -> Iterator[Recipe]:
    if clause.has("remove", "bypass", "not") or (clause.has("drop") and not clause.has("number")):
        for token in clause.all(*_PARTS):
            if token.kind != "text" or "overlay" in token.words.lower() or clause.has("write"):
                clause.use(*clause.tokens)
                yield RemovePart(_PARTS[token.kind])


def _reweighing(clause: Clause, part: Literal["controlnet", "reference"]) -> Recipe | None:
    if clause.has("add", "enable", "picture_file", "picture") or not clause.has("strength", "up", "down"):
        return None
    is_new = re.search(r"(?i)\b(?:use|with|an?)\b|用", clause.words) and not clause.has("up", "down", "to")
    moved = change(clause, next(iter(clause.all("number", "percent", "times")), None))
    if is_new or moved is None:
        return None
    clause.use(*clause.tokens)
    return WeighPart(part, *moved)


def _strength(clause: Clause) -> float | None:
    strength = clause.amount_of("strength")
    return clause.fraction(most=2) if strength is None else strength


def _denoise(clause: Clause) -> float | None:
    denoise = clause.amount_of("denoise", "strength")
    return clause.fraction() if denoise is None else denoise


def _controlnet(clause: Clause) -> Iterator[Recipe]:
    kinds = clause.all(*KINDS)
    is_technical = any(re.search("(?i)canny|open|dw|map|图|线稿", token.words) for token in kinds)
    has_source = clause.has("control", "reference", "picture_file", "borrow") or (
        clause.has("picture") and clause.has("keep", "from", "set")
    )
    if not (
        clause.has("controlnet")
        or is_technical
        or (kinds and has_source and not clause.has("outpaint", "extend"))
    ):
        return
    if weighing := _reweighing(clause, "controlnet"):
        yield weighing
        return
    model, picture, strength = clause.take("file"), clause.picture(), _strength(clause)
    named = [
        kind
        for kind, traits in KINDS.items()
        if model and re.search(traits.names, model.value, re.IGNORECASE)
    ]
    clause.take(
        "controlnet", "control", "reference", "model", "composition", "character", "borrow", "img2img", *KINDS
    )
    for kind in dict.fromkeys([token.kind for token in kinds] or named[:1] or ["edge"]):
        yield AddControlNet(cast("Kind", kind), strength, picture, model.value if model else "")


def _inpaint(clause: Clause) -> Iterator[Recipe]:
    is_masking = clause.has("mask") and (
        clause.has("repaint", "set", "add", "replace", "fixed") or "paint" in clause.words.lower()
    )
    if clause.has("inpaint") or is_masking:
        files = clause.all("picture_file")
        masks = [t for t in files if "mask" in t.value.lower()] or [
            t
            for t in files
            if any(n and n.kind == "mask" for n in (clause.beside(t, -1), clause.beside(t, 1)))
        ]
        clause.use(*masks[-1:])
        clause.take("inpaint", "mask", "repaint", "model", "img2img")
        yield Inpaint(clause.picture(), masks[-1].value if masks else "", _denoise(clause))


def _outpaint(clause: Clause) -> Iterator[Recipe]:
    directions = {
        "left": ("left",),
        "right": ("right",),
        "top": ("top",),
        "up": ("top",),
        "bottom": ("bottom",),
        "down": ("bottom",),
        "sideways": ("left", "right"),
        "landscape": ("left", "right"),
        "wider": ("left", "right"),
        "upright": ("top", "bottom"),
        "portrait": ("top", "bottom"),
        "taller": ("top", "bottom"),
        "around": ("left", "right", "top", "bottom"),
    }
    is_extending = (
        clause.has("extend")
        and clause.has(*directions, "size", "picture", "picture_file")
        and not clause.has("video", "seconds", "frames")
    )
    if not (clause.has("outpaint") or is_extending):
        return
    ways = clause.all(*directions)
    amounts = [token for token in clause.all("number") if token.value >= _LARGEST_SCALE]
    pixels = [int(token.value) for token in amounts] or [_USUAL_PADDING]
    each = pixels if len(pixels) == len(ways) else pixels[:1] * len(ways)
    sides = {side: amount for way, amount in zip(ways, each, strict=True) for side in directions[way.kind]}
    sides = sides or dict.fromkeys(directions["around"], pixels[0])
    clause.use(*ways, *amounts, *clause.all("outpaint", "extend", "size", "img2img"))
    yield Outpaint(*(sides.get(side, 0) for side in directions["around"]), picture=clause.picture())  # type: ignore[misc]


def _reference(clause: Clause) -> Iterator[Recipe]:
    has_picture = clause.has("picture_file") or (
        clause.has("picture", "img2img") and clause.has("borrow", "from", "control", "set")
    )
    if not (clause.has("reference") or (clause.has("style", "character") and has_picture)):
        return
    kind: Literal["style", "character"] = (
        "character" if clause.has("character") and not clause.has("style") else "style"
    )
    yield _reweighing(clause, "reference") or AddReference(kind, _strength(clause), clause.picture())
    clause.take("reference", "style", "character", "img2img", "start_from")


def _image_to_image(clause: Clause) -> Iterator[Recipe]:
    has_picture = clause.has("picture_file", "picture")
    is_input = has_picture and re.search(r"(?i)\binput\b|输入", clause.words)
    is_input = is_input or (
        clause.has("picture_file") and clause.has("set", "replace", "add") and not clause.has("word")
    )
    if clause.has("img2img") or is_input or (has_picture and clause.has("start_from", "repaint")):
        yield ImageToImage(_denoise(clause), clause.picture())
        clause.take("img2img", "start_from", "repaint", "port", "text", "word")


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


def _hires(clause: Clause) -> Iterator[Recipe]:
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


def _upscale(clause: Clause) -> Iterator[Recipe]:
    is_resizing = clause.has("resize") and clause.has("result", "up") and not clause.has("cfg", "guidance")
    if not (clause.has("upscale", "upscaler") or is_resizing):
        return
    named = clause.take("file", "upscaler", "quoted")
    is_plain = clause.take("plain") or (is_resizing and not clause.has("model", "upscale"))
    model = str(named.value or named.words) if named else "none" if is_plain else ""
    size, resolution = clause.take("dimensions"), clause.take("resolution")
    side = next((token for token in clause.all("number") if token.value >= _USUAL_PADDING), None)
    width, height = size.value if size else (side.value if side else None, None)
    if resolution:
        width = resolution.value * 16 // 9
    clause.use(side)
    yield Upscale(None if width else _scale(clause), width, height, model)
    clause.take("upscale", "resize", "model", "up", "size", "wide", "width")


def _clean_up(clause: Clause) -> Iterator[Recipe]:
    is_cleaning = clause.has("clean") and (
        clause.has("artefacts", "product", "detail", "picture", "result")
        or not clause.has("word", "prompt", "negative")
    )
    is_enhancing = clause.has("product") and clause.has("detail", "save")
    if is_cleaning or is_enhancing or (clause.has("artefacts") and clause.has("remove", "down", "fixed")):
        yield CleanUp()
        clause.use(*clause.tokens)


def _lettering(clause: Clause, text: str) -> AddText:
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


def _text(clause: Clause) -> Iterator[Recipe]:
    is_placed = clause.has("top", "bottom") or (clause.has("add") and clause.has("picture", "result"))
    is_rewording = re.search(r"(?i)\b(?:change|update|set|replace) the text\b", clause.words)
    if clause.has("quoted") and is_rewording and not is_placed and "font_size" not in clause.scene.inputs:
        yield EditPrompt(clause.text_of(clause.all("quoted")[:1]))
    elif clause.has("quoted") and (clause.has("text", "write") or is_placed) and not clause.has("input"):
        yield _lettering(clause, clause.text_of(clause.all("quoted")[:1]))
    elif clause.has("text") and clause.has("add", "write"):
        given = re.search(
            r"(?:[:：]\s*(.+)|\b([A-Z0-9][A-Z0-9%! ]+[A-Z0-9%!]|(?<=the text )(?!overlay).+?(?= (?:to|on|at|in) the )))",
            clause.words,
        )
        yield _lettering(clause, (given[1] or given[2]).strip() if given else "")


def _economy(clause: Clause) -> Iterator[Recipe]:
    if (
        clause.has("memory") or (clause.scene.subject == "memory" and not clause.has("word", *NUMBERED))
    ) and (clause.has("down", "save") or re.search(r"(?i)\d ?g|low ?vram", clause.words)):
        yield UseLessMemory()
        clause.take("memory", "down", "save", "word", "tiled")
    elif clause.take("tiled"):
        yield UseLessMemory(only_tiled=True)
    is_by_hand = clause.has("steps", "size", "fps") and not clause.has("speed_lora", "sampler_name")
    is_named = (
        clause.has("speed_lora") and clause.has("add", "enable", "set") and not clause.has("family", "model")
    )
    if (clause.has("faster") and not is_by_hand and not clause.has("word") * clause.has("video")) or is_named:
        steps = clause.amount_of("steps")
        yield GoFaster(int(steps) if steps else None)
        clause.take("faster", "speed_lora", "sampler_name", "up")


BEFORE_FILES: tuple[Callable[[Clause], Iterator[Recipe]], ...] = (_recipes, _housekeeping)
AFTER_FILES = (
    *(_removal, _controlnet, _outpaint, _inpaint, _reference, _image_to_image),
    *(_hires, _upscale, _clean_up, _text, _economy),
)
