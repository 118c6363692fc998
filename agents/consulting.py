"""One agent's exchange with the model: ask, run the calls that are sound, and ask again."""

import json
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from llama_index.core.base.llms.types import ChatMessage
from pydantic import ValidationError

from agents import brief
from agents.asking import CUT_OFF, UNUSABLE, ask, give_up
from agents.loose_json import faults, forgive
from agents.model_reply import ModelCall, ModelReply
from agents.toolbox import HANDOFF, handoff_schema, plain_schema, tool_schema
from agents.turn import Handoff, Turn
from nodewright.errors import ModelError
from nodewright.text import Text
from tools.base import Choice, Order, Tool
from tools.events import ModelSaid, ModelText
from tools.opening import open_workflow
from tools.outline import MASKS

if TYPE_CHECKING:
    from agents.base import Outcome

_CALLS_PER_REPLY = 8
_LONGEST_REASON = 300
_LOOP_LENGTH, _LOOP_COUNT = 40, 3

_SAID_NOTHING = Text("The language model gave an empty answer.", "语言模型没有给出任何回答。")
_REPEATING = Text("The language model kept repeating itself.", "语言模型一直在重复同样的内容。")
_OPEN_ANOTHER = Text(
    "The language model wants to open another workflow in place of {file}. Yours stays unless you agree.",
    "语言模型想打开另一个工作流来替换 {file}。除非你同意，否则当前工作流保持不变。",
)
_OPEN = Text("Open the other workflow", "打开另一个工作流")


class _Unsound(Exception):
    """A call that is not run. `advice` lets the model try again; `verdict` is for the user, if it errs so again."""

    def __init__(self, kind: str, advice: str, verdict: Text = UNUSABLE) -> None:
        self.kind, self.advice, self.verdict = kind, advice, verdict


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
        self._schemas = [*map(tool_schema, tools), *([handoff_schema(colleagues)] if colleagues else [])]
        #: Each call that was run, with the snapshots before and after it.
        self._made: set[tuple[str, int | None]] = set()
        #: The kinds of fault that the model has been told of since its last sound call.
        self._corrected: set[str] = set()
        self._is_up_to_user = False

    async def run(self, role: str, task: str, facts: str, until: Callable[[], bool]) -> Handoff | None:
        if self._turn.model is None:
            return None
        try:
            return await self._converse(brief.opening(self._turn, role, task, facts), until)
        except ModelError as error:
            give_up(self._turn, error)
            return None

    async def _converse(self, messages: list[ChatMessage], until: Callable[[], bool]) -> Handoff | None:
        while not (self._is_up_to_user or until()):
            reply = await ask(self._turn, messages, self._schemas, on_text=self._show)
            if not reply.calls:
                self._conclude(reply)
                return None
            messages.append(reply.as_message())
            if handoff := await self._answer_calls(reply, messages, until):
                return handoff
        return None

    def _show(self, piece: str) -> None:
        self._turn.bench.emit(ModelText(piece, self._to_user))

    def _conclude(self, reply: ModelReply) -> None:
        if not self._to_user:
            return
        if reply.is_cut_off and reply.text.count(reply.text[-_LOOP_LENGTH:]) >= _LOOP_COUNT:
            raise ModelError(_REPEATING)
        if not reply.text and not self._made:
            raise ModelError(CUT_OFF if reply.is_cut_off else _SAID_NOTHING)
        if reply.text:
            self._turn.bench.parts.append(ModelSaid(reply.text + (" …" if reply.is_cut_off else "")))
        self._turn.is_open = False

    async def _answer_calls(
        self, reply: ModelReply, messages: list[ChatMessage], until: Callable[[], bool]
    ) -> Handoff | None:
        """One at a time, since a later edit may build on an earlier one, and a handoff last of all."""
        unsound: list[_Unsound] = []
        has_failed = False
        for number, call in enumerate(sorted(reply.calls, key=lambda call: call.name == HANDOFF)):
            try:
                arguments = self._arguments(call, reply, number)
                if call.name != HANDOFF:
                    result, is_failure = await self._perform(self._tools[call.name], arguments)
                    has_failed |= is_failure
                elif has_failed or unsound:
                    result = "Not handed off, because a call before it failed. Deal with that first."
                else:
                    return self._handoff(arguments)
            except _Unsound as fault:
                unsound.append(fault)
                result = fault.advice
            messages.append(brief.tool_result(call.id, result))
            if self._is_up_to_user or until():
                return None
        if again := next((fault for fault in unsound if fault.kind in self._corrected), None):
            raise ModelError(again.verdict)
        self._corrected.update(fault.kind for fault in unsound)
        return None

    def _arguments(self, call: ModelCall, reply: ModelReply, number: int) -> dict[str, Any]:
        if number >= _CALLS_PER_REPLY:
            raise _Unsound("many", f"Not run: make at most {_CALLS_PER_REPLY} calls at a time.")
        if reply.is_cut_off and call is reply.calls[-1]:
            raise _Unsound(
                "broken", "The call was cut off, so nothing was done. Send it again, shorter.", CUT_OFF
            )
        if (arguments := call.arguments) is None:
            raise _Unsound(
                "broken", "That was not one whole JSON object, so nothing was done. Send it again."
            )
        names = [schema["function"]["name"] for schema in self._schemas]
        if call.name not in names:
            raise _Unsound("unknown", f"There is no tool {call.name}. Yours are: {', '.join(names)}.")
        return arguments

    async def _perform(self, tool: Tool, written: Mapping[str, Any]) -> tuple[str, bool]:
        """What to tell the model, and whether the call failed."""
        arguments = forgive(written, plain_schema(tool.arguments))
        try:
            checked = tool.arguments.model_validate(arguments).model_dump(mode="json")
        except ValidationError as error:
            raise _Unsound("arguments", f"The arguments of {tool.name} are wrong: {faults(error)}") from error
        # A call is the same whatever reason is given for it.
        signature = tool.name + json.dumps({**checked, "why": None}, sort_keys=True)
        if not tool.read_only and any(placeholder in signature for placeholder in MASKS):
            raise _Unsound(
                "hidden", "Not run: that would overwrite a value that is hidden from you. Leave it."
            )
        bench = self._turn.bench
        if (signature, bench.state["snapshot"]) in self._made:
            advice = "You have made this very call already. Use its result, do something else, or answer."
            raise _Unsound("repeated", advice, _REPEATING)
        if tool is open_workflow and bench.has_workflow:
            # Undo does not lead back from another workflow, and weak models open one for no reason.
            question = _OPEN_ANOTHER.format(file=bench.state["file_name"])
            self._is_up_to_user, self._turn.is_open = True, False
            return bench.say(question, Choice(_OPEN, (Order(tool.name, arguments),))).en, False
        self._made.add((signature, bench.state["snapshot"]))
        self._corrected.clear()
        outcome = await self._call(Order(tool.name, arguments))
        self._made.add((signature, bench.state["snapshot"]))
        return outcome.reply or "Done.", outcome.error is not None

    def _handoff(self, arguments: Mapping[str, Any]) -> Handoff:
        wanted = str(arguments.get("to_agent")).strip().lower()
        for name in self._colleagues:
            if name.lower() == wanted:
                return Handoff(name, Text.same(str(arguments.get("reason") or "")[:_LONGEST_REASON]))
        raise _Unsound("colleague", f"You can hand off only to: {', '.join(self._colleagues)}.")
