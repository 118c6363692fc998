"""Reads requests that add a part to the workflow, or take one out."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Literal, cast

from nodewright.recipes import (
    AddControlNet,
    AddReference,
    AddText,
    GoFaster,
    ImageToImage,
    Inpaint,
    Outpaint,
    Recipe,
    RemoveDeadNodes,
    RemovePart,
    Restyle,
    SwitchNode,
    TidyLayout,
    UseLessMemory,
    WeighPart,
)
from nodewright.recipes.controlnet import KINDS, Kind
from nodewright.recipes.phrases.clause import Clause
from nodewright.recipes.phrases.finishing import lettering, read_clean_up, read_hires, read_text, read_upscale
from nodewright.recipes.phrases.settings import NUMBERED, change

_Part = Literal["controlnet", "hires_fix", "upscale", "text", "reference"]
_PARTS: dict[str, _Part] = {
    "controlnet": "controlnet",
    "hires": "hires_fix",
    "upscale": "upscale",
    "text": "text",
    "reference": "reference",
}
_PLACES: dict[Literal["", "end_image", "image2", "image3"], str] = {
    "": r"as the (?:first|start(?:ing)?|opening) frame|首帧|第一帧|起始帧",
    "end_image": r"as the (?:last|end(?:ing)?|final) (?:frame|image)|尾帧|最后一帧|结束帧",
    "image2": r"as (?:the second (?:image|picture|input)|image ?2)|[为作]第二张",
    "image3": r"as (?:the third (?:image|picture|input)|image ?3)|[为作]第三张",
}
_USUAL_PADDING, _LEAST_PADDING = 256, 8


def _recipes(clause: Clause) -> Iterator[Recipe]:
    """Those that were found in the free text, with what the rest of the clause adds to them."""
    for token in clause.all("recipe"):
        clause.use(token)
        if isinstance(token.value, AddText):
            yield lettering(clause, token.value.text)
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
    is_absent = part == "controlnet" and clause.has(*KINDS) and not clause.scene.has_controlnet
    if (
        is_absent
        or clause.has("add", "enable", "picture_file", "picture")
        or not clause.has("strength", "up", "down")
    ):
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
    names_a_mask = any("mask" in token.value.lower() for token in clause.all("picture_file"))
    is_masking = (clause.has("mask") or (names_a_mask and clause.has("repaint"))) and (
        clause.has("repaint", "set", "add", "replace", "fixed") or "paint" in clause.words.lower()
    )
    if clause.has("inpaint") or is_masking:
        files = clause.all("picture_file")
        masks = [t for t in files if "mask" in t.value.lower()] or [
            t
            for t in files
            if any(
                n and n.kind == "mask" and n.words.lower() != "masked"
                for n in (clause.beside(t, -1), clause.beside(t, 1))
            )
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
    amounts = [token for token in clause.all("number") if token.value >= _LEAST_PADDING]
    pixels = [int(token.value) for token in amounts] or [_USUAL_PADDING]
    each = pixels if len(pixels) == len(ways) else pixels[:1] * len(ways)
    sides = {side: amount for way, amount in zip(ways, each, strict=True) for side in directions[way.kind]}
    sides = sides or dict.fromkeys(directions["around"], pixels[0])
    clause.use(*ways, *amounts, *clause.all("outpaint", "extend", "size", "img2img"))
    left, right, top, bottom = (sides.get(side, 0) for side in directions["around"])
    yield Outpaint(left, right, top, bottom, clause.picture())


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
    is_input = has_picture and bool(re.search(r"(?i)\binput\b|输入", clause.words))
    is_input = is_input or (
        clause.has("picture_file") and clause.has("set", "replace", "add") and not clause.has("word")
    )
    into = next(
        (role for role, way in _PLACES.items() if has_picture and re.search(way, clause.words, re.I)), None
    )
    if into is not None:
        yield ImageToImage(picture=clause.picture(), into=into)
        clause.use(*clause.tokens)
    elif clause.has("img2img") or is_input or (has_picture and clause.has("start_from", "repaint")):
        yield ImageToImage(_denoise(clause), clause.picture())
        clause.take("img2img", "start_from", "repaint", "port", "text", "word")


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
    *(read_hires, read_upscale, read_clean_up, read_text, _economy),
)
