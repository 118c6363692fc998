"""Seeded edits of every kind that a workflow accepts, for the comparison with the editor and for tests."""

import random
from collections.abc import Callable, Iterator

from nodewright.graph.edits import (
    AddNode,
    Connect,
    Disconnect,
    Edit,
    RemoveNode,
    ReplaceNode,
    SetMode,
    SetValue,
)
from nodewright.graph.specs import ANY, InputSpec
from nodewright.graph.view import Control, Graph, Link, Node

Maker = Callable[[Graph, Node, random.Random], list[Edit]]

#: For each type, a node that takes it and gives it, with the name of that input.
_FILTERS = {
    "MODEL": ("ModelSamplingSD3", "model"),
    "CLIP": ("CLIPSetLastLayer", "clip"),
    "CONDITIONING": ("ConditioningZeroOut", "conditioning"),
    "LATENT": ("LatentUpscaleBy", "samples"),
    "IMAGE": ("ImageScaleBy", "image"),
}
_RELATIVES = {
    "KSampler": "KSamplerAdvanced",
    "VAEDecode": "VAEDecodeTiled",
    "VAEEncode": "VAEEncodeTiled",
    "SaveImage": "PreviewImage",
    "EmptyLatentImage": "EmptySD3LatentImage",
    "EmptySD3LatentImage": "EmptyLatentImage",
}
_TRIES = 50


def random_edits(graph: Graph, dice: random.Random, kinds: list[str] | None = None) -> list[Edit]:
    """One change, which may take several edits; none if the graph has no place for one."""
    known = [node for node in graph if graph.spec(node)]
    make = MAKERS[dice.choice(kinds or list(MAKERS))]
    tries = (make(graph, dice.choice(known), dice) for _ in range(_TRIES if known else 0))
    return next(filter(None, tries), [])


def _set(graph: Graph, node: Node, dice: random.Random) -> list[Edit]:
    widgets = [spec for spec in graph.input_specs(node).values() if spec.is_widget]
    # Dynamic combos and values kept outside the node are rare, and the hard cases.
    widgets += 3 * [spec for spec in widgets if spec.branches or spec.name in node.origins]
    spec = dice.choice(widgets) if widgets else None
    value = _value(spec, dice) if spec else None
    control: Control | None = "fixed" if spec and spec.has_control else None
    return [SetValue(node.id, spec.name, value, control)] if spec and value is not None else []


def _value(spec: InputSpec, dice: random.Random) -> object:
    if spec.options and not spec.config.get("multiselect"):
        return dice.choice(spec.options)
    number = min(max(dice.randint(1, 64), spec.minimum or 0), spec.maximum or 64)
    values = {"INT": int(number), "FLOAT": number, "BOOLEAN": dice.random() < 0.5, "STRING": f"text {number}"}
    return values.get(spec.type)


def _connect(graph: Graph, node: Node, dice: random.Random) -> list[Edit]:
    inputs = [spec for spec in _open_to_wires(graph, node) if spec.type not in (ANY, "COMBO")]
    if not inputs:
        return []
    spec, behind = dice.choice(inputs), set(graph.downstream([node.id]))
    outputs = (link for other in graph if other.id not in behind for link in graph.outputs_of(other))
    fitting = [link for link in outputs if graph.output_type(link) == spec.type]
    return [Connect(node.id, spec.name, *dice.choice(fitting))] if fitting else []


def _open_to_wires(graph: Graph, node: Node) -> Iterator[InputSpec]:
    """Of a growing list, the editor shows the sockets in use and one more."""
    full: set[str | None] = set()
    for spec in graph.input_specs(node).values():
        if spec.group not in full:
            yield spec
        if spec.group and spec.name not in node.inputs:
            full.add(spec.group)


def _disconnect(graph: Graph, node: Node, dice: random.Random) -> list[Edit]:
    names = [name for name, _ in node.links()]
    return [Disconnect(node.id, dice.choice(names))] if names else []


def _insert(graph: Graph, node: Node, dice: random.Random) -> list[Edit]:
    link = Link(node.id, dice.randrange(len(graph.outputs_of(node)) or 1))
    if (found := _FILTERS.get(graph.output_type(link) or "")) is None:
        return []
    users = [Connect(user.node, user.input, "new") for user in graph.consumers.get(link, ())]
    return [AddNode("new", found[0], near=node.id), Connect("new", found[1], *link), *users]


def _replace(graph: Graph, node: Node, dice: random.Random) -> list[Edit]:
    return [ReplaceNode(node.id, _RELATIVES[node.type])] if node.type in _RELATIVES else []


MAKERS: dict[str, Maker] = {
    "set": _set,
    "connect": _connect,
    "disconnect": _disconnect,
    "add": _insert,
    "remove": lambda graph, node, dice: [RemoveNode(node.id)],
    "replace": _replace,
    "bypass": lambda graph, node, dice: [SetMode(node.id, "bypass")],
}
