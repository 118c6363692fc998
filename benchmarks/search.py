"""Recall, speed and memory of search, from a first build in a new data folder.

    python -m benchmarks.search [--catalog FILE] [--misses]

It fetches Manager's lists and the embedding model. `--home` keeps the build for another run."""

import argparse
import asyncio
import statistics
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from fnmatch import fnmatchcase
from pathlib import Path
from typing import NamedTuple, cast

import numpy as np

from indexes.glossary import Glossary
from indexes.keywords import KeywordIndex
from indexes.knowledge import Knowledge
from indexes.query import Query
from indexes.refresh import Refresher
from indexes.words import is_chinese, tokens
from ingest.records import NO_TEXT, Kind
from ingest.settings import KnowledgeSettings
from nodewright.graph.catalog import Catalog

QUERIES = sorted(Path(__file__).parent.glob("search_*.tsv"))
SEARCHED: tuple[Kind, ...] = ("nodes", "packs", "models", "loras", "workflows")
TOP = 3
HEARTBEAT_SECONDS = 0.01

Search = Callable[[Kind, str], list[str]]


class Case(NamedTuple):
    kind: Kind
    query: str
    patterns: list[str]

    def accepts(self, ids: list[str]) -> bool:
        return any(fnmatchcase(name.lower(), pattern) for name in ids for pattern in self.patterns)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--catalog", type=Path, help="an /object_info reply; by default the bundled one")
    parser.add_argument("--home", type=Path)
    parser.add_argument("--misses", action="store_true")
    args = parser.parse_args()
    catalog = Catalog.load(args.catalog) if args.catalog else Catalog.bundled()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as scratch:
        knowledge = Knowledge(KnowledgeSettings(Path(args.home or scratch) / "knowledge"))
        asyncio.run(build(knowledge, catalog))
        for path in QUERIES:
            measure(knowledge, path, show_misses=args.misses)
        knowledge.close()


async def build(knowledge: Knowledge, catalog: Catalog) -> None:
    pauses: list[float] = []
    heartbeat = asyncio.create_task(_watch_loop(pauses))
    with _timed("first build"):
        with _timed("  until keyword search is whole"):
            await Refresher(knowledge).run(catalog, vectors=False)
        status = await Refresher(knowledge).run(catalog)
    print(f"  embedded {status.done} records")
    with _timed("refresh with nothing changed"):
        again = await Refresher(knowledge).run(catalog)
    heartbeat.cancel()
    print(f"  embedded {again.done} records; longest pause of the event loop {max(pauses) * 1000:.0f} ms")
    if status.troubles:
        sys.exit("\n".join(trouble.line.en for trouble in status.troubles))


def measure(knowledge: Knowledge, path: Path, *, show_misses: bool) -> None:
    rows = [line.split("\t") for line in path.read_text(encoding="utf-8").splitlines() if line[0] != "#"]
    labelled = [Case(cast(Kind, row[0]), row[1], row[2].lower().split()) for row in rows if row[0] != "none"]
    known = {kind: [record.id for record in knowledge.keywords.corpus(kind).records] for kind in SEARCHED}
    cases = [case for case in labelled if case.accepts(known[case.kind])]
    print(f"\n{path.name}: {len(cases)} of {len(labelled)} requests have an answer in these indexes")
    print(f"{'recall@3':34}{'all':>6}{'English':>9}{'Chinese':>9}{'median ms':>11}{'p95 ms':>8}")
    methods: dict[str, Search] = {
        "plain keywords (BM25)": _plain_keywords(knowledge),
        "vectors only": lambda kind, query: _vectors_only(knowledge, kind, query),
        "Nodewright before vectors exist": lambda k, q: [h.id for h in knowledge.search(k, q, vectors=False)],
        "Nodewright": lambda kind, query: [hit.id for hit in knowledge.search(kind, query)],
    }
    misses = {name: _score(name, search, cases) for name, search in methods.items()}
    unrelated = [(kind, row[1]) for row in rows if row[0] == "none" for kind in ("nodes", "workflows")]
    silent = sum(not knowledge.search(cast(Kind, kind), query) for kind, query in unrelated)
    if unrelated:
        print(f"\nunrelated requests that find nothing: {silent} of {len(unrelated)}")
    if sys.platform != "win32":
        import resource

        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
        print(f"peak memory: {peak / 1e6:.0f} MB")
    for case in misses["Nodewright"] if show_misses else ():
        print(case.kind, case.query, methods["Nodewright"](case.kind, case.query)[:TOP])


def _score(name: str, search: Search, cases: list[Case]) -> list[Case]:
    for kind in SEARCHED:
        search(kind, "warm up")
    misses, times = [], []
    for case in cases:
        started = time.perf_counter()
        if not case.accepts(search(case.kind, case.query)[:TOP]):
            misses.append(case)
        times.append((time.perf_counter() - started) * 1000)
    chinese = [case for case in cases if any(map(is_chinese, case.query))]
    groups = (cases, [case for case in cases if case not in chinese], chinese)
    overall, en, zh = (statistics.mean(case not in misses for case in group) for group in groups)
    median, slow = np.percentile(times, (50, 95))
    print(f"{name:34}{overall:6.0%}{en:9.0%}{zh:9.0%}{median:11.1f}{slow:8.1f}")
    return misses


def _plain_keywords(knowledge: Knowledge) -> Search:
    """The same sources and tokens, without the glossary, our descriptions or any reranking."""
    glossary: Glossary = knowledge.keywords.glossary
    records = {kind: knowledge.keywords.corpus(kind).records for kind in SEARCHED}
    indexes = {
        kind: KeywordIndex.build([record._replace(purpose=NO_TEXT) for record in records[kind]], glossary)
        for kind in SEARCHED
    }

    def search(kind: Kind, query: str) -> list[str]:
        index, terms = indexes[kind], set(glossary.literals(tokens(query)[0]))
        scores = sum((index.rarity(term) * index.strength(term) for term in terms), np.zeros(index.size))
        return [records[kind][row].id for row in np.argsort(-scores)[:TOP] if scores[row] > 0]

    return search


def _vectors_only(knowledge: Knowledge, kind: Kind, query: str) -> list[str]:
    """The request as it was typed, against the passages that Nodewright embeds."""
    corpus = knowledge.keywords.corpus(kind)
    nearest = knowledge.vectors.open().nearest(kind, Query(query, (), False, query), corpus.rows)
    return [corpus.records[corpus.rows[key]].id for key in nearest]


async def _watch_loop(pauses: list[float]) -> None:
    while True:
        started = time.perf_counter()
        await asyncio.sleep(HEARTBEAT_SECONDS)
        pauses.append(time.perf_counter() - started - HEARTBEAT_SECONDS)


@contextmanager
def _timed(name: str) -> Iterator[None]:
    wall, processor = time.perf_counter(), time.process_time()
    yield
    print(
        f"{name}: {time.perf_counter() - wall:.1f} s, {time.process_time() - processor:.1f} CPU s", flush=True
    )


if __name__ == "__main__":
    main()
