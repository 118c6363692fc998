"""Bytes to text, for files as Notepad, PowerShell and Chinese Windows save them."""

import codecs
import json
import re

from nodewright.errors import InputError
from nodewright.text import Text

_UNKNOWN = Text(
    "This is not text in UTF-8, UTF-16 or GBK. If it is a workflow, save it as UTF-8 or export it again.",
    "这不是 UTF-8、UTF-16 或 GBK 编码的文本。如果它是工作流，请另存为 UTF-8 或重新导出。",
)
# Western text has accents here and there; longer runs belong to an alphabet that we would garble.
_NOT_WESTERN = re.compile(rb"[\x80-\xff]{4}|[\xc2-\xdf][\x80-\x90\xa1-\xbf]")


def decode(content: bytes) -> str:
    encoding = json.detect_encoding(content)
    text = _decoded(content, encoding)
    if text is None and encoding == "utf-8":
        text = _chinese(content) or _western(content)
    if text is None:
        raise InputError(_UNKNOWN)
    return text


def _decoded(content: bytes, encoding: str) -> str | None:
    """Half a character at the end is dropped, so that a cut-off file is reported as one."""
    try:
        return codecs.getincrementaldecoder(encoding)("surrogatepass").decode(content)
    except UnicodeError:
        return None


def _chinese(content: bytes) -> str | None:
    """Nearly any bytes are valid GBK, so at least half of the characters must be everyday ones."""
    text = _decoded(content, "gb18030")
    if text is None:
        return None
    plain = len(text.encode("ascii", "ignore"))
    everyday = (len(text.encode("gb2312", "ignore")) - plain) // 2
    return text if 2 * everyday >= len(text) - plain else None


def _western(content: bytes) -> str | None:
    return None if _NOT_WESTERN.search(content) else _decoded(content, "cp1252")
