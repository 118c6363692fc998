from agents.base import Specialist
from agents.turn import Handoff
from agents.vision import vision_judge
from tools.checking import list_options
from tools.history import HISTORY_BUTTON_TOOLS, HISTORY_TOOLS
from tools.outline import outline
from tools.scoring import score_fresh_sweeps
from tools.sweep_results import SWEEP_BUTTON_TOOLS, SWEEP_TOOLS


class Lab(Specialist):
    duty = (
        "runs sweeps and A/B comparisons, adopts their winners, and keeps the history of snapshots and runs."
    )
    role = """\
You are Lab: you run experiments on the user's workflow and keep its history. To try several values, make one \
run_sweep call with all the axes; it changes nothing in the workflow. The user sees the grid, so do not list it. \
SSIM and PSNR measure similarity, never quality: only the user picks a winner. For a repair or a plain run, hand \
off to Debug; for anything else, to Concierge."""
    colleagues = ("Debug", "Concierge")
    offered = (*SWEEP_TOOLS, *HISTORY_TOOLS, list_options)
    reserved = (*SWEEP_BUTTON_TOOLS, *HISTORY_BUTTON_TOOLS)

    async def work(self) -> Handoff | None:
        await self.carry_out_own_orders()
        handoff = None
        if self.turn.is_open and not self.turn.agenda:
            facts = (
                outline(self.bench.workflow.graph) if self.bench.has_workflow else "There is no workflow yet."
            )
            handoff = await self.consult("Carry out the request.", facts)
        if judge := vision_judge(self.turn):
            await score_fresh_sweeps(self.bench, judge)
        return handoff or self.pass_on()
