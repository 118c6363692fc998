"""Where a workflow keeps each of its settings: by role, not by node id."""

import re
from collections.abc import Iterable
from typing import Literal

from nodewright.families.uses import is_number
from nodewright.graph.view import Link, Node, Socket
from nodewright.recipes.draft import Draft
from nodewright.recipes.stages import Stage, along, feeders

Side = Literal["positive", "negative"]

#: A role's input names. Any other role is an input's own name.
_INPUTS = {
    "cfg": ("cfg", "cfg_conds", "cfg_scale", "guidance_scale"),
    "seed": ("seed", "noise_seed"),
    "sampler": ("sampler_name",),
    "batch": ("batch_size", "n", "num_images"),
    "frames": ("length", "video_frames", "num_frames", "frames_number"),
    "fps": ("fps", "frame_rate"),
    "seconds": ("seconds", "duration", "duration_seconds"),
    "size": ("width", "height"),
    "model": ("ckpt_name", "unet_name"),
    "lora": ("lora_name", "strength_model", "strength_clip"),
    "vae": ("vae_name",),
    "clip_skip": ("stop_at_clip_layer",),
}
_OF_THE_LATENT = ("batch", "frames", "size", "width", "height")
_OF_THE_SAMPLER = ("steps", "cfg", "seed", "sampler", "scheduler", "denoise")
_STAND_INS = {"cfg": "guidance", "guidance": "cfg"}
_TEXT_INPUTS = re.compile(
    r"text(_[gl])?|(user_|positive_)?prompt(_text)?|positive|clip_[lg]|t5xxl|llama|tags|bert|mt5xl|qwen25_7b"
)
_NEGATIVE_INPUTS = re.compile(r"negative(_prompt)?")


def sockets_of(draft: Draft, role: str, stages: Iterable[Stage] | None = None) -> list[Socket]:
    """The inputs that play a role. A model with no cfg has guidance in its place, and the reverse."""
    chosen = draft.stages if stages is None else list(stages)
    if role in ("prompt", "negative"):
        return prompt_sockets(draft, "positive" if role == "prompt" else "negative")
    return _playing(draft, role, chosen) or _playing(draft, _STAND_INS.get(role, role), chosen)


def number_of(draft: Draft, role: str, stage: Stage) -> float | None:
    """The first number that plays a role in one pass."""
    return next(filter(is_number, map(draft.value, sockets_of(draft, role, [stage]))), None)


def _playing(draft: Draft, role: str, stages: list[Stage]) -> list[Socket]:
    nodes = draft.running
    if stages and role in _OF_THE_SAMPLER:
        nodes = [node for s in stages if not (role == "seed" and s.continues) for node in s.parts]
    elif stages and role in _OF_THE_LATENT:
        nodes = [node for stage in stages for node in _shaping(draft, stage)]
    names = _INPUTS.get(role, (role,))
    found = (
        Socket(node.id, name)
        for node in nodes
        for name, spec in draft.graph.input_specs(node).items()
        if name.rpartition(".")[2] in names and name in node.inputs and spec.is_widget
    )
    return list(dict.fromkeys(found))


def _shaping(draft: Draft, stage: Stage) -> list[Node]:
    """The nodes that make its first latent, and those that must be told the same size."""
    makers = [node for node in stage.latents if "Upscale" not in node.type]
    if not any("width" in node.inputs or "batch_size" in node.inputs for node in makers):
        return []
    told = [*stage.parts, *along(draft.flows, stage.sampler, "GUIDER", "MODEL"), *stage.conditioning]
    return [*makers, *(node for node in told if node.type != "ConditioningSetArea")]


def prompt_sockets(draft: Draft, side: Side) -> list[Socket]:
    """Where the user types the prompt, also behind nodes that join or rewrite it."""
    found = [socket for stage in draft.stages for socket in encoder_inputs(draft, stage, side)]
    if not found and not (draft.stages and side == "negative"):
        pattern = _NEGATIVE_INPUTS if side == "negative" else _TEXT_INPUTS
        nodes = (node for node in draft.running if node.type != "TextOverlay")
        found = [socket for node in nodes for socket in _text_inputs(draft, node, pattern)]
    typed = (_typed_at(draft, socket) for socket in found)
    sockets = list(dict.fromkeys(socket for socket in typed if socket))
    shared = prompt_sockets(draft, "positive") if side == "negative" else ()
    return [socket for socket in sockets if socket not in shared]


def encoder_inputs(draft: Draft, stage: Stage, side: Side) -> list[Socket]:
    start = stage.positive if side == "positive" else stage.negative
    first = start and draft.graph.nodes[start.node].inputs[start.input]
    links = [first] if isinstance(first, Link) and first.node in draft.graph.nodes else []
    found: list[Socket] = []
    for link in links:
        node = draft.graph.nodes[link.node]
        negatives = _text_inputs(draft, node, _NEGATIVE_INPUTS)
        found += negatives if negatives and link.slot else _text_inputs(draft, node, _TEXT_INPUTS)
        links += [each for each in _passed_on(draft, node, link.slot) if each not in links]
    return found


def _passed_on(draft: Draft, node: Node, slot: int) -> list[Link]:
    fed = {
        n: link for n, link in feeders(draft.flows, node) if draft.graph.output_type(link) == "CONDITIONING"
    }
    if "positive" in fed and "negative" in fed:
        kinds = [draft.graph.output_type(output) for output in draft.graph.outputs_of(node)]
        return [fed["negative" if "CONDITIONING" in kinds[:slot] else "positive"]]
    return [] if node.type == "ConditioningZeroOut" else list(fed.values())


def _text_inputs(draft: Draft, node: Node, names: re.Pattern[str]) -> list[Socket]:
    specs = draft.graph.input_specs(node)
    return [
        Socket(node.id, name)
        for name in node.inputs
        if name in specs and specs[name].type == "STRING" and names.fullmatch(name.rpartition(".")[2])
    ]


def _typed_at(draft: Draft, socket: Socket) -> Socket | None:
    if isinstance(draft.value(socket), str):
        return draft.holder(socket)
    graph = draft.graph
    source = graph.source(graph.nodes[socket.node], socket.input)
    typed = [
        Socket(node.id, name)
        for node in (along(draft.flows, source, "STRING", "*") if source else ())
        for name, spec in graph.input_specs(node).items()
        if spec.config.get("multiline") and isinstance(node.inputs.get(name), str)
    ]

    def likeness(each: Socket) -> tuple[bool, ...]:
        node, words = graph.nodes[each.node], f"{graph.nodes[each.node].title} {each.input}".lower()
        is_instruction = "system" in words or re.search(r"\{\w+\}|^You are", node.inputs[each.input])
        is_text = each.input not in ("find", "delimiter", "regex_pattern", "expression")
        return is_text, not is_instruction, "prompt" in words, node.type.startswith("Primitive")

    return max(typed, key=likeness, default=None)
