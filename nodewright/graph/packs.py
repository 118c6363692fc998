"""What popular node packs do that their catalog entries do not say."""

import re
from collections.abc import Mapping
from typing import Any

POWER_LORA = "Power Lora Loader (rgthree)"
#: KJNodes' nodes read only as many numbered inputs as this widget says.
INPUT_COUNT = "inputcount"

#: Settings that the pack's browser code, or its own validation, adds to an input.
INPUT_SETTINGS: Mapping[tuple[str, str], Mapping[str, Any]] = {
    ("Seed (rgthree)", "seed"): {"control_after_generate": False},
    ("easy stylesSelector", "select_styles"): {"socketless": True},
    ("VHS_LoadVideo", "video"): {"file_upload": True},
    ("VHS_LoadVideoFFmpeg", "video"): {"file_upload": True},
    ("VHS_LoadAudioUpload", "audio"): {"file_upload": True},
}

# Numbered sockets of which the catalog lists none, by the start of the node's type.
_UNLISTED_SOCKETS = {
    "Any Switch (rgthree)": ("any_", "*"),
    "Context Switch": ("ctx_", "RGTHREE_CONTEXT"),
    "Context Merge": ("ctx_", "RGTHREE_CONTEXT"),
}
_IMPACT_GROWING = ("Impact", "LatentSwitch", "SEGSSwitch", "CombineRegionalPrompts")
_NUMBERED = re.compile(r"(\D+)(\d{1,4})")


def numbered(name: str) -> tuple[str, int] | None:
    match = _NUMBERED.fullmatch(name)
    return (match[1], int(match[2])) if match else None


def grown_socket_type(node_type: str, sockets: Mapping[str, str], name: str) -> str | None:
    """The type of a socket that the browser adds on demand, such as `image_3` after `image_2`."""
    stem, _ = numbered(name) or (None, 0)
    for start, (unlisted, kind) in _UNLISTED_SOCKETS.items():
        if node_type.startswith(start) and stem == unlisted:
            return kind
    grows = INPUT_COUNT in sockets or (node_type.startswith(_IMPACT_GROWING) and f"{stem}2" not in sockets)
    return sockets.get(f"{stem}1") if stem and grows else None


def is_next_lora_row(node_type: str, inputs: Mapping[str, Any], name: str) -> bool:
    rows = sum(key.startswith("lora_") for key in inputs)
    return node_type == POWER_LORA and name == f"lora_{rows + 1}"


def is_lora_row(value: Any) -> bool:
    return isinstance(value, dict) and "lora" in value
