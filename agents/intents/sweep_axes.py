"""Reads the axes out of words such as "cfg 4 to 8 against three samplers"."""

import re
from dataclasses import dataclass, field
from itertools import combinations

from nodewright.errors import InputError
from nodewright.genlab.plan import NO_LORA, Target
from nodewright.genlab.proposing import Vary
from nodewright.genlab.targets import find_targets, kind_of, spec_of, variable_targets
from nodewright.genlab.values import read_values
from nodewright.graph.view import Graph

_COUNTS = {
    word: number
    for words in ("one two three four five six seven eight nine ten", "一 二 三 四 五 六 七 八 九 十")
    for number, word in enumerate(words.split(), 1)
} | {"两": 2}
NUMERALS = rf"\d{{1,3}}|{'|'.join(_COUNTS)}"

# Longer names come before those that they start with.
_ROLES = {
    "lora_strength": r"lora (?:strength|weight)s?|lora ?的?(?:强度|权重)",
    "controlnet_strength": r"control ?net (?:strength|weight)s?|controlnet ?的?(?:强度|权重)",
    "cfg": r"cfgs?(?: scales?)?|提示词(?:相关性|引导系数)",
    "guidance": r"guidance(?: scales?)?|引导(?:系数|强度)?",
    "steps": r"(?:sampling )?steps|step counts?|(?:采样|迭代)?步数|(?<=[\d ])步",
    "seed": r"seeds?|(?:随机)?种子",
    "sampler": r"samplers?|采样器|采样方法",
    "scheduler": r"schedulers?|调度器",
    "denoise": r"denois(?:e|ing)(?: strengths?)?|重绘幅度|[降去]噪(?:强度)?",
    "lora": r"loras?",
    "vae": r"vaes?",
    "model": r"checkpoints?|ckpts?|models?|底模|大?模型",
    "negative": r"negative prompts?|negatives|(?:负面|反向|负向)提示词",
    "prompt": r"(?:positive )?prompts?|(?:正面|正向)?提示词",
    "image": r"(?:input )?(?:images|pictures|photos)|(?:输入)?(?:图片|图像|照片|图)",
    "clip_skip": r"clip[ _]skips?",
    "width": r"widths?|宽度",
    "height": r"heights?|高度",
    "frames": r"frame counts?|frames|帧数",
}
_COUNTED = ("seed", "sampler", "scheduler", "model", "lora", "vae")
_BEFORE, _AFTER = r"(?<![A-Za-z0-9_./\\-])", r"(?![A-Za-z_/\\-]|\.[A-Za-z])"
_N = r"-?\d+(?:\.\d+)?"
_RANGE = re.compile(
    rf"{_BEFORE}(?:between ({_N}) and |({_N}) ?(?:to|through|\.\.+|[-–~～到至]) ?)({_N})(?![\d.]*[A-Za-z_])"
    rf"(?:[,，]? ?(?:by|step(?: size)?|(?:in|with) (?:steps|increments|a step) of|步长为?|间隔为?|每隔)"
    rf" ?({_N})(?![\d.]| [a-z]+s\b)"
    rf"| in ([2-9]|[1-9]\d) (?:steps|values))?",
    re.IGNORECASE,
)
_QUOTED = re.compile(r'"([^"]*)"|“([^”]*)”|「([^」]*)」|(?<!\w)\'([^\']+)\'(?!\w)')
_HELD = "\ue000"
_TOGETHER = r"(?:together|paired|zipped|in step) with|同步|对应"
_CROSSING = re.compile(
    rf"[,，]? ?((?<![a-z])(?:{_TOGETHER}|(?:crossed )?with|against|across|by|over|times|for each of|using)"
    r"(?![a-z_])| x |[×;；]|搭配|配合|交叉|乘以?) ?",
    re.IGNORECASE,
)
_LISTING = re.compile(
    r"(?:\s*(?:[,，、]|(?<![a-z])(?:and|or|vs\.?|versus)(?![a-z_])|和|与|跟|或者?|以及|还有|对比?)\s*)+",
    re.IGNORECASE,
)
_FILLER = re.compile(
    r"(?<![\w.-])(?:(?:on|for) (?:this|it)(?: one)?|instead|here|the|of|from|at"
    r"|values?|settings?|these|those|my|attached|uploaded|installed|random|each)(?![\w.-])"
    r"|[=：从的值为用]|分别|取|设置|这些|之间|(?<!\d):",
    re.IGNORECASE,
)
_SEVERAL = re.compile(
    rf"(?:^|(?<![\d.:a-z_]))(?:({NUMERALS}) ?(?:[种个张组款]|different|other|more)|({'|'.join(_COUNTS)})"
    r"|(all|every|所有|全部|各[种个])|(?<!a )different|various|several|a few|some"
    r"|[几多][种个张]|不同)(?: ?(?:different|不同))?\s*$",
    re.IGNORECASE,
)
_PIECE = re.compile(r"[A-Za-z0-9_+]+(?:\.\d+)?|\S")
_ALL, _MOST_PIECES = 200, 40


@dataclass
class _Mention:
    """An input, with the words before and after its name."""

    name: str
    written: str
    before: str = ""
    after: str = ""
    together: bool = False
    values: list[str] = field(default_factory=list)
    count: int | None = None
    is_several: bool = False


def numeral(word: str) -> int:
    return int(word) if word.isdecimal() else _COUNTS[word.lower()]


def read_axes(words: str, graph: Graph, *, is_explicit: bool) -> list[Vary] | None:
    """None unless every word is understood, and more than one result is asked for. After a word such as
    "compare" (`is_explicit`), a name alone asks for several."""
    return _read_axes(words, graph, _names(graph), is_explicit=is_explicit)


def _read_axes(words: str, graph: Graph, names: re.Pattern[str], *, is_explicit: bool) -> list[Vary] | None:
    quoted: list[str] = []

    def hold(found: re.Match[str]) -> str:
        quoted.append(next(text for text in found.groups() if text is not None))
        return f",{_HELD}{len(quoted) - 1}{_HELD},"

    mentions = list[_Mention]()
    pieces = _CROSSING.split(_RANGE.sub(_as_range, _QUOTED.sub(hold, words)))
    for joint, phrase in zip(["", *pieces[1::2]], pieces[::2], strict=True):
        if found := _mentions(phrase, names):
            found[0].together = bool(re.fullmatch(_TOGETHER, joint, re.IGNORECASE))
            mentions += found
        elif (
            mentions
            and mentions[-1].name
            and not mentions[-1].after.strip()
            and _fits(graph, mentions[-1].name, _listed(phrase))
        ):
            mentions[-1].after = phrase  # "cfg with 4, 6 and 8"
        else:
            mentions.append(_Mention("", "", after=phrase))
    axes: dict[str, _Mention] = {}
    for mention in mentions:
        _read_values(mention)
        mention.name = mention.name or _owner(graph, mention.values)
        if not mention.name or not _fits(graph, mention.name, mention.values):
            return None
        mention.values = [quoted[int(v.strip(_HELD))] if v.startswith(_HELD) else v for v in mention.values]
        if (first := axes.setdefault(mention.name, mention)) is not mention:
            first.values += mention.values
    if not any(_is_sweep(mention, is_explicit) for mention in axes.values()):
        return None
    return [Vary(input=m.name, values=[*m.values], count=m.count, together=m.together) for m in axes.values()]


def loose_axes(words: str, graph: Graph) -> list[Vary] | None:
    """Those of the longest stretch of a sentence that reads as axes: "give me [6 different seeds] to pick from"."""
    ends = [0, *(found.end() for found in _PIECE.finditer(words))][:_MOST_PIECES]
    stretches = sorted((words[a:b].strip(" ,，") for a, b in combinations(ends, 2)), key=len, reverse=True)
    names = _names(graph)
    for stretch in filter(names.search, stretches):
        if axes := _read_axes(stretch, graph, names, is_explicit=False):
            # A number that is left over belongs to an axis that was not understood.
            return None if re.search(r"\d", words.replace(stretch, "")) else axes
    return None


def _as_range(found: re.Match[str]) -> str:
    start, stop = found[1] or found[2], found[3]
    if found[5]:
        low, gap = float(start), (float(stop) - float(start)) / (int(found[5]) - 1)
        return f" {','.join(f'{low + gap * n:.6g}' for n in range(int(found[5])))} "
    return f" {':'.join(filter(None, (start, stop, found[4])))} "


def _names(graph: Graph) -> re.Pattern[str]:
    own = sorted(
        {t.input for t in variable_targets(graph) if kind_of(graph, t) != "text"}, key=len, reverse=True
    )
    literal = "|".join(re.escape(name).replace("_", "[_ ]") for name in own) or "(?!)"
    roles = "|".join(f"(?P<{role}>{pattern})" for role, pattern in _ROLES.items())
    node = r"#?(?P<{}>\d+(?::\d+)*)"
    return re.compile(
        rf"(?:{_BEFORE}#?(?P<exact>\d+(?::\d+)*\.[A-Za-z_][A-Za-z0-9_.]*)"
        rf"|(?:(?:node |节点 ?|(?=#)){node.format('ahead')}(?:'s| ?的)? ?)?(?:{_BEFORE}|(?=[^\x00-\x7f]))"
        rf"(?:{roles}|(?P<literal>{literal})){_AFTER}(?: (?:of|on|in) (?:node |(?=#)){node.format('behind')})?)",
        re.IGNORECASE,
    )


def _mentions(phrase: str, names: re.Pattern[str]) -> list[_Mention]:
    """What stands between two names belongs to the first, apart from a count or a list that leads up to the second."""
    matches, mentions = list(names.finditer(phrase)), list[_Mention]()
    for index, found in enumerate(matches):
        role = next((role for role in _ROLES if found[role]), None) or (
            found["literal"] or ""
        ).lower().replace(" ", "_")
        node = found["ahead"] or found["behind"]
        mention = _Mention(found["exact"] or (f"{node}.{role}" if node else role), found[0])
        gap = phrase[matches[index - 1].end() if index else 0 : found.start()]
        if not index or _listed(mentions[-1].before):
            mention.before = gap
        else:
            bare = _FILLER.sub(" ", gap)
            is_bare_end = index == len(matches) - 1 and not _listed(phrase[found.end() :])
            lead = _SEVERAL.search(bare) or (re.search(r"(?<=and )[\d:., ]+$", bare) if is_bare_end else None)
            mentions[-1].after, mention.before = (bare[: lead.start()], lead[0]) if lead else (bare, "")
        mentions.append(mention)
    if mentions:
        mentions[-1].after = phrase[matches[-1].end() :]
    return mentions


def _listed(words: str) -> list[str]:
    parts = (part.strip() for part in _LISTING.split(_FILLER.sub(" ", words)))
    # Numbers need no commas between them.
    return [
        v
        for part in parts
        for v in (re.split("[ /]+", part) if re.fullmatch(r"[\d.:/ -]+", part) else [part])
        if v
    ]


def _read_values(mention: _Mention) -> None:
    before, role = _FILLER.sub(" ", mention.before), mention.name.rpartition(".")[2]
    if several := _SEVERAL.search(before):
        before, number = before[: several.start()], several[1] or several[2]
        mention.count = (
            _ALL if several[3] and role in _COUNTED[1:] else (numeral(number) or None) if number else None
        )
        mention.is_several = mention.count != 1
    ahead, is_plural = _listed(before), mention.written.lower().endswith("s") and role != "steps"
    is_counted = (role in _COUNTED and is_plural) or re.match(r" values\b", mention.after)
    if is_counted and len(ahead) == 1 and re.fullmatch(r"[1-9]\d{0,2}", ahead[0]):
        mention.count, ahead, is_plural = int(ahead[0]), [], True
    mention.is_several |= is_plural and mention.count != 1
    mention.values = ahead + _listed(mention.after)


def _is_sweep(mention: _Mention, is_explicit: bool) -> bool:
    if not mention.values:
        return mention.is_several or is_explicit
    return len(mention.values) > 1 or bool(re.fullmatch(rf"{_N}(?::{_N}){{1,2}}", mention.values[0]))


def _fits(graph: Graph, name: str, values: list[str]) -> bool:
    """Whether they are values at all, and not other words. An input that is absent is the tool's to explain."""
    are_plain = all(re.fullmatch(rf"[\d.:%-]+|{_HELD}\d+{_HELD}", value) for value in values)
    if name == "image":  # Only attached pictures are meant this way: "try 4 images" asks for a batch.
        return all(re.search(r"\.\w{3,4}$", value) for value in values)
    try:
        target = find_targets(graph, name)[0]
    except InputError:
        return are_plain
    kind = kind_of(graph, target)
    if kind == "text":
        return all(value.startswith(_HELD) for value in values)
    if kind in ("number", "seed") or are_plain:
        return are_plain
    return any(_is_option(graph, target, value) or re.search(r"\.\w{3,11}$", value) for value in values)


def _is_option(graph: Graph, target: Target, value: str) -> bool:
    spec = spec_of(graph, target)
    try:
        return spec is not None and read_values(spec, kind_of(graph, target), [value])[0] in (
            *(spec.options or (True, False)),
            NO_LORA,
        )
    except InputError:
        return False


def _owner(graph: Graph, values: list[str]) -> str:
    """The input that has all of these among its options, as in "euler vs heun"."""
    if values and all(value.startswith(_HELD) for value in values):
        return "prompt"
    lists = [t for t in variable_targets(graph) if (spec := spec_of(graph, t)) and spec.options]
    owners = [t for t in lists if values and all(len(v) > 2 and _is_option(graph, t, v) for v in values)]
    if len({target.input for target in owners}) != 1:
        return ""
    return (
        str(owners[0])
        if len(owners) == 1
        else {"sampler_name": "sampler"}.get(owners[0].input, owners[0].input)
    )
