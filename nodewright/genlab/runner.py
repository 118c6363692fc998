"""Runs the cells of a sweep or a batch on a pool of servers, and records each one's result as it comes."""

import asyncio
import contextlib
from collections.abc import Callable, Hashable, Mapping, Sequence
from dataclasses import asdict, replace
from typing import Any

from nodewright.comfyui import ComfyUI, Failure, Job, OutputFile, Refused, privacy
from nodewright.comfyui.pool import PATIENCE_SECONDS, Pool, Ticket
from nodewright.comfyui.provenance import Environment, environment_of
from nodewright.comfyui.survey import survey
from nodewright.diagnosis import diagnose, diagnose_refusal
from nodewright.errors import ComfyUIError
from nodewright.genlab.cells import Cell, CellSet
from nodewright.genlab.forecast import Forecast, reasons
from nodewright.genlab.schedule import Timing, estimate
from nodewright.genlab.scores import Measurer
from nodewright.genlab.sweep import Sweep
from nodewright.graph.install_facts import InstallFacts
from nodewright.graph.queue import Prepared
from nodewright.graph.view import Graph
from nodewright.graph.workflow import Workflow
from nodewright.store.experiments import Experiments
from nodewright.text import Text

_MOST_FETCHED = 64


class CellRunner:
    """Gives the pool its jobs and stores their results. `on_change` is called when a cell ends."""

    def __init__(
        self, cells: CellSet, forecast: Forecast, *, on_change: Callable[[], None] = lambda: None
    ) -> None:
        self._set, self._forecast, self._on_change = cells, forecast, on_change
        self._cells = {cell.number: cell for cell in cells.cells}
        self._store = Experiments(cells.chat)
        self._underway: dict[int, tuple[Workflow, Prepared]] = {}
        self._environments: dict[Hashable, asyncio.Task[Environment]] = {}
        self._has_result = asyncio.Event()

    async def run(self, servers: Sequence[ComfyUI], *, patience: float = PATIENCE_SECONDS) -> None:
        """Run the forecast's cells. Those that are cancelled, or that no server is left for, stay waiting."""
        try:
            await Pool(servers, self, patience=patience).run(self._forecast.tickets)
        finally:
            for task in self._environments.values():
                task.cancel()

    def seconds_left(self) -> float | None:
        efforts, cells = self._forecast.efforts, self._cells
        timed = [
            Timing(efforts[c.number], run.seconds)
            for c in self._set.having("done")
            if c.number in efforts and (run := c.run) and run.seconds
        ]
        waiting = [e for number, e in efforts.items() if cells[number].status == "waiting"]
        left = estimate(waiting, timed) or estimate(waiting, self._forecast.measured)
        return left and left / self._forecast.server_count

    async def hand_over(self, ticket: Ticket) -> tuple[Mapping[str, Any], Mapping[str, Any] | None]:
        cell = self._cells[ticket.key]
        cell.server, cell.job_id = ticket.url, ticket.job_id

        def note() -> Prepared:
            self._store.update_cells({cell.id: {"server": cell.server, "job_id": cell.job_id}})
            return self._built(cell)[1]

        prepared = await asyncio.to_thread(note)
        await privacy.require_own_files(prepared.prompt, self._set.chat)
        return prepared.prompt, prepared.document

    def _built(self, cell: Cell) -> tuple[Workflow, Prepared]:
        if cell.id not in self._underway:
            workflow = self._set.workflow_for(cell, self._forecast.bases[cell.snapshot])
            self._underway[cell.id] = workflow, self._set.prepared(cell, workflow)
        return self._underway[cell.id]

    async def collect(self, ticket: Ticket, server: ComfyUI, job: Job) -> None:
        cell = self._cells[ticket.key]
        if job.status == "cancelled":
            return
        workflow, prepared = self._underway.get(cell.id) or await asyncio.to_thread(self._built, cell)
        made = await self._fetch(job, server)
        outputs = [file for file, _ in made]
        why = await _explain(job.failure, workflow, server) if job.failure else None
        environment = await self._environment(ticket, server, workflow.graph)
        run = _run_of(cell, prepared, status=job.status, seconds=job.seconds, environment=environment)
        run["error"] = asdict(job.failure) if job.failure else None
        main = _end_result(outputs, workflow.graph) if job.status == "done" else []
        settings = {"why": why, "main": main, "saved": [asdict(file) for file in outputs]}
        await self._record(cell, run, settings, made)

    async def _fetch(self, job: Job, server: ComfyUI) -> list[tuple[OutputFile, bytes]]:
        outputs = sorted(job.outputs, key=lambda file: file.type != "output")[:_MOST_FETCHED]
        return [(file, await server.download(file)) for file in outputs]

    async def salvage(self, ticket: Ticket, server: ComfyUI) -> Job | None:
        return None

    async def give_up(self, ticket: Ticket, error: ComfyUIError) -> None:
        cell = self._cells[ticket.key]
        workflow, prepared = await asyncio.to_thread(self._built, cell)
        found = (
            await asyncio.to_thread(diagnose_refusal, error.errors, workflow)
            if isinstance(error, Refused)
            else []
        )
        run = _run_of(cell, prepared, status="failed", error={"message": error.text.en})
        await self._record(cell, run, {"why": reasons(found) if found else error.text}, [])

    async def _record(
        self, cell: Cell, run: dict[str, Any], settings: dict[str, Any], made: list[tuple[OutputFile, bytes]]
    ) -> None:
        def keep() -> None:
            files = [self._set.chat.save_file(output.filename, content) for output, content in made]
            run["outputs"] = [{"file": f.id, "kind": o.kind} for f, (o, _) in zip(files, made, strict=True)]
            recorded = self._store.finish_cell(cell.id, run, settings)
            is_ours = recorded.outputs == run["outputs"]
            cell.why = settings["why"]
            cell.take(
                recorded, settings, {file.id: file for file in files} if is_ours else self._store.files()
            )

        await asyncio.to_thread(keep)
        del self._underway[cell.id]
        self._has_result.set()
        self._on_change()

    async def _environment(self, ticket: Ticket, server: ComfyUI, graph: Graph) -> Environment:
        texts = (str(value) for node in graph for _, value in node.values() if isinstance(value, str | dict))
        named = frozenset(text for text in texts if "." in text or "embedding:" in text)
        return await self._shared_environment(server, graph, named)

    async def _shared_environment(self, server: ComfyUI, graph: Graph, files: Hashable) -> Environment:
        """The server's versions and files, fetched once for all cells that use the same nodes and files."""
        key = server.url, files, frozenset(node.type for node in graph)
        if key not in self._environments:
            self._environments[key] = asyncio.create_task(environment_of(server, graph))
        environment = await asyncio.shield(self._environments[key])
        if "comfyui" not in environment:  # The server was away.
            self._environments.pop(key, None)
        return environment


class SweepRunner(CellRunner):
    """Also measures the results, and calls `on_change` for that too."""

    def __init__(
        self, sweep: Sweep, forecast: Forecast, *, on_change: Callable[[], None] = lambda: None
    ) -> None:
        super().__init__(sweep, forecast, on_change=on_change)
        self._sweep, self._is_over = sweep, False

    async def run(self, servers: Sequence[ComfyUI], *, patience: float = PATIENCE_SECONDS) -> None:
        measuring = asyncio.create_task(self._keep_measuring())
        try:
            await super().run(servers, patience=patience)
            self._is_over = True
            self._has_result.set()
            await measuring
        finally:
            measuring.cancel()

    async def _keep_measuring(self) -> None:
        """Measure results as they arrive, in a task of its own so that queueing never waits for it."""
        measurer = Measurer(self._sweep)
        while not self._is_over:
            if measurer.has_reference:
                await measurer.catch_up(self._on_change)
            await self._has_result.wait()
            self._has_result.clear()
        await measurer.catch_up(self._on_change)


def _run_of(cell: Cell, prepared: Prepared, **facts: Any) -> dict[str, Any]:
    run = {"snapshot_id": cell.snapshot, "prompt": prepared.prompt, "seeds": prepared.seeds}
    return (
        run | {"server": cell.server or "", "job_id": cell.job_id, "seconds": None, "environment": {}} | facts
    )


def _end_result(outputs: Sequence[OutputFile], graph: Graph) -> list[int]:
    """The indexes of the final output node's files: a saver before a preview, then the node with most
    upstream of it."""
    visible = [(index, file) for index, file in enumerate(outputs) if file.kind in ("image", "video")]

    def finality(file: OutputFile) -> tuple[bool, int, bool, str]:
        return file.type == "output", len(graph.upstream([file.node])), file.kind == "video", file.node

    last = max((file for _, file in visible), key=finality, default=None)
    return [index for index, file in visible if last and (file.node, file.kind) == (last.node, last.kind)]


async def _explain(failure: Failure, workflow: Workflow, server: ComfyUI) -> Text:
    install = InstallFacts()
    with contextlib.suppress(ComfyUIError):
        install = await survey(server, [workflow.graph])
    install = replace(install, log=privacy.visible_log(install.log))
    found = await asyncio.to_thread(diagnose, failure, workflow, install)
    return reasons(found) if found else Text.same(failure.message)
