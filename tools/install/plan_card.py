"""The plan's card: what the workflow lacks on this install, and the button that approves the remedies."""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

from pydantic import BaseModel, Field

from nodewright.errors import NodewrightError
from nodewright.readiness.pack_models import files_of_presets
from nodewright.readiness.plan import Plan, Preference
from nodewright.readiness.plan_text import plan_words
from nodewright.readiness.planner import MISSING_CODES
from nodewright.rules.base import Case
from nodewright.semantics.flow import Flows
from nodewright.text import SPACE, Text, msg
from tools.install.approval import STALE, carry_out_plan, seal_of
from tools.install.planner import current_plan, original_id, planner_for, remember_picks
from tools.runtime.errors import ToolError
from tools.runtime.events import NEWLINE, Part
from tools.runtime.orders import Choice
from tools.runtime.tool import Reply, tool
from tools.runtime.workbench import Workbench
from tools.workflow.repairs import REPAIR

_SHOWN_FOR = "plan_shown_for"

NOTHING_MISSING = msg("No model or node pack needs installing.")
_IT_USES = msg("It uses these files:")
_NO_OBSTACLE = msg("Nothing stands in the way of running it here.")
_TITLE = msg("The plan to make it run here")
_STILL = msg("It has not run. This still stands in the way")
_APPROVE, _APPROVE_AND_RUN = msg("Approve"), msg("Approve and run")
_CHECK_AGAIN = msg("Check again")
_NO_SUCH_WAY = msg("The plan's line {line} has no way {way}.")


class Pick(BaseModel):
    line: int = Field(ge=1, description="A line's number in the plan as last shown")
    way: int = Field(ge=1, description="The number of one of that line's ways")


@dataclass(frozen=True)
class PlanCard(Part):
    plan: Plan
    seal: str
    title: Text = _TITLE
    #: False beside the canvas, whose owner looks at the changes first and has a Run button of their own.
    runs: bool = True

    @property
    def approval(self) -> Choice:
        plan = self.plan
        order = carry_out_plan.order(seal=self.seal, picks=dict(plan.picks), preference=plan.preference)
        if not self.runs:
            order = replace(order, arguments={**order.arguments, "run": False})
        label = _APPROVE_AND_RUN if self.runs and not plan.left_to_the_user else _APPROVE
        return Choice(label, (replace(order, consented=True),), "play")

    @property
    def choices(self) -> list[Choice]:
        """The approve button, unless every line is left to the user."""
        can_approve = self.plan.has_work or not self.plan.left_to_the_user
        return [self.approval if can_approve else Choice(_CHECK_AGAIN, MAKE_IT_RUN, "rotate-cw")]

    def plain(self) -> Text:
        return Text.join([msg("{title}:").format(title=self.title), plan_words(self.plan)], NEWLINE)


async def _may_lack(bench: Workbench) -> bool:
    """Whether files may be missing although no rule says so, as with those behind a preset."""
    if any(problem.code in MISSING_CODES for problem in await bench.problems()):
        return True
    return any(files_of_presets(Case(bench.workflow.graph, await bench.install())))


def was_plan_shown(bench: Workbench) -> bool:
    return bench.has_workflow and bench.chat.get_state(_SHOWN_FOR, 0) == original_id(bench)


def _standing_wish(bench: Workbench) -> Literal["repaired"] | None:
    """Whether to show the card again. Once shown for a workflow, it replaces the list of missing things."""
    return "repaired" if bench.wants_report and was_plan_shown(bench) else None


async def plan_card(bench: Workbench) -> PlanCard | None:
    """The card for the workflow at the end of the turn, if the turn calls for one."""
    wish = bench.ledger.plan or _standing_wish(bench)
    if wish is None or not (bench.has_workflow and bench.catalog.knows_install):
        return None
    if wish != "asked" and not await _may_lack(bench):
        return None
    if bench.proof:  # It ran, without a LoRA that its loader skips.
        return None
    try:
        plan = await current_plan(bench)
    except NodewrightError as error:
        # A mistake in the settings of installing must not cost the report of a repair.
        bench.say(error.text)
        return None
    bench.chat.set_state(_SHOWN_FOR, original_id(bench))
    title = _STILL if wish == "approved" else _TITLE
    return PlanCard(plan, seal_of(bench, plan), title, runs=not bench.editor) if plan.lines else None


async def changed_card(bench: Workbench, shown: Mapping[str, Any], pick: Pick) -> PlanCard:
    """The card after one of its lines was changed. `shown` has the arguments of its approval."""
    planner = await planner_for(bench, as_last_shown=True)
    plan = await asyncio.to_thread(planner.plan, shown["picks"], shown["preference"])
    if shown["seal"] != seal_of(bench, plan):
        raise ToolError(STALE)
    plan = await asyncio.to_thread(planner.plan, _picked(plan, [pick]), plan.preference)
    remember_picks(bench, plan.picks, plan.preference)
    return PlanCard(plan, seal_of(bench, plan), runs=shown.get("run", True))


def _picked(plan: Plan, picks: Sequence[Pick]) -> dict[str, str]:
    for pick in picks:
        if pick.line > len(plan.lines) or pick.way > len(plan.lines[pick.line - 1].ways):
            raise ToolError(_NO_SUCH_WAY.format(line=pick.line, way=pick.way))
        line = plan.lines[pick.line - 1]
        plan = replace(plan, picks=plan.with_pick(line, line.ways[pick.way - 1]))
    return dict(plan.picks)


@tool(msg("Plan how to run it here"))
async def show_plan(
    bench: Workbench, prefer: Preference | Literal["unchanged"] = "unchanged", picks: Sequence[Pick] = ()
) -> Reply:
    """Show the user all that the workflow lacks here (nodes, packs, models, input pictures), with a way past each,
    for them to approve. It changes nothing. `prefer` starts afresh, with what is installed (cheapest) or what the
    author used (as-saved). `picks` change lines of the plan as last shown."""
    if prefer != "unchanged":
        remember_picks(bench, {}, prefer)
    plan = await current_plan(bench)
    if picks:
        remember_picks(bench, _picked(plan, picks), plan.preference)
        plan = await current_plan(bench)
    bench.ledger.plan = "asked"
    if plan.lines:
        return plan_words(plan)
    bench.wants_report = True
    return _NO_OBSTACLE if await bench.errors() else bench.say(_NO_OBSTACLE)


MAKE_IT_RUN = (REPAIR, show_plan.order())


@tool(msg("List what is missing"))
async def list_missing(bench: Workbench) -> Reply:
    """Show the user the plan, with the author's own models and node packs chosen. It installs nothing."""
    if await _may_lack(bench) or not bench.catalog.knows_install:
        return await show_plan(bench, prefer="as-saved")
    # What is wrong in another way is the report's to tell.
    bench.wants_report = bench.wants_report or bool(await bench.errors())
    said = Text.join(filter(None, [NOTHING_MISSING, bench.caveat]), SPACE)
    flows = await asyncio.to_thread(Flows, bench.workflow.graph, await bench.install())
    files = (use.file for node in flows.wires.running for use in flows.files.get(node.id, ()))
    lines = list(dict.fromkeys(f"- models/{file.folder}: {file.name}" for file in files))
    return bench.say(Text.join([said, _IT_USES, *lines], NEWLINE) if lines else said)
