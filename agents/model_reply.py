"""Puts a streamed reply together.

LlamaIndex's own reading closes cut-off arguments and runs the call, and loses or merges calls that share
a chunk or an index. So the raw chunks are read here.
"""

import json
import re
import uuid
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from llama_index.core.base.llms.types import ChatMessage

from agents.context_budget import estimate_tokens
from agents.loose_json import find_json, parse
from agents.written_calls import CALL_START, take_calls

_THINKING = re.compile(
    r"<(think|thinking|thought|reasoning)>.*?(?:</\1>|\Z)|\[THINK\].*?(?:\[/THINK\]|\Z)", re.S
)
# Some chat templates write the opening tag themselves, so that only the closing one is streamed.
_END_OF_THINKING = re.compile(r"\A.*</think(?:ing)?>", re.DOTALL)
_UNFINISHED_TAG = re.compile(r"(?:<[/|]?[a-z_]{0,14}|\[[A-Z]{0,5})\Z")
_HALF_A_CHARACTER = re.compile(r"[\ud800-\udfff]")


def _new_id() -> str:
    """Mistral's template takes nine letters or digits, and nothing else."""
    return uuid.uuid4().hex[:9]


@dataclass
class ModelCall:
    id: str = field(default_factory=_new_id)
    name: str = ""
    written_arguments: str = ""

    @property
    def arguments(self) -> dict[str, Any] | None:
        """None unless they are, or hold, one whole JSON object."""
        written = self.written_arguments.strip()
        if written in ("", "null"):
            return {}
        if isinstance(inner := parse(written), str):
            written = inner
        found = [piece.value for piece in find_json(written)]
        return found[0] if len(found) == 1 and isinstance(found[0], dict) else None


@dataclass(frozen=True)
class ModelReply:
    text: str
    calls: Sequence[ModelCall]
    #: The token limit ended it, or the stream broke off.
    is_cut_off: bool
    tokens_in: int
    tokens_out: int

    def as_message(self) -> ChatMessage:
        calls = [
            {
                "id": call.id,
                "type": "function",
                "function": {
                    "name": call.name or "unknown",
                    "arguments": json.dumps(call.arguments or {}, ensure_ascii=False),
                },
            }
            for call in self.calls
        ]
        return ChatMessage(
            role="assistant", content=self.text, additional_kwargs={"tool_calls": calls} if calls else {}
        )


class ReplyReader:
    """Passes on the words meant for the user as they come, and holds back thinking and calls written as text."""

    def __init__(self, on_text: Callable[[str], None], tools: Collection[str], *, thinks_first: bool) -> None:
        self._on_text, self._tools, self._thinks_first = on_text, tools, thinks_first
        self._written = self._shown = self._reasoning = ""
        self._calls: list[ModelCall] = []
        self._by_index: dict[int | None, tuple[str | None, ModelCall]] = {}
        self._usage: Mapping[str, Any] = {}
        #: Why the server stopped. None while it has not.
        self.ending: str | None = None

    @property
    def length(self) -> int:
        return len(self._all_output())

    @property
    def has_thought_untagged(self) -> bool:
        return _END_OF_THINKING.match(_THINKING.sub("", self._written)) is not None

    def read(self, chunk: Mapping[str, Any]) -> None:
        """A piece of a stream, or a whole answer."""
        self._usage = chunk.get("usage") or self._usage
        for choice in (chunk.get("choices") or ())[:1]:
            self.ending = choice.get("finish_reason") or self.ending
            delta = choice.get("delta") or choice.get("message") or {}
            self._reasoning += str(delta.get("reasoning_content") or delta.get("reasoning") or "")
            self._written += _words(delta.get("content") or delta.get("refusal"))
            for piece in delta.get("tool_calls") or ():
                self._read_call(piece)
            if not self._thinks_first or self._reasoning or _END_OF_THINKING.match(self._written):
                spoken = _UNFINISHED_TAG.sub("", self._spoken())
                call = CALL_START.search(spoken) if self._tools else None
                self._show(spoken[: call.start()] if call else spoken)

    def _read_call(self, piece: Mapping[str, Any]) -> None:
        function, index = piece.get("function") or {}, piece.get("index")
        name, arguments = _words(function.get("name")), function.get("arguments") or ""
        given_id, call = self._by_index.get(index, (None, None))
        if call is None or (name and call.name and _is_another(call, name, piece.get("id"), given_id)):
            call, given_id = ModelCall(), piece.get("id")
            if isinstance(given_id, str) and given_id and all(given_id != other.id for other in self._calls):
                call.id = given_id
            self._by_index[index] = given_id, call
            self._calls.append(call)
        call.name = name or call.name
        call.written_arguments += arguments if isinstance(arguments, str) else json.dumps(arguments)

    def _spoken(self) -> str:
        return _END_OF_THINKING.sub("", _THINKING.sub("", self._written)).lstrip()

    def _show(self, text: str) -> None:
        text = text.rstrip()
        if not text.startswith(self._shown) and not self._shown.startswith(text or "\0"):
            # What was shown has turned out to be thinking. The answer starts afresh below it.
            self._on_text("\n\n")
            self._shown = ""
        if len(text) > len(self._shown):
            self._on_text(text[len(self._shown) :])
            self._shown = text

    def _all_output(self) -> str:
        return "".join([self._reasoning, self._written, *(c.name + c.written_arguments for c in self._calls)])

    def finish(self, estimated_tokens_in: int) -> ModelReply:
        text, written = take_calls(self._spoken(), self._tools) if self._tools else (self._spoken(), [])
        self._show(text)
        return ModelReply(
            text.strip(),
            self._calls or [ModelCall(name=name, written_arguments=arguments) for name, arguments in written],
            self.ending in (None, "length", "content_filter"),
            self._reported("prompt_tokens") or estimated_tokens_in,
            self._reported("completion_tokens") or estimate_tokens(self._all_output()),
        )

    def _reported(self, name: str) -> int:
        count = self._usage.get(name)
        return max(count, 0) if isinstance(count, int) else 0


def _is_another(call: ModelCall, name: str, new_id: str | None, old_id: str | None) -> bool:
    """Some servers give all calls one index, and others repeat the name with every piece."""
    is_whole = bool(call.written_arguments) and call.arguments is not None
    return name != call.name or is_whole or bool(new_id and new_id != old_id)


def _words(content: Any) -> str:
    if isinstance(content, list):
        content = "".join(part.get("text") or "" for part in content)
    return _HALF_A_CHARACTER.sub("", content or "")
