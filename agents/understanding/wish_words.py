"""The patterns of lexicon/'s folders, with every language's tried in turn."""

import re
import tomllib
from collections import Counter, defaultdict
from functools import cache
from pathlib import Path

#: What stands in a message for a file's name, and for the first quoted text, while patterns are matched.
FILE, FIRST_QUOTE = "\ue000", 0xE001
_MARKS = {"file": FILE, "quote": "[\ue001-\uefff]"}


@cache
def _tables() -> dict[str, dict[str, list[str]]]:
    tables: dict[str, dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    for path in sorted((Path(__file__).parent / "lexicon").glob("*/*.toml")):
        language = tomllib.loads(path.read_text(encoding="utf-8"))
        words = _MARKS | language.pop("words")
        for table, rows in language.items():
            for key, patterns in rows.items():
                tables[table][key] += [_spelt_out(each, words) for each in patterns]
    return tables


@cache
def _patterns(table: str, key: str) -> list[re.Pattern[str]]:
    """Compiled at their first use: all at once would hold up the first answer."""
    return list(map(_compiled, _tables()[table][key]))


def _compiled(pattern: str) -> re.Pattern[str]:
    """A group's name may come twice. It then gets an underscore for each time that it came before."""
    seen: Counter[str] = Counter()

    def renamed(group: re.Match[str]) -> str:
        seen[group[1]] += 1
        return f"(?P<{group[1]}{'_' * (seen[group[1]] - 1)}>"

    return re.compile(re.sub(r"\(\?P<(\w+)>", renamed, pattern), re.IGNORECASE)


def _spelt_out(pattern: str, words: dict[str, str]) -> str:
    return re.sub(r"\{([a-z_]+)\}", lambda name: _spelt_out(words[name[1]], words), pattern)


def keys_of(table: str) -> list[str]:
    return list(_tables()[table])


def find(key: str, text: str, table: str = "patterns") -> re.Match[str] | None:
    return next(filter(None, (pattern.search(text) for pattern in _patterns(table, key))), None)


def taken_out(table: str, key: str, text: str) -> tuple[str, re.Match[str] | None]:
    """The text without the first match, and that match."""
    match = find(key, text, table)
    return text[: match.start()] + text[match.end() :] if match else text, match


def cut(key: str, text: str) -> str:
    for pattern in _patterns("patterns", key):
        text = pattern.sub("", text)
    return " ".join(text.split())


def split(key: str, text: str) -> list[str]:
    pieces = [text]
    for pattern in _patterns("patterns", key):
        pieces = [part for piece in pieces for part in pattern.split(piece)]
    return pieces


def places(key: str, text: str) -> list[re.Match[str]]:
    """Every match, the last first."""
    found = (match for pattern in _patterns("patterns", key) for match in pattern.finditer(text))
    return sorted(found, key=lambda match: (-match.end(), match.start()))


def fitting(table: str, text: str) -> dict[str, re.Match[str]]:
    """The keys of a table that fit, in the table's order."""
    found = ((key, pattern.search(text)) for key in keys_of(table) for pattern in _patterns(table, key)[::-1])
    return {key: match for key, match in found if match}
