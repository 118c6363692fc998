"""How one server and model must be asked, from profiles.toml and the user's settings."""

import re
import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path
from typing import Any

from agents.llm.servers import Served
from agents.llm.settings import ModelSettings


@dataclass(frozen=True)
class Profile:
    #: The option that limits a reply's length.
    token_limit: str = "max_tokens"
    #: Options that it refuses, and those that it needs beside tools.
    omit: Sequence[str] = ()
    with_tools: Mapping[str, Any] = field(default_factory=dict)
    #: What a message with tool calls, and its first call, must have when they are sent back.
    message_fields: Mapping[str, Any] = field(default_factory=dict)
    call_fields: Mapping[str, Any] = field(default_factory=dict)
    #: Its replies may begin with thinking that no tag opens.
    thinks_first: bool = False
    #: It takes no `tools`, so they are described in the prompt.
    written_calls: bool = False
    #: It is too weak to change anything on its own word.
    cautious: bool = False


def profile_for(settings: ModelSettings, served: Served) -> Profile:
    known = {"host": settings.host, "model": f"{served.name} {served.size}"}
    values: dict[str, Any] = {"written_calls": not served.has_tools}
    for entry in _table().values():
        if any(key in entry and re.search(entry[key], words, re.IGNORECASE) for key, words in known.items()):
            values |= {key: value for key, value in entry.items() if key not in known}
    values["omit"] = [*values.get("omit", ()), *re.findall(r"\w+", settings.omit)]
    chosen = {"written_calls": settings.written_calls, "cautious": settings.cautious}
    values |= {key: value for key, value in chosen.items() if value is not None}
    return Profile(**values)


@cache
def _table() -> dict[str, dict[str, Any]]:
    return tomllib.loads(Path(__file__).with_name("profiles.toml").read_text(encoding="utf-8"))
