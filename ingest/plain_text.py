"""Plain text and plain values out of other people's markup and loosely typed JSON."""

import html
import re
from collections.abc import Iterator
from typing import Any

MAX_SUMMARY = 600
MAX_RAW = 20_000

_SIGN_OF_MARKUP = re.compile(r"[<\[`*&]")
_TAG = re.compile(r"</?[A-Za-z][^<>]*>")
_LINK = re.compile(r"!?\[(?:a/)?([^\[\]]*)\]\([^()]*\)")
_ADDRESS = re.compile(r"https?://\S+")
_EMPHASIS = re.compile(r"[`*]+|\[[wi]/")
_HEADING = re.compile(r"(#{1,6})[# ]+(.*)")
_SIZE = re.compile(r"(\d+(?:\.\d+)?)\s*([KMG]?)B", re.IGNORECASE)


def plain(markup: Any, limit: int = MAX_SUMMARY) -> str:
    """One line without HTML, markdown or addresses. Empty for what is not text."""
    if not isinstance(markup, str):
        return ""
    words = markup[:MAX_RAW]
    if "://" in words or _SIGN_OF_MARKUP.search(words):
        words = _LINK.sub(r"\1", _TAG.sub(" ", words))
        words = html.unescape(_EMPHASIS.sub("", _ADDRESS.sub("", words)))
    # JSON can hold half of a surrogate pair, which no database or tokenizer accepts.
    words = " ".join(words.encode(errors="ignore").decode().split())
    return words if len(words) <= limit else words[: limit - 1].rstrip() + "…"


def web_address(value: Any) -> str:
    """Only what is safe to offer as a link."""
    return value if isinstance(value, str) and _ADDRESS.fullmatch(value) else ""


def phrases(value: Any, limit: int = 20) -> tuple[str, ...]:
    """From a text with commas, or a list of such."""
    texts = value if isinstance(value, list) else [value]
    parts = (part for text in texts if isinstance(text, str) for part in text.split(","))
    return tuple(dict.fromkeys(filter(None, (plain(part, 100) for part in parts))))[:limit]


def count(value: Any) -> int:
    return int(value) if isinstance(value, int | float) and 0 < value < 2**63 else 0


def size_in_bytes(written: Any) -> int:
    """From `4.71MB`; 0 where it cannot be read."""
    match = _SIZE.match(written) if isinstance(written, str) else None
    return int(float(match[1]) * 1000 ** " KMG".index(match[2].upper() or " ")) if match else 0


def sections(markdown: str) -> Iterator[tuple[int, str, str]]:
    """Each heading's level, its words and the text below it. Text above the first heading has level 0."""
    level, heading, in_code = 0, "", False
    body: list[str] = []
    for line in markdown.splitlines():
        in_code ^= line.lstrip().startswith("```")
        if not in_code and (match := _HEADING.fullmatch(line)):
            if heading or any(body):
                yield level, heading, "\n".join(body).strip()
            level, heading, body = len(match[1]), match[2].strip(), []
        else:
            body.append(line)
    if heading or any(body):
        yield level, heading, "\n".join(body).strip()
