"""Presents our tools to LlamaIndex, and to a model."""

from collections.abc import Mapping
from functools import cache
from typing import Any

from llama_index.core.tools import FunctionTool, ToolMetadata
from pydantic import BaseModel

from nodewright.errors import NodewrightError
from nodewright.text import Text
from tools.base import Tool
from tools.events import ToolFinished, ToolStarted
from tools.workbench import Workbench

HANDOFF = "handoff"
_NOT_COMPACTED = ("title", "discriminator", "properties")


def function_tool(tool: Tool, bench: Workbench) -> FunctionTool:
    async def call(**arguments: Any) -> str:
        bench.emit(ToolStarted(tool.title))
        try:
            reply = await tool(bench, **arguments)
        except NodewrightError as error:
            bench.emit(ToolFinished(error.text, failed=True))
            raise
        bench.emit(ToolFinished(reply if isinstance(reply, Text) else Text.same(reply)))
        return str(reply)

    return FunctionTool(async_fn=call, metadata=ToolMetadata(tool.description, tool.name, tool.arguments))


@cache
def tool_schema(tool: Tool) -> dict[str, Any]:
    return _function(tool.name, tool.description, plain_schema(tool.arguments))


@cache
def plain_schema(shape: type[BaseModel]) -> dict[str, Any]:
    """Without references, which many local servers cannot follow, and without titles, which only cost tokens."""
    schema = shape.model_json_schema()
    compact: dict[str, Any] = _compact(schema, schema.pop("$defs", {}))
    return compact


def handoff_schema(colleagues: Mapping[str, str]) -> dict[str, Any]:
    description = "Pass the request on to a colleague, who acts at once. " + " ".join(
        f"{name}: {duty}" for name, duty in colleagues.items()
    )
    properties = {
        "to_agent": {"type": "string", "enum": list(colleagues)},
        "reason": {"type": "string", "description": "What is left for them to do, in the user's language"},
    }
    return _function(
        HANDOFF, description, {"type": "object", "properties": properties, "required": list(properties)}
    )


def _function(name: str, description: str, parameters: Mapping[str, Any]) -> dict[str, Any]:
    return {
        "type": "function",
        "function": {"name": name, "description": description, "parameters": parameters},
    }


def _compact(schema: Any, definitions: Mapping[str, Any]) -> Any:
    if isinstance(schema, list):
        return [_compact(item, definitions) for item in schema]
    if not isinstance(schema, dict):
        return schema
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        beside = {key: value for key, value in schema.items() if key != "$ref"}
        # A type that holds itself is spelled out once; deeper down, anything goes.
        return _compact({**definitions[name], **beside}, {**definitions, name: {}})
    kept = {key: _compact(value, definitions) for key, value in schema.items() if key not in _NOT_COMPACTED}
    if "properties" in schema:
        kept["properties"] = {
            name: _compact(part, definitions) for name, part in schema["properties"].items()
        }
    return kept
