"""Cards for found things, which say where to get each: a pack's page, a model's link and folder."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from indexes.hits import Hit
from indexes.knowledge import Knowledge
from nodewright.families import FAMILIES
from nodewright.graph.files import base_name, folder_of
from nodewright.graph.install_facts import InstallFacts
from nodewright.graph.view import Graph
from nodewright.installing.items import size_words
from nodewright.packs.sources import download_of
from nodewright.rules.base import Problem
from nodewright.rules.checks.missing_model import saved_link
from nodewright.text import Text, msg
from tools.present.cards import INSTALLED, NOT_INSTALLED, PAID, Badge, Card, Cards, Row
from tools.runtime.events import Working
from tools.runtime.orders import Choice
from tools.runtime.workbench import Workbench

MOST_PACKS = 3
_READING = msg("Reading nodes, models and workflows…")
_WHY = msg("Why", context="it is recommended")
_TRIGGERS = msg("Trigger words")
_NO_TRIGGERS = msg("None known")
_FOLDER = msg("Folder")
_PACK = msg("Pack")
_DOWNLOAD, _PAGE = msg("Download"), msg("Page")
_NO_LINK = msg("No link is known.")
_EMPTY = Text.same("")


class Lack(NamedTuple):
    """A model file that a workflow names and ComfyUI does not list."""

    name: str
    folder: str | None
    url: str | None
    size: int | None


async def ready_knowledge(bench: Workbench, *, fetch: bool = True) -> Knowledge:
    """The search indexes, updated with what is installed now."""
    bench.emit(Working(_READING))
    await bench.confirm_catalog()
    return await bench.services.knowledge_for(bench.catalog, fetch=fetch)


def show(bench: Workbench, words: Text, cards: Sequence[Card]) -> Text:
    """Puts cards into the answer, and gives them as words for a model."""
    bench.parts.append(part := Cards(words, cards))
    return part.plain()


def hit_card(bench: Workbench, hit: Hit, choices: Sequence[Choice] = ()) -> Card:
    name = hit.location if hit.kind in ("models", "loras") and hit.location else hit.id
    return Card(hit.title, name, list(_badges(bench, hit)), hit.summary, list(_rows(hit)), choices=choices)


def _badges(bench: Workbench, hit: Hit) -> Iterator[Badge]:
    if bench.catalog.knows_install:
        yield Badge(INSTALLED, "good") if hit.installed else Badge(NOT_INSTALLED)
    if hit.paid:
        yield Badge(PAID, "warn")
    if hit.family and hit.family in FAMILIES:
        yield Badge(Text.same(FAMILIES[hit.family].name))
    if hit.size:
        yield Badge(Text.same(size_words(hit.size)))
    if hit.stars:
        yield Badge(Text.same(f"★ {hit.stars:,}"))


def _rows(hit: Hit) -> Iterator[Row]:
    yield Row(_WHY, hit.reason)
    if hit.kind == "loras":
        yield Row(_TRIGGERS, Text.same(", ".join(hit.trigger_words)) if hit.trigger_words else _NO_TRIGGERS)
    if hit.pack:
        yield Row(_PACK, Text.same(hit.pack), hit.url)
    elif hit.kind == "packs" and hit.url:
        yield Row(_PAGE, _EMPTY, hit.url)
    elif hit.folder and not hit.installed:
        yield from _file_rows(hit.folder, hit.url)


def _file_rows(folder: str | None, url: str | None) -> Iterator[Row]:
    if folder:
        yield Row(_FOLDER, Text.same(f"models/{folder}"))
    yield Row(_DOWNLOAD, _EMPTY if url else _NO_LINK, url)


def lack_card(lack: Lack) -> Card:
    badges = [Badge(Text.same(size_words(lack.size)))] if lack.size else []
    return Card(Text.same(lack.name), badges=badges, rows=list(_file_rows(lack.folder, lack.url)))


def lacking_files(graph: Graph, problems: Sequence[Problem], install: InstallFacts) -> list[Lack]:
    found = {}
    for problem in problems:
        if problem.code == "missing-model" and problem.node and problem.input:
            node = graph.nodes[problem.node]
            value, spec = graph.value(node, problem.input), graph.input_specs(node).get(problem.input)
            name = base_name(str(value.get("lora") if isinstance(value, dict) else value))
            known = install.downloads.get(name.lower()) or download_of(name)
            folder = (folder_of(node.type, spec) if spec else None) or (known.folder if known else None)
            url = saved_link(node, name) or (known.url if known else None)
            found[name] = Lack(name, folder, url, known.size if known else None)
    return list(found.values())
