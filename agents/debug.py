from dataclasses import replace

from agents.base import Specialist
from agents.turn import Handoff
from agents.unloading import unload_model, unload_offer
from nodewright.rules.base import Problem
from nodewright.rules.wording import counted
from nodewright.text import Text
from tools.approving import carry_out_plan
from tools.base import Choice, Order
from tools.checking import check_workflow, inspect_node
from tools.diagnosing import diagnose_error, write_forum_report
from tools.ledger import MAX_ROUNDS
from tools.missing import show_plan
from tools.outline import outline, problem_lines
from tools.repairing import repair_workflow
from tools.running import run_workflow, trial_run
from tools.swapping import swap_missing_nodes

_SPECIALISTS = {"link": "Link", "parameter": "Parameter", "structure": "Bugfix"}
_KINDS = {
    "link": Text("link problem", "连线问题"),
    "parameter": Text("value problem", "参数问题"),
    "structure": Text("structure problem", "结构问题"),
}
_OUTLINE_BUDGET = 3000
_ASKED_TO_UNLOAD = "asked_to_unload"
_UNLOAD_AND_RUN, _JUST_RUN = Text("Unload it and run", "卸载后运行"), Text("Just run", "直接运行")


class Debug(Specialist):
    duty = "checks, repairs and runs the workflow, and explains errors and bad results."
    role = """\
You are Debug: you check, repair and run the user's workflow. Call repair_workflow if it has errors and the \
user wants it working; the specialists then mend it and you are asked again. Call run_workflow only if the user \
wants a result. Call trial_run to look for a crash that the checks cannot see. If the user only asked what is \
wrong, change nothing and explain. For a change that is no repair, hand off to \
Concierge. When the request is met, or only the user can go further, answer."""
    colleagues = ("Link", "Parameter", "Bugfix", "Concierge")
    offered = (
        check_workflow,
        repair_workflow,
        run_workflow,
        trial_run,
        inspect_node,
        show_plan,
        swap_missing_nodes,
    )
    reserved = (diagnose_error, write_forum_report, unload_model, carry_out_plan)

    async def work(self) -> Handoff | None:
        turn, ledger = self.turn, self.bench.ledger
        while True:
            if ledger.repairing and (handoff := await self._next_round()):
                return handoff
            if order := self.next_own_order():
                if not await self._offers_to_unload(order):
                    await self.carry_out(order)
            elif turn.agenda or not (turn.is_open and turn.model):
                return self.pass_on()
            elif handoff := await self.consult(
                "Finish the request.", await self._facts(), until=lambda: ledger.repairing
            ):
                return handoff

    async def _offers_to_unload(self, order: Order) -> bool:
        """A local language model shares the GPU. Whoever declines to unload it is not asked again in that chat."""
        chat, model = self.bench.chat, self.turn.model
        if order.tool == unload_model.name:
            chat.set_state(_ASKED_TO_UNLOAD, False)
        has_unloaded = any(line.startswith(unload_model.name) for line in self.turn.done)
        if (
            order.tool != run_workflow.name
            or order.consented
            or has_unloaded
            or chat.get_state(_ASKED_TO_UNLOAD)
        ):
            return False
        if offer := await unload_offer(self.bench, model.settings if model else None):
            chat.set_state(_ASKED_TO_UNLOAD, True)
            again = replace(order, step=None)
            self.bench.say(
                offer,
                Choice(_UNLOAD_AND_RUN, (unload_model.order(), again), "play"),
                Choice(_JUST_RUN, (again,)),
            )
        return offer is not None

    async def _next_round(self) -> Handoff | None:
        """Check, and send the first kind of problem that is still worth a try to its specialist."""
        ledger = self.bench.ledger
        if ledger.unproved:
            await self.carry_out(trial_run.order())
        ledger.repairing, ledger.plan = False, ledger.plan or "repaired"
        if not await self.carry_out(check_workflow.order()):
            return None
        errors = await self.bench.errors()
        untried = [problem for problem in errors if ledger.is_new(problem)]
        if untried and ledger.rounds < MAX_ROUNDS:
            ledger.rounds += 1
            ledger.repairing = True
            return self._route(untried)
        if untried or any(ledger.owner(problem) != problem.area for problem in errors):
            await self.carry_out(write_forum_report.order())
        elif not errors and ledger.wants_result:
            # In a plan, it stands for the run that crashed.
            steps = self.turn.plan.steps if self.turn.plan else ()
            place = next((n for n, step in enumerate(steps) if step.order.tool == run_workflow.name), None)
            self.turn.agenda.appendleft(replace(run_workflow.order(), step=place))
        ledger.wants_result = False
        return None

    def _route(self, problems: list[Problem]) -> Handoff:
        owners = [self.bench.ledger.owner(problem) for problem in problems]
        area = next(area for area in _SPECIALISTS if area in owners)
        return Handoff(_SPECIALISTS[area], counted(sum(owner == area for owner in owners), _KINDS[area]))

    async def _facts(self) -> str:
        if not self.bench.has_workflow:
            return (
                "There is no workflow yet. The Concierge can open a saved one, or that of ComfyUI's last run."
            )
        problems = await self.bench.problems()
        self.bench.wants_report = True
        nodes = outline(
            self.bench.workflow.graph, filter(None, (p.node for p in problems)), budget=_OUTLINE_BUDGET
        )
        return f"{nodes}\n\nThe checks find:\n{problem_lines(problems, self.bench.ledger) or 'nothing wrong'}"
