"""Puts a streamed reply together.

LlamaIndex's own reading closes cut-off arguments and runs the call, and loses or merges calls that share
a chunk or an index. So the raw chunks are read here.
"""

import json
import re
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from llama_index.core.base.llms.types import ChatMessage

_THINKING = re.compile(r"<(think|thinking)>.*?(</\1>|$)", re.DOTALL)
_UNFINISHED_TAG = re.compile(r"<[a-z_]{0,9}$")


@dataclass
class ModelCall:
    id: str
    name: str = ""
    written_arguments: str = ""

    @property
    def arguments(self) -> dict[str, Any] | None:
        """None unless they are a whole JSON object."""
        try:
            parsed = json.loads(self.written_arguments or "{}")
        except (ValueError, RecursionError):
            return None
        return parsed if isinstance(parsed, dict) else None


@dataclass(frozen=True)
class ModelReply:
    text: str
    calls: Sequence[ModelCall]
    #: The token limit ended it.
    is_cut_off: bool
    tokens_in: int
    tokens_out: int

    def as_message(self) -> ChatMessage:
        calls = [
            {
                "id": c.id,
                "type": "function",
                "function": {"name": c.name, "arguments": json.dumps(c.arguments or {})},
            }
            for c in self.calls
        ]
        return ChatMessage(
            role="assistant", content=self.text, additional_kwargs={"tool_calls": calls} if calls else {}
        )


class ReplyReader:
    def __init__(self, on_text: Callable[[str], None]) -> None:
        self._on_text = on_text
        self._written = self._shown = ""
        self._calls: list[ModelCall] = []
        self._by_index: dict[int | None, ModelCall] = {}
        self._is_cut_off = False
        self._tokens = 0, 0

    def read(self, chunk: Any) -> None:
        if chunk.usage:
            self._tokens = chunk.usage.prompt_tokens or 0, chunk.usage.completion_tokens or 0
        for choice in chunk.choices[:1]:
            self._is_cut_off |= choice.finish_reason == "length"
            self._written += choice.delta.content or ""
            self._show(_UNFINISHED_TAG.sub("", self._spoken()))
            for piece in choice.delta.tool_calls or ():
                self._read_call(piece)

    def _read_call(self, piece: Any) -> None:
        name = (piece.function.name or "") if piece.function else ""
        call = self._by_index.get(piece.index)
        if call is None or (name and call.name and (piece.id != call.id or call.arguments)):
            call = self._by_index[piece.index] = ModelCall(piece.id or f"call_{uuid.uuid4().hex[:12]}")
            self._calls.append(call)
        call.name = name or call.name
        call.written_arguments += (piece.function.arguments or "") if piece.function else ""

    def _spoken(self) -> str:
        return _THINKING.sub("", self._written).lstrip()

    def _show(self, text: str) -> None:
        if text.startswith(self._shown) and text != self._shown:
            self._on_text(text[len(self._shown) :])
            self._shown = text

    def finish(self) -> ModelReply:
        self._show(self._spoken())
        return ModelReply(self._spoken().strip(), self._calls, self._is_cut_off, *self._tokens)
