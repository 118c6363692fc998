"""Tool calls as plain text, for models and servers with no function calling."""

import json
import re
from collections.abc import Collection, Iterator, Sequence
from typing import Any

from llama_index.core.base.llms.types import ChatMessage

from agents.llm.budget import Schemas, with_text
from agents.llm.loose_json import Found, find_json

#: A tool's name, and its arguments as they were written.
Written = tuple[str, str]

_INSTRUCTIONS = """\
You can call these tools:
{tools}
To call one, write exactly this and stop. The result comes in a <tool_response>.
<tool_call>{{"name": "the tool's name", "arguments": {{...}}}}</tool_call>"""

#: Where a written call may begin, also when the rest of its opening has yet to come.
CALL_START = re.compile(
    r"<tool_call|<tool_response|<function=|<\|python_tag|\[TOOL_CALLS|```|\{|\[\s*\{|(?:`{1,2}|\[\s*[A-Z_]*)\Z"
)
_TAGGED = re.compile(r"(?:<tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>)\s*(?:```\w*\s*)?")
_WRAPPING = re.compile(r"</?tool_call>|\[TOOL_CALLS\]|<\|python_tag\|>|```\w*\s*(?:```|\Z)")
_FUNCTION = re.compile(r"<function=([\w.-]+)>(.*?)(</function>|\Z)", re.DOTALL)
_PARAMETER = re.compile(r"<parameter=([\w.-]+)>\n?(.*?)\n?</parameter>", re.DOTALL)
_NAME = re.compile(r"""\b(?:name|tool)["']?\s*:\s*["']([\w.-]+)""")
_ARGUMENT_KEYS = ("arguments", "parameters", "args")
_BROKEN = "{"


def take_calls(text: str, tools: Collection[str]) -> tuple[str, list[Written]]:
    """The words before the first call, and the calls. What follows a call was made up without its result."""
    text = text.partition("<tool_response>")[0]
    found = list(_function_tags(text)) or [
        (piece.start, call) for piece in find_json(text) for call in _calls_in(piece, text, tools)
    ]
    if not found and (tag := _TAGGED.search(text)):
        found = [(tag.start(), ("", _BROKEN))]
    if not found:
        return text, []
    return _WRAPPING.sub("", _WRAPPING.sub("", text[: found[0][0]])), [call for _, call in found]


def _function_tags(text: str) -> Iterator[tuple[int, Written]]:
    for tag in _FUNCTION.finditer(text):
        name, body, closing = tag.groups()
        parameters = _PARAMETER.findall(body)
        is_whole = closing and len(parameters) == body.count("<parameter=")
        written = json.dumps(dict(parameters)) if parameters else body.strip()
        yield tag.start(), (name, written if is_whole else _BROKEN)


def _calls_in(piece: Found, text: str, tools: Collection[str]) -> list[Written]:
    if piece.value is None:
        name = _NAME.search(text, piece.start, piece.end)
        return [(name[1], _BROKEN)] if name and name[1] in tools else []
    value = piece.value.get("tool_calls", piece.value) if isinstance(piece.value, dict) else piece.value
    calls = (_as_call(item, tools) for item in (value if isinstance(value, list) else [value]))
    return [call for call in calls if call]


def _as_call(value: Any, tools: Collection[str]) -> Written | None:
    if isinstance(value, dict) and isinstance(value.get("function"), dict):
        value = value["function"]
    if not isinstance(value, dict):
        return None
    name = value.get("name") or value.get("tool") or value.get("function")
    key = next((key for key in _ARGUMENT_KEYS if key in value), None)
    # With a description it is a tool's definition, which weak models recite.
    if not isinstance(name, str) or "description" in value or not (key or name in tools):
        return None
    beside = {k: v for k, v in value.items() if k not in ("name", "tool", "function")}
    arguments = value[key] if key else beside
    return name, arguments if isinstance(arguments, str) else json.dumps(arguments or {})


def with_tools_described(messages: Sequence[ChatMessage], tools: Schemas) -> list[ChatMessage]:
    """The same exchange with no `tools` and no tool messages. Roles alternate, as some templates demand."""
    listing = "\n".join(
        json.dumps(tool["function"], ensure_ascii=False, separators=(",", ":")) for tool in tools
    )
    plain = [_as_text(message) for message in messages]
    plain.insert(plain[0].role == "system", ChatMessage(_INSTRUCTIONS.format(tools=listing), role="system"))
    merged = plain[:1]
    for message in plain[1:]:
        if merged[-1].role == message.role:
            merged[-1] = with_text(merged[-1], f"{merged[-1].content}\n\n{message.content}")
        else:
            merged.append(message)
    return merged


def _as_text(message: ChatMessage) -> ChatMessage:
    if message.role == "tool":
        result = (message.content or "").replace("</tool_response>", "< /tool_response>")
        return ChatMessage(role="user", content=f"<tool_response>\n{result}\n</tool_response>")
    calls = [
        f'<tool_call>{{"name": {json.dumps(f["name"])}, "arguments": {f["arguments"]}}}</tool_call>'
        for f in (call["function"] for call in message.additional_kwargs.get("tool_calls", ()))
    ]
    words = "\n".join([message.content or "", *calls]).strip()
    return ChatMessage(role="assistant", content=words) if calls else message
