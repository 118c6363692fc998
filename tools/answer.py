"""Puts the answer together: what was not done, the verdict, the changes, the questions, and what the tools said."""

import asyncio
from collections.abc import Iterator, Sequence
from dataclasses import replace

from nodewright.diagnosis.evidence.failures import REFUSAL
from nodewright.diagnosis.explaining import commands_of
from nodewright.diagnosis.missing_nodes import diagnose_missing_nodes
from nodewright.graph.diff import Change, diff, folded
from nodewright.readiness.planner import MISSING_CODES
from nodewright.rules.base import Problem
from nodewright.rules.drift import meant_values
from nodewright.rules.summary import SEVERITIES, tally
from nodewright.security.secrets import redact
from nodewright.text import SPACE, Text, msg, plural
from tools.canvas.repeats import repeated
from tools.help import REPAIR_IT, RUN_IT, offer_help
from tools.install.installs import Installed
from tools.install.plan_card import PlanCard, plan_card
from tools.present.cards import Cards
from tools.run.crashes import LESS_MEMORY
from tools.run.diagnosis import WRITE_REPORT
from tools.runtime.events import Answered, Diagnosed, Files, ModelSaid, NotDone, Part, Preface, Report, Say
from tools.runtime.orders import Choice
from tools.runtime.workbench import Workbench
from tools.workflow.inspection import PASSES, check_workflow
from tools.workflow.repairs import choose_fix
from tools.workflow.undo import previous_snapshot, replaced_snapshot, result_name, send_to_comfyui, undo

_REPAIRED = msg("Repaired {problems}.")
_CHANGED = msg("Made {changes}.")
_PROBLEM, _CHANGE = plural("{count} problem", "{count} problems"), plural("{count} change", "{count} changes")
_NOT_ALL = msg("Part of this was not done. {why}")
_UNDONE = msg("Back at an earlier version.")
_BLOCKED = msg("It will not run yet: {tally}.")
_UNPROVED = msg("The checks cannot see what you pasted, so only a run can show whether it is gone.")
_CRASHES = msg("It crashes when it runs.")
_WARNED = msg("There is a doubt about the result: {tally}.")
_SUPPOSITION = msg("A supposition of the language model, which nothing has confirmed: {words}")
_QUESTION = msg("{severity}: {message}")
_UNDO = Choice(msg("Undo"), (undo.order(),), "undo-2")
_LIST = Choice(msg("List the problems"), (check_workflow.order(),), "list")
_SEND = Choice(msg("Send to ComfyUI"), (send_to_comfyui.order(),), "send")
_MOST_QUESTIONS, _MOST_OPTIONS, _LONGEST_SUPPOSITION = 5, 5, 1500


async def final_parts(bench: Workbench, plan: Part | None = None) -> list[Part]:
    parts = [*await _parts(bench), *_supposition(bench)]
    left = sorted((part for part in parts if isinstance(part, NotDone)), key=lambda part: bool(part.choices))
    if left and bench.changed_by:
        left[0] = replace(left[0], words=_NOT_ALL.format(why=left[0].words))
    rest = [part for part in parts if not isinstance(part, NotDone)]
    if plan:
        rest.insert(int(bool(rest) and isinstance(rest[0], Report)), plan)
    if (
        bench.is_as_opened and bench.wants_report
    ):  # A question that came with a workflow is answered before that is reported on.
        rest.sort(key=lambda part: not isinstance(part, Answered | Cards | ModelSaid))
    return [*left, *sorted(rest, key=lambda part: not isinstance(part, Preface))]


async def _parts(bench: Workbench) -> list[Part]:
    card = await plan_card(bench)
    cards = [card] if card else []
    if not (bench.wants_report and bench.has_workflow):
        if not (bench.parts or card):
            await offer_help(bench)
        return [*bench.parts, *cards]
    # That the next run would repeat this one is no news right after it.
    problems = [p for p in await bench.problems() if not (bench.proof and p.code == "cached-rerun")]
    fixable = await asyncio.to_thread(lambda: [p for p in problems[:50] if bench.ledger.open_fixes(p)])
    elsewhere = [problem for problem in problems if _is_planned(bench, problem, card)]
    asked = [problem for problem in fixable if problem not in elsewhere][:_MOST_QUESTIONS]
    listed = [problem for problem in problems if problem not in (*asked, *elsewhere)]
    known = await asyncio.to_thread(repeated, bench, listed)
    changes = await asyncio.to_thread(_changes, bench)
    report = Report(
        verdict=Text.join(_verdict(bench, problems, len(folded(changes))), SPACE),
        changes=[(change, _why(bench, change)) for change in changes],
        problems=[problem for problem in listed if problem not in known],
        marks={p.node: p.severity for p in reversed(problems) if p.node},
        has_errors=any(problem.severity == "error" for problem in problems),
        workflow=bench.workflow,
        file_name=result_name(bench),
        choices=[*[_LIST] * bool(known), *_choices(bench, problems, fixable)],
    )
    installs = [part for part in bench.parts if isinstance(part, Installed)]
    others = [part for part in bench.parts if not isinstance(part, Installed)]
    failed_packs = await asyncio.to_thread(
        diagnose_missing_nodes, bench.workflow.graph, await bench.install()
    )
    others += [Diagnosed(each.message, (), commands_of([each])) for each in failed_packs]
    return [report, *installs, *(_question(bench, problem) for problem in asked), *others, *cards]


def _supposition(bench: Workbench) -> list[Part]:
    """The model's view of an unexplained error, unless a run has since succeeded."""
    words = redact(bench.ledger.supposition)[:_LONGEST_SUPPOSITION]
    return [Say(_SUPPOSITION.format(words=words))] if words and not bench.proof else []


def _is_planned(bench: Workbench, problem: Problem, card: PlanCard | None) -> bool:
    """Whether the plan's card lists this problem. It lists every error except those found only by a run."""
    return card is not None and (
        problem.code in MISSING_CODES or (problem.severity == "error" and not bench.has_crashed)
    )


def _changes(bench: Workbench) -> list[Change]:
    start = bench.baseline
    if start is None or start.id == bench.state["snapshot"]:
        return []
    return diff(bench.workflow_of(start).graph, bench.workflow.graph, meant_values)


def _why(bench: Workbench, change: Change) -> Text:
    """The reason for a change. One that no edit named, such as a second input fed by the same value, borrows one."""
    reasons = bench.reasons
    only = next(iter(reasons.values())) if len(set(reasons.values())) == 1 else Text.same("")
    places = ((change.node, change.input), (change.node, None), ("", None))
    return next((reasons[place] for place in places if place in reasons), only)


def _verdict(bench: Workbench, problems: Sequence[Problem], changes: int) -> Iterator[Text]:
    errors = [problem for problem in problems if problem.severity == "error"]
    warnings = [problem for problem in problems if problem.severity == "warning"]
    if changes and bench.baseline and (bench.state["snapshot"] or 0) < bench.baseline.id:
        yield _UNDONE
    elif changes and bench.ledger.repaired:
        yield _REPAIRED.format(problems=_PROBLEM.format(count=bench.ledger.repaired))
    elif changes:
        yield _CHANGED.format(changes=_CHANGE.format(count=changes))
    if errors:
        failure = bench.symptoms.failure if bench.symptoms else None
        yield (
            _CRASHES
            if failure and failure.exception_type != REFUSAL
            else _BLOCKED.format(tally=tally(errors))
        )
    else:
        yield bench.proof or (_UNPROVED if bench.conversation.just_pasted else PASSES)
    if warnings and not errors:
        yield _WARNED.format(tally=tally(warnings))
    if caveat := bench.caveat:
        yield caveat


def _choices(bench: Workbench, problems: Sequence[Problem], fixable: Sequence[Problem]) -> Iterator[Choice]:
    has_errors = any(problem.severity == "error" for problem in problems)
    has_result = any(isinstance(part, Files) and part.choices for part in bench.parts)
    if any(p.severity == "error" and p.fixes[0].safety != "ask" for p in fixable) and not bench.ledger.rounds:
        yield REPAIR_IT
    if any(problem.code == "low-memory" for problem in problems):
        yield LESS_MEMORY
    if (bench.has_crashed or not has_errors) and not has_result:
        yield RUN_IT
    if previous_snapshot(bench) or replaced_snapshot(bench):
        yield _UNDO
    if not bench.editor:
        yield _SEND
    if has_errors and bench.has_crashed:
        yield WRITE_REPORT


def _question(bench: Workbench, problem: Problem) -> Say:
    choices = []
    for number, fix in list(bench.ledger.open_fixes(problem).items())[:_MOST_OPTIONS]:
        order = choose_fix.order(problem=problem.key, option=number, wording=fix.summary.en)
        order = replace(
            order, consented=bool(fix.substitution), snapshot=bench.state["snapshot"], area=problem.area
        )
        choices.append(Choice(fix.summary, (order,)))
    severity = SEVERITIES[problem.severity]
    return Say(_QUESTION.format(severity=severity.map(str.title), message=problem.message), choices)
