"""Whether one value, or one text, is what was asked for."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any, Literal

Outcome = Literal["met", "left", "harmed"]

_WORD = re.compile(r"[a-z0-9]+|[一-鿿]")
_JOINING = {"a", "an", "the", "and", "with", "some", "of", "in", "on", *"的和有一几只条些点着"}
#: Words of the request that have no place in the picture's description.
_LEAKED = re.compile(r"\b(add|prompt|negatives?|please|instead|to)\b|提 示|负 面|加|吧|帮|再|换")
#: As in "a flock of birds flying high overhead".
_MOST_UNASKED_WORDS = 5


def is_right(wanted: Any, old: Any, new: Any) -> bool:
    if isinstance(wanted, list):
        return new in wanted
    if not (isinstance(wanted, str) and isinstance(old, int | float) and isinstance(new, int | float)):
        return bool(new == wanted)
    if wanted[0] in "*+":
        return new == (old * int(wanted[1:]) if wanted[0] == "*" else old + int(wanted[1:]))
    return {"<": old * 0.4 <= new < old, ">": old < new <= old * 2.1, "new": new != old}[wanted]


def has_shape(wanted: float | str, old: Sequence[int], new: Sequence[int]) -> bool:
    if not all(isinstance(side, int) and side > 0 and side % 8 == 0 for side in new):
        return False
    ratio, before = new[0] / new[1], old[0] / old[1]
    if not 0.5 <= new[0] * new[1] / (old[0] * old[1]) <= 2:
        return False
    if isinstance(wanted, str):
        return {"wider": ratio > before, "taller": ratio < before, "portrait": ratio < 0.9}[wanted]
    return abs(ratio / wanted - 1) < 0.06


def words(text: str) -> list[str]:
    return [word for word in _WORD.findall(text.lower()) if word not in _JOINING]


def judge_text(wanted: Mapping[str, Any], old: str, new: str) -> Outcome:
    if "is" in wanted:
        return "met" if _WORD.findall(new.lower()) == _WORD.findall(wanted["is"].lower()) else "harmed"
    before, after = _spaced(old), _spaced(new)
    added, dropped = ([_spaced(phrase) for phrase in wanted.get(key, ())] for key in ("add", "drop"))
    kept = before
    for phrase in dropped:
        kept = kept.replace(phrase, " ")
    rest = iter(after.split())
    unasked = Counter(after.split()) - Counter(before.split()) - Counter("".join(added).split())
    arrived = [after.count(phrase) > kept.count(phrase) for phrase in added]
    if (
        not all(word in rest for word in kept.split())
        or unasked.total() > (_MOST_UNASKED_WORDS if any(arrived) else 0)
        or _LEAKED.search(" ".join(unasked))
    ):
        return "harmed"
    return "met" if all(arrived) and not any(phrase in after for phrase in dropped) else "left"


def _spaced(text: str) -> str:
    return f" {' '.join(words(text))} "
