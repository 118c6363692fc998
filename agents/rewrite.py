import asyncio
from dataclasses import replace

from pydantic import PrivateAttr

from agents.asking import give_up
from agents.base import Specialist
from agents.drafting import Design, design, read_steps
from agents.turn import Handoff
from nodewright.errors import ModelError, NodewrightError
from nodewright.text import SPACE, Text
from tools.base import Choice, Order
from tools.designing import apply_draft, design_change
from tools.events import ModelSaid, Say
from tools.locking import lock, unlock
from tools.repairing import REPAIR
from tools.rewriting import apply_recipes, use_painted_mask
from tools.workbench import NO_WORKFLOW

_NEEDS_MODEL = Text(
    "No recipe does that, and no language model is available.",
    "没有现成的方法可以做到，而且当前没有可用的语言模型。",
)
_NOT_DONE = Text("I did not make that change.", "我没有做这项修改。")
_STILL_WRONG = Text("This is still wrong with my draft: {faults}", "我的草稿仍有这些问题：{faults}")
_USE_ANYWAY = Text("Use the draft anyway", "仍然使用草稿")
_FAULTS_TOLD = 3


class Rewrite(Specialist):
    """Its model is not left to wander among tools: code gathers the facts, and asks for one typed answer."""

    duty = "changes the workflow as the user wishes, and has it run afterwards if they ask."
    role = "You are Rewrite: you change the user's workflow as they ask, and nothing else."
    colleagues = ("Debug", "Lab", "Concierge")
    offered = ()
    reserved = (apply_recipes, design_change, apply_draft, use_painted_mask, lock, unlock)

    #: Drafts for later steps of the plan that were begun early, by step.
    _ahead: dict[int, "asyncio.Task[Design]"] = PrivateAttr(default_factory=dict)

    async def work(self) -> Handoff | None:
        try:
            if self.turn.is_open and not self.turn.agenda:
                await self._read_request()
            await self.carry_out_own_orders()
        finally:
            for task in self._ahead.values():
                task.cancel()
            await asyncio.gather(*self._ahead.values(), return_exceptions=True)
        return self.pass_on() or (Handoff("Concierge", _NEEDS_MODEL) if self.turn.is_open else None)

    async def _read_request(self) -> None:
        if not self.bench.has_workflow:
            self.bench.say(NO_WORKFLOW)
            self.turn.is_open = False
            return
        try:
            reading = await read_steps(self.turn)
        except ModelError as error:
            give_up(self.turn, error)
            return
        self.turn.is_open = False
        after = {place: [number - 1 for number in step.after] for place, step in enumerate(reading.steps)}
        self.schedule([step.order() for step in reading.steps], after)
        # Written before anything was done, so it cannot be trusted to say how that went.
        if not reading.steps:
            self.bench.parts.append(ModelSaid(reading.reply) if reading.reply else Say(_NOT_DONE))

    async def perform(self, order: Order) -> Text | None:
        if order.tool != design_change.name:
            return await super().perform(order)
        if self.turn.model is None:
            return _NEEDS_MODEL
        self._begin_independent_drafts()
        try:
            early = self._ahead.pop(order.step) if order.step in self._ahead else None
            designed = await early if early else None
            if designed is None or not self._still_holds(designed):
                facts = await self.call(order)
                if facts.error:
                    return facts.error.text
                designed = await design(self.turn, order.arguments["wish"], facts.reply)
        except ModelError as error:
            give_up(self.turn, error)
            return _NOT_DONE
        except NodewrightError as error:
            return error.text
        return await self._deliver(designed)

    def _begin_independent_drafts(self) -> None:
        """Drafting is what takes time, so steps that need no other are drafted side by side."""

        async def draft(order: Order) -> Design:
            return await design(
                self.turn, order.arguments["wish"], str(await design_change(self.bench, **order.arguments))
            )

        plan = self.turn.plan
        for order in self.turn.agenda:
            if plan is None or order.step is None or order.step in self._ahead:
                continue
            if order.tool == design_change.name and plan.is_ready(order.step):
                self._ahead[order.step] = asyncio.create_task(draft(order))

    def _still_holds(self, designed: Design) -> bool:
        """Whether the nodes that an early draft touches are as they were, after the steps before it."""
        then, now = designed.base.graph.nodes, self.bench.workflow.graph.nodes
        return all(
            node in now and now[node].inputs == then[node].inputs for node in designed.touched & then.keys()
        )

    async def _deliver(self, designed: Design) -> Text | None:
        order = apply_draft.order(**designed.draft.model_dump())
        if designed.faults:
            faults = Text.join(designed.faults[:_FAULTS_TOLD], SPACE)
            if not designed.can_be_applied:
                return Text.join([_NOT_DONE, faults], SPACE)
            anyway = (replace(order, consented=True, snapshot=self.bench.state["snapshot"]), REPAIR)
            self.bench.say(_STILL_WRONG.format(faults=faults), Choice(_USE_ANYWAY, anyway))
            return _NOT_DONE
        failure = await super().perform(order)
        if failure is None and designed.needs_mending:
            self.turn.agenda.appendleft(REPAIR)
        return failure
