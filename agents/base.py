"""What every specialist shares: rules first, the model for what is left, and handoffs that carry a brief."""

import asyncio
import uuid
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from typing import Any, ClassVar, NamedTuple

from llama_index.core.agent.workflow import AgentOutput, FunctionAgent, ToolCallResult
from llama_index.core.base.llms.types import ChatMessage
from llama_index.core.llms import MockLLM
from llama_index.core.memory import BaseMemory
from llama_index.core.tools import AsyncBaseTool, ToolSelection
from llama_index.core.workflow import Event as WorkflowEvent
from pydantic import PrivateAttr

from agents.consulting import Consultation
from agents.planning import plan_for
from agents.toolbox import HANDOFF, function_tool
from agents.turn import Handoff, Turn
from nodewright.errors import NodewrightError
from nodewright.rules.base import Area
from nodewright.text import Text
from nodewright.tracing import begin_span, span, with_trace_id
from tools.base import Order, Tool
from tools.events import AgentStarted, Interim, Say
from tools.plans import State
from tools.workbench import Workbench

_STALE = Text(
    "That button was for an earlier version of the workflow, so nothing was changed.",
    "该按钮对应的是较早版本的工作流，因此未做任何修改。",
)


class Shown(WorkflowEvent):
    """Carries one of our events through the AgentWorkflow's stream."""

    event: Any


class Outcome(NamedTuple):
    reply: str
    error: NodewrightError | None = None


class _Call(NamedTuple):
    order: Order
    outcome: "asyncio.Future[Outcome]"


class Specialist(FunctionAgent):
    """A subclass writes its rules as plain code in `work`. Each `call` in it becomes one step of the
    AgentWorkflow, whether a rule or the model chose it, so both run the same tools, handoffs and events."""

    #: What colleagues are told that it does, and what its own model is told.
    duty: ClassVar[str]
    role: ClassVar[str]
    colleagues: ClassVar[tuple[str, ...]]
    #: The tools that its model is offered, and those that only rules and buttons call.
    offered: ClassVar[tuple[Tool, ...]]
    reserved: ClassVar[tuple[Tool, ...]] = ()
    area: ClassVar[Area | None] = None

    _turn: Turn = PrivateAttr()
    _team: Mapping[str, "Specialist"] = PrivateAttr()
    _calls: "asyncio.Queue[_Call]" = PrivateAttr(default_factory=asyncio.Queue)
    _running: _Call | None = PrivateAttr(default=None)

    def __init__(self, turn: Turn, team: Mapping[str, "Specialist"]) -> None:
        super().__init__(
            name=type(self).__name__,
            description=self.duty,
            system_prompt=self.role,
            tools=[function_tool(tool, turn.bench) for tool in (*self.offered, *self.reserved)],
            can_handoff_to=list(self.colleagues),
            # With no model, LlamaIndex would ask for an OpenAI key.
            llm=turn.model.llm if turn.model else MockLLM(),
        )
        self._turn, self._team = turn, team

    @property
    def turn(self) -> Turn:
        return self._turn

    @property
    def bench(self) -> Workbench:
        return self._turn.bench

    async def work(self) -> Handoff | None:
        """One visit, from taking over to handing on. None ends the turn."""
        raise NotImplementedError

    async def take_step(
        self, ctx: Any, llm_input: list[ChatMessage], tools: Sequence[AsyncBaseTool], memory: BaseMemory
    ) -> AgentOutput:
        """`llm_input` is set aside: it is other agents' traffic, and memory's limit may have cut the request off."""
        turn = self.turn
        self.bench.state = await ctx.store.get("state")
        self.bench.emit = lambda event: ctx.write_event_to_stream(Shown(event=event))
        if turn.visit is None:
            turn.agents.append(self.name)
            self.bench.emit(AgentStarted(self.name, turn.handoff.reason if turn.handoff else None))
            turn.visit = asyncio.create_task(self._visit())
        next_call = asyncio.create_task(self._calls.get())
        try:
            await asyncio.wait([turn.visit, next_call], return_when=asyncio.FIRST_COMPLETED)
        finally:
            next_call.cancel()
        if not turn.visit.done():
            self._running = next_call.result()
            return self._step(self._running.order.tool, self._running.order.arguments)
        turn.handoff, turn.visit = turn.visit.result(), None
        if turn.handoff:
            return self._step(HANDOFF, {"to_agent": turn.handoff.agent, "reason": turn.handoff.reason.en})
        return self._step()

    async def _visit(self) -> Handoff | None:
        with span("agent", self.name):
            if handoff := await self.work():
                begin_span("handoff", handoff.agent, input=handoff.reason.en).finish()
            return handoff

    def _step(self, tool: str | None = None, arguments: Mapping[str, Any] | None = None) -> AgentOutput:
        calls = (
            [ToolSelection(tool_id=uuid.uuid4().hex, tool_name=tool, tool_kwargs=dict(arguments or {}))]
            if tool
            else []
        )
        response = ChatMessage(role="assistant", content="")
        return AgentOutput(response=response, tool_calls=calls, raw=None, current_agent_name=self.name)

    async def handle_tool_call_results(
        self, ctx: Any, results: list[ToolCallResult], memory: BaseMemory
    ) -> None:
        """A result goes to the code that asked for it, and not into the memory that all agents share."""
        call, self._running = self._running, None
        output = results[0].tool_output
        error = output.exception
        if error is not None and not isinstance(error, NodewrightError):
            raise error
        if call:
            await ctx.store.set("state", self.bench.state)
            call.outcome.set_result(Outcome(output.content, error))

    async def call(self, order: Order) -> Outcome:
        call = _Call(order, asyncio.get_running_loop().create_future())
        self.bench.consented = order.consented
        self._calls.put_nowait(call)
        try:
            outcome = await call.outcome
        finally:
            self.bench.consented = False
        self.turn.agenda.extendleft(reversed(self.bench.follow_ups))
        self.bench.follow_ups.clear()
        tool = self.tool(order.tool)
        if tool and not tool.read_only:
            self.turn.done.append(
                f"{order.tool}{' failed' if outcome.error else ''}: {' '.join(outcome.reply.split())}"
            )
        return outcome

    async def carry_out(self, order: Order) -> bool:
        """Do what the user or a rule asked for. A failure is told, and what depended on it is dropped.

        False if that leaves nothing to go on with."""
        turn, parts = self.turn, self.bench.parts
        said = len(parts)
        self._mark(order, "running")
        is_stale = order.snapshot is not None and order.snapshot != self.bench.state["snapshot"]
        failure = _STALE if is_stale else await self.perform(order)
        if failure is None:
            is_asking = any(isinstance(part, Say) and part.choices for part in parts[said:])
            self._mark(order, "failed" if self.bench.has_crashed else "asked" if is_asking else "done")
            return True
        self.bench.decline(with_trace_id(failure))
        self._mark(order, "failed")
        steps = turn.plan.steps if turn.plan and order.step is not None else ()
        turn.agenda = deque(
            o for o in turn.agenda if steps and o.step is not None and steps[o.step].state != "held"
        )
        return bool(steps)

    async def perform(self, order: Order) -> Text | None:
        """What went wrong, if anything."""
        error = (await self.call(order)).error
        return error.text if error else None

    def schedule(self, orders: Sequence[Order], after: Mapping[int, Sequence[int]] | None = None) -> None:
        """Put orders on the agenda: as a plan that the user sees, if they are a compound request."""
        plan = plan_for(orders, after)
        self.turn.plan = plan or self.turn.plan
        self.turn.agenda = deque(plan.orders() if plan else orders)

    def _mark(self, order: Order, state: State) -> None:
        if self.turn.plan and order.step is not None:
            self.turn.plan.mark(order.step, state)
            self.bench.emit(Interim("plan", self.turn.plan))

    async def carry_out_own_orders(self) -> bool:
        while order := self.next_own_order():
            if not await self.carry_out(order):
                return False
        return True

    def next_own_order(self) -> Order | None:
        agenda = self.turn.agenda
        return agenda.popleft() if agenda and self.takes(agenda[0]) else None

    def takes(self, order: Order) -> bool:
        return self.tool(order.tool) is not None and order.area in (None, self.area)

    def tool(self, name: str) -> Tool | None:
        return next((tool for tool in (*self.offered, *self.reserved) if tool.name == name), None)

    def pass_on(self) -> Handoff | None:
        """Towards whoever takes the next order, by the shortest way along the handoff edges."""
        if not self.turn.agenda:
            return None
        if self.turn.plan is None:
            self.schedule(list(self.turn.agenda))
        order = self.turn.agenda[0]
        ways = [(name, name) for name in self.colleagues]
        for first, last in ways:
            agent = self._team[last]
            if agent.takes(order) and (tool := agent.tool(order.tool)):
                return Handoff(first, tool.title)
            ways += [(first, name) for name in agent.colleagues if all(name != seen for _, seen in ways)]
        raise LookupError(f"no agent has the tool {order.tool}")

    async def consult(
        self,
        task: str,
        facts: str = "",
        *,
        to_user: bool = True,
        until: Callable[[], bool] = bool,
        also: Sequence[Tool] = (),
    ) -> Handoff | None:
        """Let the model work with the offered tools, and those `also` given, until it answers,
        hands off, or `until` holds. A model that speaks `to_user` has finished the request when it answers."""
        colleagues = {name: self._team[name].duty for name in self.colleagues} if to_user else {}
        consultation = Consultation(self.turn, [*self.offered, *also], colleagues, self.call, to_user=to_user)
        return await consultation.run(self.role, task, facts, until)
