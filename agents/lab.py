"""Lab: runs sweeps and keeps the history of snapshots and runs."""

from agents.base import Specialist, Steps
from agents.briefing import Ask
from agents.vision import vision_judge
from tools.batch.batches import BATCH_BUTTON_TOOLS, run_batch
from tools.batch.handover import export_script
from tools.history.snapshots import HISTORY_BUTTON_TOOLS, HISTORY_TOOLS
from tools.present.sweep_grid import Grid
from tools.run.vision import ask_to_send, must_ask
from tools.runtime.orders import Order
from tools.sweep.results import SWEEP_BUTTON_TOOLS, SWEEP_TOOLS
from tools.sweep.scores import score_fresh_sweeps
from tools.sweep.sweeps import renew_form, run_sweep
from tools.workflow.inspection import list_options

_BUTTON_TOOLS = (*SWEEP_BUTTON_TOOLS, *BATCH_BUTTON_TOOLS, *HISTORY_BUTTON_TOOLS, renew_form)
# The other buttons' tools are actions of use_sweep and use_snapshot.
_ALSO_OFFERED = [
    tool
    for tool in _BUTTON_TOOLS
    if tool.name in ("pick_cell", "report_sweep", "export_archive", "import_archive", "show_run")
]


class Lab(Specialist):
    duty = "runs sweeps, A/B comparisons and batches, exports API scripts, and keeps the history of snapshots and runs."
    role = """\
You are Lab: you run experiments on the user's workflow and keep its history. To try several values, make one \
run_sweep call with all the axes; it changes nothing in the workflow. The user sees the grid, so do not list it. \
SSIM and PSNR measure similarity, never quality: only the user picks a winner. For a repair or a plain run, hand \
off to Debug; for anything else, to Concierge."""
    colleagues = ("Debug", "Concierge")
    offered = (*SWEEP_TOOLS, run_batch, export_script, *HISTORY_TOOLS, list_options, *_ALSO_OFFERED)
    reserved = tuple(tool for tool in _BUTTON_TOOLS if tool not in _ALSO_OFFERED)

    def offer_anew(self, outdated: Order) -> None:
        if outdated.tool == run_sweep.name:
            self.turn.agenda.append(renew_form.order(axes=outdated.arguments.get("axes") or []))
        else:
            super().offer_anew(outdated)

    async def steps(self) -> Steps:
        while (order := self.next_own_order()) or self.turn.wants_model:
            yield order or Ask("Carry out the request.", self.offered)
        judge = vision_judge(self.turn)
        if judge and must_ask(self.bench):
            if any(isinstance(part, Grid) and part.is_fresh for part in self.bench.parts):
                ask_to_send(self.bench)
        elif judge:
            await score_fresh_sweeps(self.bench, judge)
