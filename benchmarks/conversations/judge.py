"""A verdict on each turn, against the state that the turns before it really left."""

import json
import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from benchmarks.conversations.cases import Conversation, Json, Turn, state_of, template_paths
from benchmarks.conversations.changes import Comparison
from benchmarks.conversations.replies import lacks_in_reply, stem
from benchmarks.conversations.states import State
from benchmarks.conversations.values import Outcome
from nodewright.graph.catalog import Catalog

OUTCOMES: tuple[Outcome, ...] = ("met", "left", "harmed")


class Verdict(NamedTuple):
    outcome: Outcome
    why: Sequence[str] = ()


def _verdict(harms: Sequence[str], lacks: Sequence[str]) -> Verdict:
    return Verdict("harmed" if harms else "left" if lacks else "met", [*harms, *lacks])


class Judge:
    """Follows one conversation."""

    def __init__(self, conversation: Conversation, catalog: Catalog) -> None:
        self._places = conversation.labels.get("places", {})
        self._catalog = catalog
        self._starts: list[State] = []
        self._has_missed = False
        self._last_reply = ""

    def __call__(self, turn: Turn, before: State, after: State, reply: str) -> Verdict:
        self._starts.append(before)
        try:
            verdict = self._graph(turn, before, after, reply)
        except (KeyError, TypeError) as error:
            verdict = Verdict("harmed", [f"a labelled input is gone, or holds another type: {error!r}"])
        if verdict.outcome != "harmed":
            verdict = _verdict([], [*verdict.why, *lacks_in_reply(turn, reply, self._places, after)])
        self._has_missed |= verdict.outcome != "met"
        self._last_reply = reply
        return verdict

    def _graph(self, turn: Turn, before: State, after: State, reply: str) -> Verdict:
        wants = turn.wants
        if "makes" in wants:
            return _made(wants, before, after, reply)
        if wants.get("among") == "templates":
            return self._picked_template(wants["pick"], before, after)
        if wants.get("among") == "loras":
            return self._picked_lora(wants["pick"], before, after, reply)
        if turn.asks_for_change and after.same_as(before):
            return Verdict("left", ["nothing changed"])
        if "back" in wants:
            return self._undone(wants, before, after)
        return self._compared(wants, before, after)

    def _compared(self, wants: Json, before: State, after: State) -> Verdict:
        comparison = Comparison(wants, self._places, before, after)
        return _verdict(comparison.harms, comparison.lacks)

    def _undone(self, wants: Json, before: State, after: State) -> Verdict:
        verdict = self._compared(wants, self._starts[wants["back"] - 1], after)
        # After a miss, the last change is an earlier one than the user has in mind.
        others = self._starts if self._has_missed else [before]
        if verdict.outcome == "harmed" and any(
            self._compared(wants, start, after).outcome != "harmed" for start in others
        ):
            return Verdict("left", ["the change that was meant was not undone"])
        return verdict

    def _picked_template(self, number: int, before: State, after: State) -> Verdict:
        if after.same_as(before):
            return Verdict("left", ["nothing changed"])
        for name in _templates_in(self._last_reply)[number - 1 : number]:
            offered = state_of(json.loads(template_paths()[name].read_bytes()), self._catalog)
            if _classes(offered) == _classes(after):
                return Verdict("met")
        return Verdict("harmed", [f"not number {number} of {_templates_in(self._last_reply)}"])

    def _picked_lora(self, number: int, before: State, after: State, reply: str) -> Verdict:
        installed = {stem(file) for file in self._catalog.files.get("loras", ())}
        names = (
            stem(word) if word.endswith(".safetensors") else word
            for word in _names_in(self._last_reply)
            if word.endswith(".safetensors") or word in installed
        )
        offers = list(dict.fromkeys(names))
        if len(offers) < number:
            return _verdict(self._compared({}, before, after).why, ["no such offer"])
        if (name := offers[number - 1]) in installed:
            return self._compared({"loras": {name: "any"}}, before, after)
        # A download needs a click, so the reply can only offer it again.
        is_singled_out = [offer for offer in offers if offer in reply] == [name]
        return _verdict(
            self._compared({}, before, after).why, [] if is_singled_out else [f"not about {name}"]
        )


def _made(wants: Json, before: State, after: State, reply: str) -> Verdict:
    offers = _templates_in(reply) if "or_offers" in wants else []
    if any(re.search(wants["or_offers"], name) for name in offers):
        return Verdict("met")
    if after.same_as(before):
        return Verdict("left", ["no workflow"])
    made = str(after.nodes)
    return _verdict(
        [f"the workflow has no {each}" for each in wants["makes"] if not re.search(each, made, re.I)], []
    )


def _names_in(reply: str) -> list[str]:
    return [word.rstrip(".") for word in re.findall(r"[\w.-]+", reply, re.ASCII)]


def _templates_in(reply: str) -> list[str]:
    return [name for name in dict.fromkeys(_names_in(reply)) if name in template_paths()]


def _classes(state: State) -> Counter[str]:
    return Counter(node.type for node in state.nodes.values())
