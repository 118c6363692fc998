"""The tools that an MCP client sees. Each docstring is its description there."""

import asyncio
import itertools
from typing import Any, Literal

from mcp.server.fastmcp import Context

from mcp_server.chats import Desk, Reporter, checked, handle_of, outcome
from mcp_server.results import (
    CellRow,
    Checked,
    Converted,
    Planned,
    Ran,
    RecalledRow,
    SearchRow,
    Swept,
    ToolResult,
)
from nodewright.errors import InputError
from nodewright.genlab.proposals import Vary
from nodewright.readiness.plan_text import plan_json
from nodewright.reading import dump
from nodewright.text import msg
from tools.install.plan_card import Pick, PlanCard, show_plan
from tools.present.source_cards import ready_knowledge
from tools.present.sweep_grid import Grid
from tools.run.runs import run_workflow, trial_run
from tools.runtime.events import Files, Working
from tools.search.explanations import explain
from tools.search.next_nodes import continue_after
from tools.search.templates import recall
from tools.sweep.sweeps import run_sweep
from tools.workflow.inspection import check_workflow
from tools.workflow.repairs import REPAIR

INSTRUCTIONS = """\
Nodewright checks, repairs, rewrites and runs ComfyUI workflows. `workflow` is a file's path (JSON, or a picture \
made by ComfyUI), JSON text, or the handle that a result gave. Handles never change, and no file is changed: save \
a result with convert. Pass one of a result's offers to accept. Paying, installing and swapping a model file need \
the user, in Nodewright's own chat."""

_EXISTS = msg("{path} exists already, and nothing is overwritten. Choose another name.")
_UNWRITABLE = msg("Cannot write {path}: {cause}")
_MOST_FOUND = 20

Call = Context[Any, Any, Any]


class Tools:
    def __init__(self, desk: Desk) -> None:
        self._desk = desk

    async def check(self, workflow: str) -> Checked:
        """List all that ComfyUI would refuse (errors) or that would probably crash or spoil a run (warnings)."""
        return await checked(await self._desk.turn(workflow, check_workflow.order()))

    async def fix(self, workflow: str) -> Checked:
        """Repair links, values and structure, keeping the layout. What is unclear comes back as offers."""
        return await checked(await self._desk.turn(workflow, REPAIR))

    async def plan(self, workflow: str, picks: list[Pick] | None = None) -> Planned:
        """Repair it, then list all that it lacks here with ways past each. `picks` change lines of the handle's plan.
        Accepting the offer carries out the chosen ways that are not user_only, and runs it if it then can."""
        order = show_plan.order(picks=[pick.model_dump() for pick in picks or ()])
        finished = await self._desk.turn(workflow, REPAIR, order)
        plans = (plan_json(part.plan) for part in finished.answer.parts if isinstance(part, PlanCard))
        return Planned(**dict(await checked(finished)), plan=next(plans, None))

    async def rewrite(self, workflow: str, request: str) -> Checked:
        """Change a workflow as a plain sentence asks, such as "30 steps, add a hires fix, port it to SDXL"."""
        return await checked(await self._desk.turn(workflow, message=request))

    async def accept(self, workflow: str, offer: str) -> Checked:
        """Take up an offer, by its id and the handle that came with it."""
        return await checked(await self._desk.turn(workflow, *self._desk.offered(workflow, offer)))

    async def convert(
        self, workflow: str, to: Literal["same", "api", "editor"] = "same", save_as: str | None = None
    ) -> Converted:
        """Save a workflow as a new file, or with no `save_as` return its JSON, which is long."""
        opened = (await self._desk.open(workflow)).workflow
        document = opened.document if to == "same" else opened.to_api() if to == "api" else opened.to_editor()
        if save_as is None:
            return Converted(path=None, document=document)
        path = self._desk.path(save_as).with_suffix(".json").absolute()
        try:
            with path.open("xb") as file:
                file.write(dump(document))
        except OSError as error:
            words = _EXISTS if isinstance(error, FileExistsError) else _UNWRITABLE
            raise InputError(words.format(path=path, cause=error.strerror)) from error
        return Converted(path=str(path), document=None)

    async def explain(self, subject: str = "", workflow: str | None = None) -> ToolResult:
        """Explain a node (by type, or id in `workflow`), a setting, or with no subject the whole workflow."""
        return ToolResult(**outcome(await self._desk.turn(workflow, explain.order(subject=subject))))

    async def search(
        self, kind: Literal["nodes", "packs", "models", "loras"], query: str, limit: int = 5
    ) -> list[SearchRow]:
        """Find things for a purpose, in English or Chinese, installed or not. Best first."""
        knowledge = await ready_knowledge(await self._desk.bench())
        hits = await asyncio.to_thread(knowledge.search, kind, query, limit=max(1, min(limit, _MOST_FOUND)))
        return [
            SearchRow(
                id=h.id,
                summary=h.summary.en,
                installed=h.installed,
                url=h.url,
                trigger_words=list(h.trigger_words),
            )
            for h in hits
        ]

    async def recall_workflows(self, purpose: str) -> list[RecalledRow]:
        """The three ready-made workflows that best fit a purpose, each with what this ComfyUI lacks for it."""
        results = []
        for found in await recall(await self._desk.bench(), purpose):
            bench, hit = await self._desk.begin(), found.hit
            await bench.adopt(found.workflow.document, f"{hit.id}.json")
            missing = [problem.message.en for problem in found.obstacles]
            results.append(
                RecalledRow(
                    workflow=handle_of(bench) or "",
                    title=hit.title.en,
                    summary=hit.summary.en,
                    missing=missing,
                )
            )
        return results

    async def continue_graph(self, workflow: str, node: str) -> ToolResult:
        """Offer three type-correct continuations of a node (by id or name)."""
        return ToolResult(**outcome(await self._desk.turn(workflow, continue_after.order(node=node))))

    async def run(self, workflow: str, call: Call, trial: bool = False) -> Ran:
        """Run it on the user's ComfyUI; a crash is diagnosed and repaired. A `trial` is tiny and saves nothing."""
        order = (trial_run if trial else run_workflow).order()
        finished = await self._desk.turn(workflow, order, on_progress=_reporter(call))
        made = [part for part in finished.answer.parts if isinstance(part, Files) and part.choices]
        return Ran(
            **outcome(finished), ran=bool(made), files=[str(f.path) for part in made for f, _ in part.files]
        )

    async def sweep(self, workflow: str, axes: list[Vary], call: Call) -> Swept:
        """Run it once for each combination of values, and measure the pictures against the first."""
        order = run_sweep.order(axes=[axis.model_dump() for axis in axes])
        finished = await self._desk.turn(workflow, order, on_progress=_reporter(call))
        cells = [
            CellRow(
                values=part.sweep.plan.label(cell.place),
                status=cell.status,
                files=[str(picture.file.path) for picture in cell.pictures],
                metrics=cell.metrics or {},
            )
            for part in finished.answer.parts
            if isinstance(part, Grid)
            for cell in part.sweep.cells
        ]
        return Swept(**outcome(finished), cells=cells)


def _reporter(call: Call) -> Reporter:
    """The protocol wants progress that only grows, and each node counts from nothing."""
    events = itertools.count(1)

    async def report(event: Working) -> None:
        await call.report_progress(next(events), message=event.label.en)

    return report
