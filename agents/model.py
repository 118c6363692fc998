"""The client for any OpenAI-compatible language model."""

import asyncio
import contextlib
import json
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, cast

import httpx2
import openai
from llama_index.core.base.llms.types import ChatMessage, LLMMetadata
from llama_index.llms.openai import OpenAI
from llama_index.llms.openai.utils import to_openai_message_dicts

from agents.context_budget import Message, request_tokens
from agents.model_dialect import Dialect
from agents.model_reply import ModelReply, ReplyReader
from agents.model_settings import ModelSettings
from nodewright.errors import ModelError
from nodewright.secrets import HIDDEN, redact
from nodewright.text import Text

_RETRIES, _ADAPTATIONS = 2, 8
_CONNECT_SECONDS, _DRAIN_SECONDS = 10.0, 0.1
_LONGEST_CAUSE, _LONGEST_BODY = 200, 4_000_000
# For a server that takes no token limit, or ignores it.
_MOST_CHARACTERS_PER_TOKEN = 8
# llama.cpp refuses tools with a 500.
_REFUSING = (400, 413, 422, 500, 501)
_MALFORMED = (ValueError, AttributeError, TypeError, KeyError, RecursionError)

_UNREACHABLE = Text(
    "The language model at {host} cannot be reached. Is its server running?",
    "无法连接 {host} 上的语言模型。它的服务启动了吗？",
)
_TOO_SLOW = Text(
    "The language model at {host} was silent for {seconds:.0f} s. If it is only slow, raise timeout_seconds in "
    "config.toml.",
    "{host} 上的语言模型 {seconds:.0f} 秒没有响应。如果它只是较慢，请调大 config.toml 中的 timeout_seconds。",
)
_BAD_KEY = Text(
    "{host} refused the API key. Check it in the settings.", "{host} 拒绝了 API 密钥。请在设置中检查。"
)
_NO_MODEL = Text(
    "{host} does not know the model {name}, or the address is wrong. Check both in the settings.",
    "{host} 上没有模型 {name}，或地址有误。请在设置中检查。",
)
_BUSY = Text(
    "{host} takes no more requests for now: its rate limit is reached, or the account has no credit left.",
    "{host} 暂时不再接受请求：已达到速率限制，或账户余额不足。",
)
_NOT_A_MODEL = Text(
    "{host} does not answer like an OpenAI-compatible server. Check the address in the settings.",
    "{host} 的回应不像 OpenAI 兼容服务。请在设置中检查地址。",
)
_FAILED = Text("The language model at {host} failed: {cause}", "{host} 上的语言模型出错：{cause}")


class AnyOpenAI(OpenAI):
    """LlamaIndex's client refuses the name of any model but OpenAI's own."""

    @property
    def metadata(self) -> LLMMetadata:
        return LLMMetadata(model_name=self.model, is_chat_model=True, is_function_calling_model=True)

    @property
    def _tokenizer(self) -> None:
        return None


@dataclass
class Shared:
    """What a model has in common with those made from it, for single agents and for pictures."""

    models: dict[ModelSettings, "Model"] = field(default_factory=dict)
    #: By address and model name.
    dialects: dict[tuple[str, str], Dialect] = field(default_factory=dict)
    #: Spent on requests, as counted by whoever caps it.
    seconds: float = 0.0


class Model:
    def __init__(self, settings: ModelSettings, *, shared: Shared | None = None) -> None:
        self.settings = settings
        self.shared = shared or Shared()
        self.shared.models[settings] = self
        key = settings.api_key or "none"
        self._client = openai.AsyncOpenAI(
            base_url=settings.base_url,
            api_key=key,
            # It backs off and honours Retry-After. Silence is timed here, so that it is not retried as well.
            max_retries=_RETRIES,
            timeout=httpx2.Timeout(None, connect=_CONNECT_SECONDS),
            # A system proxy must not catch the traffic to a model on this machine.
            http_client=openai.DefaultAsyncHttpxClient(trust_env=not settings.is_local),
        )
        client: dict[str, Any] = {"async_openai_client": self._client, "max_retries": 0}
        self.llm = AnyOpenAI(
            model=settings.name,
            api_base=settings.base_url,
            api_key=key,
            temperature=settings.temperature,
            max_tokens=settings.max_tokens,
            **client,
        )

    def for_agent(self, name: str) -> "Model":
        return self._relative(self.settings.agents.get(name, self.settings))

    def vision(self) -> "Model | None":
        return self._relative(self.settings.vision) if self.settings.vision else None

    def _relative(self, settings: ModelSettings) -> "Model":
        return self.shared.models.get(settings) or Model(settings, shared=self.shared)

    @property
    def dialect(self) -> Dialect:
        settings = self.settings
        return self.shared.dialects.setdefault(
            (settings.base_url, settings.name), Dialect.guess(settings.name)
        )

    async def aclose(self) -> None:
        """Closes the models made from it too."""
        for model in self.shared.models.values():
            await model._client.close()

    async def ask(
        self,
        messages: Sequence[ChatMessage],
        tools: Sequence[Mapping[str, Any]] = (),
        *,
        on_text: Callable[[str], None] = lambda piece: None,
        hide: Callable[[str], str] = redact,
    ) -> ModelReply:
        """One request, within the budget and without secrets. The words for the user go to `on_text` as they come."""
        exchange = [_hidden(cast(Message, message), hide) for message in to_openai_message_dicts(messages)]
        names, adaptations = [tool["function"]["name"] for tool in tools], 0
        while True:
            request = self.dialect.request(self.settings, exchange, tools)
            reader = ReplyReader(on_text, names, thinks_first=self.dialect.thinks_first)
            try:
                await self._send(request, reader)
                reply = reader.finish(request_tokens(request))
            except (
                openai.OpenAIError,
                httpx2.HTTPError,
                httpx2.InvalidURL,
                TimeoutError,
                *_MALFORMED,
            ) as error:
                adaptations += 1
                if adaptations <= _ADAPTATIONS and self._adapts(request, error):
                    continue
                # Not chained: a server's words may quote the key, and a traceback would put them in the log.
                raise ModelError(self._explain(error)) from None
            if not reply.is_cut_off:
                self.dialect.thinks_first = reader.has_thought_untagged
            return reply

    async def _send(self, request: Mapping[str, Any], reader: ReplyReader) -> None:
        patience, now = self.settings.timeout_seconds, asyncio.get_running_loop().time
        async with (
            asyncio.timeout(patience) as silence,
            self._client.chat.completions.with_streaming_response.create(**request) as response,
            _body(response.http_response) as pieces,
        ):
            async for chunk in _chunks(_lines(pieces)):
                silence.reschedule(now() + patience)
                if chunk is None:
                    reader.ending = reader.ending or "stop"
                    return
                if chunk.get("error"):
                    raise openai.APIError(_cause(chunk), response.http_request, body=chunk)
                reader.read(chunk)
                if (
                    not reader.ending
                    and reader.length > self.settings.max_tokens * _MOST_CHARACTERS_PER_TOKEN
                ):
                    return

    def _adapts(self, request: Mapping[str, Any], error: Exception) -> bool:
        if not isinstance(error, openai.APIError) or error.body is None:
            return False
        is_refusal = not isinstance(error, openai.APIStatusError) or error.status_code in _REFUSING
        return is_refusal and self.dialect.learn(request, _cause(error.body))

    def _explain(self, error: Exception) -> Text:
        settings = self.settings
        known: list[tuple[Any, Text]] = [
            (TimeoutError, _TOO_SLOW),
            (openai.APIConnectionError, _UNREACHABLE),
            (openai.AuthenticationError, _BAD_KEY),
            (openai.NotFoundError, _NO_MODEL),
            (openai.RateLimitError, _BUSY),
            (_MALFORMED, _NOT_A_MODEL),
        ]
        text = next((text for kind, text in known if isinstance(error, kind)), _FAILED)
        cause = _cause(getattr(error, "body", None) or str(error) or type(error).__name__)
        cause = redact(cause.replace(settings.api_key, HIDDEN) if settings.api_key else cause)
        return text.format(
            host=settings.host,
            name=settings.name,
            seconds=settings.timeout_seconds,
            cause=" ".join(cause.split())[:_LONGEST_CAUSE],
        )


@contextlib.asynccontextmanager
async def _body(response: httpx2.Response) -> AsyncIterator[AsyncIterator[str]]:
    """The client's nested generators unwind properly only at their end or by cancellation. Left to the garbage
    collector, they put tracebacks in the log."""
    pieces = response.aiter_text()
    try:
        yield pieces
    finally:
        with contextlib.suppress(TimeoutError, httpx2.HTTPError):
            async with asyncio.timeout(_DRAIN_SECONDS):
                async for _ in pieces:
                    pass


async def _lines(pieces: AsyncIterator[str]) -> AsyncIterator[str]:
    """The client's own splitting also breaks at Unicode's line separators, which JSON may hold."""
    rest = ""
    async for piece in pieces:
        *whole, rest = (rest + piece).split("\n")
        if len(rest) > _LONGEST_BODY:
            raise ValueError("the line has no end")
        for line in whole:
            yield line
    yield rest


async def _chunks(lines: AsyncIterator[str]) -> AsyncIterator[Mapping[str, Any] | None]:
    """A stream's chunks, or the one answer of a server that does not stream. None marks a proper end."""
    body, is_stream = "", False
    async for line in lines:
        if line.startswith("data:"):
            is_stream, data = True, line.removeprefix("data:").strip()
            if data:
                yield None if data == "[DONE]" else json.loads(data)
        elif not line.startswith(":") and len(body := body + line) > _LONGEST_BODY:
            raise ValueError("the answer has no end")
    if not is_stream:
        whole = json.loads(body)
        if not {"choices", "error"} & set(whole):
            raise ValueError("not a chat completion")
        yield whole
        yield None


def _cause(body: object) -> str:
    while isinstance(body, dict) and (
        inner := body.get("error") or body.get("message") or body.get("detail")
    ):
        body = inner
    return str(body)


def _hidden(message: Message, hide: Callable[[str], str]) -> Message:
    content = message.get("content") or ""
    if isinstance(content, str):
        return {**message, "content": hide(content)}
    parts = [{**part, "text": hide(part["text"])} if "text" in part else part for part in content]
    return {**message, "content": parts}
