"""Reads requests about the parts of a workflow: upscaling, ControlNet, the model, single nodes."""

from collections.abc import Callable
from dataclasses import fields, replace
from typing import Any

from agents.understanding.amounts import amount_in, amount_of, direction
from agents.understanding.clause import Clause
from agents.understanding.context import MessageContext
from agents.understanding.intents import Intent, recipe
from agents.understanding.loras import file_in, is_in_use, read_lora, sides_of, strength_in
from agents.understanding.settings import WEIGHED, implied
from agents.understanding.targets import node_in
from agents.understanding.tokens import is_latin
from nodewright.recipes import Recipe, Upscale
from nodewright.recipes.matches import matching

_REMOVED = {"hires": "hires_fix", "overlay": "text"} | {
    each: each for each in ("controlnet", "upscale", "reference")
}
_SLOTS = "quantity|strength|denoise|steps|size|image_file|file|model|next"
_USUAL_MARGIN, _SMALLEST_WIDTH = 256, 256


def read_part(clause: Clause, context: MessageContext) -> list[Intent] | None:
    part = clause.pick("parts") or _part_implied(clause, context)
    if not part or clause.fits("elsewhere|field !keep>field", "scope !inpaint|lora", "of_a_present_pass"):
        return None
    if clause.fits("removal") and part in _REMOVED:
        is_plain = clause.fits("~1 !steps|denoise") and (part != "overlay" or part in context.parts)
        which = {"name": _which(clause, context)} if part == "controlnet" else {}
        bypass = clause.fits("kept_for_later") and part != "hires"
        return [recipe("remove_part", part=_REMOVED[part], bypass=bypass, **which)] if is_plain else None
    found = read_lora(clause, context) if part == "lora" else _READERS[part](clause, context, part)
    return [found] if found else None


def _which(clause: Clause, context: MessageContext) -> str:
    """The words that tell one ControlNet from another."""
    if clause.fits("all") or any(token.has("plural") for token in clause.all("controlnet")):
        return "all"
    anchor = clause.first("controlnet strength to one")
    front = (
        clause.before(anchor).without("" if clause.fits("latin") else "it of") if anchor else clause.of([])
    )
    names = [clause.which("pose depth scribble tile"), "canny" * clause.fits("edge")]
    names += [token.text for token in front.tokens[-1:] if token.has("word new") and is_latin(token.text)]
    names += [f.name for f in context.focus if f.subject == "controlnet" and clause.fits("!controlnet|other")]
    return next(filter(None, names), "")


def _part_implied(clause: Clause, context: MessageContext) -> str:
    if clause.fits("@lora one|mount|instead unknown"):
        name = file_in(clause, context, "lora", "lora_file")[0]
        return "lora" if matching(name, context.bench.catalog.files.get("loras", ())) else ""
    if not clause.fits("no_subject =quantity|strength|ordinal|undo !number>picture|at_once"):
        return "lora" if is_in_use(clause, context) and clause.without("file").fits("~0") else ""
    is_switched = clause.fits("switched")
    is_switched = is_switched and (
        clause.fits("enabling") or all(each.subject in context.parts for each in context.focus)
    )
    meant = implied(clause, context) if amount_in(clause) else context.focus if is_switched else []
    subjects = {each.subject for each in meant}
    return subjects.pop() if len(subjects) == 1 and subjects <= {*WEIGHED, "upscale", "hires"} else ""


def filled(empty: Recipe, clause: Clause) -> Recipe | None:
    """The recipe with the values that the clause gives. None if one of them has no place in it."""
    slots, given = {each.name for each in fields(empty)}, dict[str, Any]()
    for token in clause.all("quantity"):
        label = clause.beside(token, -1, "light action direction")
        label = label if label.has("setting") else clause.beside(token, 1, "filler of pixels")
        usual = "width" if token.value >= _SMALLEST_WIDTH else "scale" if token.value > 1 else "denoise"
        slot = clause.of([label]).which("denoise steps width height") or (
            "strength" if "strength" in slots else usual
        )
        if slot in given or (amount_of(clause, token).how == "plus" and slot != "scale"):
            return None
        given[slot] = token.value
    if size := clause.first("dimensions short_side full_hd"):
        given |= {"width": size.value[0]} if size.has("dimensions") else {"height": size.value or 1080}
    for token in clause.all("image_file"):
        is_mask = "mask" in token.value.lower() or clause.beside(token, -1, "light").has("mask")
        given["mask" if is_mask and "mask" in slots else "picture"] = token.value
    if isinstance(empty, Upscale) and (
        model := sides_of(clause)[1].first("upscale_file model_file upscaler plain_resize")
    ):
        given["model"] = "none" if model.has("plain_resize") else model.text
    return replace(empty, **given) if given.keys() <= slots else None


def _simple(empty: Recipe, clause: Clause, also: str, strays: float = 2) -> Recipe | None:
    is_plain = clause.without("upscale_file").fits(f"plain_part ~{strays} ={_SLOTS}|{also}")
    return filled(empty, clause) if is_plain else None


def _enlarging(clause: Clause, context: MessageContext, part: str) -> Recipe | None:
    empty = recipe("hires_fix" if part == "hires" else "upscale")
    if clause.fits(f"+{part} !quantity|add|article|shape|file|upscaler"):
        # A mere direction is clear only where the size was given here before.
        last = next((each.recipe.get("scale") for each in context.changed if each.subject == part), None)
        if (sign := direction(clause)) and last and clause.fits("!denoise|steps"):
            return recipe(empty.recipe, scale=max(1.0, round(last * (1.5 if sign > 0 else 0.75), 2)))
        if sign or clause.fits("replace|new"):
            return None
    if part == "upscale" and clause.fits("+upscale|+hires quantity !add|also|article another_factor"):
        empty = Upscale(existing=True)
    return _simple(empty, clause, "hires|upscale|shape|width|height|model_file|send|run")


def _steering(clause: Clause, context: MessageContext, part: str) -> Recipe | None:
    if clause.fits(f"+{part} nothing_added !image_file|article-bit..part") and (
        amount := strength_in(clause)
    ):
        name = _which(clause, context) if part == "controlnet" else ""
        rest = clause.without([token for token in clause.tokens if token.text == name])
        is_plain = rest.fits(f"no_subject !steps|denoise|percent|quantity..quantity ={_SLOTS}|{part}")
        weighed = recipe("weigh_part", part=part, strength=amount.value, how=amount.how, name=name)
        return weighed if is_plain else None
    kinds = "pose depth scribble tile" if part == "controlnet" else "character"
    empty = recipe(part, **({"kind": kind} if (kind := clause.which(kinds)) else {}))
    is_about_the_old = clause.fits(
        f"+{part} replace|instead", f"+{part} !add|use|want|image_file|article-bit..part|also"
    )
    return None if is_about_the_old else _simple(empty, clause, f"{part}|img2img")


def _from_a_picture(clause: Clause, context: MessageContext, part: str) -> Recipe | None:
    nth = clause.first("ordinal")
    into = f"image{nth.value}" if nth and nth.value in (2, 3) else ""
    given = {"into": "end_image" if clause.fits("last_frame") else into} if part == "img2img" else {}
    return _simple(recipe(part, **given), clause, f"{part}|img2img|ordinal", 3)


def _outpaint(clause: Clause, context: MessageContext, part: str) -> Recipe | None:
    groups = {"left": "sideways", "right": "sideways", "top": "upright|up", "bottom": "upright|down"}
    sides = [side for side, group in groups.items() if clause.without(part).fits(f"{side}|{group}|around")]
    number = clause.first("number")
    margins = dict.fromkeys(sides or groups, round(number.value) if number else _USUAL_MARGIN)
    return _simple(recipe(part, **margins), clause.without([number]), part)


def _overlay(clause: Clause, context: MessageContext, part: str) -> Recipe | None:
    if not clause.fits("text ~3 =overlay|text !node_id"):
        return None
    color = next((tag for token in clause.all("color") for tag in token.tags if tag[0] == "#"), "#ffffff")
    place = {"position": clause.which("top") or "bottom", "align": clause.which("left right") or "center"}
    return recipe("text", text=clause.said, color=color, **place)


def _model(clause: Clause, context: MessageContext, part: str) -> Recipe | None:
    if part == "vae" and sides_of(clause)[1].fits("its_own_vae"):
        return recipe(part)
    new, tag = sides_of(clause)[1].without("keep field with"), "vae_file" if part == "vae" else "base_file"
    family = None if new.fits(tag) else new.first("family")
    name, rest = (family.text, new.without([family])) if family else file_in(new, context, part, tag)
    is_plain = rest.fits("~1") and clause.fits(
        "=field|model|vae|family|file|model_file|text|version|speed_lora|run"
    )
    is_vague = clause.fits("new|vague|best !file|family", "second_pass|face_pass")
    is_meant = name and is_plain and clause.fits("another_model") and not is_vague
    return recipe(part, name=name) if is_meant else None


def read_chain(clause: Clause) -> list[Intent] | None:
    if not clause.fits("chain workflow|workflow_file"):
        return None
    last = clause.all("workflow workflow_file")[-1]
    leads = clause.before(last).all("the article to with chain it and")
    name = last.value or (clause.after(leads[-1]).before(last).trimmed().words if leads else "")
    return [recipe("chain", name=name, first="this" if name and clause.fits("to !earlier") else "auto")]


def read_switch(clause: Clause, context: MessageContext) -> list[Intent] | None:
    node, rest = node_in(clause, context) if clause.fits("request removal|enabling") else ("", clause)
    mode = "active" if clause.fits("enabling") else clause.which("mute bypass remove") or "bypass"
    return [recipe("switch_node", node=node, mode=mode)] if node and rest.fits("~1 =node") else None


_READERS: dict[str, Callable[[Clause, MessageContext, str], Recipe | None]] = {
    **dict.fromkeys(("hires", "upscale"), _enlarging),
    **dict.fromkeys(("controlnet", "reference"), _steering),
    **dict.fromkeys(("img2img", "inpaint"), _from_a_picture),
    **dict.fromkeys(("model", "vae"), _model),
    "outpaint": _outpaint,
    "overlay": _overlay,
}
