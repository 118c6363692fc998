"""Before anything is queued: which server can run each cell, what it costs, and how long it takes."""

import asyncio
import contextlib
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from nodewright.comfyui import ComfyUI, privacy
from nodewright.comfyui.pool import Ticket
from nodewright.comfyui.survey import asked_catalog
from nodewright.errors import ComfyUIError, EditError, InputError
from nodewright.genlab.cells import Cell, CellSet
from nodewright.genlab.schedule import (
    Prompt,
    Timing,
    duration,
    effort,
    estimate,
    models_of,
    running_order,
    timings,
)
from nodewright.genlab.sweep import Sweep
from nodewright.graph.catalog import Catalog
from nodewright.graph.queue import paid_nodes
from nodewright.graph.workflow import Workflow
from nodewright.rules.base import Problem
from nodewright.rules.engine import find_errors
from nodewright.store import ChatStore
from nodewright.store.experiments import Experiments
from nodewright.text import SPACE, Text, msg

_COUNT = msg("Cells to run: {count}.")
_SERVERS = msg("Servers: {count}.")
_TIME = msg("Time: {time}.")
_NO_TIME = msg("The time will be estimated from the first results.")
_REFUSED = msg("Left out, as they fail the checks: {count}.")
_PAID = msg("Each cell spends your Comfy credits, on {nodes}.")
_MOST_REASONS, _RUNS_CONSULTED = 2, 20


class Admission(NamedTuple):
    #: The servers that can run a cell.
    urls: frozenset[str]
    models: frozenset[str]
    effort: float
    #: The labels of its paid nodes.
    paid: dict[str, None]


@dataclass
class Forecast:
    catalog: Catalog
    #: The workflows that the cells vary, by snapshot.
    bases: dict[int, Workflow]
    #: In running order; a ticket's key is its cell's number.
    tickets: list[Ticket] = field(default_factory=list)
    efforts: dict[int, float] = field(default_factory=dict)
    refused: list[Cell] = field(default_factory=list)
    paid: dict[str, None] = field(default_factory=dict)
    #: Of the chat's earlier runs of this workflow.
    measured: list[Timing] = field(default_factory=list)

    @property
    def server_count(self) -> int:
        return len({url for ticket in self.tickets for url in ticket.urls})

    @property
    def seconds(self) -> float | None:
        total = estimate(self.efforts.values(), self.measured)
        return total and total / self.server_count

    def words(self, count: Text = _COUNT, paid: Text = _PAID) -> Text:
        """`count` and `paid` word those two sentences for other things than a grid's cells."""
        lines = [count.format(count=len(self.tickets))]
        lines += [_SERVERS.format(count=self.server_count)] * (self.server_count > 1)
        if self.tickets:
            lines.append(_TIME.format(time=duration(self.seconds)) if self.seconds else _NO_TIME)
        lines += [_REFUSED.format(count=len(self.refused))] * bool(self.refused)
        return Text.join(lines + [paid.format(nodes=Text.join(self.paid))] * bool(self.paid), SPACE)


async def catalogs_of(servers: Sequence[ComfyUI]) -> dict[str, Catalog]:
    """The catalogs of the servers that answer, by address. Identical catalogs are one object."""

    async def ask(server: ComfyUI) -> Catalog | ComfyUIError:
        try:
            return await asked_catalog(server)
        except ComfyUIError as error:
            return error

    replies = await asyncio.gather(*map(ask, servers))
    found: dict[str, Catalog] = {}
    for server, reply in zip(servers, replies, strict=True):
        if isinstance(reply, Catalog):
            found[server.url] = next((c for c in found.values() if c.stamp == reply.stamp), reply)
    if not found and isinstance(replies[0], ComfyUIError):
        raise replies[0]
    return found


def best_reading(document: Prompt, catalogs: Mapping[str, Catalog]) -> Workflow:
    """The workflow as read by the server that knows most of its nodes."""
    readings = (Workflow(dict(document), catalog) for catalog in dict.fromkeys(catalogs.values()))
    return min(
        readings, key=lambda workflow: sum(node.type not in workflow.catalog for node in workflow.graph)
    )


async def upload_inputs(sweep: Sweep, servers: Sequence[ComfyUI]) -> None:
    """Upload the sweep's input files. A server that refuses one then fails the checks for the cells that need
    it."""
    for name, file in sweep.plan.uploads.items():
        content = await asyncio.to_thread((await asyncio.to_thread(sweep.chat.file, file)).path.read_bytes)
        for server in servers:
            with contextlib.suppress(ComfyUIError):
                await privacy.upload(server, sweep.chat, name, content)


async def forecast(
    sweep: Sweep,
    servers: Sequence[ComfyUI],
    catalogs: Mapping[str, Catalog] | None = None,
    *,
    retry: bool = False,
) -> Forecast:
    """Check each cell that has no result; with `retry`, those that crashed too. `catalogs` saves asking."""
    if sweep.plan.uploads and len(sweep.having("done")) < len(sweep.cells):
        await upload_inputs(sweep, servers)
        catalogs = None
    catalogs = catalogs or await catalogs_of(servers)
    return await asyncio.to_thread(_check, sweep, catalogs, await earlier_runs(sweep.chat, servers), retry)


async def earlier_runs(chat: ChatStore, servers: Sequence[ComfyUI]) -> list[tuple[Prompt, float]]:
    """The prompts that this chat has lately run on these servers, each with its seconds."""
    urls, runs = (
        {server.url for server in servers},
        await asyncio.to_thread(chat.latest_runs, _RUNS_CONSULTED),
    )
    return [(run.prompt, run.seconds or 0) for run in runs if run.status == "done" and run.server in urls]


def _check(
    sweep: Sweep, catalogs: Mapping[str, Catalog], earlier: Sequence[tuple[Prompt, float]], retry: bool
) -> Forecast:
    snapshots = {sweep.snapshot, *(cell.snapshot for cell in sweep.cells)}
    bases = {id: best_reading(sweep.chat.snapshot(id).document, catalogs) for id in snapshots}
    found = Forecast(bases[sweep.snapshot].catalog, bases)
    by_place = {cell.place: cell for cell in sweep.cells}
    ordered = (by_place[place] for place in running_order(sweep.plan, bases[sweep.snapshot].graph))

    def judge(cell: Cell) -> Admission:
        return admission(sweep.workflow_for(cell, bases[cell.snapshot]), catalogs, force=sweep.plan.force)

    admit(sweep, list(ordered), judge, found, retry=retry)
    found.measured = timings(bases[sweep.snapshot].to_api(), earlier)
    return found


def admit(
    cells: CellSet,
    ordered: Sequence[Cell],
    judge: Callable[[Cell], Admission],
    found: Forecast,
    *,
    retry: bool,
) -> None:
    """Give each cell that is due a ticket, or record why no server can run it, which `judge` raises."""
    changes = {}
    for cell in [cell for cell in ordered if cell.run is None or (retry and cell.status == "failed")]:
        was = cell.status
        if was == "failed":
            cell.run, cell.job_id, cell.outputs = None, None, []
        try:
            urls, models, cost, paid = judge(cell)
        except (EditError, InputError) as error:
            cell.status, cell.why = "failed", error.text
            found.refused.append(cell)
        else:
            cell.status, cell.why = "waiting", None
            found.tickets.append(Ticket(cell.number, urls, models, cell.server, cell.job_id, bool(paid)))
            found.efforts[cell.number] = cost
            found.paid |= paid
        if "failed" in (was, cell.status):
            changes[cell.id] = {
                "status": cell.status,
                "run_id": None,
                "job_id": cell.job_id,
                "settings": {"why": cell.why},
            }
    if changes:
        Experiments(cells.chat).update_cells(changes)


def admission(
    workflow: Workflow,
    catalogs: Mapping[str, Catalog],
    *,
    force: bool,
    is_excused: Callable[[Problem], bool] = lambda problem: False,
) -> Admission:
    """Check a workflow against each server. If none can run it, an InputError says why."""
    readings = {
        catalog: workflow if catalog is workflow.catalog else Workflow(workflow.document, catalog)
        for catalog in catalogs.values()
    }
    errors = {
        catalog: [problem for problem in find_errors(reading) if not is_excused(problem)]
        for catalog, reading in readings.items()
    }
    urls = frozenset(url for url, catalog in catalogs.items() if not errors[catalog])
    if not urls and not force:
        raise InputError(reasons(min(errors.values(), key=len)))
    prompt = workflow.to_api()
    paid = {each.graph.label(node.id): None for each in readings.values() for node in paid_nodes(each.graph)}
    return Admission(urls or frozenset(catalogs), models_of(prompt), effort(prompt), paid)


def reasons(problems: Sequence[Problem]) -> Text:
    return Text.join((problem.message for problem in problems[:_MOST_REASONS]), SPACE)
