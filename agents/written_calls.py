"""Tool calls as plain text, for models and servers with no function calling."""

import json
import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import Any

from agents.loose_json import Found, find_json

Message = dict[str, Any]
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


def with_tools_described(messages: Sequence[Message], tools: Sequence[Mapping[str, Any]]) -> list[Message]:
    """The same exchange with no `tools` and no tool messages. Roles alternate, as some templates demand."""
    listing = "\n".join(
        json.dumps(tool["function"], ensure_ascii=False, separators=(",", ":")) for tool in tools
    )
    instructions = {"role": "system", "content": _INSTRUCTIONS.format(tools=listing)}
    plain = [_as_text(message) for message in messages]
    plain.insert(1 if plain[0]["role"] == "system" else 0, instructions)
    merged: list[Message] = []
    for message in plain:
        last = merged[-1] if merged else {"role": None}
        if last["role"] == message["role"] and all(isinstance(m["content"], str) for m in (last, message)):
            merged[-1] = {**last, "content": f"{last['content']}\n\n{message['content']}"}
        else:
            merged.append(message)
    return merged


def _as_text(message: Message) -> Message:
    if message["role"] == "tool":
        result = message["content"].replace("</tool_response>", "< /tool_response>")
        return {"role": "user", "content": f"<tool_response>\n{result}\n</tool_response>"}
    if not message.get("tool_calls"):
        return message
    calls = [
        f'<tool_call>{{"name": {json.dumps(f["name"])}, "arguments": {f["arguments"]}}}</tool_call>'
        for f in (call["function"] for call in message["tool_calls"])
    ]
    return {"role": "assistant", "content": "\n".join([message["content"] or "", *calls]).strip()}
