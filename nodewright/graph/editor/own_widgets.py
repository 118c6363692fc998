"""Nodes whose browser code makes widgets that the catalog does not list, and sends them to the server."""

from collections.abc import Callable
from typing import Any

from nodewright.graph.editor.canvas import Raw
from nodewright.graph.view import Node

#: Input name to index in the saved values.
Layout = dict[str, int]


def _custom_combo(values: list[Any]) -> Layout:
    # Older editors saved no index between the choice and the options.
    first = 2 if len(values) > 1 and type(values[1]) is int else 1
    options = {f"option{index - first + 1}": index for index in range(first, len(values))}
    return {"choice": 0, **({"index": 1} if first == 2 else {}), **options}


def _power_loras(values: list[Any]) -> Layout:
    rows = [index for index, value in enumerate(values) if isinstance(value, dict) and "lora" in value]
    return {f"lora_{number}": index for number, index in enumerate(rows, start=1)}


_LAYOUTS: dict[str, Callable[[list[Any]], Layout]] = {
    "CustomCombo": _custom_combo,
    "Power Lora Loader (rgthree)": _power_loras,
}


def own_layout(node: Raw, values: list[Any]) -> Layout | None:
    layout = _LAYOUTS.get(node.get("type", ""))
    return layout(values) if layout else None


def lora_rows(node: Node) -> dict[str, dict[str, Any]]:
    """The rows of a loader of many LoRAs, each with `on`, `lora` and `strength`."""
    return {name: value for name, value in node.inputs.items() if isinstance(value, dict) and "lora" in value}
