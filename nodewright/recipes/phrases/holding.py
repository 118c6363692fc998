"""Reads what the user wants left as it is: for this request, or until they say otherwise."""

import re

from nodewright.recipes import SetSeed
from nodewright.recipes.phrases.clause import Clause, Locking, Wish

_ROLES = (
    *(
        "steps",
        "cfg",
        "guidance",
        "denoise",
        "seed",
        "sampler",
        "scheduler",
        "batch",
        "width",
        "height",
        "size",
    ),
    *("frames", "fps", "prompt", "negative", "model", "lora", "vae", "input"),
)
_PARTS = ("lora", "controlnet", "hires", "upscale")
_VALUES = ("number", "dimensions", "ratio", "sampler_name", "recipe")
# "I don't want the LoRA" asks for a change, where "don't add a LoRA" does not.
_UNWANTED = re.compile(
    r"(?i)\b(?:without|no) (?!need|chang|touch|add|us|remov)|n't (?:want|need) the|(?:不要|不用|不需要).*了\s*$"
)


def read_holding(clause: Clause, *, was_negated: bool) -> list[Wish] | None:
    """None where the clause is to be read as an ordinary request."""
    scene = clause.scene
    if clause.has("unlock") or (clause.has("lock") and clause.has("remove")):
        scene.locking = "unlock"
        return [Locking("unlock", what) for what in _subjects(clause) or [""]]
    if clause.has("not") and not _is_unwanted(clause):
        is_lasting = re.search(r"(?i)\bnever\b(?! mind)|\bever\b|from now on|永远|以后|始终", clause.words)
        scene.locking = "lock" if is_lasting and not clause.has("lock", "add", *_VALUES) else "hold"
        note_what_is_kept(clause)
        named = [] if clause.has(*_VALUES, "add") else _roles(clause)
        return [Locking(scene.locking, what) for what in named] or [Locking("hold", "")]
    if clause.has("lock") and not clause.has(*_VALUES, "picture_file"):
        scene.locking = "lock"
        subjects = _subjects(clause) or ([scene.subject] if scene.subject else [])
        if note_what_is_kept(clause):
            return [Locking("hold", "")]
        return [*[SetSeed()] * ("seed" in subjects), *(Locking("lock", what) for what in subjects)] or None
    if clause.has("keep") and not clause.has(
        *_VALUES, "picture_file", "reference", "pose", "fixed", "random", "family", "lock"
    ):
        scene.locking = "hold"
        note_what_is_kept(clause)
        return [Locking("hold", what) for what in _roles(clause) or [""]]
    if was_negated and all(
        token.kind in (*_ROLES, "filler", "character", "composition", "node") for token in clause.tokens
    ):
        note_what_is_kept(clause)
        return [Locking(scene.locking, what) for what in _subjects(clause)]
    if clause.has("keep"):
        note_what_is_kept(clause)
    return None


def _is_unwanted(clause: Clause) -> bool:
    is_dead = clause.has("nodes") and clause.has("remove", "clean")
    return is_dead or (clause.has(*_PARTS) and _UNWANTED.search(clause.words) is not None)


def note_what_is_kept(clause: Clause) -> bool:
    if clause.has("character"):
        clause.scene.keep = "character"
    elif clause.has("composition", "layout"):
        clause.scene.keep = clause.scene.keep or "composition"
    return clause.has("character", "composition")


def _roles(clause: Clause) -> list[str]:
    tokens = clause.all(*_ROLES)
    clause.use(*clause.all("word"))
    return [
        token.words.lower().replace(" ", "_") if token.kind == "input" else token.kind for token in tokens
    ]


def _subjects(clause: Clause) -> list[str]:
    """Roles, or else a node by its number or its title."""
    if nodes := clause.all("node"):
        return [f"#{token.value}" for token in nodes]
    if not clause.has("nodes", "quoted") and clause.has(*_ROLES):
        return _roles(clause)
    if clause.has("character", "composition"):
        return []
    skipped = ("filler", "lock", "unlock", "nodes", "remove", "everything", "workflow", "down")
    title = clause.text_of([token for token in clause.all() if token.kind not in skipped])
    return [f"#{title}"] if title else []
