"""Reads a whole request: its clauses in turn, and what they leave for one another."""

import re
from dataclasses import replace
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
)
from nodewright.recipes.draft import Draft
from nodewright.recipes.phrases import moods
from nodewright.recipes.phrases.asides import points_back, with_what_is_aside
from nodewright.recipes.phrases.clause import VERBS, Clause, Locking, Scene, Wish
from nodewright.recipes.phrases.free_text import BREAK, mark_literals, mark_prompts, restored
from nodewright.recipes.phrases.holding import note_what_is_kept
from nodewright.recipes.phrases.pieces import Piece, narrowed, pieces_of
from nodewright.recipes.phrases.wishes import (
    TOO_MANY_UNKNOWN,
    goes_on_with,
    is_request,
    note_the_subject,
    pointed_at,
    read_clause,
)
from nodewright.recipes.prompts import typed_prompts

_EDIT_VERB = re.compile(
    r"(?i)(?:(?:change|replace|remove|erase|turn|make|give) (?:the|her|his|their|him|them)|add an?) \w|把.+[换改变]成|去掉"
)
_OF_THE_GRAPH = re.compile(
    r"(?i)\b(?:error|problem|warning|issue|link|wire|connection|changes|note)s?\b|错误|问题|警告|连线"
)
_MOST_CLAUSES = 60


class Reading(NamedTuple):
    wishes: list[Wish]
    #: The words that were not understood, or that ask for something else.
    unclear: str


def read_request(request: str, workflow: Workflow | None = None) -> Reading | None:
    """None where nothing in it asks for a change."""
    scene = _scene(workflow)
    words = mark_literals(request, scene)
    if moods.wants_a_new_workflow(words) or moods.is_a_comparison(words):
        return None
    words = mark_prompts(words, scene, lambda clause: is_request(clause, scene))
    if len(BREAK.findall(words)) > _MOST_CLAUSES:
        return None
    pieces = pieces_of(narrowed(words), scene)
    if (reading := _read_pieces(pieces, scene)) is None and _is_an_edit_instruction(request, pieces, scene):
        return Reading([EditPrompt(request.strip())], "")
    return reading


def _read_pieces(pieces: list[Piece], scene: Scene) -> Reading | None:
    wishes: list[Wish] = []
    unclear: list[Clause] = []
    asides: list[Clause] = []
    is_asking = is_negated = is_elsewhere = False
    for piece in (piece for piece in pieces if piece.clause.has("keep")):
        note_what_is_kept(piece.clause)
    for piece in pieces:
        clause = piece.clause
        is_asking = _is_asking(piece, was_asking=is_asking)
        is_negated = is_negated and not piece.opens_sentence and not clause.has(*VERBS, "number", "recipe")
        is_listed = (
            is_elsewhere and not piece.opens_sentence and clause.has("number") and not clause.has(*VERBS)
        )
        is_elsewhere = is_listed or moods.is_for_another(piece.words)
        if is_asking or is_elsewhere or clause.has("range"):
            unclear.append(clause)
            note_the_subject(clause)
            continue
        if asides and not piece.opens_sentence and not wishes and goes_on_with(asides[-1], clause):
            unclear.append(clause)
            continue
        found, is_negated = read_clause(clause, was_negated=is_negated)
        if not found and asides and points_back(piece.words):
            found = pointed_at(asides[-1], clause)
        wishes += found or []
        asides += [] if found else [clause]
        if found is None or (found and _has_leftovers(clause)):
            unclear.append(clause)
    wishes = with_what_is_aside(wishes, asides)
    unclear = [clause for clause in unclear if clause.all()]
    if not wishes or (unclear and all(isinstance(w, Locking) and w.action == "hold" for w in wishes)):
        return None
    wishes = [replace(w, keep=scene.keep) if isinstance(w, Restyle) and scene.keep else w for w in wishes]
    return Reading(
        _in_working_order(wishes), ", ".join(restored(each.words, scene).strip() for each in unclear)
    )


def _is_an_edit_instruction(request: str, pieces: list[Piece], scene: Scene) -> bool:
    """An edit model takes "change her hair to blonde" as it stands."""
    return (
        scene.edits_picture
        and not _OF_THE_GRAPH.search(request)
        and _EDIT_VERB.match(request.strip()) is not None
        and all(
            p.clause.describes_a_picture() and not (p.is_asked or moods.is_remark(p.words)) for p in pieces
        )
    )


def _has_leftovers(clause: Clause) -> bool:
    """Many unknown words, or a number that no recipe took."""
    numbers = (token for token in clause.all("number") if token.words[0].isdigit())
    return clause.unknown() >= TOO_MANY_UNKNOWN or any(numbers)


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
    positive, negative = (" ".join(typed_prompts(draft, side).values()) for side in ("positive", "negative"))
    names = {
        name
        for node in draft.running
        for name, _ in node.values()
        if re.fullmatch(r"[a-z][a-z_\d]{3,40}", name)
    }
    models = (*draft.files("checkpoints"), *draft.files("diffusion_models"))
    return Scene(
        *(positive, negative, frozenset(names - {"value", "type"}), draft.files("loras"), models),
        has_controlnet=any("controlnet" in node.type.lower() for node in draft.running),
        edits_picture=bool(draft.stages) and draft.first.edits_picture,
        node_types=frozenset(name.lower() for name in workflow.catalog),
    )


def _is_asking(piece: Piece, *, was_asking: bool) -> bool:
    if moods.is_polite(piece.words):
        return False
    if moods.is_question(piece.words):
        return True
    is_command = piece.clause.first() in (*VERBS, "upscale", "recipe") or piece.words.lstrip().startswith(
        "把"
    )
    if piece.opens_sentence:
        return piece.is_asked and not is_command and not moods.is_remark(piece.words)
    return was_asking
