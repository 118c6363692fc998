"""A node's `widgets_values_named`: the second copy of its values, which today's editor restores first."""

from collections.abc import Mapping
from typing import Any

from nodewright.graph.specs import InputSpec, NodeSpec
from nodewright.graph.view import CONTROLS

NAMED = "widgets_values_named"
CONTROL = "control_after_generate"


def named_copy(node: Mapping[str, Any], spec: NodeSpec | None = None) -> dict[str, Any] | None:
    """The file's own dictionary. A node that reordered its widgets may declare names for an older file's list."""
    named, listed = node.get(NAMED), node.get("widgets_values")
    if isinstance(named, dict):
        return named
    if spec and spec.earlier_order and isinstance(listed, list):
        return {name: value for name, value in zip(spec.earlier_order, listed, strict=False) if name}
    return None


def set_named(node: Mapping[str, Any], values: Mapping[str, Any]) -> None:
    """A node without the copy gets none: every editor then reads the list."""
    if (named := named_copy(node)) is not None:
        named.update(values)


def mirrored_places(node: Mapping[str, Any]) -> dict[str, int]:
    """Each name's index in the list, if the two copies hold the same values in the same order."""
    named = named_copy(node) or {}
    is_mirror = list(named.values()) == node.get("widgets_values")
    return {name: index for index, name in enumerate(named)} if is_mirror else {}


def is_control_name(name: str) -> bool:
    return CONTROL in name or "control_filter_list" in name


def control_name(named: Mapping[str, Any], spec: InputSpec, controls_before: int) -> str:
    """What the editor calls the control behind a seed. It numbers those that would share a name."""
    declared = spec.config.get(CONTROL)
    if spec.row_of:
        return f"{spec.name}.0"
    if isinstance(declared, str) and declared.strip() and declared not in CONTROLS:
        return declared
    names = list(named)
    behind = names[names.index(spec.name) + 1 :][:1] if spec.name in named else []
    if behind and CONTROL in behind[0]:
        return behind[0]
    return f"{CONTROL}#{controls_before}" if controls_before else CONTROL
