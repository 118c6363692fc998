"""A whole workflow in plain words: what goes in, what comes out, with what, and step by step."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from ingest.cleaning import plain
from ingest.node_graph import is_plumbing
from ingest.purposes import Purposes
from ingest.records import Record
from nodewright.graph.view import Graph, Node
from nodewright.install_facts import InstallFacts
from nodewright.secrets import redact
from nodewright.semantics import Meaning, Pass
from nodewright.text import SPACE, Text
from tools.cards import PAID, Badge, Card, Row, Section
from tools.workbench import Workbench

_SAMPLING = ("steps", "cfg", "guidance", "sampler", "scheduler", "denoise")
_MOST_STEPS, _MOST_SAMPLERS, _MOST_IDS, _LONGEST_VALUE = 25, 4, 3, 200
_SECRET = re.compile(r"key$|token$|secret|password", re.IGNORECASE)
_SENTENCE_END = re.compile(r"(?<=\.)\s|(?<=。)")

_MEDIA = {
    "VIDEO": Text("a video", "视频"),
    "AUDIO": Text("sound", "音频"),
    "MESH": Text("a 3D model", "3D 模型"),
    "IMAGE": Text("a picture", "图片"),
    "STRING": Text("text", "文本"),
}
_MAKES = Text("It makes {result} from {sources}.", "它根据{sources}生成{result}。")
_MAKES_ONLY = Text("It makes {result}.", "它生成{result}。")
_A_PROMPT, _A_RESULT, _AND = Text("a prompt", "提示词"), Text("a result", "结果"), Text(" and ", "和")
_NO_OUTPUT = Text("It has no node that saves or shows a result.", "它没有保存或显示结果的节点。")
_PASSES = Text("It samples in {count} passes.", "它共采样 {count} 次。")
_OFF = Text("Nodes that are switched off: {count}.", "有 {count} 个节点已停用。")
_NODES = Text("{count} nodes", "{count} 个节点")
_MODEL, _SIZE = Text("Model", "模型"), Text("Size", "尺寸")
_FRAMES = Text("{size}, {count} frames", "{size}，{count} 帧")
_PROMPTS = {"prompt": Text("Prompt", "提示词"), "negative": Text("Negative prompt", "负面提示词")}
_STEPS = Text("Step by step", "逐步说明")
_MORE = Text("… and {count} more kinds of node.", "……另有 {count} 种节点。")
_NOT_INSTALLED = Text("Not installed, so what it does is unknown.", "未安装，因此不清楚它的作用。")


def shown_value(name: str, value: Any) -> str:
    words = "***" if _SECRET.search(name) and value else " ".join(redact(str(value)).split())
    return words if len(words) <= _LONGEST_VALUE else f"{words[:_LONGEST_VALUE]}…"


def workflow_card(bench: Workbench, install: InstallFacts) -> Card:
    graph = bench.workflow.graph
    meaning = Meaning(graph, install)
    running = meaning.wires.running
    passes, family = meaning.running_passes, meaning.family
    badges = [Badge(Text.same(family.name))] if family else []
    if any((spec := graph.spec(node)) and spec.costs_money for node in running):
        badges.append(Badge(PAID, "warn"))
    summary = [
        _purpose(meaning),
        _PASSES.format(count=len(passes)) if passes[1:] else None,
        _OFF.format(count=len(graph.inactive)) if graph.inactive else None,
    ]
    rows = [row for each in passes[:_MOST_SAMPLERS] for row in pass_rows(meaning, each)]
    return Card(
        title=Text.same(bench.state["file_name"]),
        badges=[*badges, Badge(_NODES.format(count=len(graph.nodes)))],
        summary=Text.join(filter(None, summary), SPACE),
        rows=list(dict.fromkeys(rows)),
        sections=[Section(_STEPS, list(_steps(bench, graph, running)))],
    )


def _purpose(meaning: Meaning) -> Text:
    graph, running = meaning.graph, meaning.wires.running
    if not graph.output_nodes:
        return _NO_OUTPUT
    made = {graph.output_type(link) for node in graph.output_nodes for _, link in node.links()}
    if any(re.search("Video|Animated|WEBM", node.type) for node in graph.output_nodes):
        made.add("VIDEO")
    loaders = [node for node in running if any(spec.is_upload for spec in graph.input_specs(node).values())]
    loaded = {graph.output_type(link) for node in loaders for link in graph.outputs_of(node)[:1]}
    sources = [words for kind, words in _MEDIA.items() if kind in loaded]
    if meaning.settings("prompt"):
        sources.append(_A_PROMPT)
    result = next((words for kind, words in _MEDIA.items() if kind in made), _A_RESULT)
    return (_MAKES if sources else _MAKES_ONLY).format(result=result, sources=Text.join(sources, _AND))


def pass_rows(meaning: Meaning, each: Pass) -> Iterator[Row]:
    pipeline = each.pipeline
    if pipeline.model:
        yield Row(_MODEL, Text.same(pipeline.model.name))
    for lora in pipeline.loras:
        yield Row(
            Text.same("LoRA"), Text.same(lora.name + (f" × {lora.strength:g}" if lora.strength else ""))
        )
    yield from (Row(Text.same("ControlNet"), Text.same(use.name)) for use in pipeline.controlnets)
    for role, label in _PROMPTS.items():
        if prompt := meaning.value(role, each):
            yield Row(label, Text.same(shown_value(role, prompt)))
    if size := picture_size(meaning, each):
        yield Row(_SIZE, size)
    values = ((role, meaning.value(role, each)) for role in _SAMPLING)
    if settings := ", ".join(f"{role} {shown_value(role, v)}" for role, v in values if v is not None):
        yield Row(Text.same(meaning.graph.label(each.sampler.id)), Text.same(settings))


def picture_size(meaning: Meaning, each: Pass) -> Text | None:
    width, height, frames = (meaning.value(role, each) for role in ("width", "height", "frames"))
    if not (width and height):
        return None
    size = f"{width} × {height}"
    return _FRAMES.format(size=size, count=frames) if frames else Text.same(size)


def _steps(bench: Workbench, graph: Graph, running: list[Node]) -> Iterator[Row]:
    by_type: dict[str, list[str]] = {}
    for node in running:
        if not is_plumbing(node.type):
            by_type.setdefault(node.type, []).append(f"#{node.id}")
    for node_type, ids in list(by_type.items())[:_MOST_STEPS]:
        name = bench.catalog[node_type].display_name if node_type in bench.catalog else node_type
        numbers = " ".join(ids) if len(ids) <= _MOST_IDS else f"× {len(ids)}"
        yield Row(Text.same(f"{name} {numbers}"), node_purpose(bench, node_type))
    if len(by_type) > _MOST_STEPS:
        yield Row(Text.same(""), _MORE.format(count=len(by_type) - _MOST_STEPS))


def node_purpose(bench: Workbench, node_type: str) -> Text:
    """In a sentence: our own line, else the start of the manual's or of the node's own description."""
    if node_type not in bench.catalog:
        return _NOT_INSTALLED
    if (ours := _purposes().added_to(Record("nodes", node_type)).purpose).en:
        return ours
    own = plain(bench.catalog.object_info[node_type].get("description"))
    pages = (bench.services.knowledge.node_doc(node_type, language) for language in ("en", "zh"))
    return Text(*(plain(_SENTENCE_END.split(page.overview if page else own)[0], 200) for page in pages))


@cache
def _purposes() -> Purposes:
    return Purposes("nodes")
