"""Reads JSON as small models write it. What is harmless is forgiven; what is unfinished is never completed."""

import ast
import json
import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from pydantic import ValidationError

_START = re.compile(r"""\{\s*(?:["'}]|\w+\s*:|\Z)|\[\s*\{""")
_STRING = r'"(?:[^"\\]|\\.)*+"'
_TOKEN = re.compile(rf"""{_STRING}|(?<!\w)'(?:[^'\\\n]|\\.)*+'|[{{}}\[\]"]""", re.DOTALL)
_LAST_COMMA = re.compile(rf"({_STRING})|,(?=\s*[}}\]])", re.DOTALL)
_FAULTS_TOLD = 5


class Found(NamedTuple):
    start: int
    end: int
    #: None if it is broken or unfinished.
    value: Any


def find_json(text: str) -> Iterator[Found]:
    """The outermost objects and lists of objects. A whole part of a broken one does not count."""
    position = 0
    while opening := _START.search(text, position):
        position = _end(text, opening.start())
        yield Found(opening.start(), position, parse(text[opening.start() : position]))


def _end(text: str, start: int) -> int:
    depth = 0
    for token in _TOKEN.finditer(text, start):
        if token[0] == '"':
            break
        depth += (token[0] in ("{", "[")) - (token[0] in ("}", "]"))
        if depth == 0:
            return token.end()
    return len(text)


def parse(text: str) -> Any:
    """None unless it is one whole value. Trailing commas, raw line breaks and Python's spelling pass."""
    for read in (_read_json, ast.literal_eval):
        try:
            # Writing it out refuses what could not be stored: NaN, half a character, Python's own types.
            return json.loads(json.dumps(read(text.strip()), allow_nan=False, ensure_ascii=False).encode())
        except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
            continue
    return None


def one_object(written: str) -> dict[str, Any] | None:
    """A call's arguments. None unless they are, or hold, one whole JSON object."""
    if written.strip() in ("", "null"):
        return {}
    inner = parse(written)
    found = [piece.value for piece in find_json(inner if isinstance(inner, str) else written)]
    return found[0] if len(found) == 1 and isinstance(found[0], dict) else None


def _read_json(text: str) -> Any:
    return json.loads(_LAST_COMMA.sub(lambda found: found[1] or "", text), strict=False)


def forgive(value: Any, schema: Mapping[str, Any]) -> Any:
    """Mends a list or object sent as text, one item sent for a list, and null for what may be left out.

    The schema has no references. Numbers sent as text are left to pydantic."""
    options = _options(schema)
    types = {str(option.get("type")) for option in options}
    if isinstance(value, str) and types & {"array", "object"} and "string" not in types:
        parsed = parse(value)
        value = parsed if isinstance(parsed, list | dict) else value
    if isinstance(value, dict | str) and types - {"null"} == {"array"} and not _is_broken(value):
        value = [value]
    if isinstance(value, list):
        items: Any = next((option["items"] for option in options if "items" in option), {})
        return [forgive(item, items) for item in value]
    if isinstance(value, dict):
        fitting = [option for option in options if _has_tags_of(value, option)]
        return _forgive_fields(value, fitting[0]) if len(fitting) == 1 else value
    return value


def _is_broken(value: Any) -> bool:
    return isinstance(value, str) and (value.strip()[:1] in ("", "[", "{") or "," in value)


def _options(schema: Mapping[str, Any]) -> list[Mapping[str, Any]]:
    branches = schema.get("anyOf") or schema.get("oneOf")
    return [option for branch in branches for option in _options(branch)] if branches else [schema]


def _has_tags_of(value: Mapping[str, Any], option: Mapping[str, Any]) -> bool:
    return "properties" in option and all(
        value.get(name, field["const"]) == field["const"]
        for name, field in option["properties"].items()
        if "const" in field
    )


def _forgive_fields(value: Mapping[str, Any], schema: Mapping[str, Any]) -> dict[str, Any]:
    fields, required = schema["properties"], schema.get("required", ())
    return {
        name: forgive(item, fields.get(name, {}))
        for name, item in value.items()
        if item is not None or name in required or (name in fields and _takes_null(fields[name]))
    }


def _takes_null(schema: Mapping[str, Any]) -> bool:
    return any(option.get("type", "null") == "null" for option in _options(schema))


def faults(error: ValidationError) -> str:
    """In words that let a model try again."""
    return "; ".join(
        f"{'.'.join(map(str, fault['loc'])) or 'the answer'}: {fault['msg']}"
        for fault in error.errors()[:_FAULTS_TOLD]
    )
