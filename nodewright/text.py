"""Built-in texts, written in English and Chinese side by side where they are used."""

import locale
import os
import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

Language = Literal["en", "zh"]

_HAN = re.compile(r"[\u3400-\u9fff]")
_LATIN_WORD = re.compile(r"[A-Za-z]{2,}")
_QUOTED = re.compile(r'"[^"]*"|“[^”]*”|「[^」]*」|`[^`]*`|\S+\.[A-Za-z]\w{1,11}\b')


class Text(NamedTuple):
    """Plain text, never markup: whoever shows it escapes all of it."""

    en: str
    zh: str

    @classmethod
    def same(cls, words: str) -> "Text":
        """Words that have no translation, such as a file name or a server's message."""
        return cls(words, words)

    @classmethod
    def join(cls, parts: Iterable["Text | str"], separator: "Text | None" = None) -> "Text":
        texts = [part if isinstance(part, Text) else cls.same(part) for part in parts]
        between = separator or COMMA
        return cls(between.en.join(t.en for t in texts), between.zh.join(t.zh for t in texts))

    def format(self, **values: object) -> "Text":
        """Fill in `{placeholders}`, once. A value that is itself a Text follows the language."""
        return Text(
            self.en.format(**{k: v.en if isinstance(v, Text) else v for k, v in values.items()}),
            self.zh.format(**{k: v.zh if isinstance(v, Text) else v for k, v in values.items()}),
        )

    def to(self, language: Language) -> str:
        return self.zh if language == "zh" else self.en

    def __str__(self) -> str:
        return self.en


COMMA = Text(", ", "、")
SPACE = Text(" ", "")


def detect_language(words: str, default: Language = "en") -> Language:
    """The language that a message is written in. Quoted prompts and file names do not count."""
    own_words = _QUOTED.sub(" ", words) if _LATIN_WORD.match(words.lstrip()) else words
    han, latin = len(_HAN.findall(own_words)), len(_LATIN_WORD.findall(own_words))
    if han and han >= latin:
        return "zh"
    return "en" if latin >= 2 else default


def system_language() -> Language:
    """`NODEWRIGHT_LANGUAGE`, else the system's. Windows calls its locales "Chinese (Simplified)_China"."""
    try:
        name = os.environ.get("NODEWRIGHT_LANGUAGE") or locale.getlocale()[0] or os.environ.get("LANG", "")
    except ValueError:
        return "en"
    return "zh" if name.lower().startswith(("zh", "chinese")) else "en"
