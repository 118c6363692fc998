"""Reduces a server's catalog to the facts about ComfyUI's own nodes: no files, no packs, no prose."""

import gzip
import json
from collections.abc import Mapping
from typing import Any

from nodewright.graph.catalog import Catalog
from nodewright.graph.files import is_model_name, lists_files
from nodewright.graph.object_info import clean_entry
from nodewright.graph.specs import InputSpec, NodeSpec

_NODE_FACTS = (
    *("input", "input_order", "output", "output_name", "output_matchtypes", "output_node"),
    *("display_name", "category", "python_module", "api_node", "fallbackWidgetsValuesNames"),
)
_PROSE = ("tooltip", "placeholder", "display_name", "label_on", "label_off")
# A default longer than this is a sample prompt or program, which is someone's writing.
_LONGEST_DEFAULT = 60


def core_facts(catalog: Catalog) -> dict[str, Any]:
    core = sorted(name for name, spec in catalog.items() if spec.is_core)
    return {name: _facts(catalog[name], clean_entry(catalog.entries[name])) for name in core}


def packed(facts: Mapping[str, Any]) -> bytes:
    return gzip.compress(json.dumps(facts, separators=(",", ":")).encode(), mtime=0)


def _facts(spec: NodeSpec, entry: Mapping[str, Any]) -> dict[str, Any]:
    facts = {key: entry[key] for key in _NODE_FACTS if entry.get(key)}
    sections = {name: _without_prose(entry["input"].get(name) or {}) for name in ("required", "optional")}
    _clear_files(spec.name, spec.inputs, sections)
    return {**facts, "input": sections}


def _clear_files(node_type: str, specs: Mapping[str, InputSpec], sections: Mapping[str, Any]) -> None:
    for section in sections.values():
        for name in section.keys() & specs.keys():
            if lists_files(node_type, specs[name]):
                section[name] = _without_files(section[name])
            elif row := specs[name].row:
                _clear_files(node_type, {each.name: each for each in row}, section[name][1]["template"])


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
