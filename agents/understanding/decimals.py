"""Reads "4,5" as 4.5 where one value is wanted and it may be a fraction."""

import re
from dataclasses import replace

from agents.understanding.clause import Clause, with_mood
from agents.understanding.tokens import NOTHING, joined

TWO_NUMBERS = re.compile(r"(?<![\d.])(?<!\d,)\d+,(\d+)(?![.,]?\d)")
LIKE_A_DECIMAL = re.compile(r"0,\d+|\d+,(?:5|25|75)")
_MAY_BE_A_DECIMAL = re.compile(r"\d\d?,\d?[1-9]")


def with_decimal(clauses: list[Clause]) -> list[Clause] | None:
    """The clauses with the first two joined, if a decimal comma parted them."""
    if not clauses[1:] or clauses[1].opener.text != ",":
        return None
    first, second, *rest = clauses
    whole, part = first.tokens[-1], second.tokens[0]
    pair = TWO_NUMBERS.match(first.message, whole.start)
    if not (pair and pair.end() == part.end and _MAY_BE_A_DECIMAL.fullmatch(pair[0])):
        return None
    # In "cfg 7,25 steps" each number has a setting of its own.
    named, tail = first.all("setting part lora_file")[-1:], second.after(part)
    is_two = named and tail.fits("^setting-seconds|^picture !quantity")
    subject = first.of(named or tail.tokens[:1])
    if is_two or first.fits("removal") or not (subject.fits("of_a_fraction") or part.has("times")):
        return None
    number = joined(first.message, whole, part, " ".join(part.tags), float(pair[0].replace(",", ".")))
    one = with_mood(replace(first, tokens=(*first.tokens[:-1], number, *tail.tokens), closer=second.closer))
    if LIKE_A_DECIMAL.fullmatch(pair[0]) or tail.tokens or whole.value == 1 or first.fits("to|set|way"):
        return [one, *rest]
    # A bare "cfg 4,8" may as well be a list, so all three become rivals.
    listed = replace(second, opener=NOTHING.becomes("comma"))
    return [one, listed.of([whole]), listed, *rest]
