"""Texts for the user. The English is written where it is used; `locales/` has the other languages."""

import locale
import os
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import Any, Self

from nodewright.locales import Translation, translations

#: "en", or the name of a catalog in `locales/`.
Language = str

_LATIN_WORD = re.compile(r"[A-Za-z]{2,}")
_QUOTED = re.compile(r'"[^"]*"|“[^”]*”|「[^」]*」|`[^`]*`|\S+\.[A-Za-z]\w{1,11}\b')


class Text:
    """Plain text, never markup: whoever shows it escapes all of it.

    It remembers how it was put together, and does so again in the language that it is asked for.
    `Text(en, zh)` is for words that arrive in both languages; our own are made by `msg` and `plural`."""

    def __init__(self, en: str, zh: str) -> None:
        self._en = en
        self._recipe: tuple[Callable[..., str], tuple[Any, ...]] = (_given, ({"en": en, "zh": zh},))

    @classmethod
    def _lazy(cls, render: Callable[..., str], *arguments: object) -> Self:
        text = cls.__new__(cls)
        text._en, text._recipe = render("en", *arguments), (render, arguments)
        return text

    @classmethod
    def same(cls, words: str) -> "Text":
        """Words that have no translation, such as a file name or a server's message."""
        return Text(words, words)

    @classmethod
    def join(cls, parts: Iterable["Text | str"], separator: "Text | None" = None) -> "Text":
        return Text._lazy(_joined, tuple(parts), separator or COMMA)

    @classmethod
    def from_json(cls, saved: Mapping[str, str] | Sequence[str]) -> "Text":
        """Words by language, or the pair of English and Chinese that the first release stored."""
        return Text._lazy(_given, dict(saved)) if isinstance(saved, Mapping) else Text(*saved)

    def to_json(self) -> dict[str, str]:
        """The English, and each language that differs from it."""
        others = {language: self.to(language) for language in translations()}
        return {"en": self._en} | {language: words for language, words in others.items() if words != self._en}

    def format(self, **values: object) -> "Text":
        """Fill in `{placeholders}`, once. A value that is itself a Text follows the language."""
        return Text._lazy(_filled, self, values)

    def map(self, change: Callable[[str], str]) -> "Text":
        """The same change to the words of every language."""
        return Text._lazy(_changed, self, change)

    def to(self, language: Language) -> str:
        """In English where the language is unknown or lacks these words."""
        render, arguments = self._recipe
        return self._en if language == "en" else render(language, *arguments)

    @property
    def en(self) -> str:
        return self._en

    @property
    def zh(self) -> str:
        return self.to("zh")

    def __iter__(self) -> Iterator[str]:
        """`english, chinese = text`, the two languages that the search indexes hold."""
        return iter((self.en, self.zh))

    # In the first release it was a named tuple. It is none, as JSON would then keep only these two languages.
    def __getitem__(self, place: int | slice) -> str | tuple[str, ...]:
        return tuple(self)[place]

    def __len__(self) -> int:
        return 2

    def _asdict(self) -> dict[str, str]:
        return {"en": self.en, "zh": self.zh}

    def __str__(self) -> str:
        return self._en

    def __repr__(self) -> str:
        return f"<Text {self._en!r}>"

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Text) or self._en != other._en:
            return False
        return self._recipe == other._recipe or self.to_json() == other.to_json()

    def __lt__(self, other: "Text") -> bool:
        return self._en < other._en

    def __hash__(self) -> int:
        return hash(self._en)

    def __deepcopy__(self, memo: object) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return Text.from_json, (self.to_json(),)

    @classmethod
    def __get_pydantic_core_schema__(cls, source: object, handler: Any) -> Any:
        from pydantic_core import core_schema as schema

        def checked(saved: Any) -> Text:
            if isinstance(saved, dict) and "en" not in saved:
                raise ValueError("a text needs its English")
            return Text.from_json(saved)

        saved = schema.no_info_after_validator_function(checked, handler(dict[str, str] | tuple[str, str]))
        return schema.json_or_python_schema(
            saved,
            schema.union_schema([schema.is_instance_schema(Text), saved], mode="left_to_right"),
            serialization=schema.plain_serializer_function_ser_schema(Text.to_json),
        )


class _Plural(Text):
    def format(self, **values: object) -> Text:
        return Text._lazy(_counted, *self._recipe[1], values["count"]).format(**values)


def msg(en: str, context: str = "") -> Text:
    """A text that the catalogs translate. `context` tells apart two meanings of the same English."""
    return Text._lazy(_translated, en, context)


def plural(one: str, many: str) -> Text:
    """A text whose form depends on the number given to `format(count=...)`."""
    return _Plural._lazy(_counted, one, many)


def moment(timestamp: float) -> str:
    """A time of this computer's zone, in a form that every language reads."""
    return time.strftime("%Y-%m-%d %H:%M", time.localtime(timestamp))


def per_language(render: Callable[[Language], str]) -> Text:
    """A text that is worked out for each language that it is asked for."""
    return Text._lazy(render)


def set_off(term: Text) -> Text:
    """A Latin term gets a space on each side in a language that is written without spaces."""

    def render(language: Language) -> str:
        words = term.to(language)
        return f" {words} " if words.isascii() and not _space(language) else words

    return per_language(render)


def _given(language: Language, words: Mapping[str, str]) -> str:
    return words.get(language, words["en"])


def _translated(language: Language, english: str, context: str) -> str:
    translation = _translation(language)
    return (translation and translation.find(english, context)) or english


def _counted(language: Language, one: str, many: str, count: object = 2) -> str:
    translation = _translation(language)
    number = count if isinstance(count, int) else 2
    return (translation and translation.find(one, count=number)) or (one if number == 1 else many)


def _filled(language: Language, template: Text, values: Mapping[str, object]) -> str:
    shown = {name: value.to(language) if isinstance(value, Text) else value for name, value in values.items()}
    return template.to(language).format(**shown)


def _joined(language: Language, parts: Sequence[Text | str], separator: Text) -> str:
    return separator.to(language).join(
        part.to(language) if isinstance(part, Text) else part for part in parts
    )


def _changed(language: Language, text: Text, change: Callable[[str], str]) -> str:
    return change(text.to(language))


def _translation(language: Language) -> Translation | None:
    return None if language == "en" else translations().get(language)


def _space(language: Language) -> str:
    translation = _translation(language)
    return "" if translation and not translation.uses_spaces else " "


COMMA = msg(", ")
#: Between two sentences.
SPACE = per_language(_space)


def language_names() -> dict[Language, str]:
    """Every language, by what it calls itself."""
    return {"en": "English"} | {language: each.name for language, each in translations().items()}


def english_name(language: Language) -> str:
    """What to call the language when a model is asked to write in it."""
    translation = _translation(language)
    return translation.english_name if translation else "English"


def detect_language(words: str, default: Language = "en") -> Language:
    """The language that a message is written in, by its script. Quoted prompts and file names do not count."""
    unquoted = _QUOTED.sub(" ", words)
    own_words = unquoted if _LATIN_WORD.match(words.lstrip()) else words
    latin = len(_LATIN_WORD.findall(own_words))
    letters = {}
    for language, each in translations().items():
        # Letters that two languages share count for the one in use, or beside enough of a language's own.
        is_likely = language == default or 2 * _count(each.script, unquoted) >= _count(
            each.shared_script, words
        )
        letters[language] = is_likely * (
            _count(each.script, own_words) + _count(each.shared_script, own_words)
        )
    best = max(letters, key=lambda language: (letters[language], language == default), default=default)
    if letters.get(best, 0) >= max(latin, 1):
        return best
    # A language with no script of its own cannot be told from English, so it stays.
    usual = _translation(default)
    return "en" if latin >= 2 and usual and usual.script else default


def _count(letter: str, words: str) -> int:
    return len(re.findall(letter, words)) if letter else 0


def language_of(locale_name: str | None) -> Language:
    """The language of "ja", "zh-CN", "zh_CN.UTF-8" or, as Windows says, "Chinese (Simplified)_China"."""
    parts = re.findall(r"[a-z]+", (locale_name or "").lower())
    known = {name: language for language, each in translations().items() for name in each.locales}
    return known.get("-".join(parts[:2])) or known.get("".join(parts[:1]), "en")


def system_language() -> Language:
    """`NODEWRIGHT_LANGUAGE`, else the system's."""
    try:
        return language_of(
            os.environ.get("NODEWRIGHT_LANGUAGE") or locale.getlocale()[0] or os.environ.get("LANG")
        )
    except ValueError:
        return "en"
