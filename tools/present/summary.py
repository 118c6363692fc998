"""A workflow's values and nodes in plain words."""

import re
from functools import cache, partial
from typing import Any

from ingest.plain_text import plain
from ingest.purposes import Purposes
from ingest.records import Record
from nodewright.graph.files import base_name
from nodewright.graph.view import Socket
from nodewright.security.secrets import redact
from nodewright.semantics.loras import LoraUse, State
from nodewright.semantics.meaning import Meaning
from nodewright.semantics.passes import Pass
from nodewright.text import Text, msg, per_language, plural
from tools.runtime.workbench import Workbench

_LONGEST_VALUE = 200
_SECRET = re.compile(r"key$|token$|secret|password", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<=\.)\s|(?<=。)")

#: What the user is told that each role is called.
NAMES = {
    "prompt": msg("Prompt"),
    "negative": msg("Negative prompt"),
    "model": msg("Model"),
    "size": msg("Size"),
    "frames": msg("Frames"),
    "fps": msg("Frames a second"),
    "batch": msg("Batch size"),
    "steps": msg("Steps"),
    "seed": msg("Seed"),
    "sampler": msg("Sampler"),
    "scheduler": msg("Scheduler"),
    "denoise": msg("Denoise"),
    "cfg": Text.same("CFG"),
    "guidance": msg("Guidance"),
    "lora": Text.same("LoRA"),
    "vae": Text.same("VAE"),
    "controlnet": Text.same("ControlNet"),
    "controlnet_strength": msg("ControlNet strength"),
    "upscale": msg("Upscale model"),
    "hires": msg("Hires fix"),
}
_LORA_OFF: dict[State, Text] = {
    "off": msg("{lora} (switched off in {node})"),
    "switch": msg("{lora} (switched off by {node})"),
    "bypass": msg("{lora} (switched off: {node} is bypassed)"),
    "mute": msg("{lora} (switched off: {node} is muted)"),
    "unused": msg("{lora} (off: {node} leads to no result)"),
}
_FRAMES = plural("{size}, {count} frame", "{size}, {count} frames")
_NOT_INSTALLED = msg("Not installed, so what it does is unknown.")


def shown_value(name: str, value: Any, length: int = _LONGEST_VALUE) -> str:
    value = round(value, 4) if isinstance(value, float) else value
    words = "***" if _SECRET.search(name) and value else " ".join(redact(str(value)).split())
    return words if len(words) <= length else f"{words[:length]}…"


def lora_words(meaning: Meaning, lora: LoraUse) -> Text:
    words = base_name(lora.name) + ("" if lora.strength is None else f" × {lora.strength:g}")
    if lora.state == "on":
        return Text.same(words)
    node = _switch_after(meaning, lora.socket.node) if lora.state == "switch" else lora.socket.node
    return _LORA_OFF[lora.state].format(lora=words, node=meaning.graph.label(node))


def _switch_after(meaning: Meaning, node_id: str) -> str:
    """The node that holds the value of the next switch downstream."""
    wires = meaning.wires
    for later in meaning.graph.downstream([node_id]):
        if switch := wires.switches.get(later):
            thrown = wires.source(Socket(later, switch.position)) if switch.position else None
            return thrown.node if thrown else later
    return node_id


def picture_size(meaning: Meaning, each: Pass) -> Text | None:
    width, height, frames = (meaning.value(role, each) for role in ("width", "height", "frames"))
    if not (width and height):
        return None
    size = f"{width} × {height}"
    return _FRAMES.format(size=size, count=frames) if frames else Text.same(size)


def node_purpose(bench: Workbench, node_type: str) -> Text:
    """One sentence on what a node does: ours, else the first of ComfyUI's manual or of its description."""
    if node_type not in bench.catalog:
        return _NOT_INSTALLED
    if (ours := _purposes().added_to(Record("nodes", node_type)).purpose).en:
        return ours
    own = plain(bench.catalog.entries[node_type].get("description"))
    page = partial(bench.services.knowledge.node_doc, node_type)
    overview = per_language(lambda language: found.overview if (found := page(language)) else own)
    return overview.map(lambda words: plain(_SENTENCE_END.split(words)[0], 200))


@cache
def _purposes() -> Purposes:
    return Purposes("nodes")
