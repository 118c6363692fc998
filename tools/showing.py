"""Tells what the workflow is set to."""

import asyncio
from collections.abc import Iterator, Sequence

from nodewright.semantics import Meaning
from nodewright.text import Text
from tools.base import Reply, tool
from tools.events import NEWLINE
from tools.summarising import pass_rows, picture_size, shown_value
from tools.workbench import Workbench

_LINE = Text("{name}: {value}", "{name}：{value}")
_NONE = Text("none", "无")
_OFF = Text("{name} (switched off)", "{name}（已关闭）")


@tool("Read the settings", "查看设置")
async def show_settings(bench: Workbench, about: Sequence[str] = ()) -> Reply:
    """Show the user the workflow's values: steps, cfg, size, prompt, lora, ... or with nothing named the main ones."""
    meaning = Meaning(bench.workflow.graph, await bench.install())
    lines = await asyncio.to_thread(lambda: list(dict.fromkeys(_lines(meaning, about))))
    return bench.say(Text.join(lines or [_NONE], NEWLINE))


def _lines(meaning: Meaning, about: Sequence[str]) -> Iterator[Text]:
    if not about:
        yield from (row.plain() for each in meaning.running_passes for row in pass_rows(meaning, each))
    for name in about:
        values = list(dict.fromkeys(filter(None, _values(meaning, name))))
        yield _LINE.format(name=name, value=Text.join(values) if values else _NONE)


def _values(meaning: Meaning, name: str) -> Iterator[Text | str | None]:
    passes = meaning.running_passes
    if name == "size":
        yield from (picture_size(meaning, each) for each in passes)
    elif name == "lora":
        used = [lora for each in passes for lora in each.pipeline.loras]
        yield from (lora.name + (f" × {lora.strength:g}" if lora.strength else "") for lora in used)
        named = (node.inputs.get("lora_name") for node in (*meaning.graph, *meaning.graph.inactive.values()))
        off = (each for each in named if isinstance(each, str) and each.lower() != "none")
        yield from (_OFF.format(name=each) for each in off if all(each != lora.name for lora in used))
    elif name == "controlnet":
        yield from (use.name for each in passes for use in each.pipeline.controlnets)
    elif name == "upscale":
        uses = (use for uses in meaning.flows.files.values() for use in uses)
        yield from (use.name for use in uses if use.file.folder == "upscale_models")
    else:
        yield from (
            shown_value(name, each.value) for each in meaning.settings(name) if each.value is not None
        )
