"""Answers a question of know-how from the notes, the table of families and the workflow's own values."""

import asyncio
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

from ingest.notes import built_in_notes
from ingest.records import Record
from nodewright.families import Family, family_of_name
from nodewright.families.names import variants_of_name
from nodewright.families.table import Settings
from nodewright.families.uses import is_number
from nodewright.graph.specs import NodeSpec
from nodewright.graph.view import Graph
from nodewright.install_facts import InstallFacts
from nodewright.semantics import Meaning, Pass, Pipeline
from nodewright.text import Text
from tools.base import Reply, tool
from tools.cards import Card, Cards
from tools.events import NEWLINE
from tools.sourcing import hit_card, ready_knowledge, show
from tools.summarising import pass_rows, picture_size, shown_value
from tools.workbench import Workbench

_MOST_NOTES, _MOST_SAMPLERS, _MOST_NODES = 2, 3, 3


class Topic(NamedTuple):
    #: The input that holds it.
    name: str
    label: Text
    words: str
    note: str


_TOPICS = (
    Topic("steps", Text("steps", "步数"), r"steps|step count|步数|[\d几少] ?步", "steps-and-samplers"),
    Topic("cfg", Text.same("CFG"), r"cfg|guidance scale|引导系数|提示词相关性", "cfg"),
    Topic(
        "sampler_name",
        Text("sampler", "采样器"),
        r"samplers?|euler|dpm\w*|采样(?:器|方法)",
        "steps-and-samplers",
    ),
    Topic("scheduler", Text("scheduler", "调度器"), r"schedulers?|karras|调度器", "scheduler"),
    Topic("denoise", Text("denoise", "重绘幅度"), r"denois\w+|降噪|去噪|重绘幅度", "denoise"),
    Topic("seed", Text("seed", "种子"), r"seeds?|种子", "seed"),
    Topic("shift", Text.same("shift"), r"shift|偏移", "shift"),
    Topic("guidance", Text.same("guidance"), r"(?:flux ?)?guidance(?! scale)", "guidance"),
    Topic("batch_size", Text("batch size", "批量大小"), r"batch[ _]size|批[量次]大小", "batch-size"),
    Topic(
        "size", Text("size", "尺寸"), r"(?<!batch.)size|resolution|\d+ ?[x×] ?\d+|分辨率|尺寸", "native-size"
    ),
    Topic("length", Text("length", "帧数"), r"many frames|frame count|帧数|多少帧", "video-length"),
)
# Asked about by name, each has a note that says what it is.
_CONCEPTS = {
    "what-is-a-lora": r"loras?",
    "what-is-a-vae": r"vaes?",
    "what-is-a-latent": r"latents?(?: space| image)?|潜空间|潜变量",
    "what-is-a-checkpoint": r"checkpoints?|大模型|底模",
    "what-is-clip": r"clip|text encoders?|conditioning|文本编码器|条件",
    "what-is-a-controlnet": r"control ?nets?",
    "clip-skip": r"clip[ _]?skip",
}
_DEFINITION = r"(?:what(?: is|'s| are| does)|explain|define) (?:an? |the )?(?:{0})(?: (?:do|mean|for))?\W*$"
_ZH_DEFINITION = (
    r"(?:什么是|什么叫|解释(?:一下)?) ?(?:{0})\W*$|^(?:{0}) ?(?:是|有)(?:什么|啥|干|做)|^(?:{0})$"
)
_ABOUT_MINE = re.compile(
    r"\b(?:am i|do i|does (?:it|this|my|the)|is (?:it|this|my|the))\b.*\b(?:us(?:e|es|ed|ing)|load\w*|based)\b"
    r"|what(?:'s| is| are) (?:my|the) (?:current |positive |negative )?(?:prompt|model|checkpoint|settings)"
    r"|(?:用的|用了|加载了|加载的)是?(?:什么|哪|啥)|(?:提示词|模型|参数)是(?:什么|哪)",
    re.IGNORECASE,
)
_HOW = re.compile(r"\bhow (?:do|can|to|would|should)\b|\bway to\b|怎么|怎样|如何|办法", re.IGNORECASE)
_NUMBER = r"(?<![\w.#])(\d+(?:\.\d+)?)"

_YOURS = Text("In {node}, {label} is set to {value}.", "{node} 的{label}当前是 {value}。")
_WITHIN = Text(
    "{value} is a good value for {label}: {family} usually takes {range}.",
    "{label}设为 {value} 是合适的：{family} 通常用 {range}。",
)
_BELOW = Text(
    "{value} is low for {label}: {family} usually takes {range}.",
    "{label}设为 {value} 偏低：{family} 通常用 {range}。",
)
_ABOVE = Text(
    "{value} is high for {label}: {family} usually takes {range}.",
    "{label}设为 {value} 偏高：{family} 通常用 {range}。",
)
_USUAL = Text("Usual {label} for {family}: {value}.", "{family} 常用的{label}：{value}。")
_RANGE = Text("{low:g} to {high:g}", "{low:g} 到 {high:g}")
_WITH = Text("{family} with {lora}", "{family} 搭配 {lora}")
_NOTES = Text("This may help.", "以下内容也许有帮助。")
_NODES = Text("These nodes may do it.", "这些节点也许能做到。")
_UNKNOWN = Text("My notes have no answer to that.", "我的笔记里没有这个问题的答案。")


@dataclass(frozen=True)
class Advice:
    #: What is true of this workflow or this model.
    facts: list[Text]
    notes: list[Card]

    def __bool__(self) -> bool:
        return bool(self.facts or self.notes)

    @property
    def part(self) -> Cards:
        return Cards(Text.join(self.facts or [_NOTES], NEWLINE), self.notes)


class _Norm(NamedTuple):
    """What is usual, and for which model."""

    name: Text
    family: Family
    settings: Settings


@tool("Look it up", "查阅笔记")
async def advise(bench: Workbench, question: str) -> Reply:
    """Answer a question of know-how. It changes nothing."""
    advice = await advice_for(bench, question)
    replies = [show(bench, advice.part.words, advice.notes)] if advice.notes else []
    if advice.facts and not advice.notes:
        replies.append(bench.say(advice.part.words))
    if asks_how(question) and not advice.facts:
        knowledge = await ready_knowledge(bench, fetch=False)
        vectors = bench.services.may_use_vectors
        hits = await asyncio.to_thread(
            knowledge.search, "nodes", question, limit=_MOST_NODES, installed_first=True, vectors=vectors
        )
        replies += [show(bench, _NODES, [hit_card(bench, hit) for hit in hits])] if hits else []
    return Text.join(replies, NEWLINE) if replies else bench.say(_UNKNOWN)


def is_setting(words: str) -> bool:
    """Some nodes are named for a setting too, such as Seed."""
    return any(re.fullmatch(topic.words, words, re.IGNORECASE) for topic in _TOPICS)


def asks_how(question: str) -> bool:
    return bool(_HOW.search(question))


async def advice_for(bench: Workbench, question: str) -> Advice:
    install = await bench.install() if bench.has_workflow else InstallFacts()
    return await asyncio.to_thread(_advice, bench, question[:500], install)


def tips_for(spec: NodeSpec) -> list[Text]:
    """Our notes on the settings that a node has."""
    names = [
        topic.note for topic in _TOPICS if topic.name in spec.inputs and topic.name not in ("seed", "length")
    ]
    return [_own_notes()[name].summary for name in dict.fromkeys(names)]


def _advice(bench: Workbench, question: str, install: InstallFacts) -> Advice:
    graph = bench.workflow.graph if bench.has_workflow else Graph({}, bench.catalog)
    meaning = Meaning(graph, install)
    passes = meaning.running_passes[:_MOST_SAMPLERS]
    topics = [topic for topic in _TOPICS if _mentions(question, topic.words)]
    named = _named_norm(question)
    if named and not topics and _mentions(question, r"settings?|parameters?|参数|设置"):
        topics = [
            topic for topic in _TOPICS if topic.name in ("steps", "cfg", "sampler_name", "scheduler", "size")
        ]
    facts = [fact for topic in topics for fact in _facts(topic, question, meaning, passes, named)]
    concepts = [name for name, words in _CONCEPTS.items() if _asks_definition(question, words)]
    if not topics and not concepts and passes and _ABOUT_MINE.search(question):
        rows = (row.plain() for each in passes for row in pass_rows(meaning, each))
        return Advice(list(dict.fromkeys(rows)), [])
    names = list(dict.fromkeys([*concepts, *(topic.note for topic in topics)]))[:_MOST_NOTES]
    notes = [Card(_own_notes()[name].title, summary=_own_notes()[name].summary) for name in names]
    hits = bench.services.knowledge.search("know-how", question, limit=_MOST_NOTES, vectors=False)
    # The user's own notes always count; of ours, the best, unless the question named its subject.
    wanted = [hit for hit in hits if hit.location or (not names and hit is hits[0])]
    notes += [Card(hit.title, hit.id if hit.location else "", summary=hit.summary) for hit in wanted]
    return Advice(
        [Text(fact.en, fact.zh.strip().replace(" ：", "：")) for fact in dict.fromkeys(facts)], notes
    )


def _mentions(question: str, words: str) -> bool:
    return bool(re.search(rf"(?<![a-z])(?:{words})(?![a-z])", question, re.IGNORECASE))


def _asks_definition(question: str, words: str) -> bool:
    return bool(re.search(f"{_DEFINITION}|{_ZH_DEFINITION}".format(words), question, re.IGNORECASE))


def _named_norm(question: str) -> _Norm | None:
    name = " ".join(re.findall(r"[A-Za-z0-9]+(?:\.\d+)?", question)) + ".safetensors"
    if (family := family_of_name(name)) is None:
        return None
    variants = variants_of_name(name, family)
    title = " ".join([family.name, *sorted(variants)])
    return _Norm(Text.same(title), family, family.settings_for(variants))


def _own_norm(pipeline: Pipeline) -> _Norm | None:
    if pipeline.family is None or pipeline.settings is None:
        return None
    name = Text.same(" ".join([pipeline.family.name, *sorted(pipeline.variants)]))
    speed = pipeline.speed_lora
    return _Norm(
        _WITH.format(family=name, lora=speed[0].name) if speed else name, pipeline.family, pipeline.settings
    )


def _facts(
    topic: Topic, question: str, meaning: Meaning, passes: list[Pass], named: _Norm | None
) -> Iterator[Text]:
    asked = _asked_number(topic, question)
    own = [each for each in passes if named is None or each.family is named.family]
    if named:
        yield from _verdict(topic, asked, named)
    for each in own:
        node_id, value = _value(topic, meaning, each)
        if value is not None:
            yield _YOURS.format(node=meaning.graph.label(node_id), label=_spaced(topic.label), value=value)
        if not named and (norm := _own_norm(each.pipeline)):
            yield from _verdict(topic, value if asked is None else asked, norm)


def _value(topic: Topic, meaning: Meaning, each: Pass) -> tuple[str, object]:
    """With the node where it is set."""
    setting = meaning.setting("width" if topic.name == "size" else topic.name, each)
    if setting is None:
        return each.sampler.id, None
    node_id, value = (setting.place or setting.socket).node, setting.value
    if topic.name == "size":
        return node_id, picture_size(meaning, each)
    return node_id, value if value is None or is_number(value) else shown_value(topic.name, value)


def _asked_number(topic: Topic, question: str) -> float | None:
    unit = "steps|步" if topic.name == "steps" else topic.words
    pattern = rf"{_NUMBER} ?(?:{unit})|(?:{topic.words})(?: |of|is|at|=|be|用|设为|设成|为|是|开|到)*(\d+(?:\.\d+)?)"
    found = re.search(pattern, question, re.IGNORECASE | re.ASCII)
    return float(found[1] or found[2]) if found else None


def _verdict(topic: Topic, value: object, norm: _Norm) -> Iterator[Text]:
    settings, family, label = norm.settings, norm.family, _spaced(topic.label)
    usual: dict[str, object] = {
        "sampler_name": settings.sampler,
        "scheduler": settings.scheduler,
        "shift": family.shift,
        "guidance": family.guidance,
        "size": family.size and "{} × {}".format(*family.size),
        "length": family.frames and family.frames.native,
    }
    if limits := {"steps": settings.steps_range, "cfg": settings.cfg_range}.get(topic.name):
        low, high = limits
        usual[topic.name] = span = f"{low:g}" if low == high else _RANGE.format(low=low, high=high)
        if isinstance(value, int | float) and is_number(value):
            verdict = _BELOW if value < low else _ABOVE if value > high else _WITHIN
            yield verdict.format(value=f"{value:g}", label=label, family=norm.name, range=span)
            return
    if usual.get(topic.name):
        yield _USUAL.format(label=label, family=norm.name, value=usual[topic.name])


def _spaced(label: Text) -> Text:
    """Chinese sets a Latin word off with spaces."""
    return Text(label.en, f" {label.zh} " if label.zh.isascii() else label.zh)


@cache
def _own_notes() -> dict[str, Record]:
    return {note.id: note for note in built_in_notes()}
