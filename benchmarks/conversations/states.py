"""What an API-format graph would do, read with none of the product's knowledge of workflows."""

import math
import re
from typing import Any, NamedTuple

_CONSTANT = re.compile(r"Primitive(Int|Float|Boolean|String|StringMultiline)")
_LORA_LOADERS = ("LoraLoader", "LoraLoaderModelOnly")
_OUTPUT = re.compile(r"Save|Preview|VideoCombine|easy kSampler|KSampler \(Efficient\)")
_FRAMES_OF_SECONDS = "floor(a * b) + 1"
#: The inputs of a LoRA's slot in a pack's loader or stack: name, strength, text strength, switch.
_SLOTS = [
    ("lora_name", "lora_model_strength", "lora_clip_strength", ""),
    *((f"lora_name_{n}", f"model_weight_{n}", f"clip_weight_{n}", f"switch_{n}") for n in (1, 2, 3)),
]


class Link(NamedTuple):
    node: str
    slot: int


class Lora(NamedTuple):
    name: str
    strength: float
    text_strength: float | None


class Node(NamedTuple):
    type: str
    inputs: dict[str, Any]


class State:
    """Constants, switches and LoRA loaders are read through, so a value counts where it arrives."""

    def __init__(self, api: dict[str, Any]) -> None:
        self.api = api
        self._read: set[str] = set()
        self._loras: dict[str, Lora] = {}
        self.nodes = {key: self._node(key) for key in api if not self._only_passes_on(key)}
        self.loras = sorted((lora for lora in self._loras.values() if lora.strength), key=str)
        #: The values of what a switch has turned off.
        self.dormant = {
            key: {name: value for name, value in api[key]["inputs"].items() if not isinstance(value, list)}
            for key in api.keys() - self.nodes.keys() - self._read
        }

    def same_as(self, other: "State") -> bool:
        return (self.nodes, self.loras, self.dormant) == (other.nodes, other.loras, other.dormant)

    def value(self, place: str) -> Any:
        key, name = place.split(".", 1)
        return self.nodes[key].inputs.get(name) if key in self.nodes else None

    def upstream(self, *keys: str) -> set[str]:
        """With the nodes themselves."""
        found, waiting = set(), list(keys)
        while waiting:
            if (key := waiting.pop()) not in found and key in self.nodes:
                found.add(key)
                waiting += [
                    value.node for value in self.nodes[key].inputs.values() if isinstance(value, Link)
                ]
        return found

    @property
    def outputs(self) -> list[str]:
        return [key for key, node in self.nodes.items() if _OUTPUT.search(node.type)]

    @property
    def upscalers(self) -> list[str]:
        used = (self.nodes[key] for key in self.upstream(*self.outputs))
        return sorted(node.inputs["model_name"] for node in used if node.type == "UpscaleModelLoader")

    @property
    def result_width(self) -> float:
        return max(map(self._width, self.outputs), default=0)

    def _width(self, key: str) -> float:
        node = self.nodes.get(key, Node("", {}))
        if isinstance(width := node.inputs.get("width"), int):
            return width
        # Every upscale model of the install enlarges four times.
        factor = 4 if node.type == "ImageUpscaleWithModel" else 1
        factor = node.inputs.get("scale_by", node.inputs.get("upscale_by", factor))
        feeds = (node.inputs.get(name) for name in ("images", "image", "samples", "latent_image", "pixels"))
        return next((factor * self._width(link.node) for link in feeds if isinstance(link, Link)), 0)

    def _only_passes_on(self, key: str) -> bool:
        node = self.api[key]
        node_type = node.get("class_type", "")
        return (
            node_type in (*_LORA_LOADERS, "ComfySwitchNode")
            or bool(_CONSTANT.fullmatch(node_type))
            or node["inputs"].get("expression") == _FRAMES_OF_SECONDS
        )

    def _node(self, key: str) -> Node:
        inputs = {name: self._arriving(value) for name, value in self.api[key]["inputs"].items()}
        for slot in _SLOTS:
            if slot[0] in inputs and slot[1] in inputs:
                name, strength, text_strength, switch = (inputs.pop(each, None) for each in slot)
                if name != "None" and switch != "Off":
                    self._loras[f"{key}.{slot[0]}"] = Lora(name, strength, text_strength)
        return Node(self.api[key].get("class_type", ""), inputs)

    def _arriving(self, value: Any) -> Any:
        if not isinstance(value, list):
            return round(value, 6) if isinstance(value, float) else value
        link = Link(*value)
        if link.node not in self.api or not self._only_passes_on(link.node):
            return link
        self._read.add(link.node)
        node = self.api[link.node]

        def read(name: str) -> Any:
            return self._arriving(node["inputs"].get(name))

        if node["class_type"] == "ComfySwitchNode":
            return read("on_true" if read("switch") else "on_false")
        if node["class_type"] in _LORA_LOADERS:
            if link.slot == 0:
                self._loras[link.node] = Lora(
                    read("lora_name"), read("strength_model"), read("strength_clip")
                )
            return read("clip" if link.slot else "model")
        if "expression" in node["inputs"]:
            return math.floor(read("values.a") * read("values.b")) + 1
        return read("value")
