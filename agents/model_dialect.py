"""What one server and model will take, learned from their refusals."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from agents.context_budget import Message, fit, request_tokens
from agents.model_settings import ModelSettings
from agents.written_calls import with_tools_described

# How servers word the refusal of each option.
_REFUSALS = {
    "stream_options": r"stream_options|include_usage",
    "temperature": r"temperature",
    "max_tokens": r"max_tokens",
    "max_completion_tokens": r"max_completion_tokens",
    "tools": r"\btools\b|tool[ _-](?:choice|call|use)|function[ _-]call|--jinja",
    "stream": r"\bstream(?:ing)?\b",
}
_OVERFLOW = re.compile(r"context[ _-](?:size|length|window)|maximum context|n_ctx|prompt is too long", re.I)
_SMALLER, _LEAST_CONTEXT = 0.7, 1000
_THINKERS = re.compile(r"qwq|think|reason|\br1\b", re.I)


@dataclass
class Dialect:
    #: Its replies begin with thinking that no tag opens.
    thinks_first: bool = False
    refused: set[str] = field(default_factory=set)
    #: Set once the server's context has proved smaller than the budget.
    context_tokens: int | None = None

    @classmethod
    def guess(cls, model_name: str) -> "Dialect":
        return cls(thinks_first=bool(_THINKERS.search(model_name)))

    def request(
        self, settings: ModelSettings, messages: Sequence[Message], tools: Sequence[Mapping[str, Any]]
    ) -> dict[str, Any]:
        """The body of a request, within the context budget."""

        def exchange(kept: list[Message]) -> dict[str, Any]:
            if tools and "tools" in self.refused:
                return {"messages": with_tools_described(kept, tools)}
            return {"messages": kept, **({"tools": tools} if tools else {})}

        budget = min(settings.context_tokens, self.context_tokens or settings.context_tokens)
        options = {
            "temperature": settings.temperature,
            "max_completion_tokens" if "max_tokens" in self.refused else "max_tokens": settings.max_tokens,
            **(
                {}
                if "stream" in self.refused
                else {"stream": True, "stream_options": {"include_usage": True}}
            ),
        }
        return {
            "model": settings.name,
            **exchange(fit(messages, budget, lambda kept: request_tokens(exchange(kept)))),
            **{name: value for name, value in options.items() if name not in self.refused},
        }

    def learn(self, request: Mapping[str, Any], refusal: str) -> bool:
        """Whether the refusal shows how to ask differently."""
        if _OVERFLOW.search(refusal):
            smaller = int(request_tokens(request) * _SMALLER)
            if smaller >= _LEAST_CONTEXT:
                self.context_tokens = smaller
            return smaller >= _LEAST_CONTEXT
        # A refusal may quote the whole request, so only the option that it names first is blamed.
        named = [
            (found.start(), name)
            for name, wording in _REFUSALS.items()
            if name in request and (found := re.search(wording, refusal, re.IGNORECASE))
        ]
        if named:
            self.refused.add(min(named)[1])
        return bool(named)
