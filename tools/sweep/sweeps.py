"""Tools that set up a sweep, run it, resume it and show it."""

import asyncio
from collections.abc import Callable, Sequence
from dataclasses import replace

from nodewright.comfyui import ComfyUI
from nodewright.errors import InputError
from nodewright.genlab.forecast import Forecast, best_reading, forecast
from nodewright.genlab.planner import is_baseline_current, make_plan, store_plan, upload_name
from nodewright.genlab.proposals import Vary, axis_for, propose
from nodewright.genlab.runner import SweepRunner
from nodewright.genlab.scores import Measurer
from nodewright.genlab.sweep import Sweep
from nodewright.genlab.targets import find_targets
from nodewright.graph.catalog import Catalog
from nodewright.store import ChatStore, StoredFile, StoredRun
from nodewright.store.experiments import Experiments
from nodewright.text import SPACE, Text, msg, plural
from tools.files import loaders_for
from tools.present.sweep_grid import Grid, SweepForm
from tools.run.records import files_of
from tools.runtime.events import Interim, Say
from tools.runtime.orders import Choice, Order
from tools.runtime.tool import Reply, tool
from tools.runtime.workbench import Workbench
from tools.sweep.commas import settle_commas
from tools.sweep.running import (
    REDRAW_SECONDS,
    catalogs_for,
    choose_unfinished,
    is_large,
    last_attached,
    run_drawing,
    servers_for,
)
from tools.workflow.repairs import REPAIR

_PROPOSAL = msg("Here is a sweep that suits this workflow. Change it as you like, then run it.")
_NO_PROPOSAL = msg("Choose the inputs to vary, and their values.")
_RENEWED = msg("Here is the form again, for the workflow as it is now.")
RUN_SWEEP = msg("Run the sweep")
_NOT_YET = msg("Nothing has been queued yet.")
_GO, _PAY = (
    plural("Run {count} cell", "Run {count} cells"),
    plural("Run {count} cell and pay", "Run {count} cells and pay"),
)
_NONE_RUNS = msg("No cell can run. {why}")
_REPAIR, _ANYWAY = msg("Repair the workflow"), msg("Run anyway")
_STOPPING = msg('After a Stop, say "resume the sweep".')
_UNFINISHED = msg("Some cells did not run: their server was lost, or their jobs were cancelled in ComfyUI.")
_RESUME, _RETRY = msg("Resume"), msg("Retry the failed cells")
_ADOPT, _REFINE = msg("Adopt a cell"), msg("Refine around a cell")
_REFINE_BEST, _REFERENCE = (
    msg("Refine around the best"),
    msg("Measure against a picture"),
)
_REPORT, _ARCHIVE = msg("Report and CSV"), msg("Export the sweep")
_CELLS_DRAWN_A_SECOND = 100
_RUNS_CONSULTED = 200


@tool(msg("Propose a sweep"))
async def propose_sweep(bench: Workbench, input: str = "") -> Reply:
    """Show a form with sensible axes for the workflow's model family, or with that one input."""
    graph = bench.workflow.graph
    axes = await asyncio.to_thread(lambda: [axis_for(graph, input)] if input else propose(graph))
    return _show_form(bench, _PROPOSAL if axes else _NO_PROPOSAL, axes)


@tool(msg("Propose a sweep"))
async def renew_form(bench: Workbench, axes: list[Vary]) -> Reply:
    """Show an outdated form for the present workflow, with those of its axes that this still has."""

    def fits(axis: Vary) -> bool:
        try:
            return bool(find_targets(bench.workflow.graph, axis.input))
        except InputError:
            return False

    kept = await asyncio.to_thread(lambda: [*filter(fits, axes)])
    return _show_form(bench, _RENEWED, kept) if kept else await propose_sweep(bench)


def _show_form(bench: Workbench, words: Text, axes: Sequence[Vary]) -> Text:
    submit = Choice(RUN_SWEEP, (replace(run_sweep.order(axes=None), snapshot=bench.state["snapshot"]),))
    bench.parts.append(form := SweepForm(words, bench.workflow.graph, axes, submit))
    return form.plain()


@tool(msg("Sweep"))
async def run_sweep(
    bench: Workbench, axes: list[Vary] | None = None, versions: list[int] | None = None
) -> Reply:
    """Run the workflow once for each combination of values, and show the results as a grid. `versions` are
    snapshots to compare A/B. With neither, the user gets a form with a proposal."""
    if not axes and not versions:
        return await propose_sweep(bench)
    again = replace(run_sweep.order(versions=versions or []), snapshot=bench.state["snapshot"])
    settled = await asyncio.to_thread(settle_commas, bench.workflow.graph, axes or [], again)
    if isinstance(settled, Say):
        return bench.say(settled.words, *settled.choices)
    return await start_sweep(bench, settled, versions=versions or [])


async def start_sweep(
    bench: Workbench,
    axes: Sequence[Vary],
    *,
    versions: Sequence[int] = (),
    parent: Sweep | None = None,
    base: int | None = None,
) -> Reply:
    """Start a sweep on the current snapshot, or on `base`. A refinement keeps its parent's seeds."""
    chat, document = bench.chat, bench.workflow.document
    snapshot = base or bench.state["snapshot"] or 0
    async with servers_for(bench) as servers:
        catalogs = await catalogs_for(bench, servers)

        def plan_it() -> tuple[int, list[Text]]:
            workflow = best_reading(chat.snapshot(base).document if base else document, catalogs)
            last = _last_plain_run(chat, snapshot)
            plan, notes = make_plan(
                workflow,
                axes,
                versions=[chat.snapshot(id) for id in dict.fromkeys(versions)],
                files=_files_meant(chat, axes, lambda name: bool(loaders_for(workflow.graph, name))),
                seeds=parent.plan.seeds if parent else last.seeds if last else None,
                dice=parent.plan.dice if parent else None,
            )
            # The picture that the user has just seen is the truer baseline, unless a cell repeats it.
            if last and not parent and not is_baseline_current(workflow.graph, plan):
                pictures = [file for file, kind in files_of(chat, last) if kind in ("image", "video")]
                plan.reference = pictures[0].id if len(pictures) == 1 else None
            return store_plan(chat, plan, snapshot, parent=parent.id if parent else None), notes

        id, notes = await asyncio.to_thread(plan_it)
        if notes:
            bench.say(Text.join(notes, SPACE))
        return await _carry_out(bench, await asyncio.to_thread(Sweep.load, chat, id), servers, catalogs)


@tool(msg("Resume the sweep"))
async def resume_sweep(
    bench: Workbench, sweep: int | None = None, retry: bool = False, force: bool = False
) -> Reply:
    """Run the cells that have no result; with `retry`, those that failed too."""
    again = resume_sweep.order(retry=retry, force=force)
    chosen = sweep or await choose_unfinished(bench, "sweeps", again)
    if isinstance(chosen, Text):
        return chosen
    found = await asyncio.to_thread(Sweep.load, bench.chat, chosen)
    found.plan.force = force
    async with servers_for(bench) as servers:
        return await _carry_out(bench, found, servers, await catalogs_for(bench, servers), retry=retry)


def _last_plain_run(chat: ChatStore, snapshot: int) -> StoredRun | None:
    runs = chat.latest_runs(_RUNS_CONSULTED)
    of_cells = Experiments(chat).run_ids()
    return next(
        (r for r in runs if r.snapshot_id == snapshot and r.status == "done" and r.id not in of_cells), None
    )


def _files_meant(chat: ChatStore, axes: Sequence[Vary], can_load: Callable[[str], bool]) -> list[StoredFile]:
    """The files that the axes name, else those last attached."""
    named, files = {value for axis in axes for value in axis.values}, Experiments(chat).files().values()
    meant = [
        file for file in files if named & {file.name, file.sha256, upload_name(file)} and can_load(file.name)
    ]
    return meant or last_attached(chat, can_load)


async def _carry_out(
    bench: Workbench,
    sweep: Sweep,
    servers: Sequence[ComfyUI],
    catalogs: dict[str, Catalog],
    *,
    retry: bool = False,
) -> Reply:
    is_under_way = any(cell.job_id for cell in sweep.cells)
    expected = await forecast(sweep, servers, catalogs, retry=retry)
    if len(expected.refused) == len(sweep.cells):
        anyway = Choice(_ANYWAY, (resume_sweep.order(sweep=sweep.id, force=True),))
        return bench.say(
            _NONE_RUNS.format(why=expected.refused[0].why), Choice(_REPAIR, (REPAIR,), "wrench"), anyway
        )
    if not bench.consented and (expected.paid or (is_large(expected) and not is_under_way)):
        order = replace(resume_sweep.order(sweep=sweep.id, force=sweep.plan.force), consented=True)
        label = (_PAY if expected.paid else _GO).format(count=len(expected.tickets))
        words = Text.join(
            [f"{sweep.plan.title()}:", Text.join([expected.words(), _NOT_YET], SPACE)], Text.same(" ")
        )
        return bench.say(words, Choice(label, (order,), "coins" if expected.paid else "play"))
    await _run_live(bench, sweep, expected, servers)
    if sweep.having("waiting"):
        bench.say(_UNFINISHED)
    # Read again, for what the user rated while it ran.
    return show_grid(bench, await asyncio.to_thread(Sweep.load, bench.chat, sweep.id), is_fresh=True)


async def _run_live(bench: Workbench, sweep: Sweep, expected: Forecast, servers: Sequence[ComfyUI]) -> None:
    changed = asyncio.Event()

    def draw(outlook: Text) -> None:
        bench.emit(Interim(f"sweep {sweep.id}", Grid(sweep, outlook=Text.join([outlook, _STOPPING], SPACE))))

    draw(expected.words())
    pause = REDRAW_SECONDS + len(sweep.cells) / _CELLS_DRAWN_A_SECOND
    await run_drawing(SweepRunner(sweep, expected, on_change=changed.set), servers, changed, draw, pause)


def show_grid(bench: Workbench, sweep: Sweep, *, is_fresh: bool = False) -> Text:
    bench.parts.append(grid := grid_of(sweep, is_fresh=is_fresh))
    return grid.plain()


def grid_of(sweep: Sweep, *, is_fresh: bool = False) -> Grid:
    """A sweep that is not running. Its buttons name their tools by string, as those tools import this module."""

    def button(label: Text, name: str, icon: str | None = None, **arguments: object) -> Choice:
        return Choice(label, (Order(name, {"sweep": sweep.id, **arguments}),), icon)

    choices = [button(_RESUME, "resume_sweep", "play")] * bool(sweep.having("waiting"))
    choices += [button(_RETRY, "resume_sweep", "rotate-cw", retry=True)] * bool(sweep.having("failed"))
    if sweep.having("done"):
        choices.append(button(_REFINE_BEST, "refine_sweep", "focus"))
        choices.append(button(_REPORT, "report_sweep", "file-text"))
        choices.append(button(_ARCHIVE, "export_archive", "package"))
    controls = {
        "adopt": button(_ADOPT, "adopt_cell", cell=None),
        "refine": button(_REFINE, "refine_sweep", cell=None),
        "reference": button(_REFERENCE, "set_reference", file=None),
    }
    return Grid(sweep, choices, controls, is_fresh=is_fresh)


async def chosen_sweep(bench: Workbench, id: int | None) -> Sweep:
    """The sweep with this number, else the latest that has a result."""

    def load() -> Sweep:
        latest = (
            Sweep.load(bench.chat, each) for each in reversed([] if id else Experiments(bench.chat).ids())
        )
        return next((sweep for sweep in latest if sweep.having("done")), None) or Sweep.load(bench.chat, id)

    return await asyncio.to_thread(load)


@tool(msg("Show the sweep"))
async def show_sweep(bench: Workbench, sweep: int | None = None) -> Reply:
    """Show a sweep's grid, by default the latest."""
    found = await chosen_sweep(bench, sweep)
    await Measurer(found).catch_up()
    return show_grid(bench, found)
