"""Keeps a request within a model's context, without knowing its tokenizer."""

import json
import math
import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any

from nodewright.errors import ModelError
from nodewright.text import Text

Message = dict[str, Any]

#: What follows this heading in the first user message is never cut.
REQUEST_HEADING = "The user's request:"

# Each match is taken for a token. Most tokenizers give a digit one of its own, and merge more than this does.
_PIECE = re.compile(r"[A-Z]?[a-z]{1,6}|[A-Z]{1,2}|[\"'][:,]|[ ]{2,8}|[ ](?=\d)|[\x00-\x1f!-~]")
_TOKENS_PER_EXTRA_BYTE = 0.8
_MESSAGE_TOKENS, _PICTURE_TOKENS, _TOOL_PREAMBLE_TOKENS = 8, 1000, 120
_DATA_OR_REQUEST = re.compile(rf"<data>(.*?)</data>|^{re.escape(REQUEST_HEADING)}", re.DOTALL | re.MULTILINE)
_GAP = "\n... (left out to save room) ...\n"
_OLD_RESULT_TOKENS, _LEAST_FACT_TOKENS = 60, 200

_TOO_LONG = Text(
    "The request does not fit the language model's budget of {limit} tokens. Shorten it, or raise context_tokens "
    "in config.toml.",
    "请求超出了语言模型 {limit} 个 token 的预算。请缩短内容，或调大 config.toml 中的 context_tokens。",
)


def estimate_tokens(text: str) -> int:
    """On the high side, above all for Chinese, numbers and JSON."""
    extra_bytes = len(text.encode(errors="replace")) - len(text)
    return len(_PIECE.findall(text)) + math.ceil(extra_bytes * _TOKENS_PER_EXTRA_BYTE)


def request_tokens(request: Mapping[str, Any]) -> int:
    tools = request.get("tools")
    total = _TOOL_PREAMBLE_TOKENS + estimate_tokens(json.dumps(tools, ensure_ascii=False)) if tools else 0
    for message in request["messages"]:
        content = message.get("content") or ""
        parts = [{"text": content}] if isinstance(content, str) else content
        total += sum(estimate_tokens(part["text"]) if "text" in part else _PICTURE_TOKENS for part in parts)
        if calls := message.get("tool_calls"):
            total += estimate_tokens(json.dumps(calls, ensure_ascii=False))
        total += _MESSAGE_TOKENS
    return total


def fit(messages: Sequence[Message], budget: int, measure: Callable[[list[Message]], int]) -> list[Message]:
    """Gives up what matters least first: old results, old steps, the facts, and the last step's results."""
    draft = _Draft(messages, lambda kept: measure(kept) - budget)
    for message in draft.messages[draft.first_step : draft.last_step]:
        draft.shorten(message, _OLD_RESULT_TOKENS)
    draft.drop_old_steps()
    for result_tokens, fact_tokens in ((budget // 4, _LEAST_FACT_TOKENS), (_OLD_RESULT_TOKENS, 0)):
        latest = draft.messages[draft.last_step :]
        for message in latest:
            draft.shorten(message, max(result_tokens // max(len(latest) - 1, 1), _OLD_RESULT_TOKENS))
        draft.shorten_facts(fact_tokens)
    draft.shorten_preamble()
    if draft.excess > 0:
        raise ModelError(_TOO_LONG.format(limit=budget))
    return draft.messages


class _Draft:
    """An opening (system and user message), then steps: each a reply of the model and what answered it."""

    def __init__(self, messages: Sequence[Message], excess_of: Callable[[list[Message]], int]) -> None:
        self.messages = [dict(message) for message in messages]
        self._excess_of = excess_of
        self.excess = excess_of(self.messages)
        self._brief = next((message for message in self.messages if message["role"] == "user"), {})

    def _steps(self) -> list[int]:
        starts = [at for at, message in enumerate(self.messages) if message["role"] == "assistant"]
        return starts or [len(self.messages)]

    @property
    def first_step(self) -> int:
        return self._steps()[0]

    @property
    def last_step(self) -> int:
        return self._steps()[-1]

    def drop_old_steps(self) -> None:
        while self.excess > 0 and len(steps := self._steps()) > 1:
            del self.messages[steps[0] : steps[1]]
            self.excess = self._excess_of(self.messages)

    def shorten(self, message: Message, least: int, span: tuple[int, int] | None = None) -> None:
        content = message.get("content")
        if self.excess <= 0 or not isinstance(content, str):
            return
        start, end = span or (0, len(content))
        words = content[start:end]
        shorter = _cut(words, max(estimate_tokens(words) - self.excess, least))
        message["content"] = content[:start] + shorter + content[end:]
        self.excess = self._excess_of(self.messages)

    def shorten_facts(self, least: int) -> None:
        """The longest block of data first."""
        blocks = self._layout()[0]
        for number in sorted(range(len(blocks)), key=lambda n: blocks[n][0] - blocks[n][1]):
            self.shorten(self._brief, least, self._layout()[0][number])

    def shorten_preamble(self) -> None:
        """For facts that are not marked as data. Cutting across marked ones could lose a closing tag."""
        blocks, request = self._layout()
        self.shorten(
            self._brief, _LEAST_FACT_TOKENS, (blocks[-1][1] + len("</data>") if blocks else 0, request)
        )

    def _layout(self) -> tuple[list[tuple[int, int]], int]:
        """Where the brief's blocks of data lie, and where its request starts: with no heading, the last paragraph."""
        content = self._brief.get("content")
        text, blocks = content if isinstance(content, str) else "", list[tuple[int, int]]()
        for found in _DATA_OR_REQUEST.finditer(text):
            if found[1] is None:
                return blocks, found.start()
            blocks.append(found.span(1))
        after_data = blocks[-1][1] + len("</data>") if blocks else 0
        return blocks, max(text.rstrip().rfind("\n\n"), after_data)


def _cut(text: str, tokens: int) -> str:
    """Without its middle, since conclusions stand at the end. Whole lines go, where there are lines."""
    if (size := estimate_tokens(text)) <= max(tokens, estimate_tokens(_GAP)):
        return text
    keep = len(text) * tokens // size
    while True:
        head, tail = text[: keep // 2], text[len(text) - keep // 2 :]
        shorter = (head.rpartition("\n")[0] or head) + _GAP + (tail.partition("\n")[2] or tail)
        if keep == 0 or estimate_tokens(shorter) <= tokens:
            return shorter
        keep = keep * 19 // 20
