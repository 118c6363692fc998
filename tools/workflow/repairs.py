"""Tools that apply the rules' fixes: those that are clear, and one that was picked among several."""

import asyncio

from pydantic.json_schema import SkipJsonSchema

from nodewright.errors import EditError
from nodewright.graph.files import base_name
from nodewright.rules.base import Area, Fix, Problem
from nodewright.rules.engine import repair
from nodewright.store.preferences import SUBSTITUTION
from nodewright.text import Text, msg, plural
from tools.runtime.errors import ToolError
from tools.runtime.events import NEWLINE
from tools.runtime.repair_log import Unproved
from tools.runtime.tool import Reply, tool
from tools.runtime.workbench import Workbench
from tools.workflow.edits import keep_if_no_worse

_CHECKING = plural("{name}, {count} node", "{name}, {count} nodes")
_NOTHING_CLEAR = msg("Nothing here has one clear fix.")
_LOCKED = msg(
    'What this repair would change is locked, so I left it: {fix}. Say "unlock everything" to allow it.'
)
_NO_PROBLEM = msg("There is no problem {problem}. The open ones are: {open}.")
_NO_LONGER = msg("That choice no longer fits what is installed.")
_NO_OPTION = msg("That problem's options are: {options}.")
_USER_ONLY = msg("Only the user may accept another file. They will be asked; leave this problem.")
_REMEMBERED = msg(
    'I will use {file} for {wanted} in other workflows too. Say "forget my substitutions" to stop that.'
)
_FORGOTTEN = msg("Forgotten: {pairs}.")
_NONE_REMEMBERED = msg("No substitution was remembered.")


async def problems_of(bench: Workbench, area: Area) -> list[Problem]:
    """The errors that this specialist is to deal with."""
    return [problem for problem in await bench.errors() if bench.ledger.owner(problem) == area]


async def _repair(bench: Workbench, area: Area) -> Reply:
    ledger, locks = bench.ledger, bench.locks

    def is_locked(problem: Problem) -> bool:
        return bool(locks and problem.fixes) and not bench.permits(problem.fixes[0].edits)

    for problem in await problems_of(bench, area):
        ledger.note_visit(problem)
        if is_locked(problem):
            bench.say(_LOCKED.format(fix=problem.fixes[0].summary))

    def is_mine(problem: Problem) -> bool:
        return ledger.owner(problem) == area and not is_locked(problem)

    result = await asyncio.to_thread(repair, bench.workflow, await bench.install(), only=is_mine)
    done = [fix.summary for _, fix in result.applied]
    if done:
        await bench.commit(result.workflow, [(fix.edits, fix.summary) for _, fix in result.applied])
        ledger.repaired += len(done)
        ledger.tried += done
    elif bench.has_crashed and not ledger.only_offers:
        done = await _repair_crash(bench, area)
    return Text.join(done, NEWLINE) if done else _NOTHING_CLEAR


async def _repair_crash(bench: Workbench, area: Area) -> list[Text]:
    """Apply one fix for a crash, so that the next run shows whether that fix worked."""
    for problem in await problems_of(bench, area):
        for fix in bench.ledger.open_fixes(problem).values():
            if fix.safety != "ask":
                try:
                    return [await _apply(bench, problem, fix)]
                except EditError:
                    continue
    return []


@tool(msg("Start the repair"))
async def repair_workflow(bench: Workbench) -> Reply:
    """Have the specialists mend every error of the workflow."""
    bench.ledger.repairing = True
    return _CHECKING.format(name=bench.state["file_name"], count=len(bench.workflow.graph.nodes))


REPAIR = repair_workflow.order()


@tool(msg("Repair links"))
async def repair_links(bench: Workbench) -> Reply:
    """Restore every broken link whose source is clear."""
    return await _repair(bench, "link")


@tool(msg("Repair values"))
async def repair_values(bench: Workbench) -> Reply:
    """Put right every file name, option and number whose meaning is clear."""
    return await _repair(bench, "parameter")


@tool(msg("Repair the structure"))
async def repair_structure(bench: Workbench) -> Reply:
    """Add a missing output node, and whatever else about the structure is clear."""
    return await _repair(bench, "structure")


@tool(msg("Apply a fix"))
async def choose_fix(bench: Workbench, problem: str, option: int, wording: SkipJsonSchema[str] = "") -> Reply:
    """Apply one of a problem's numbered options. `problem` is its key, such as missing-link/5/positive."""
    problems = {each.key: each for each in await bench.problems()}
    if problem not in problems:
        raise ToolError(_NO_PROBLEM.format(problem=problem, open=", ".join(list(problems)[:10]) or "-"))
    options = bench.ledger.open_fixes(problems[problem])
    if wording:
        # A button may be pressed after files were installed, when its number means another fix.
        option = next((number for number, fix in options.items() if fix.summary.en == wording), 0)
        if not option:
            raise ToolError(_NO_LONGER)
    if option not in options:
        raise ToolError(_NO_OPTION.format(options=", ".join(map(str, options)) or "-"))
    fix = options[option]
    if fix.substitution and not bench.consented:
        raise ToolError(_USER_ONLY)
    summary = await _apply(bench, problems[problem], fix)
    if fix.substitution and fix.rememberable:
        await remember_substitution(bench, *fix.substitution)
    return summary


async def remember_substitution(bench: Workbench, wanted: str, file: str) -> None:
    wanted = base_name(wanted)
    await asyncio.to_thread(
        bench.preferences.remember, SUBSTITUTION, wanted.lower(), file, chat=bench.chat_id
    )
    bench.forget_install()
    bench.say(_REMEMBERED.format(wanted=wanted, file=file))


async def _apply(bench: Workbench, problem: Problem, fix: Fix) -> Text:
    before, had_crashed = bench.state["snapshot"], bench.has_crashed
    try:
        await keep_if_no_worse(bench, fix.edits, fix.summary)
    except EditError as error:
        bench.ledger.note_failure(problem, Text.join([fix.summary, error.text], msg(": ")), fix)
        raise
    bench.ledger.repairing = True
    bench.ledger.repaired += 1
    bench.ledger.tried.append(fix.summary)
    if had_crashed and before is not None:
        bench.ledger.unproved = Unproved(problem, fix, before)
    return fix.summary


@tool(msg("Forget substitutions"))
async def forget_substitutions(bench: Workbench, containing: str = "") -> Reply:
    """Stop using files in place of others, as the user once agreed to. All, or those with these letters."""
    remembered = await asyncio.to_thread(bench.preferences.recall, SUBSTITUTION)
    chosen = {
        wanted: file
        for wanted, file in remembered.items()
        if containing.lower() in f"{wanted} {file}".lower()
    }
    for wanted in chosen:
        await asyncio.to_thread(bench.preferences.forget, SUBSTITUTION, wanted)
    bench.forget_install()
    pairs = Text.join(f"{wanted} → {file}" for wanted, file in chosen.items())
    return bench.say(_FORGOTTEN.format(pairs=pairs) if chosen else _NONE_REMEMBERED)
