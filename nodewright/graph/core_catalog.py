"""Reduces a server's catalog to the facts about ComfyUI's own nodes: no files, no packs, no prose."""

import gzip
import json
from collections.abc import Mapping
from typing import Any

from nodewright.graph.catalog import Catalog
from nodewright.graph.files import is_model_name, lists_files
from nodewright.graph.specs import NodeSpec

_NODE_FACTS = (
    *("input", "input_order", "output", "output_name", "output_matchtypes", "output_node"),
    *("display_name", "category", "python_module", "api_node"),
)
_PROSE = ("tooltip", "placeholder", "display_name", "label_on", "label_off")
# A default longer than this is a sample prompt or program, which is someone's writing.
_LONGEST_DEFAULT = 60


def core_facts(catalog: Catalog) -> dict[str, Any]:
    core = sorted(name for name, spec in catalog.items() if spec.is_core)
    return {name: _facts(catalog[name], catalog.object_info[name]) for name in core}


def packed(facts: Mapping[str, Any]) -> bytes:
    return gzip.compress(json.dumps(facts, separators=(",", ":")).encode(), mtime=0)


def _facts(spec: NodeSpec, entry: Mapping[str, Any]) -> dict[str, Any]:
    facts = {key: entry[key] for key in _NODE_FACTS if entry.get(key)}
    sections = {name: _without_prose(entry["input"].get(name) or {}) for name in ("required", "optional")}
    for section in sections.values():
        for name, declared in section.items():
            if name in spec.inputs and lists_files(spec.name, spec.inputs[name]):
                section[name] = _without_files(declared)
    return {**facts, "input": sections}


def _without_files(declared: list[Any]) -> list[Any]:
    kind, config = declared[0], dict(declared[1]) if declared[1:] else {}
    built_in = [
        o for o in (kind if isinstance(kind, list) else config.get("options", ())) if "." not in str(o)
    ]
    if is_model_name(config.get("default")):
        del config["default"]
    return [built_in, config] if isinstance(kind, list) else [kind, {**config, "options": built_in}]


def _without_prose(value: Any) -> Any:
    if isinstance(value, list):
        return [_without_prose(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {key: _without_prose(item) for key, item in value.items() if not _is_prose(key, item)}


def _is_prose(key: str, value: Any) -> bool:
    return isinstance(value, str) and (key in _PROSE or (key == "default" and len(value) > _LONGEST_DEFAULT))
