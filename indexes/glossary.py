"""Reads the ideas in a text, whichever of their English or Chinese words it uses."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, lru_cache
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

from indexes.words import MAX_CACHED_WORDS, STOP, is_chinese, tokens
from nodewright.text import Text

DATA = Path(__file__).parent / "data"

# How many meaningful words apart two ideas may be and still form a third. A request is about one thing.
DOCUMENT_REACH = 3
REQUEST_REACH = 5
FACETS = ("role", "family")
LIGHT_WEIGHT = 0.5

Phrase = tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Idea:
    name: Text
    #: The ideas that it excludes share this; empty for most.
    facet: str
    related: tuple[str, ...]
    weight: float

    @cached_property
    def term(self) -> str:
        return term_of(self.name.en)


class PhraseMatch(NamedTuple):
    """A phrase of the glossary, or a word or a run of Chinese that it lacks."""

    tokens: Phrase
    ideas: tuple[Idea, ...] = ()


def term_of(idea_name: str) -> str:
    """An idea as the keyword index keeps it, unlike any word."""
    return f"#{idea_name}"


class Glossary:
    def __init__(self, folder: Path = DATA) -> None:
        self.ideas: dict[str, Idea] = {}
        filler = (folder / "filler.txt").read_text(encoding="utf-8").split()
        self._phrases: dict[Phrase, tuple[Idea, ...]] = {_phrase(word): () for word in filler}
        self.filler = frozenset(phrase[0] for phrase in self._phrases if len(phrase) == 1)
        #: By the terms of two ideas, those that they form together.
        self.pairs: dict[str, dict[str, list[Idea]]] = {}
        heading = ""
        for line in (folder / "glossary.txt").read_text(encoding="utf-8").splitlines():
            if line.startswith("["):
                heading = line.strip("[]")
            elif line and not line.startswith("#"):
                self._add(line, heading)
        self._beginnings = {phrase[:end] for phrase in self._phrases for end in range(2, len(phrase) + 1)}
        self._alone = lru_cache(MAX_CACHED_WORDS)(self._read_alone)
        self._partners = cache(self._partners_of)
        self._word_terms = lru_cache(MAX_CACHED_WORDS)(self._terms_of_word)

    def _add(self, line: str, heading: str) -> None:
        english, chinese, pairs, related = (*(part.strip() for part in line.split("|")), "", "", "")[:4]
        names, names_zh = english.split(", "), chinese.split()
        name = Text(names[0], (names_zh or names)[0])
        self.ideas[name.en] = idea = Idea(
            name,
            facet=heading if heading in FACETS else "",
            related=tuple(filter(None, related.split(", "))),
            weight=LIGHT_WEIGHT if heading == "light" else 1.0,
        )
        for phrase in {_phrase(words) for words in (*names, *names_zh)}:
            self._phrases[phrase] = (*self._phrases.get(phrase, ()), idea)
        # "a+b" in either order, "a>b" in that order.
        for first, sign, second in (re.split(r"([+>])", pair) for pair in pairs.split(", ") if pair):
            for one, other in {(first, second), (second, first) if sign == "+" else (first, second)}:
                self.pairs.setdefault(term_of(one), {}).setdefault(term_of(other), []).append(idea)

    def spans(self, words: Sequence[str]) -> list[PhraseMatch]:
        """The longest phrase at each place. Filler is left out, and the ends of sentences are kept."""
        found: list[PhraseMatch] = []
        end, unknown_until = 0, -1
        for start, pair in enumerate(pairwise([*words, ""])):
            if start < end:
                continue
            match = self._longest(words, start) if pair in self._beginnings else self._alone(pair[0])
            end = start + len(match.tokens)
            if match.ideas:
                found.append(match)
            elif match.tokens not in self._phrases:
                if is_chinese(pair[0]):
                    match = (
                        PhraseMatch(found.pop().tokens + match.tokens) if unknown_until == start else match
                    )
                    unknown_until = end
                found.append(match)
        return found

    def _read_alone(self, word: str) -> PhraseMatch:
        return PhraseMatch((word,), self.ideas_of(word))

    def _longest(self, words: Sequence[str], start: int) -> PhraseMatch:
        longest = self._alone(words[start])
        for end in range(start + 2, len(words) + 1):
            if (phrase := tuple(words[start:end])) not in self._beginnings:
                break
            if phrase in self._phrases:
                longest = PhraseMatch(phrase, self._phrases[phrase])
        return longest

    def compounds(self, spans: Sequence[PhraseMatch], reach: int) -> Iterator[tuple[Idea, int, int]]:
        """Ideas such as "remove background" that two nearby spans form, with the places of those."""
        for here, span in enumerate(spans):
            if not (span.ideas and (partners := self._partners(span.ideas))):
                continue
            for there, (words, ideas) in enumerate(spans[here + 1 : here + 1 + reach], here + 1):
                if words == (STOP,):
                    break
                for formed in partners:
                    for second in ideas:
                        for idea in formed.get(second.term, ()):
                            yield idea, here, there

    def _partners_of(self, ideas: tuple[Idea, ...]) -> list[dict[str, list[Idea]]]:
        return [self.pairs[idea.term] for idea in ideas if idea.term in self.pairs]

    def literals(self, words: Sequence[str]) -> list[str]:
        """English stems, and each two neighbouring Chinese characters."""
        found = []
        for word, following in zip(words, (*words[1:], STOP), strict=False):
            if not is_chinese(word):
                if word != STOP and word not in self.filler:
                    found.append(word)
            elif is_chinese(following):
                found.append(word + following)
        return found

    def terms(self, text: str) -> set[str]:
        """All that a document can be found by."""
        words, joined = tokens(text)
        spans = self.spans(words)
        found = {idea.term for span in spans for idea in span.ideas}
        found.update(idea.term for idea, _, _ in self.compounds(spans, DOCUMENT_REACH))
        found.update(joined, *map(self._word_terms, {*words}))
        # "SeedVR" may be a word of the glossary.
        found.update(idea.term for word in joined if not is_chinese(word) for idea in self.ideas_of(word))
        return found if text.isascii() else found.union(self.literals(words))

    def _terms_of_word(self, word: str) -> list[str]:
        """A word counts by itself too: "image to video" is also about video."""
        return [] if is_chinese(word) else [*self.literals([word]), *(i.term for i in self.ideas_of(word))]

    def ideas_of(self, word: str) -> tuple[Idea, ...]:
        return self._phrases.get((word,), ())


def _phrase(words: str) -> Phrase:
    return tuple(tokens(words)[0])
