"""Which language model to use, if any."""

import os
from collections.abc import Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from nodewright.errors import InputError
from nodewright.text import Text

OPENAI_URL = "https://api.openai.com/v1"
DEFAULT_OPENAI_MODEL = "gpt-4.1-mini"
# llama.cpp and LM Studio serve whichever model is loaded, under any name.
_ANY_MODEL = "default"

_BAD_URL = Text(
    "{url} is not a model server's address. It looks like http://127.0.0.1:11434/v1.",
    "{url} 不是有效的模型服务地址。正确的格式类似 http://127.0.0.1:11434/v1。",
)


@dataclass(frozen=True)
class ModelSettings:
    base_url: str
    name: str
    api_key: str = field(default="", repr=False)
    temperature: float = 0.1
    max_tokens: int = 2048
    context_tokens: int = 6000
    timeout_seconds: float = 120.0

    @property
    def host(self) -> str:
        return urlsplit(self.base_url).netloc.rpartition("@")[2]


def model_settings(chosen: Mapping[str, str] | None = None) -> ModelSettings | None:
    """What the user chose in the chat (`base_url`, `model`, `api_key`), else the environment's."""
    chosen = chosen or {}
    usual_url = os.environ.get("OPENAI_BASE_URL", "").strip()
    url = chosen.get("base_url") or usual_url
    name = chosen.get("model") or os.environ.get("NODEWRIGHT_MODEL", "").strip()
    # The environment's key is for the environment's server: an address typed in the chat never gets it.
    is_usual = not chosen.get("base_url") or _normal(url) == _normal(usual_url)
    key = chosen.get("api_key") or (os.environ.get("OPENAI_API_KEY", "").strip() if is_usual else "")
    if not url and not key:
        return None
    url = _normal(url)
    return ModelSettings(url, name or (DEFAULT_OPENAI_MODEL if url == OPENAI_URL else _ANY_MODEL), key)


def _normal(url: str) -> str:
    """People paste Ollama's address bare, or with the whole route."""
    whole = (url if "://" in url else f"http://{url}") if url else OPENAI_URL
    try:
        parts = urlsplit(whole)
        is_valid = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        is_valid = False
    if not is_valid:
        raise InputError(_BAD_URL.format(url=url))
    path = parts.path.rstrip("/").removesuffix("/chat/completions")
    return parts._replace(path=path or "/v1").geturl()
