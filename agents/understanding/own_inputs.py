"""Reads a word of the lexicon as one of the workflow's inputs, where what it usually speaks of is absent."""

from collections.abc import Collection

from agents.understanding.clause import Clause
from agents.understanding.lexicon import atoms_of, lexicon
from agents.understanding.tokens import Token, key_of
from nodewright.recipes.draft import Draft
from nodewright.semantics.model_files import is_number

_ROLES = {"size": "width", "aspect": "width", "length": "frames", "seconds": "frames"}
#: With one of these in it, a message says itself what its words are about.
_SUBJECTS = "part|file|field|video"


def with_own_inputs(said: Clause, draft: Draft) -> Clause:
    """As "strength" is in a workflow that adds noise and has no LoRA."""
    ids = [token.value for token in said.all("node_id")]
    nodes = [node for node in draft.running if node.id in ids or not ids]
    names = dict.fromkeys(name for node in nodes for name, value in node.values() if is_number(value))

    def read(token: Token) -> Token:
        name = _input_called(token, said, names)
        is_taken = not name or said.without([token]).fits(_SUBJECTS)
        is_taken = is_taken or _has_subject(token, said, draft, is_placed=bool(ids))
        return token if is_taken else token.becomes("setting input plain", name)

    return said.of(map(read, said.tokens))


def _input_called(token: Token, said: Clause, names: Collection[str]) -> str | None:
    """An everyday word needs a number after it. Any word for strength will do for any other."""
    has_number = said.beside(token, 1, "chat to of from colon").has("number")
    if token.has("input") or not (token.has("setting") or (has_number and not token.has("action direction"))):
        return None
    same = [name for name in names if name[3:] and key_of(name) == key_of(token.text)]
    alike = [name for name in names if token.has("strength") and _means_strength(name)]
    return next(iter(same or (alike if has_number or not token.has("plain") else ())), None)


def _means_strength(name: str) -> bool:
    return bool((entry := lexicon().find(atoms_of(name))) and "strength" in entry.tags)


def _has_subject(token: Token, said: Clause, draft: Draft, *, is_placed: bool) -> bool:
    if token.has("strength"):
        return said.fits("+lora|+controlnet|+reference") and not is_placed
    role = next(filter(token.has, lexicon().meanings["setting"]), "")
    is_sampled = token.has("size aspect") and bool(draft.stages)
    return is_sampled or bool(role and draft.settings(_ROLES.get(role, role)))
