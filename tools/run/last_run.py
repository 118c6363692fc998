"""Finds the job that the user ran last, and tells how it ended."""

import asyncio
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from nodewright.comfyui import ComfyUI, Job, Unreachable
from nodewright.comfyui.survey import files_used
from nodewright.diagnosis import diagnose_evidence, read_evidence
from nodewright.diagnosis.evidence.failures import REFUSAL
from nodewright.diagnosis.evidence.system import system_of
from nodewright.diagnosis.findings import quote
from nodewright.diagnosis.missing_nodes import diagnose_refused_node
from nodewright.graph.diff import diff
from nodewright.graph.workflow import Workflow
from nodewright.text import SPACE, Text, moment, msg, plural
from tools.run.crashes import keep_crash, log_of_last_job, lost_job, with_death_advice
from tools.run.diagnosis import diagnose_error, is_diagnosable
from tools.runtime.errors import ToolError
from tools.runtime.events import NEWLINE, Preface
from tools.runtime.orders import Choice
from tools.runtime.tool import Reply, tool
from tools.runtime.workbench import Workbench
from tools.workflow.repairs import REPAIR, repair_workflow
from tools.workflow.undo import is_unsaved, note_saved, send_to_comfyui

_FILE_NAME = "last_run.json"
_MOST_MODELS = 2
#: The share of their nodes that two versions of a workflow have in common, at the least.
_SHARED_BY_ONE_FILE, _SHARED_WITH_NO_ID = 0.3, 0.7

_NO_HISTORY = msg(
    "ComfyUI has no finished job of yours in its history, which a restart empties. A workflow that it refused is not "
    "recorded either: attach that one here."
)
_FROM_HERE = msg("Your last run was started from Nodewright ({facts}).")
_FROM_COMFYUI = msg("Your last run was queued in ComfyUI ({facts}).")
_ENDED = msg("ended {time}")
_NODES = plural("{count} node", "{count} nodes")
_RAN = msg("It finished without an error.")
_INTERRUPTED = msg(
    "It was interrupted before it finished: someone or something pressed Cancel. It raised no error."
)
_FAILED = msg("It failed at {node}: {message}")
_FAILED_SILENTLY = msg("It failed, and ComfyUI recorded no error.")
_REFUSED = msg(
    "ComfyUI's log shows that it refused the last workflow that it was sent. It keeps no copy of that: attach it, and "
    "I can repair it."
)
_WOULD_REPLACE = msg(
    "Opening it would replace {name}, which has work that is not saved in ComfyUI. Nothing has been changed."
)
_SAVE_FIRST = msg("Save mine in ComfyUI, then open the run")
_OPEN_ANYWAY = msg("Open the run without saving")
_OPEN_EARLIER = msg("Open the run before it")
_NODE_GONE = msg("The workflow as it is now does not run that node, so I can only check it.")


async def open_last_run(bench: Workbench) -> Reply:
    """Make the user's last job the current workflow, unless that needs a question or no history has the job."""
    lost = await asyncio.to_thread(lost_job, bench)
    try:
        server = await bench.server()
    except Unreachable as error:
        if (seen := bench.connection.last_seen()) is None:
            raise
        facts = [*([lost.words] if lost and lost.time >= seen else []), error.text]
        return bench.stop(with_death_advice(Text.join(facts, SPACE)))
    bench.forget_install()
    job = await _users_last_job(bench, server)
    earlier = [Choice(_OPEN_EARLIER, (open_job.order(job=job.id), REPAIR))] if job else []
    if refusal := await _last_refusal(bench):
        return bench.stop(refusal, *earlier)
    if lost and not (job and (job.ended or lost.time) >= lost.time):
        return bench.stop(with_death_advice(lost.words, system_of(await bench.install())), *earlier)
    if job is None:
        raise ToolError(_NO_HISTORY)
    return await _open(bench, job)


@tool(msg("Open a run"))
async def open_job(bench: Workbench, job: str) -> Reply:
    """Make a job of ComfyUI's history the current workflow."""
    if (found := await _users_job(bench, await bench.server(), job)) is None:
        raise ToolError(_NO_HISTORY)
    return await _open(bench, found)


@tool(msg("Read the failed run"))
async def repair_failure(bench: Workbench, job: str = "", error: str = "") -> Reply:
    """Repair the current workflow, by the failure of a job of ComfyUI's history or else by an error's text."""
    server = await bench.connection.server()
    found = await _users_job(bench, server, job) if server and job else None
    if found and found.failure:
        bench.follow_ups.append(REPAIR)
        return await _take_up(bench, found, await asyncio.to_thread(_workflow_of, bench, found))
    if not await asyncio.to_thread(is_diagnosable, error):
        return await repair_workflow(bench)
    causes = await diagnose_error(bench, report=error)
    # Where the install is at fault, "it passes the checks" would mislead.
    bench.ledger.repairing |= bool(await bench.errors())
    return causes


async def _users_job(bench: Workbench, server: ComfyUI, job: str) -> Job | None:
    found = await server.job(job)
    if found is None or not await asyncio.to_thread(_is_users, bench, found):
        return None
    return found


def _is_users(bench: Workbench, job: Job) -> bool:
    """Of our own jobs, only this user's runs count: no trial, no sweep's cell, and no other account's."""
    return not job.is_ours or bench.services.store.has_run(bench.user, job.id)


async def _users_last_job(bench: Workbench, server: ComfyUI) -> Job | None:
    async for job in server.jobs():
        if await asyncio.to_thread(_is_users, bench, job):
            return job
    return None


async def _last_refusal(bench: Workbench) -> Text | None:
    """A refused workflow shows only in the log, whose jobs are hidden where there are accounts."""
    install = await bench.install()
    lines = log_of_last_job(install.log) if "got prompt" in install.log else ""
    evidence = None if "Prompt executed" in lines else read_evidence(lines)
    if evidence is None or evidence.failure.exception_type != REFUSAL:
        return None
    found = await asyncio.to_thread(diagnose_refused_node, lines, install)
    found = found or await asyncio.to_thread(diagnose_evidence, evidence.with_install(install), None, install)
    return Text.join([_REFUSED, *(problem.message for problem in found)], NEWLINE)


async def take_up_last_crash(bench: Workbench, is_meant: Callable[[str], bool]) -> None:
    """If the user's last job was a run of this workflow and failed at one of these nodes, diagnose that."""
    server = await bench.connection.server()
    job = await _users_last_job(bench, server) if server else None
    if job and job.failure and is_meant(job.failure.node):
        ran = await asyncio.to_thread(_workflow_of, bench, job)
        if await asyncio.to_thread(is_run_of, bench.workflow, ran):
            await _take_up(bench, job, ran)


async def _open(bench: Workbench, job: Job) -> Text:
    workflow = await asyncio.to_thread(_workflow_of, bench, job)
    if bench.canvas and bench.has_workflow and await asyncio.to_thread(is_run_of, bench.workflow, workflow):
        return await _take_up(bench, job, workflow)
    if not await asyncio.to_thread(_is_current, bench, job, workflow.document):
        if is_unsaved(bench) and not bench.consented:
            words = await asyncio.to_thread(_described, job, workflow)
            opening = open_job.order(job=job.id)
            anyway = replace(opening, consented=True, snapshot=bench.state["snapshot"])
            return bench.stop(
                Text.join([words, _WOULD_REPLACE.format(name=bench.state["file_name"])], NEWLINE),
                Choice(_SAVE_FIRST, (send_to_comfyui.order(), opening, REPAIR), "send"),
                Choice(_OPEN_ANYWAY, (anyway, REPAIR)),
            )
        await bench.adopt(workflow.document, _FILE_NAME)
        note_saved(bench)
    return await _take_up(bench, job, workflow)


async def _take_up(bench: Workbench, job: Job, ran: Workflow) -> Text:
    """Tell how a job ended, and make its crash the current workflow's."""
    words = await asyncio.to_thread(_described, job, ran)
    if job.failure and _has_lost(bench.workflow, ran, job.failure.node):
        words = Text.join([words, _NODE_GONE], SPACE)
    elif job.failure:
        await keep_crash(bench, job.failure)
        # A trial is too small to prove that a fix saves enough memory, so the user chooses.
        bench.ledger.only_offers = any(problem.code == "low-memory" for problem in await bench.errors())
    bench.parts.append(Preface(words))
    return words


def is_run_of(now: Workflow, ran: Workflow) -> bool:
    """Whether a job ran this workflow, seeds and later edits apart.

    Workflows that grew from one template share their nodes, so only the editor's id for the file can tell a
    later edit from another workflow."""
    if all(
        "seed" in (change.input or "") or change.kind == "control" for change in diff(ran.graph, now.graph)
    ):
        return True
    old, new = ({(n.id, n.type) for n in (*each.graph, *each.graph.inactive.values())} for each in (ran, now))
    ids = [
        str(each.document.get("id") or "").strip("0-") if each.format == "editor" else ""
        for each in (ran, now)
    ]
    least = _SHARED_BY_ONE_FILE if all(ids) else _SHARED_WITH_NO_ID
    return (ids[0] == ids[1] or not all(ids)) and len(old & new) >= least * len(old | new)


def _has_lost(now: Workflow, ran: Workflow, node_id: str) -> bool:
    was, node = ran.graph.nodes.get(node_id), now.graph.nodes.get(node_id)
    return was is not None and (node is None or node.type != was.type)


def _workflow_of(bench: Workbench, job: Job) -> Workflow:
    # Some programs embed an editor file that is not what they queued.
    embedded = Workflow(job.workflow, bench.catalog) if job.workflow else None
    if embedded and embedded.graph.nodes.keys() >= job.prompt.keys():
        return embedded
    return Workflow(job.prompt, bench.catalog)


def _is_current(bench: Workbench, job: Job, document: dict[str, Any]) -> bool:
    """Whether the job ran the chat's workflow as it stands."""
    if not bench.has_workflow:
        return False
    runs = bench.chat.latest_runs(1, snapshot_id=bench.state["snapshot"])
    return document == bench.workflow.document or any(run.job_id == job.id for run in runs)


def _described(job: Job, workflow: Workflow) -> Text:
    graph = workflow.graph
    facts: list[Text | str] = [_ENDED.format(time=moment(job.ended))] if job.ended else []
    facts += [_NODES.format(count=len(graph.nodes))]
    facts += [file.name for file in sorted(files_used(graph))[:_MOST_MODELS]]
    if job.failure:
        ending = _FAILED.format(node=graph.label(job.failure.node), message=quote(job.failure.message))
    else:
        ending = {"done": _RAN, "cancelled": _INTERRUPTED, "failed": _FAILED_SILENTLY}[job.status]
    origin = _FROM_HERE if job.is_ours else _FROM_COMFYUI
    return Text.join([origin.format(facts=Text.join(facts)), ending], SPACE)
