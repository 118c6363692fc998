"""Cuts a message into tokens, by the longest match over the lexicon and the names that this install has."""

import re
import unicodedata
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import islice
from typing import Any, NamedTuple

from agents.understanding.grammar import grammar, is_any
from agents.understanding.lexicon import ATOM, LexiconEntry, atoms_of, lexicon
from indexes.words import is_chinese

_QUOTED = re.compile(r'"([^"]*)"|“([^”"]*)[”"]|「([^」]*)」|`([^`]+)`|(?<![a-z\d])\'(.+?)\'(?![a-z\d])')
_FILE = re.compile(
    r"[a-z\d][a-z\d_.+/\\-]*\.(?:(png|jpe?g|webp|bmp)|(json)|safetensors|ckpt|pth?|gguf|sft|bin)(?![a-z])"
)
_NODE = re.compile(r"#(\d+(?::\d+)*)(?![\da-f])|#?(\d+(?::\d+)*\.[a-z]+(?:_[a-z]+)*)(?= ?=)")
_PLACE = re.compile(r"#?(\d+(?::\d+)*\.[a-z]\w*)", re.ASCII)
_DECIMAL_COMMA = re.compile(r"(?<![\d,.])0,(\d\d?)(?![\d,]|\.\d)")
_LIST_MARK = re.compile(r"(?<![\da-z.:])\d[.)、](?!\d|$)")
_FIRST_MARK = re.compile(r"(?:^|[\n:]\s*)1[.)、](?!\d)")
_LONGEST_PHRASE, _LONGEST_NAME = 7, 16
_SMALLEST_SIDE, _LONGEST_RATIO = 64, 32
_SPOKEN_RATIOS = {(16, 9), (4, 3), (3, 2), (5, 4), (21, 9), (1, 1), (2, 1)}
_SPELT_AS_A_FILE = re.compile(r"\S*(?:_|[a-z\d]-?[A-Z]|-\S+-)\S*")
_SPELT_AS_A_NAME = re.compile(r"[^\W_][^,]*(?:[^\W_]|\+)")
_DECADE = re.compile(r"(?:1[89]|20)\d0s")
_JOINER = re.compile(r"(?<=\w)[-_](?=\w)")
_SPELT_AS_A_NODE = re.compile("[a-z][A-Z]")


def _decimals(digits: float) -> float:
    return float(f"0.{abs(digits):.0f}")


#: What a number and the word beside it make, and its value.
_AFTER_A_NUMBER: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "percent": ("amount percentage", lambda number: number / 100),
    "and_a_half": ("amount number", lambda number: number + 0.5),
    "lines": ("shape short_side", round),
    "thousand": ("shape short_side", {2: 1440, 4: 2160}.get),
    "gigabytes": ("command memory", str),
    "numbered": ("name node_id", "{:.0f}".format),
}
_BEFORE_A_NUMBER: dict[str, tuple[str, Callable[[Any], Any]]] = {
    "sign": ("amount number", lambda number: -number),
    "point": ("amount number", _decimals),
    "percent_of": _AFTER_A_NUMBER["percent"],
    "node": _AFTER_A_NUMBER["numbered"],
    "nth": ("amount ordinal counted", lambda number: round(number) if number < 100 else None),
}


@dataclass(frozen=True)
class Token:
    #: Its classes and meanings. One that the lexicon does not know is a "word".
    tags: frozenset[str]
    start: int
    end: int
    text: str
    value: Any = None

    def has(self, kinds: str) -> bool:
        return is_any(self.tags, kinds)

    def becomes(self, tags: str, value: Any = None) -> "Token":
        return replace(self, tags=frozenset(tags.split()), value=value)


NOTHING = Token(frozenset(), 0, 0, "")


class Names(NamedTuple):
    """What things are called here, each by its `key_of`."""

    #: Samplers, schedulers, families and inputs.
    whole: Mapping[str, LexiconEntry] = {}
    #: Every run of words in a model file's name: the files that have it, by the part that takes them.
    files: Mapping[str, Mapping[str, list[str]]] = {}
    #: The prompts' words, which are never taken for slips.
    spelt: frozenset[str] = frozenset()
    #: Each NODE.INPUT, by its lower case.
    places: Mapping[str, str] = {}


def is_latin(words: str) -> bool:
    return not any(map(is_chinese, words))


def key_of(words: str) -> str:
    return re.sub(r"[\W_]", "", words.casefold().replace("++", "pp"))


def joined(message: str, first: Token, last: Token, tags: str, value: Any = None) -> Token:
    return Token(frozenset(tags.split()), first.start, last.end, message[first.start : last.end], value)


def tokenize(message: str, names: Names) -> list[Token]:
    found: list[Token] = []
    for token in _with_files(message, list(_scan(message, names)), names):
        is_hyphen = token.text == "-" and token.has("filler") and not (found and found[-1].text[-1].isdigit())
        is_pause = token.has("comma") and token.text.isspace() and _awaits_a_value(found)
        found += [] if is_hyphen or is_pause else [token]
        while found and (merged := _compound(message, *[NOTHING, NOTHING, *found][-3:])):
            found = [*(each for each in found if each.end <= merged.start), merged]
    return list(map(_in_context, [NOTHING, *found], found, [*found[1:], NOTHING]))


def _awaits_a_value(tokens: list[Token]) -> bool:
    """As after "换成" and "提示词里加上", where a space sets off the value and ends no clause."""
    last, before = [NOTHING, NOTHING, *(each for each in tokens[-4:] if not each.has("in chat also"))][:-3:-1]
    is_led_to = last.has("to") and before.has("set replace")
    return is_led_to or (last.has("add remove to set") and before.has("field"))


@lru_cache(maxsize=4096)
def _folded(letter: str) -> str:
    """Lower case and half width, letter for letter, so that places stay the same."""
    plain = unicodedata.normalize("NFKC", lexicon().variants.get(letter, letter)).lower()
    return plain if len(plain) == 1 else letter


def _scan(message: str, names: Names) -> Iterator[Token]:
    text, at = "".join(map(_folded, message)), 0
    while atom := ATOM.search(text, at):
        start, gap = atom.start(), text[at : atom.start()]
        # Chinese has no spaces of its own, so one stands for a comma.
        if "\n" in gap or (gap and at and is_chinese(text[at - 1]) and is_chinese(text[start])):
            yield Token(frozenset({"break", "stop" if "\n" in gap else "comma"}), at, start, gap)
        at, entry = _literal(message, text, start, names) or _longest(text, start, names)
        yield Token(frozenset(entry.tags), start, at, message[start:at], entry.value)


def _literal(message: str, text: str, start: int, names: Names) -> tuple[int, LexiconEntry] | None:
    if quoted := _QUOTED.match(text, start):
        return quoted.end(), LexiconEntry({"text"}, message[slice(*quoted.span(quoted.lastindex or 0))])
    if file := _FILE.match(text, start):
        kind = "image_file" if file[1] else "workflow_file" if file[2] else "model_file"
        return file.end(), LexiconEntry({"name", kind}, message[start : file.end()])
    if decimal := _DECIMAL_COMMA.match(text, start):
        return decimal.end(), LexiconEntry({"amount", "number"}, float(f"0.{decimal[1]}"))
    if (mark := _LIST_MARK.match(text, start)) and _FIRST_MARK.search(text):
        return mark.end(), LexiconEntry({"break", "stop"})
    if (place := _PLACE.match(text, start)) and place[1] in names.places:
        return place.end(), LexiconEntry({"setting", "input"}, names.places[place[1]])
    if node := _NODE.match(text, start):
        return node.end(), LexiconEntry(
            {"name", "node_id"} if node[1] else {"setting", "input"}, node[1] or node[2]
        )
    if (
        text[start] in ",-"
        and not text[start - 1 : start].isalnum()
        and text[start + 1 : start + 2].isdigit()
    ):
        return start + 1, LexiconEntry({"break", "comma"} if text[start] == "," else {"sign"})
    if text[max(start - 1, 0) : start + 2] == " - " or text[start] == ",":
        return start + 1, LexiconEntry({"break", "comma"})
    return None


def _matches(text: str, start: int, names: Names) -> Iterator[tuple[int, LexiconEntry]]:
    """Every phrase and name that begins here, the longest last."""
    for count, atom in enumerate(islice(ATOM.finditer(text, start, start + 80), _LONGEST_NAME)):
        spelt = text[start : atom.end()]
        entry = lexicon().find(atoms_of(_JOINER.sub(" ", spelt))) if count < _LONGEST_PHRASE else None
        name = names.whole.get(key_of(spelt)) if _SPELT_AS_A_NAME.fullmatch(spelt) else None
        if name and not (entry and "input" in name.tags):
            entry = LexiconEntry(name.tags | (entry.tags if entry else set()), name.value)
        if entry:
            yield atom.end(), entry


def _longest(text: str, start: int, names: Names) -> tuple[int, LexiconEntry]:
    words, found = lexicon(), list(_matches(text, start, names))
    if found[1:] and is_chinese(text[start]):
        # With no spaces, a long word may eat the start of the next, so the pair that reaches furthest wins.
        found.sort(key=lambda each: max((end for end, _ in _matches(text, each[0], names)), default=each[0]))
    first = next(ATOM.finditer(text, start))[0]
    for numeral in filter(None, (pattern.match(text, start) for pattern in words.numerals)):
        if not found or numeral.end() > found[-1][0]:
            return numeral.end(), _chinese_number(numeral[0])
    if found:
        return found[-1]
    if first[-1].isdigit() and first.isascii():
        return start + len(first), LexiconEntry(
            {"amount", "number"}, float(first) if "." in first else int(first)
        )
    mended = words.mended(first) if first.isascii() and first not in names.spelt else None
    return start + len(first), mended or LexiconEntry({"word"} if first[0].isalnum() else {"filler"})


def _chinese_number(numeral: str) -> LexiconEntry:
    import cn2an  # type: ignore[import-untyped]  # Slow to load, and English has no use for it.

    try:
        return LexiconEntry({"amount", "number"}, cn2an.cn2an(numeral, "smart"))
    except (ValueError, KeyError):
        return LexiconEntry({"word"})


def _with_files(message: str, tokens: list[Token], names: Names) -> Iterator[Token]:
    """Joins runs of words from model files' names. Unless spelt like a file name, they stay plain words too."""
    at = 0
    while at < len(tokens):
        token, length = tokens[at], 1
        for count in range(min(_LONGEST_NAME, len(tokens) - at), 0, -1):
            span = tokens[at : at + count]
            words = message[token.start : span[-1].end]
            bare = words.rpartition(".")[0] if count == 1 and token.has("model_file") else words
            files = names.files.get(key_of(re.split(r"[/\\]", bare)[-1])) if words.isascii() else None
            if files and (tags := _as_a_name(span, words, is_model="base_file" in files)):
                token, length = joined(message, token, span[-1], " ".join([tags, *files]), files), count
                break
        yield token
        at += length


def _as_a_name(span: list[Token], words: str, *, is_model: bool) -> str:
    own = " ".join(() if span[1:] else span[0].tags)
    if any(token.has("text comma ask") for token in span) or not (words[0] + words[-1]).isalnum():
        return ""
    is_one_word = not span[1:] and not span[0].has("word")
    if span[0].has("model_file") or (_SPELT_AS_A_FILE.fullmatch(words) and not is_one_word):
        return f"file name {own}"
    # A number after a LoRA's name is its strength, and after a model's its version.
    ends = "filler link break lora" + " amount" * (not is_model)
    is_framed = span[0].has("light-pixels amount add use") or span[-1].has(ends)
    return (
        "" if is_framed or not any(token.has("word content pixels") for token in span) else f"file word {own}"
    )


def _compound(message: str, first: Token, middle: Token, last: Token) -> Token | None:
    """What the last two or three tokens make together: 1024 x 768, 16:9, 50%, 720p, node 5, twenty five."""
    if first.has("number ratio") and last.has("number") and (made := _of_two_numbers(first, middle, last)):
        return joined(message, first, last, *made)
    for number, unit, table in ((middle, last, _AFTER_A_NUMBER), (last, middle, _BEFORE_A_NUMBER)):
        is_counted = number.has("number-range") and not (unit.has("nth") and first.has("setting"))
        for kind in (kind for kind in table if is_counted and unit.has(kind)):
            tags, read = table[kind]
            if (value := read(number.value)) is not None:
                return joined(message, middle, last, tags, value)
    is_spelt = middle.text.isalpha() and last.text.isalpha() and middle.has("number") and last.has("number")
    if is_spelt and middle.value % 10 == 0 < last.value < 10:
        return joined(message, middle, last, "amount number", middle.value + last.value)
    is_snake = middle.text == "_" and last.start - first.end == 1 and is_latin(first.text + last.text)
    if is_snake and not last.has("lora") and (first.has("word") or last.has("word")):
        return joined(message, first, last, "word snake_case")
    # Such as A1111 and 85mm.
    is_glued = middle.end == last.start and is_latin(middle.text + last.text)
    pairs = (
        (middle.has("word-file article"), last.has("number")),
        (middle.has("number"), last.has("word thousand millimetres")),
        (middle.has("number"), bool(_DECADE.fullmatch(middle.text + last.text))),
    )
    return joined(message, middle, last, "word") if is_glued and any(map(all, pairs)) else None


def _of_two_numbers(first: Token, link: Token, last: Token) -> tuple[str, Any] | None:
    if first.has("ratio range"):
        return ("amount option range", f"{first.value}:{last.value}") if link.text == ":" else None
    pair = (first.value, last.value)
    if link.has("cross") and min(pair) >= _SMALLEST_SIDE:
        return "shape dimensions", tuple(map(round, pair))
    if link.text == "/" and last.value == 10:
        return "filler praise", None
    is_usual = (max(pair), min(pair)) in _SPOKEN_RATIOS
    if link.has("cross colon") and (is_usual or (not link.has("by") and max(pair) <= _LONGEST_RATIO)):
        return "shape ratio", "{:g}:{:g}".format(*pair)
    return ("amount number", pair[0] + _decimals(pair[1])) if link.has("point") else None


def _in_context(before: Token, token: Token, after: Token) -> Token:
    """Settles the few words whose class depends on a neighbour, by the grammar's `neighbours`."""
    sides = {"word": _traits(token, before), "before": _traits(before, after), "after": _traits(after, token)}
    for row in grammar()["neighbours"]:
        terms = ((tags, term) for side, tags in sides.items() for term in row.get(side, "").split())
        if all(is_any(tags, term.lstrip("!")) != term.startswith("!") for tags, term in terms):
            tags = set(row["becomes"].split()) if "becomes" in row else token.tags - set(row.get("loses", ()))
            return replace(token, tags=frozenset({*tags, *row.get("gains", ())} or {"filler"}))
    return token


def _traits(token: Token, other: Token) -> frozenset[str]:
    """Its tags, and how it is written."""
    traits = {
        "nothing": token is NOTHING,
        "latin": is_latin(token.text),
        "glued": token.start == other.end,
        "repeated": token.text == other.text,
        "side_length": token.has("number") and token.value >= _SMALLEST_SIDE,
        "usual_factor": token.text in ("2", "3", "4", "8"),
        "contracted": token.text.endswith(("'s", "’s")),
        "ends_in_ed": token.text.endswith("ed"),
        "camel_case": bool(_SPELT_AS_A_NODE.search(token.text)),
    }
    return token.tags | set(filter(traits.get, traits))
