"""Carries out the plan that a button showed. No model is offered this tool."""

import asyncio
from collections.abc import Sequence

from nodewright.errors import NodewrightError
from nodewright.installing.items import ModelInstall, Need, PackInstall
from nodewright.readiness.plan import Plan, Preference
from nodewright.text import Text, msg
from tools.install.installs import install_models, install_packs, outcomes_of, restart_comfyui
from tools.install.planner import planner_for, remember_picks
from tools.runtime.tool import Reply, tool
from tools.runtime.workbench import Workbench
from tools.workflow.repairs import remember_substitution

STALE = msg("The workflow or ComfyUI has changed since that plan was made, so none of it was carried out.")
_USER_ONLY = msg("Only the user may approve these, in Nodewright's chat, so they were not done: {names}.")
_NOT_RESTARTED = msg("ComfyUI was not restarted. {cause}")
_DONE = msg("The plan was carried out.")


def seal_of(bench: Workbench, plan: Plan) -> str:
    """A digest of this plan and this snapshot, so that an approval cannot apply to any other."""
    return f"{bench.state['snapshot']}-{plan.fingerprint}"


@tool(msg("Carry out the plan"))
async def carry_out_plan(
    bench: Workbench, seal: str, picks: dict[str, str], preference: Preference, run: bool = True
) -> Reply:
    """Make the plan's edits and installs, if it is still the plan that was shown. Debug then checks and runs."""
    planner, ledger = await planner_for(bench), bench.ledger
    plan = await asyncio.to_thread(planner.plan, picks, preference)
    if seal != seal_of(bench, plan):
        ledger.plan = "asked"
        return bench.say(STALE)
    remember_picks(bench, picks, preference)
    held = [line.title for line in plan.open_lines if line.way.needs_consent and not bench.consented]
    if held:
        bench.say(_USER_ONLY.format(names=Text.join(held)))
        plan = await asyncio.to_thread(planner.plan, picks, preference, consented=False)
    if plan.changes.reasons:
        await bench.commit(plan.changes.workflow, plan.changes.reasons)
        ledger.repaired += len(plan.changes.reasons)
    if bench.consented:
        for pair in filter(None, (line.way.remembers for line in plan.open_lines)):
            await remember_substitution(bench, *pair)
        await install_for(bench, plan.installs, plan.server)
    has_failed = any(outcome.status == "failed" for outcome in outcomes_of(bench))
    ledger.plan, ledger.repairing = "approved", True
    ledger.wants_result = run and not (held or has_failed or plan.left_to_the_user)
    return _DONE


async def install_for(bench: Workbench, needs: Sequence[Need], server: str, *, restart: bool = True) -> None:
    """Install a plan's packs, then its models: ComfyUI names a pack's model folders only once it is loaded."""
    things = [need.install for need in needs]
    if packs := [thing for thing in things if isinstance(thing, PackInstall)]:
        await install_packs(bench, items=packs, server=server)
    is_waiting = any(need.awaits_restart for need in needs)
    if restart and (is_waiting or any(outcome.status != "failed" for outcome in outcomes_of(bench))):
        try:
            await restart_comfyui(bench, server=server)
        except NodewrightError as error:
            bench.say(_NOT_RESTARTED.format(cause=error.text))
    if models := [thing for thing in things if isinstance(thing, ModelInstall)]:
        await install_models(bench, items=models, server=server)
