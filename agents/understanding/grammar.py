"""The grammar's patterns, from grammar.toml, which explains their notation."""

import tomllib
from functools import cache, lru_cache
from pathlib import Path
from typing import Any


@cache
def grammar() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_suffix(".toml").read_text(encoding="utf-8"))


@lru_cache(maxsize=50_000)
def is_any(tags: frozenset[str], kinds: str) -> bool:
    """Whether a word with these tags is of one of the kinds, which are parted by spaces or bars."""

    def is_one(kind: str) -> bool:
        return kind in tags or is_any(tags, grammar()["classes"].get(kind, ""))

    options = (each.split("-") for each in kinds.replace("|", " ").split())
    return any(is_one(kind) and not any(map(is_one, others)) for kind, *others in options)
