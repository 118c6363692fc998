"""Tools that run the workflow: for a result, or as a cheap trial."""

import asyncio
from dataclasses import replace

from nodewright.comfyui import Failure, Job, Refused
from nodewright.comfyui.jobs import Kind
from nodewright.comfyui.provenance import environment_of
from nodewright.diagnosis import trial_prompt
from nodewright.errors import ComfyUIError, InputError
from nodewright.graph.queue import paid_nodes, prepare
from nodewright.graph.workflow import Workflow
from nodewright.rules.engine import find_errors
from nodewright.store import StoredFile, StoredRun
from nodewright.text import SPACE, Text, msg
from tools.canvas.landing import land_early
from tools.run.crashes import keep_crash, log_of_last_job
from tools.run.jobs import execute, fetch_outputs
from tools.run.records import REPRODUCES, previews_of, record_run, seed_words
from tools.run.result_buttons import result_buttons
from tools.runtime.errors import ToolError
from tools.runtime.events import Files
from tools.runtime.orders import Choice
from tools.runtime.repair_log import Unproved
from tools.runtime.symptoms import Symptoms
from tools.runtime.tool import Reply, tool
from tools.runtime.workbench import Workbench

_HAS_ERRORS = msg("It was not run, since ComfyUI would refuse it or drop an output.")
_ANYWAY = msg("Run anyway")
_COSTS_MONEY = msg("This run spends your Comfy credits, on {nodes}. Nothing has been run yet.")
_PAY = msg("Run and pay")
_RAN = msg("It ran in {seconds:.1f} s.")
RAN_PROOF = msg("It ran on your ComfyUI.")
_ALL_CACHED = msg(
    "Nothing has changed since the last run, so ComfyUI reused its result. Change the seed for a new one."
)
_DROPPED = msg("ComfyUI dropped an output: {reasons}")
_CANCELLED = msg("The job was cancelled in ComfyUI.")
_CRASHED = msg("ComfyUI accepted it, but it crashed at {node}: {message}")
_TRIAL_PASSED = msg("A trial run, at a small size and the fewest steps, finished.")
_NOT_PROVED = msg("The fix has not been tried.")
_ONLY_A_FULL_RUN = msg("Only a full run can show whether it fits in memory.")
_NO_HELP = msg("{fix}: it still crashed, so this was taken back")
_LONGEST_MESSAGE, _LONGEST_TEXT = 300, 2000
_RUNS_RECALLED = 20


@tool(msg("Run on ComfyUI"))
async def run_workflow(bench: Workbench, despite_errors: bool = False) -> Reply:
    """Run the workflow on the user's ComfyUI, and show them the results."""
    workflow, server = bench.workflow, await bench.server()
    if not despite_errors and await bench.errors() and await asyncio.to_thread(find_errors, bench.workflow):
        bench.wants_report = True
        return bench.say(_HAS_ERRORS, Choice(_ANYWAY, (run_workflow.order(despite_errors=True),)))
    if (paid := paid_nodes(bench.workflow.graph)) and not bench.consented:
        order = replace(
            run_workflow.order(despite_errors=despite_errors),
            consented=True,
            snapshot=bench.state["snapshot"],
        )
        nodes = Text.join(workflow.graph.label(node.id) for node in paid)
        return bench.say(_COSTS_MONEY.format(nodes=nodes), Choice(_PAY, (order,), "coins"))
    await land_early(bench)
    prepared = await asyncio.to_thread(prepare, bench.workflow, previous=_last_seeds(bench))
    try:
        job, dropped = await execute(bench, server, prepared.prompt, prepared.document)
    except Refused as refusal:
        return await _refused(bench, refusal)
    files = await fetch_outputs(bench, server, job)
    run = await record_run(
        bench.chat,
        job,
        files,
        snapshot=bench.state["snapshot"],
        prompt=prepared.prompt,
        seeds=prepared.seeds,
        server=server.url,
        environment=await environment_of(server, Workflow(prepared.prompt, bench.catalog).graph),
    )
    if job.failure:
        bench.ledger.wants_result = True
        return await _crashed(bench, job.failure)
    if job.status == "cancelled":
        return bench.say(_CANCELLED)
    if dropped:
        bench.say(_DROPPED.format(reasons=Text.join(error.text for error in dropped[:3])))
    return await _succeeded(bench, run, job, files)


def _last_seeds(bench: Workbench) -> dict[str, int] | None:
    """The seeds of this snapshot's last run. Like the editor, we advance a seed only after a run."""
    runs = bench.chat.latest_runs(_RUNS_RECALLED, snapshot_id=bench.state["snapshot"])
    results = (run for run in runs if run.status == "done" and REPRODUCES not in (run.environment or {}))
    return next((dict(run.seeds) for run in results), None)


async def _succeeded(
    bench: Workbench, run: StoredRun, job: Job, files: list[tuple[StoredFile, Kind]]
) -> Text:
    words = [_RAN.format(seconds=job.seconds), *seed_words(run)]
    is_reused = bench.workflow.graph.needed <= set(job.cached)
    summary = Text.join(words + [_ALL_CACHED] * is_reused, SPACE)
    choices = await asyncio.to_thread(result_buttons, run, files, bench.workflow)
    bench.parts.append(Files(summary, files, choices, previews_of(run)))
    for node, lines in job.texts.items():
        bench.say(Text.same(f"{bench.workflow.graph.label(node)}: {' '.join(lines)[:_LONGEST_TEXT]}"))
    bench.forget_install()
    install = await bench.install()
    log = "" if is_reused else log_of_last_job(await bench.whole_log())
    symptoms = Symptoms(log=log, pictures=tuple(file.id for file, kind in files if kind == "image"))
    if silent := await asyncio.to_thread(symptoms.diagnosis, bench.chat, bench.workflow, install):
        symptoms.save(bench.chat, bench.state["snapshot"])
        bench.wants_report = True
    else:
        Symptoms.clear(bench.chat, bench.state["snapshot"])
    bench.proof = RAN_PROOF
    return Text.join([summary, *(problem.message for problem in silent)], SPACE)


async def _refused(bench: Workbench, refusal: Refused) -> Text:
    """Handle a prompt that ComfyUI refused: the catalog was stale, or a node has validation of its own."""
    await bench.refresh_catalog()
    Symptoms(refusals=refusal.errors).save(bench.chat, bench.state["snapshot"])
    bench.ledger.repairing = True
    return bench.say(refusal.text)


async def _crashed(bench: Workbench, failure: Failure) -> Text:
    await keep_crash(bench, failure)
    bench.ledger.repairing = True
    words = _CRASHED.format(
        node=bench.workflow.graph.label(failure.node), message=failure.message[:_LONGEST_MESSAGE]
    )
    return bench.say(words)


@tool(msg("Trial run"))
async def trial_run(bench: Workbench) -> Reply:
    """Run a copy at a small size with the fewest steps, saving nothing. It shows a crash in seconds."""
    unproved, bench.ledger.unproved = bench.ledger.unproved, None
    bench.wants_report = True
    if unproved and unproved.problem.code == "low-memory":
        bench.ledger.repaired = max(bench.ledger.repaired - 1, 0)
        return _ONLY_A_FULL_RUN if bench.ledger.wants_result else bench.say(_ONLY_A_FULL_RUN)
    try:
        if await asyncio.to_thread(find_errors, bench.workflow):
            raise ToolError(_HAS_ERRORS)
        prompt = await asyncio.to_thread(trial_prompt, bench.workflow, await bench.install())
        job, _ = await execute(bench, await bench.server(), prompt)
    except (ComfyUIError, InputError, ToolError) as error:
        if unproved is None:
            raise
        return bench.say(Text.join([_NOT_PROVED, error.text], SPACE))
    if job.status == "cancelled":
        raise ToolError(_CANCELLED)
    if job.failure is None:
        bench.proof = _TRIAL_PASSED
        return _TRIAL_PASSED
    if unproved and _is_no_better(bench, unproved, job.failure):
        return await _take_back(bench, unproved)
    return await _crashed(bench, job.failure)


def _is_no_better(bench: Workbench, unproved: Unproved, failure: Failure) -> bool:
    """Whether a fix failed: the crash is the same or comes earlier. A later crash means that it worked."""
    before = Symptoms.load(bench.chat, unproved.before)
    if before is None or before.failure is None:
        return False
    earlier = bench.workflow.graph.upstream([before.failure.node])[1:]
    return before.is_like(failure) or failure.node in earlier


async def _take_back(bench: Workbench, unproved: Unproved) -> Text:
    words = _NO_HELP.format(fix=unproved.fix.summary)
    await bench.restore(unproved.before)
    bench.ledger.repaired = max(bench.ledger.repaired - 1, 0)
    bench.ledger.note_failure(unproved.problem, words, unproved.fix)
    return words
