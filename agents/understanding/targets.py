"""Finds the node or the sampling pass that some words refer to."""

from typing import Any

from agents.understanding.clause import Clause
from agents.understanding.context import MessageContext
from agents.understanding.tokens import key_of
from tools.canvas.selection import the_selected

_LONGEST_TITLE = 8
_STAGES = {"face_pass": "face", "first_pass": "first", "second_pass": "second", "hires": "second"}
_STAGES |= {"upscale": "upscale"}


def node_in(clause: Clause, context: MessageContext) -> tuple[str, Clause]:
    """The id or the name of the node that a clause speaks of, and the clause without it."""
    if token := clause.first("node_id"):
        return token.value, clause.without([token])
    for count in range(_LONGEST_TITLE, 0, -1):
        for at in range(len(clause.tokens) - count + 1):
            span = clause.of(clause.tokens[at : at + count])
            words = "detailer" if count == 1 and span.fits("face_pass") else span.words
            if ids := _nodes_called(words, span, clause, context):
                one = the_selected(ids, context.selected) if ids[1:] else ids[0]
                return one or words, clause.without(span.tokens)
    return "", clause


def _nodes_called(words: str, span: Clause, clause: Clause, context: MessageContext) -> list[str]:
    """By a whole title or type. A part of one will do where the words cannot be everyday ones."""
    key, is_long = key_of(words), bool(span.tokens[1:])
    if not all(key_of(span.tokens[end].text) for end in (0, -1)):
        return []
    is_named = is_long or span.fits("word|machinery") or clause.fits("node") or words[1:] != words[1:].lower()
    if is_named and key in context.nodes:
        return context.nodes[key]
    is_technical = span.fits("machinery|node_like !second_pass") or clause.beside(span.tokens[-1], 1).has(
        "node"
    )
    is_part = key[3:] and span.trimmed() == span and (is_technical or (is_long and span.fits("word")))
    return list({i: 0 for name, ids in context.nodes.items() if is_part and key in name for i in ids})


def stage_in(clause: Clause) -> Any:
    return _STAGES[clause.which(" ".join(_STAGES))]


def place_in(clause: Clause, context: MessageContext) -> tuple[dict[str, Any], Clause]:
    """Where a setting is meant, as arguments of its recipe, and the clause without those words."""
    if clause.fits("+detailer scope denoise|steps|cfg"):
        return {"stage": "face"}, clause.without("face_pass scope")
    if clause.fits("denoise @upscale|@hires +just_changed !node_id|first_pass|face_pass|stray|upscale|hires"):
        return {"stage": "second" if clause.fits("@hires") else "upscale"}, clause
    if clause.fits("!node_id") and (kind := clause.which(" ".join(_STAGES))):
        return {"stage": stage_in(clause)}, clause.without(
            f"{kind} tile" + " sampler" * clause.fits("quantity")
        )
    node, rest = node_in(clause, context) if clause.fits("node_id|stray") else ("", clause)
    return ({"node": node}, rest) if node and rest.fits("setting|option") else ({}, clause)


def without_counts(clause: Clause) -> Clause:
    """In "the two LoRAs" the number is no value."""
    counts = [
        token
        for token in clause.all("number")
        if token.value in (2, 3, 4)
        and not clause.beside(token, -1).has("setting to by")
        and clause.beside(token, 1, "article").has("lora controlnet sampler")
    ]
    counts += [after for token in counts if (after := clause.beside(token, 1, "")).has("article")]
    return clause.of(t.becomes("pointer all") if t in counts else t for t in clause.tokens)
