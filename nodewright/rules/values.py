"""How ComfyUI's validator sees the plain values of a graph. The rules about values share this one pass."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from nodewright.graph.api_format import MalformedLink
from nodewright.graph.files import is_model_name, lists_files
from nodewright.graph.specs import InputSpec
from nodewright.graph.view import Node
from nodewright.rules.base import Case
from nodewright.rules.realigning import misaligned
from nodewright.text import Text

Kind = Literal["type", "range", "option", "model", "upload"]

# These nodes take any option, and judge it by code of their own. The catalog does not tell.
_SELF_JUDGING = frozenset(
    {"CustomCombo", "LoadLatent", "SelectCLIPDevice", "SelectModelDevice", "SelectVAEDevice"}
    | {"Combo Clone", "ImageReceiver", "LatentReceiver", "VHS_LoadImages"}
)
_SHOWN_LENGTH = 120


class Refusal(NamedTuple):
    node: Node
    spec: InputSpec
    value: Any
    kind: Kind


def refusals(case: Case, kind: Kind) -> Iterator[Refusal]:
    return (refusal for refusal in case.derive(_all_refusals) if refusal.kind == kind)


def _all_refusals(case: Case) -> list[Refusal]:
    found = []
    for node in case.nodes:
        specs = case.graph.input_specs(node)
        faults = [
            Refusal(node, specs[name], value, kind)
            for name, value in node.values()
            if name in specs and (kind := judge(node.type, specs[name], value))
        ]
        # Values that slid are one problem, not one for each place that they landed in.
        found += faults if faults and node.id not in case.derive(misaligned) else []
    return found


def judge(node_type: str, spec: InputSpec, value: Any) -> Kind | None:
    """Why ComfyUI would refuse this value, if it would."""
    if isinstance(value, MalformedLink):
        return None
    if spec.type in ("INT", "FLOAT"):
        number = as_server_number(spec, value)
        return "type" if number is None else None if in_range(spec, number) else "range"
    if spec.options is None or node_type in _SELF_JUDGING or spec.config.get("remote"):
        return None
    chosen = value if isinstance(value, list) and spec.config.get("multiselect") else [value]
    if all(item in spec.options for item in chosen):
        return None
    if spec.is_upload:
        return "upload"
    return "model" if is_model_name(value) or lists_files(node_type, spec) else "option"


def as_server_number(spec: InputSpec, value: Any) -> float | None:
    """The server converts what Python can: "20" passes for an INT, and 20.7 becomes 20."""
    try:
        return int(value) if spec.type == "INT" else float(value)
    except (TypeError, ValueError, OverflowError):
        return None


def in_range(spec: InputSpec, number: float) -> bool:
    low, high = spec.minimum, spec.maximum
    return not ((low is not None and number < low) or (high is not None and number > high))


def shown(value: Any) -> Text:
    """A value, short enough for a message."""
    if value is None or value == "":
        return Text("(empty)", "（空）")
    words = str(value)
    words = words if len(words) <= _SHOWN_LENGTH else f"{words[:_SHOWN_LENGTH]}…"
    return Text(f'"{words}"', f"“{words}”") if isinstance(value, str) else Text.same(words)
