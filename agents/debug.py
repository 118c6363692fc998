"""Debug: checks and runs the workflow, and sends each kind of problem to the agent that mends it."""

from dataclasses import replace

from agents.base import Specialist, Steps
from agents.briefing import Ask
from agents.llm_unloading import unload_model, unload_offer
from agents.turn import Handoff
from nodewright.rules.base import Problem
from nodewright.text import msg, plural
from tools.install.approval import carry_out_plan
from tools.install.plan_card import show_plan
from tools.present.node_outline import outline, problem_lines
from tools.run.diagnosis import diagnose_error, write_forum_report
from tools.run.health import check_install
from tools.run.investigation import unexplained_error
from tools.run.last_run import repair_failure
from tools.run.results import follow_result
from tools.run.rounds import keep_trying
from tools.run.runs import run_workflow, trial_run
from tools.runtime.orders import Choice, Order
from tools.runtime.repair_log import MAX_ROUNDS
from tools.search.lookups import LOOKING
from tools.workflow.inspection import check_workflow
from tools.workflow.node_problems import check_node
from tools.workflow.node_swaps import swap_missing_nodes
from tools.workflow.repairs import repair_workflow

_SPECIALISTS = {"link": "Link", "parameter": "Parameter", "structure": "Bugfix"}
_KINDS = {
    "link": plural("{count} link problem", "{count} link problems"),
    "parameter": plural("{count} value problem", "{count} value problems"),
    "structure": plural("{count} structure problem", "{count} structure problems"),
}
_UNEXPLAINED = msg("The cause of the error is in doubt")
_OUTLINE_BUDGET = 3000
_ASKED_TO_UNLOAD = "asked_to_unload"
_UNLOAD_AND_RUN, _JUST_RUN = msg("Unload it and run"), msg("Just run")


class Debug(Specialist):
    duty = "checks, repairs and runs the workflow, and explains errors and bad results."
    role = """\
You are Debug: you check, repair and run the user's workflow. Call repair_workflow if it has errors and the \
user wants it working, as does one who brings it after pasting its error; the specialists then mend it and you are \
asked again. Call run_workflow only if the user wants a result. Call trial_run to look for a crash that the checks \
cannot see. If the user only asked what is wrong, change nothing and explain. For a change that is no repair, hand \
off to Concierge. When the request is met, or only the user can go further, answer."""
    colleagues = ("Link", "Parameter", "Bugfix", "Concierge")
    offered = (
        *(check_workflow, repair_workflow, run_workflow, trial_run, follow_result, keep_trying),
        *(show_plan, swap_missing_nodes, write_forum_report, check_install, *LOOKING),
    )
    reserved = (diagnose_error, check_node, repair_failure, unload_model, carry_out_plan)

    async def steps(self) -> Steps:
        turn, ledger = self.turn, self.bench.ledger
        while True:
            if ledger.repairing:
                async for step in self._next_round():
                    yield step
            if order := self.next_own_order():
                if await self._offers_to_unload(order):
                    turn.is_open = False
                else:
                    yield order
            elif await self._needs_investigation():
                yield Handoff("Bugfix", _UNEXPLAINED)
            elif turn.wants_model:
                yield Ask(
                    "Finish the request.",
                    self.offered,
                    await self._facts(),
                    with_overview=False,
                    until=lambda: ledger.repairing,
                    by_rules=[run_workflow],
                )
                # The model found a wish for repair that the reader missed. Beside a paste it may be the paste's.
                if ledger.repairing and not self.bench.conversation.just_pasted:
                    ledger.only_offers = False
            elif not ledger.repairing:
                return

    async def _needs_investigation(self) -> bool:
        turn, ledger = self.turn, self.bench.ledger
        if ledger.is_investigated or ledger.repairing or turn.agenda or turn.model is None:
            return False
        return await unexplained_error(self.bench) is not None and await turn.has_capable_model("Bugfix")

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

    async def _next_round(self) -> Steps:
        """Check, and send the first kind of problem that is still worth a try to its specialist."""
        ledger = self.bench.ledger
        if ledger.unproved:
            yield trial_run.order()
        ledger.repairing, ledger.plan = False, ledger.plan or "repaired"
        yield check_workflow.order()
        if self._reply is None:
            return
        errors = await self.bench.errors()
        untried = [problem for problem in errors if ledger.is_new(problem)]
        if untried and ledger.rounds < MAX_ROUNDS:
            ledger.rounds += 1
            ledger.repairing = True
            yield self._route(untried)
        elif untried or any(ledger.owner(problem) != problem.area for problem in errors):
            yield write_forum_report.order()
        elif not errors and ledger.wants_result:
            # In a plan, it stands for the run that crashed.
            steps = self.turn.plan.steps if self.turn.plan else ()
            place = next((n for n, step in enumerate(steps) if step.order.tool == run_workflow.name), None)
            self.turn.agenda.appendleft(replace(run_workflow.order(), step=place))
        ledger.wants_result = False

    def _route(self, problems: list[Problem]) -> Handoff:
        owners = [self.bench.ledger.owner(problem) for problem in problems]
        area = next(area for area in _SPECIALISTS if area in owners)
        return Handoff(_SPECIALISTS[area], _KINDS[area].format(count=sum(owner == area for owner in owners)))

    async def _facts(self) -> str:
        if not self.bench.has_workflow:
            return "The Concierge can open a saved workflow, or that of ComfyUI's last run."
        problems = await self.bench.problems()
        self.bench.wants_report = True
        nodes = outline(
            self.bench.workflow.graph, filter(None, (p.node for p in problems)), budget=_OUTLINE_BUDGET
        )
        return f"The checks find:\n{problem_lines(problems, self.bench.ledger) or 'nothing wrong'}\n\n{nodes}"
