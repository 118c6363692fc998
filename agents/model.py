"""The client for any OpenAI-compatible language model."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from typing import Any
from urllib.parse import urlsplit

import httpx2
import openai
from llama_index.core.base.llms.types import ChatMessage, LLMMetadata
from llama_index.llms.openai import OpenAI

from agents.model_reply import ModelReply, ReplyReader
from agents.model_settings import ModelSettings
from nodewright.errors import ModelError
from nodewright.hosts import is_loopback
from nodewright.secrets import redact
from nodewright.text import Text

_RETRIES = 2
_LONGEST_CAUSE = 200

_UNREACHABLE = Text(
    "The language model at {host} cannot be reached. Is its server running?",
    "无法连接 {host} 上的语言模型。它的服务启动了吗？",
)
_TOO_SLOW = Text(
    "The language model at {host} did not answer within {seconds:.0f} s.",
    "{host} 上的语言模型在 {seconds:.0f} 秒内没有回答。",
)
_BAD_KEY = Text(
    "{host} refused the API key. Check it in the settings.", "{host} 拒绝了 API 密钥。请在设置中检查。"
)
_NO_MODEL = Text(
    "{host} does not know the model {name}, or the address is wrong. Check both in the settings.",
    "{host} 上没有模型 {name}，或地址有误。请在设置中检查。",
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


class Model:
    def __init__(self, settings: ModelSettings) -> None:
        self.settings = settings
        access: dict[str, Any] = {"api_key": settings.api_key or "none", "timeout": settings.timeout_seconds}
        # A system proxy must not catch the traffic to a model on this machine.
        http = openai.DefaultAsyncHttpxClient(trust_env=not is_loopback(urlsplit(settings.base_url).hostname))
        self._client = openai.AsyncOpenAI(
            base_url=settings.base_url, max_retries=_RETRIES, http_client=http, **access
        )
        # The client retries, honouring Retry-After; LlamaIndex must not multiply that.
        access |= {"async_openai_client": self._client, "max_retries": 0}
        self.llm = AnyOpenAI(
            model=settings.name,
            api_base=settings.base_url,
            temperature=settings.temperature,
            max_tokens=settings.max_tokens,
            **access,
        )

    async def aclose(self) -> None:
        await self._client.close()

    async def ask(
        self,
        messages: Sequence[ChatMessage],
        tools: Sequence[Mapping[str, Any]] = (),
        *,
        on_text: Callable[[str], None] = lambda piece: None,
    ) -> ModelReply:
        """One request. Its text, without any thinking, goes to `on_text` as it comes."""
        reader = ReplyReader(on_text)
        options: dict[str, Any] = {"stream_options": {"include_usage": True}} | (
            {"tools": tools} if tools else {}
        )
        try:
            async with asyncio.timeout(self.settings.timeout_seconds):
                async for response in await self.llm.astream_chat(messages, **options):
                    reader.read(response.raw)
        except (
            openai.OpenAIError,
            httpx2.HTTPError,
            TimeoutError,
            ValueError,
            AttributeError,
            TypeError,
        ) as error:
            raise ModelError(self._explain(error)) from error
        return reader.finish()

    def _explain(self, error: Exception) -> Text:
        settings = self.settings
        if isinstance(error, openai.APITimeoutError | TimeoutError):
            return _TOO_SLOW.format(host=settings.host, seconds=settings.timeout_seconds)
        if isinstance(error, openai.APIConnectionError):
            return _UNREACHABLE.format(host=settings.host)
        if isinstance(error, openai.AuthenticationError):
            return _BAD_KEY.format(host=settings.host)
        if isinstance(error, openai.NotFoundError):
            return _NO_MODEL.format(host=settings.host, name=settings.name)
        cause = str(error).replace(settings.api_key, "…") if settings.api_key else str(error)
        return _FAILED.format(
            host=settings.host, cause=redact(cause)[:_LONGEST_CAUSE] or type(error).__name__
        )
