"""The base of all agents: a FunctionAgent that takes its rules' next step, and otherwise its model's."""

import uuid
from collections import deque
from collections.abc import AsyncIterator, Mapping, Sequence
from typing import Any, ClassVar

from llama_index.core.agent.workflow import AgentOutput, FunctionAgent, ToolCallResult
from llama_index.core.base.llms.types import ChatMessage
from llama_index.core.llms import MockLLM
from llama_index.core.memory import BaseMemory
from llama_index.core.tools import AsyncBaseTool, ToolSelection
from llama_index.core.workflow import Event as WorkflowEvent
from pydantic import PrivateAttr

from agents.briefing import Ask, opening
from agents.planning import plan_for
from agents.tool_calls import ToolCalls
from agents.tool_schemas import HANDOFF, function_tool
from agents.turn import Handoff, Turn
from nodewright.errors import ModelError, NodewrightError
from nodewright.rules.base import Area
from nodewright.text import Text, msg
from nodewright.tracing import Span, begin_span, with_trace_id
from tools.present.steps import State
from tools.runtime.events import AgentStarted, Interim, Say
from tools.runtime.orders import Order
from tools.runtime.tool import Tool
from tools.runtime.workbench import Workbench

Steps = AsyncIterator[Order | Handoff | Ask]

_STALE = msg("That button was for an earlier version of the workflow, so nothing was changed.")
#: A failure of these may mean that the reader misread a name, so the model gets a try.
_LOOK_UPS = ("explain", "continue_after", "show_settings", "lock")
_BY_RULES = msg("Go on by the rules")


class ForwardedEvent(WorkflowEvent):
    """Carries one of our events through the AgentWorkflow's stream."""

    event: Any


class Specialist(FunctionAgent):
    """A subclass writes its rules in `steps`. An order there becomes one step of the AgentWorkflow, as a model's
    call does, so both run the same tools, handoffs and events. At an Ask it works as any FunctionAgent does."""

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
    _visit: tuple[Steps, Span] | None = PrivateAttr(default=None)
    #: While the model is at work: its opening messages, and its calls.
    _asked: tuple[list[ChatMessage], ToolCalls] | None = PrivateAttr(default=None)
    #: The order that is running, and how many parts the answer had before it.
    _running: tuple[Order, int] | None = PrivateAttr(default=None)
    #: What the last order gave, or the model last said. None if it failed.
    _reply: str | None = PrivateAttr(default=None)

    #: The words with which the model ended its last Ask.
    _answer: str = PrivateAttr(default="")

    def __init__(self, turn: Turn, team: Mapping[str, "Specialist"]) -> None:
        name = type(self).__name__
        super().__init__(
            name=name,
            description=self.duty,
            system_prompt=self.role,
            tools=[function_tool(tool, turn.bench) for tool in (*self.offered, *self.reserved)],
            can_handoff_to=list(self.colleagues),
            # With no model, LlamaIndex would ask for an OpenAI key.
            llm=turn.model.for_agent(name) if turn.model else MockLLM(),
            # The LLM itself passes on the words, once it has taken out thinking and written calls.
            streaming=False,
        )
        self._turn, self._team = turn, team

    @property
    def turn(self) -> Turn:
        return self._turn

    @property
    def bench(self) -> Workbench:
        return self._turn.bench

    def steps(self) -> Steps:
        """One visit. Each step is taken before the next is asked for, and after the last the agenda is passed on."""
        raise NotImplementedError

    async def take_step(
        self, ctx: Any, llm_input: list[ChatMessage], tools: Sequence[AsyncBaseTool], memory: BaseMemory
    ) -> AgentOutput:
        """`llm_input` is not used: it is other agents' traffic, and may have lost the request."""
        turn = self.turn
        self.bench.state = await ctx.store.get("state")
        self.bench.emit = lambda event: ctx.write_event_to_stream(ForwardedEvent(event=event))
        if self._visit is None:
            turn.agents.append(self.name)
            self.bench.emit(AgentStarted(self.name, turn.handoff.reason if turn.handoff else None))
            self._visit = self.steps(), begin_span("agent", self.name)
        while True:
            step: Order | Handoff | Ask | None
            if called := await self._model_step(ctx, tools, memory):
                call_id, step = called
            else:
                call_id, step = uuid.uuid4().hex, await anext(self._visit[0], None)
                step = step or self.pass_on()
            if isinstance(step, Ask):
                await self._begin_asking(ctx, step)
            elif not isinstance(step, Order):
                return self._leave(call_id, step, self._visit[1])
            elif step.snapshot in (None, self.bench.state["snapshot"]):
                self._mark(step, "running")
                self._running, self.bench.consented = (step, len(self.bench.parts)), step.consented
                return self._output(call_id, step.tool, step.arguments)
            else:
                self.fail(step, _STALE)
                self.offer_anew(step)

    def offer_anew(self, outdated: Order) -> None:
        """Give a way on from an old button: the report has those of the present version."""
        self.bench.wants_report = True

    async def _begin_asking(self, ctx: Any, ask: Ask) -> None:
        turn, self._reply, self._answer = self.turn, None, ""
        if profile := await turn.profile(self.name):
            colleagues = self.colleagues if ask.is_request and not ask.is_brief else ()
            calls = ToolCalls(turn, ask, colleagues, is_cautious=profile.cautious)
            self._asked = await opening(turn, self.role, ask, profile.context), calls
            await ctx.store.set(self.scratchpad_key, [])

    async def _model_step(
        self, ctx: Any, tools: Sequence[AsyncBaseTool], memory: BaseMemory
    ) -> tuple[str, Order | Handoff] | None:
        """The model's next call, with its id. None when it is the rules' turn again."""
        if self._asked is None:
            return None
        (messages, calls), ask = self._asked, self._asked[1].ask
        offered: list[AsyncBaseTool] = [function_tool(tool, self.bench) for tool in ask.tools]
        offered += [tool for tool in tools if calls.colleagues and tool.metadata.name == HANDOFF]
        try:
            while not (calls.waiting or calls.is_last or ask.until()):
                output = await super().take_step(ctx, messages, offered, memory)
                if not output.tool_calls:
                    self._reply = self._answer = output.response.content or ""
                    calls.conclude(self._reply)
                    break
                await self._remember(ctx, await calls.take(output.tool_calls))
                # A plan, or work for the rules or a colleague, goes on the agenda. The model is asked afresh after it.
                orders = [step for _, step in calls.waiting if isinstance(step, Order)]
                is_own = all(self.takes(each) and self.tool(each.tool) not in ask.by_rules for each in orders)
                if plan_for(orders) or not is_own:
                    self.schedule(calls.pop_orders())
        except ModelError as error:
            self.turn.give_up(error)
        step = calls.pop() if calls.waiting and not ask.until() else None
        if step is None or isinstance(step[1], Handoff):
            self._asked = None
            if calls.failure and ask.is_request:
                self.bench.decline(with_trace_id(calls.failure))
        return step

    async def _remember(self, ctx: Any, messages: Sequence[ChatMessage]) -> None:
        await ctx.store.set(self.scratchpad_key, [*await ctx.store.get(self.scratchpad_key), *messages])

    def _leave(self, call_id: str, handoff: Handoff | None, visit: Span) -> AgentOutput:
        self.turn.handoff, self._visit = handoff, None
        if handoff:
            begin_span("handoff", handoff.agent, input=handoff.reason.en).finish()
        visit.finish()
        if handoff:
            return self._output(call_id, HANDOFF, {"to_agent": handoff.agent, "reason": handoff.reason.en})
        return self._output(call_id, "", {})

    def _output(self, call_id: str, tool: str, arguments: Mapping[str, Any]) -> AgentOutput:
        calls = [ToolSelection(tool_id=call_id, tool_name=tool, tool_kwargs=dict(arguments))] if tool else []
        response = ChatMessage(role="assistant", content="")
        return AgentOutput(response=response, tool_calls=calls, raw=None, current_agent_name=self.name)

    async def handle_tool_call_results(
        self, ctx: Any, results: list[ToolCallResult], memory: BaseMemory
    ) -> None:
        """The result of a model's call goes to the scratchpad. That of a rule's order is only for the rules."""
        bench, output = self.bench, results[0].tool_output
        running, self._running, bench.consented = self._running, None, False
        error = output.exception
        if error is not None and not isinstance(error, NodewrightError):
            raise error
        if running is None:
            return
        (order, said), self._reply = running, output.content
        await ctx.store.set("state", bench.state)
        if (tool := self.tool(order.tool)) and not tool.read_only:
            outcome = " ".join(output.content.split())
            self.turn.done.append(f"{order.tool}{' failed' * bool(error)}: {outcome}")
        if self._asked:
            await super().handle_tool_call_results(ctx, results, memory)
            calls = self._asked[1]
            await self._remember(ctx, calls.note(order, error.text if error else None))
            if bench.follow_ups:
                bench.follow_ups += calls.pop_orders()
                self._asked = None
        elif error:
            self.fail(order, error.text)
        else:
            is_asking = any(isinstance(part, Say) and part.choices for part in bench.parts[said:])
            self._mark(order, "failed" if bench.has_crashed else "asked" if is_asking else "done")
        is_stuck, bench.is_stuck = bench.is_stuck or (error and order.tool in _LOOK_UPS), False
        if is_stuck and self.turn.has_second_try and await self.turn.has_capable_model(self.name):
            await self.turn.reopen(bench.parts[said:])
        self.turn.agenda.extendleft(reversed(bench.follow_ups))
        bench.follow_ups.clear()
        if bench.is_stopped:
            self.turn.agenda.clear()
            self.turn.is_open, self._asked, self._reply, bench.is_stopped = False, None, None, False

    def fail(self, order: Order, why: Text) -> None:
        """Report a failed order, and drop the orders that depended on it."""
        turn, self._reply = self.turn, None
        self.bench.decline(with_trace_id(why))
        self._mark(order, "failed")
        steps = turn.plan.steps if turn.plan and order.step is not None else ()
        turn.agenda = deque(
            o for o in turn.agenda if steps and o.step is not None and steps[o.step].state != "held"
        )

    def schedule(self, orders: Sequence[Order]) -> None:
        """Put orders on the agenda: as a plan that the user sees, if they are a compound request."""
        plan = plan_for(orders)
        self.turn.plan = plan or self.turn.plan
        self.turn.agenda = deque(plan.orders() if plan else orders)

    def _mark(self, order: Order, state: State) -> None:
        if self.turn.plan and order.step is not None:
            self.turn.plan.mark(order.step, state)
            self.bench.emit(Interim("plan", self.turn.plan))

    def next_own_order(self) -> Order | None:
        agenda = self.turn.agenda
        return agenda.popleft() if agenda and self.takes(agenda[0]) else None

    def takes(self, order: Order) -> bool:
        return self.tool(order.tool) is not None and order.area in (None, self.area)

    def tool(self, name: str) -> Tool | None:
        return next((tool for tool in (*self.offered, *self.reserved) if tool.name == name), None)

    def pass_on(self) -> Handoff | None:
        """The first handoff on the shortest path to the agent that takes the next order."""
        if not self.turn.agenda:
            is_for_reader = self.turn.is_open and "Concierge" in self.colleagues
            return Handoff("Concierge", _BY_RULES) if is_for_reader else None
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
