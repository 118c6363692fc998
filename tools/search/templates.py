"""Ready-made workflows for a request, each tried against the user's install by the rules."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

from indexes.hits import Hit
from indexes.knowledge import Knowledge
from nodewright.errors import InputError
from nodewright.graph.catalog import Catalog
from nodewright.graph.install_facts import InstallFacts
from nodewright.graph.view import Graph
from nodewright.graph.workflow import Workflow
from nodewright.installing.items import size_words
from nodewright.rules.base import Problem
from nodewright.rules.engine import repair
from nodewright.text import SPACE, Text, msg
from tools.help import RUN_IT
from tools.present.cards import PAID, Badge, Card, CardSection, Row
from tools.present.source_cards import lacking_files, ready_knowledge, show
from tools.runtime.orders import Choice
from tools.runtime.tool import Reply, tool
from tools.runtime.workbench import Workbench
from tools.workflow.inspection import check_workflow

OFFERED = 3
_CONSIDERED, _NEARLY_AS_GOOD = 10, 0.85
_MOST_ROWS = 12
_MOST_UNFOLDED = 5

_NONE = msg('No workflow that I know fits "{words}". Try saying what goes in and what should come out.')
_BEST = msg("These workflows fit best.")
_MADE_CURRENT = msg('I made the first, "{title}", the current workflow.')
KEPT = msg("Yours stays as it is until you pick one.")
_OPENED = msg('"{title}" is now the current workflow.')
RUNS_HERE = msg("Can run here")
_CANNOT_RUN = msg("Cannot run here yet")
_UNCHECKED = msg("Not checked")
_CURRENT = msg("Current")
_WHY = msg("Why", context="it is recommended")
_YOU_GIVE = msg("You provide")
_A_FILE = msg("A file of your own for {nodes}")
_MISSING = msg("Missing or wrong ({count})")
_NODE, _PROBLEM = msg("Node"), msg("Problem")
USE, _SHOW = msg("Use this workflow"), msg("Show it")


@dataclass(frozen=True)
class Recalled:
    hit: Hit
    #: After the repairs that need nobody's say, such as a model in another subfolder.
    workflow: Workflow
    errors: Sequence[Problem]
    install: InstallFacts

    @property
    def obstacles(self) -> list[Problem]:
        """What stops a template from running here. Its sample picture does not count: users bring their own."""
        return [error for error in self.errors if error.code != "missing-input-file"]

    @property
    def lacks_nodes(self) -> bool:
        return any(error.code == "unknown-node" for error in self.errors)


async def recall(bench: Workbench, words: str, *, limit: int = OFFERED, paid: bool = True) -> list[Recalled]:
    """Find templates for a request, best first, without changing or showing anything."""
    knowledge = await ready_knowledge(bench, fetch=False)
    install, vectors = await bench.install(), bench.services.may_use_vectors

    def find() -> list[Recalled]:
        hits = knowledge.search(
            "workflows", words, limit=_CONSIDERED, local_only=not paid, installed_first=True, vectors=vectors
        )
        # A blueprint has open inputs, so it cannot run by itself.
        hits.sort(key=lambda hit: hit.id.startswith("blueprint/"))
        found: list[Recalled] = []
        for hit in hits:
            is_close = bool(found) and hit.score >= _NEARLY_AS_GOOD * found[0].hit.score
            is_wanted = len(found) < limit or (
                is_close and sum(not each.lacks_nodes for each in found) < limit
            )
            if is_wanted and (tried := _tried(knowledge, hit, bench.catalog, install)):
                found.append(tried)
        # Of those that fit about as well, one that needs only files beats one that needs new software.
        least = _NEARLY_AS_GOOD * found[0].hit.score if found else 0
        return sorted(found, key=lambda each: each.lacks_nodes or each.hit.score < least)[:limit]

    return await asyncio.to_thread(find)


def _tried(knowledge: Knowledge, hit: Hit, catalog: Catalog, install: InstallFacts) -> Recalled | None:
    try:
        repaired = repair(Workflow(knowledge.workflow(hit.id), catalog), install)
    except InputError:  # Deleted or damaged since it was indexed.
        return None
    return Recalled(hit, repaired.workflow, repaired.remaining, install)


async def offer_workflows(bench: Workbench, words: str, *, only_list: bool = False) -> Reply:
    found = await recall(bench, words)
    if not found:
        return bench.say(_NONE.format(words=words[:120]))
    is_first = not (bench.has_workflow or only_list)
    if is_first:
        await _make_current(bench, found[0].hit.id)
        # Its card says all that a report would.
        bench.wants_report = False
    outcome = _MADE_CURRENT.format(title=found[0].hit.title) if is_first else None
    outcome = KEPT if bench.has_workflow and not is_first else outcome
    cards = [workflow_card(each, is_current=is_first and each is found[0]) for each in found]
    return show(bench, Text.join(filter(None, [_BEST, outcome, bench.caveat]), SPACE), cards)


def workflow_card(recalled: Recalled, *, is_current: bool = False) -> Card:
    hit = recalled.hit
    use = Choice(USE, (use_workflow.order(name=hit.id, title=hit.title.to_json()),))
    card = state_card(
        hit.title, recalled.workflow, recalled.errors, recalled.install, None if is_current else use
    )
    badges = [
        *card.badges,
        *[Badge(PAID, "warn")] * hit.paid,
        *([Badge(Text.same(size_words(hit.size)))] if hit.size else []),
    ]
    return replace(
        card, name=hit.id, badges=badges, summary=hit.summary, rows=[Row(_WHY, hit.reason), *card.rows]
    )


def state_card(
    title: Text, workflow: Workflow, errors: Sequence[Problem], install: InstallFacts, use: Choice | None
) -> Card:
    """Whether a workflow can run here, and what it lacks. With no button to `use` it, it is the current one."""
    graph = workflow.graph
    # Its sample picture is no obstacle: users bring their own.
    obstacles = [error for error in errors if error.code != "missing-input-file"]
    loaders = [graph.label(error.node) for error in errors if error not in obstacles and error.node]
    rows = [Row(_YOU_GIVE, _A_FILE.format(nodes=Text.join(loaders)))] if loaders else []
    missing = list(_missing(graph, obstacles, install))
    section = CardSection(
        _MISSING.format(count=len(missing)), missing[:_MOST_ROWS], len(missing) > _MOST_UNFOLDED
    )
    state = Badge(_CANNOT_RUN, "warn") if obstacles else Badge(RUNS_HERE, "good")
    badges = [state if workflow.catalog.knows_install else Badge(_UNCHECKED)]
    if use:
        return Card(title, badges=badges, rows=rows, sections=[section], choices=[use])
    choices = [Choice(_SHOW, (check_workflow.order(),)), *([] if errors else [RUN_IT])]
    return Card(
        title, badges=[Badge(_CURRENT, "good"), *badges], rows=rows, sections=[section], choices=choices
    )


def _missing(graph: Graph, obstacles: Sequence[Problem], install: InstallFacts) -> Iterator[Row]:
    for lack in lacking_files(graph, obstacles, install):
        yield Row(Text.same(f"models/{lack.folder or ''}"), Text.same(lack.name), lack.url)
    unknown = {graph.nodes[p.node].type: p for p in obstacles if p.code == "unknown-node" and p.node}
    yield from (Row(_NODE, problem.message) for problem in unknown.values())
    others = (p for p in obstacles if p.code not in ("unknown-node", "missing-model"))
    yield from (Row(_PROBLEM, problem.message) for problem in others)


@tool(msg("Open the workflow"))
async def use_workflow(bench: Workbench, name: str, title: Text) -> Reply:
    """Make a workflow that a search found the current one."""
    await _make_current(bench, name)
    return bench.say(_OPENED.format(title=title))


async def _make_current(bench: Workbench, name: str) -> None:
    document = await asyncio.to_thread(bench.services.knowledge.workflow, name)
    await bench.adopt(document, f"{PurePosixPath(name).name.removesuffix('.json')}.json")
    repaired = await asyncio.to_thread(repair, bench.workflow, await bench.install())
    if repaired.applied:
        await bench.commit(repaired.workflow, [(a.fix.edits, a.fix.summary) for a in repaired.applied])
