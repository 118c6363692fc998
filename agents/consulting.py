"""One agent's exchange with the model: ask, run the calls that are sound, and ask again."""

from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import TYPE_CHECKING

from llama_index.core.base.llms.types import ChatMessage

from agents import brief
from agents.model import Model
from agents.model_reply import ModelCall, ModelReply
from agents.toolbox import HANDOFF, handoff_schema, tool_schema
from agents.turn import Handoff, Turn
from nodewright.errors import ModelError
from nodewright.text import SPACE, Text
from tools.base import Order, Tool
from tools.events import ModelSaid, ModelText

if TYPE_CHECKING:
    from agents.base import Outcome

MAX_MODEL_CALLS = 16
_LONGEST_REASON = 300

_GOING_ON = Text("I carried on without it.", "我已在不使用模型的情况下继续。")
_TOO_MANY_CALLS = Text(
    "The language model did not finish within {limit} requests.", "语言模型在 {limit} 次请求内未能完成任务。"
)
_SAID_NOTHING = Text("The language model gave an empty answer.", "语言模型没有给出任何回答。")
_REPEATING = Text("The language model kept repeating itself.", "语言模型一直在重复同样的操作。")


class Consultation:
    def __init__(
        self,
        turn: Turn,
        tools: Sequence[Tool],
        colleagues: Mapping[str, str],
        call: Callable[[Order], Awaitable["Outcome"]],
        *,
        to_user: bool,
    ) -> None:
        self._turn = turn
        self._tools = {tool.name: tool for tool in tools}
        self._colleagues = colleagues
        self._call = call
        self._to_user = to_user
        self._made: list[tuple[object, ...]] = []

    async def run(self, role: str, task: str, facts: str, until: Callable[[], bool]) -> Handoff | None:
        turn = self._turn
        if turn.model is None:
            return None
        try:
            return await self._converse(turn.model, brief.opening(turn, role, task, facts), until)
        except ModelError as error:
            turn.model = None
            turn.bench.say(Text.join([error.text, _GOING_ON], SPACE))
            return None

    async def _converse(
        self, model: Model, messages: list[ChatMessage], until: Callable[[], bool]
    ) -> Handoff | None:
        while not until():
            reply = await self._ask(model, messages)
            if not reply.calls:
                self._conclude(reply)
                return None
            messages.append(reply.as_message())
            # One at a time, since a later edit may build on an earlier one, and a handoff last of all.
            for call in sorted(reply.calls, key=lambda call: call.name == HANDOFF):
                result = self._refusal(call, reply) or await self._perform(call)
                if isinstance(result, Handoff):
                    return result
                messages.append(brief.tool_result(call.id, result))
                if until():
                    break
        return None

    async def _ask(self, model: Model, messages: list[ChatMessage]) -> ModelReply:
        bench, usage = self._turn.bench, self._turn.usage
        if usage.model_calls >= MAX_MODEL_CALLS:
            raise ModelError(_TOO_MANY_CALLS.format(limit=MAX_MODEL_CALLS))
        usage.model_calls += 1
        schemas = [
            *map(tool_schema, self._tools.values()),
            *([handoff_schema(self._colleagues)] if self._colleagues else []),
        ]
        reply = await model.ask(
            messages, schemas, on_text=lambda piece: bench.emit(ModelText(piece, self._to_user))
        )
        usage.tokens_in += reply.tokens_in
        usage.tokens_out += reply.tokens_out
        return reply

    def _conclude(self, reply: ModelReply) -> None:
        if not self._to_user:
            return
        if reply.text:
            self._turn.bench.parts.append(ModelSaid(reply.text))
        elif not self._made:
            raise ModelError(_SAID_NOTHING)
        self._turn.is_open = False

    def _refusal(self, call: ModelCall, reply: ModelReply) -> str | None:
        """Why a call is not run, in words that let the model try again."""
        signature = (call.name, call.written_arguments, self._turn.bench.state["snapshot"])
        self._made.append(signature)
        if self._made.count(signature) > 2:
            raise ModelError(_REPEATING)
        if self._made.count(signature) > 1:
            return "You have made this very call already. Use its result, do something else, or answer."
        if call.name not in self._tools and not (call.name == HANDOFF and self._colleagues):
            return f"There is no tool {call.name}. Yours are: {', '.join(self._tools)}."
        if call.arguments is None or (reply.is_cut_off and call is reply.calls[-1]):
            return "The arguments were not one whole JSON object, so nothing was done. Send the call again."
        return None

    async def _perform(self, call: ModelCall) -> Handoff | str:
        arguments = call.arguments or {}
        if call.name != HANDOFF:
            return (await self._call(Order(call.name, arguments))).reply or "Done."
        wanted = str(arguments.get("to_agent")).strip().lower()
        for name in self._colleagues:
            if name.lower() == wanted:
                return Handoff(name, Text.same(str(arguments.get("reason", ""))[:_LONGEST_REASON]))
        return f"You can hand off only to: {', '.join(self._colleagues)}."
