"""Turns a clause in either language into concepts and numbers, so that one set of rules reads both."""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

#: Stands in a clause for a stretch that is not to be read as words: a quotation, a file, a prompt.
MARK = "[\ue000-\uf8ff]"

_UNITS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen fifteen sixteen "
    "seventeen eighteen nineteen"
)
_WORD_VALUES = {word: n for n, word in enumerate(_UNITS.split())} | {
    word: 10 * n
    for n, word in enumerate(
        ("twenty", "thirty", "forty", "fifty", "sixty", "seventy", "eighty", "ninety"), 2
    )
}
_HAN_DIGITS = dict(zip("零一二三四五六七八九两", (*range(10), 2), strict=True))
_HAN_UNITS = {"十": 10, "百": 100, "千": 1000}
_WORD = "|".join(sorted(_WORD_VALUES, key=len, reverse=True))
_NUMBER = (
    rf"(?:-?\d{{1,20}}(?:\.\d+)?|\.\d+|(?:half )?a dozen|(?:a|one) hundred|a (?:single|couple of|pair of)"
    rf"|(?:{_WORD})(?:[ -](?:{_WORD}))?(?: and a half| point (?:{_WORD}))?(?![a-z])"
    r"|[零一二两三四五六七八九十][零一二两三四五六七八九十百千]*(?:点[零一二三四五六七八九]+)?)"
)
_PHRASES = {
    "a dozen": 12,
    "half a dozen": 6,
    "a hundred": 100,
    "one hundred": 100,
    "a single": 1,
    "a couple of": 2,
    "a pair of": 2,
}
_MULTIPLES = {
    r"doubl(?:e[sd]?|ing)|twice|翻一?[倍番]|加一?倍|(?<=[加大高])一倍": 2.0,
    r"tripl(?:e[sd]?|ing)": 3.0,
    r"quadruple": 4.0,
    r"halve|halved|(?:in |by )?half|[减砍]半|一半": 0.5,
}
_RESOLUTIONS = {"2k": 1440, "4k": 2160, "8k": 4320, "full hd": 1080, "fhd": 1080, "uhd": 2160}
_SAMPLER = (
    r"(?:k_)?(?:euler|heun(?:pp2)?|dpm(?:pp|\+\+)?(?:[ _]?2(?![\d.]))?|ddim(?![ _]uniform)|ddpm|deis|lcm|p?lms|uni[ _-]?pc|ipndm"
    r"|res[ _]multistep|res_\d[sm]|er[ _]sde|sa[ _]solver|seeds_\d|gradient[ _]estimation)"
    r"(?:[ _]?(?:\+\+|[23]?m|2?s|sde|gpu|heun|ancestral|a(?! (?:bit|little))|cfg[ _]?(?:pp|\+\+)|fast|adaptive|bh2)(?![a-z]))*"
)
_FAMILY = (
    r"(?:sd|stable[ -]diffusion)[ _-]?(?:xl|v?1\.?5|2\.1|3(?:\.5)?)|flux(?:[ .-]?[12](?![\d.]))?|qwen(?:[ -]?image)?|z[ -]?image"
    r"|wan(?: ?2\.?[12])?|hunyuan ?video(?: ?1\.5)?|ltx(?:v|[ -]video|[ -]?2(?:\.3)?)?|hidream|chroma"
    r"|lumina(?: ?2)?|pony|illustrious"
    r"|auraflow|omnigen ?2?|klein|schnell|千问|万相"
)
_VARIANT = (
    r"(?:[ _-]?(?:dev|schnell|turbo|klein|krea|kontext|base|large|medium|edit|lightning|fast|full|25\d\d"
    r"|[\d.]+b)(?![a-z]))*"
)
FAMILY_NAME = rf"(?:{_FAMILY}){_VARIANT}"
_SHAPES = {
    "dimensions": r"(\d{2,5}) ?(?:px)? ?(?:[x×*✕]|by|乘以?) ?(\d{2,5})",
    "ratio": rf"({_NUMBER}) ?(?:[:：比]|by(?= ?\d\b| ?1\d\b| nine| sixteen)) ?({_NUMBER})",
    "range": r"\d+(?:\.\d+)?(?:[-~–]|\.\.)\d+(?:\.\d+)?",
    "resolution": r"(?:480|540|576|720|1080|1440|2160)p|[248]k|full hd|[fu]hd",
    "times": rf"({_NUMBER}) ?(?:[x×]|times|倍|fold)|[x×] ?(\d(?:\.\d+)?)(?!\d)|(?:a )?factor of ({_NUMBER})",
    "percent": rf"({_NUMBER}) ?(?:%|percent)|百分之({_NUMBER})",
    "node": r"(?:node ?#?|节点 ?#?|#)(\d{1,5}(?::\d+)*)(?![\da-f])|(\d+) ?号节点",
    "sampler_name": _SAMPLER,
    "scheduler_name": r"karras|exponential|sgm[ _]?uniform|ddim[ _]uniform|beta|linear[ _]quadratic|kl[ _]optimal|normal|simple",
    "family": FAMILY_NAME,
}
_COST_OF_UNKNOWN = 2
_OTHER = re.compile(rf"{MARK}|[a-z0-9][a-z0-9_'+]*(?:[.-][a-z0-9_]+)*|[^\W\d_]", re.IGNORECASE)


class Token(NamedTuple):
    #: A concept of the vocabulary, one of the shapes, `number`, `mark`, or `word` for all else.
    kind: str
    words: str
    start: int
    value: Any = None


def number_of(words: str) -> float:
    words = words.lower()
    if words in _PHRASES:
        return _PHRASES[words]
    if words[0] in "-.0123456789":
        return float(words) if "." in words else int(words)
    if words.isascii():
        whole, _, tenths = words.removesuffix(" and a half").partition(" point ")
        total = sum(_WORD_VALUES[word] for word in re.split("[ -]", whole))
        return (
            total + _WORD_VALUES[tenths] / 10 if tenths else total + 0.5 if words.endswith("half") else total
        )
    whole, _, decimals = words.partition("点")
    total = digit = 0
    for letter in whole:
        if letter in _HAN_UNITS:
            total, digit = total + (digit or 1) * _HAN_UNITS[letter], 0
        else:
            digit = digit * 10 + _HAN_DIGITS[letter]
    return (
        float(f"{total + digit}.{''.join(str(_HAN_DIGITS[d]) for d in decimals)}")
        if decimals
        else total + digit
    )


@cache
def _patterns() -> list[tuple[str, re.Pattern[str]]]:
    """Each way of saying a concept is a pattern of its own, since an alternation takes the first, not the longest."""
    text = Path(__file__).with_name("vocabulary.txt").read_text(encoding="utf-8").replace("\n |", "|")
    entries = [line.partition(": ") for line in text.splitlines() if line and not line.startswith("#")]
    spoken = [(kind, each.replace(" ", "[ _-]")) for kind, _, ways in entries for each in _alternatives(ways)]
    every = [*_SHAPES.items(), *(("times", way) for way in _MULTIPLES), *spoken, ("number", _NUMBER)]
    # An English word must end where it seems to; digits and Chinese may follow it with no space.
    return [
        (kind, re.compile(rf"(?:{way})(?:(?<![a-z])|(?![a-z]|_[a-z]))", re.IGNORECASE)) for kind, way in every
    ]


def _alternatives(pattern: str) -> Iterator[str]:
    depth = start = 0
    for at, letter in enumerate(pattern + "|"):
        depth += (letter == "(") - (letter == ")")
        if letter == "|" and not depth:
            yield pattern[start:at]
            start = at + 1


def _value(kind: str, found: re.Match[str]) -> Any:
    words, groups = found[0].lower(), [group for group in found.groups() if group]
    if kind == "times" and not groups:
        return next(
            factor
            for way, factor in _MULTIPLES.items()
            if re.compile(way, re.I).match(found.string, found.start())
        )
    if kind in ("dimensions", "ratio"):
        return number_of(groups[0]), number_of(groups[1])
    if kind in ("times", "percent", "number"):
        return number_of(groups[0] if groups else words)
    if kind == "resolution":
        return _RESOLUTIONS.get(words) or int(words[:-1])
    return groups[0] if kind == "node" else None


def tokenize(clause: str, own_names: frozenset[str] = frozenset()) -> list[Token]:
    """The reading with the fewest tokens and unknown words: Chinese has no spaces to go by.

    `own_names` are the workflow's input names, which become tokens of the kind `input`."""
    named = (re.escape(name).replace("_", "[ _]") + "(?![a-z_])" for name in sorted(own_names))
    patterns = [*_patterns(), *(("input", re.compile(name, re.IGNORECASE)) for name in named)]
    best: dict[int, tuple[int, list[Token]]] = {0: (0, [])}
    for at in range(len(clause)):
        if at not in best:
            continue
        cost, tokens = best[at]
        for end, token in (_starting_at(clause, at, patterns) or {at + 1: None}).items():
            total = cost + (0 if token is None else _COST_OF_UNKNOWN if token.kind == "word" else 1)
            if end not in best or total <= best[end][0]:
                best[end] = total, [*tokens, token] if token else tokens
    return best[len(clause)][1]


def _starting_at(
    clause: str, at: int, patterns: list[tuple[str, re.Pattern[str]]]
) -> dict[int, Token | None]:
    """By where each ends."""
    found: dict[int, Token | None] = {}
    for kind, pattern in () if clause[at].isspace() else patterns:
        if (match := pattern.match(clause, at)) and match[0] and match.end() not in found:
            found[match.end()] = Token(kind, match[0], at, _value(kind, match))
    if found and clause[at].isascii():
        return {max(found): found[max(found)]}
    if match := _OTHER.match(clause, at):
        found.setdefault(match.end(), Token("mark" if re.fullmatch(MARK, match[0]) else "word", match[0], at))
    return found
