"""A BM25 index over weighted fields, whose terms are words and the glossary's ideas."""

import io
import math
import zipfile
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from string import ascii_lowercase

import numpy as np
from numpy.typing import NDArray

from indexes.glossary import Glossary
from ingest.records import Record, lines
from nodewright.config.home import write_atomically

Scores = NDArray[np.float32]

#: A field's weight, and the number of terms up to which each counts in full.
NAME, PURPOSE, KEYWORDS, SUMMARY, DETAILS = (2.2, 12), (2.2, 45), (1.2, 20), (1.0, 40), (0.3, 60)
# With no words of ours, the summary is all that says what a thing is for.
ONLY_SUMMARY = (1.5, 40)
SATURATION = 1.4
# A word that one document happens to use must not outweigh the subject of the request.
MAX_RARITY = 5.5
MIN_RESPELLED_LENGTH, MAX_RESPELLED_LENGTH = 6, 30
_LINES_REMEMBERED = 4096


@dataclass(frozen=True)
class KeywordIndex:
    size: int
    #: Each term's place in `starts`, which gives its slice of `rows` and `strengths`.
    places: dict[str, int]
    starts: NDArray[np.int64]
    rows: NDArray[np.int32]
    strengths: Scores

    @classmethod
    def build(cls, records: Sequence[Record], glossary: Glossary) -> "KeywordIndex":
        places: dict[str, int] = {}
        columns, rows, weights = [], [], []
        # No phrase runs over the end of a line, and categories, packs and titles come again and again.
        terms_of_line = lru_cache(_LINES_REMEMBERED)(glossary.terms)
        for row, record in enumerate(records):
            for term, weight in _weighted_terms(record, terms_of_line).items():
                columns.append(places.setdefault(term, len(places)))
                rows.append(row)
                weights.append(weight)
        by_term = np.array(columns, np.int64)
        order = np.argsort(by_term, kind="stable")
        raw = np.array(weights, np.float32)[order]
        starts = np.searchsorted(by_term[order], np.arange(len(places) + 1))
        return cls(len(records), places, starts, np.array(rows, np.int32)[order], raw / (raw + SATURATION))

    @classmethod
    def load(cls, path: Path, stamp: str) -> "KeywordIndex | None":
        """None unless the file is whole and was saved with this stamp."""
        try:
            with np.load(io.BytesIO(path.read_bytes())) as saved:
                if str(saved["stamp"]) != stamp:
                    return None
                terms = saved["terms"].tobytes().decode().split("\n")
                places = {term: place for place, term in enumerate(terms) if term}
                return cls(int(saved["size"]), places, saved["starts"], saved["rows"], saved["strengths"])
        except (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile):
            return None

    def save(self, path: Path, stamp: str) -> None:
        packed = io.BytesIO()
        terms = np.frombuffer("\n".join(self.places).encode(), np.uint8)
        np.savez(
            packed,
            stamp=stamp,
            size=self.size,
            terms=terms,
            starts=self.starts,
            rows=self.rows,
            strengths=self.strengths,
        )
        write_atomically(path, packed.getvalue())

    def strength(self, term: str) -> Scores:
        """How much each document is about the term, from 0 to nearly 1."""
        found = np.zeros(self.size, np.float32)
        postings = self._postings(term)
        found[self.rows[postings]] = self.strengths[postings]
        return found

    def rarity(self, term: str) -> float:
        # A passing mention counts as a part of a document.
        holders = float(np.minimum(self.strengths[self._postings(term)] * 2, 1).sum())
        return min(math.log(1 + (self.size - holders + 0.5) / (holders + 0.5)), MAX_RARITY)

    def respelled(self, word: str) -> str:
        """Correct a long unknown word to the commonest indexed term that is one typo away."""
        if word in self.places or len(word) < MIN_RESPELLED_LENGTH or not (word.isascii() and word.isalpha()):
            return word
        cuts = [(word[:at], word[at:]) for at in range(1, min(len(word), MAX_RESPELLED_LENGTH) + 1)]
        slips = {head + tail[1::-1] + tail[2:] for head, tail in cuts} | {
            head + tail[1:] for head, tail in cuts
        }
        slips |= {head + letter + tail for head, tail in cuts for letter in ascii_lowercase}
        return min(sorted(slips & self.places.keys()), key=self.rarity, default=word)

    def _postings(self, term: str) -> slice:
        place = self.places.get(term)
        return slice(0, 0) if place is None else slice(self.starts[place], self.starts[place + 1])


def _weighted_terms(record: Record, terms_of_line: Callable[[str], set[str]]) -> dict[str, float]:
    weights: dict[str, float] = {}
    for text, (weight, length) in _fields(record):
        if terms := set[str]().union(*map(terms_of_line, text.split("\n"))):
            share = weight * min(1.0, length / len(terms)) ** 0.5
            for term in terms:
                weights[term] = weights.get(term, 0.0) + share
    return weights


def _fields(record: Record) -> Iterator[tuple[str, tuple[float, int]]]:
    yield lines(record.id, *record.title), NAME
    yield lines(*record.purpose), PURPOSE
    yield record.keywords, KEYWORDS
    yield lines(*record.summary), SUMMARY if record.purpose.en else ONLY_SUMMARY
    yield lines(record.details, record.pack), DETAILS
