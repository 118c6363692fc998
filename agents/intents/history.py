"""Requests about snapshots and runs. A pattern must match the whole sentence."""

import asyncio
import re
from collections.abc import Sequence

from nodewright.store import Snapshot
from tools.base import Order
from tools.history import (
    compare_snapshots,
    find_snapshot,
    name_snapshot,
    restore_snapshot,
    show_history,
    show_run,
)
from tools.reproducing import reproduce_run
from tools.workbench import Workbench

_POLITE = re.compile(
    r"^(?:(?:please|pls|now|(?:can|could|would|will) you|i (?:want|need|would like|'d like) to|let's|let me)\b\s*"
    r"|请你?|麻烦你?|帮我|给我|能不能|能否|可以|我想要?|现在)*|(?:\s*\b(?:please|for me)|[吧吗呢?？.。!！ ])*$",
    re.IGNORECASE,
)
_SHOW = r"(?:(?:show|list|browse|view|see|open|display)(?: me)? )?(?:all )?(?:(?:the|my|this chat's) )?"
_ZH_SHOW = r"(?:查看|显示|列出|浏览|看看|看|打开|有哪些)?(?:一下)?(?:所有|全部|我|之前|以前)?的?"
_KIND = r"(?:snapshot|version|快照|版本)"
_THIS = (
    r"(?:(?:this|the current|current)(?: (?:snapshot|version|workflow|one))?|it|now|(?:the )?(?:snapshot|version)"
    r"|(?:当前|现在|这个|此)的?(?:快照|版本|工作流)?|它|快照|版本)"
)
_LAST_RUN = (
    r"(?:it|this|that|(?:(?:the|my|this|that) )?(?:last |latest |previous )?(?:run|result|picture|image)"
    r"|它|(?:上一?次|最近一次|刚才|这次|这个)?的?(?:运行|结果|图片?))"
)
_RUN = r"(?:(?:run|运行(?:记录)?) ?(?:number |#)?|第 ?)(?P<run>\d{1,9})(?: ?次的?(?:运行)?)?"


def _pattern(*ways: str) -> list[re.Pattern[str]]:
    return [re.compile(way, re.IGNORECASE) for way in ways]


_LISTS = {
    "snapshots": _pattern(
        rf"{_SHOW}(?:(?:earlier|previous|old|saved) )?(?:(?:(?:workflow|version|snapshot|edit) )?history|snapshots|versions)",
        r"(?:what|which) (?:snapshots|versions) (?:are there|do (?:i|we) have)",
        rf"{_ZH_SHOW}(?:(?:修改|版本)?历史(?:记录|版本)?|快照|版本)(?:列表)?",
    ),
    "runs": _pattern(
        rf"{_SHOW}(?:(?:(?:earlier|previous|past|recent) )?runs|run history|history of runs)",
        r"what (?:have|did) (?:i|we) run",
        rf"{_ZH_SHOW}(?:运行(?:记录|历史|列表)|历史运行)",
    ),
}
_REPRODUCE = _pattern(
    rf"(?:reproduce|replicate)(?: {_LAST_RUN})?(?: exactly)?",
    rf"(?:reproduce|replicate|repeat|re-?run) {_RUN}(?: exactly)?",
    rf"(?:复现|重现)(?:一下)?{_LAST_RUN}?",
    rf"(?:复现|重现|重跑)(?:一下)? ?{_RUN}",
)
_DETAILS = _pattern(
    rf"(?:show|view|open|describe)(?: me)? (?:(?:the )?details of )?{_RUN}",
    r"show(?: me)? (?:(?:the )?details of )?(?:the|my) (?:last|latest) run",
    rf"(?:查看|显示|看看) ?{_RUN} ?(?:的?详情)?",
)
_RESTORE = _pattern(
    r"(?:restore|(?:go|switch|roll|revert)(?: back)? to|back to|check ?out) (?P<snapshot>.+)",
    r"(?:恢复|还原|回退|回滚|切换|退回|回)[到至]? ?(?P<snapshot>.+)",
)
_COMPARE = _pattern(
    r"(?:diff|compare) (?P<snapshot>.+?) (?:and|with|to|against|vs\.?) (?P<other>.+)",
    r"(?:what(?: has|'s)? changed|(?:show(?: me)? |what is |what's )?(?:the )?(?:diff|differences?|changes)) "
    r"(?:between|from) (?P<snapshot>.+?) (?:and|to) (?P<other>.+)",
    r"(?:diff(?: with| against)?|compare (?:with|to)|what(?: has|'s)? changed since) (?P<snapshot>.+)",
    r"(?:show(?: me)? )?(?:the )?diff|what(?: has|'s)? changed|(?:查看|显示)(?:差异|改动)|改了(?:什么|哪些)",
    r"(?:对比|比较)(?:一下)? ?(?P<snapshot>.+?) ?[和与跟] ?(?P<other>.+?)(?: ?的(?:区别|差异|不同))?",
    r"(?P<snapshot>.+?) ?[和与跟] ?(?P<other>.+?) ?有(?:什么|何|哪些)(?:区别|差异|不同)",
    r"[和与跟] ?(?P<snapshot>.+?) ?(?:对比|比较)(?:一下)?",
)
_NAME = _pattern(
    r"(?:name|rename|call|label|tag|bookmark) (?P<snapshot>(?:snapshot|version) #?\d+"
    r"|(?:this|the current|the) (?:snapshot|version)) (?:as |to )?(?P<name>.+)",
    r"(?:name|bookmark) (?:this|it)(?: as)? (?P<name>\"[^\"]+\"|“[^”]+”|\S+)",
    r"(?:save|keep) (?P<snapshot>this|it|(?:this|the current) (?:snapshot|version)) as (?:a )?"
    r"(?:snapshot|version) (?:named |called )?(?P<name>.+)",
    r"rename (?P<snapshot>(?:snapshot|version) .+?) (?:as|to) (?P<name>.+)",
    r"(?:[把将给] ?(?P<snapshot>.+?) ?)?(?:重?命名|[取起改]名|标记)[为叫成] ?(?P<name>.+)",
)
_NUMBERED = re.compile(
    rf"(?:the )?{_KIND}s? ?(?:number |#)?(\d+)|第? ?(\d+) ?[个号]?(?:{_KIND}|版)|v(\d+)", re.I
)
_CALLED = re.compile(rf"(?:the |my )?{_KIND} ?(?:named |called )?(.+)|(?:the |my )?(.+?) ?{_KIND}", re.I)
_QUOTES = "\"“”「」'‘’ "
_LONGEST_SENTENCE = 200


async def read_history(words: str, bench: Workbench) -> tuple[Sequence[Order], str] | None:
    if len(words) > _LONGEST_SENTENCE:
        return None
    sentence = _POLITE.sub("", " ".join(words.split()))
    order = _about_runs(sentence) or await _about_snapshots(sentence, bench)
    return ([order], "") if order else None


def _matches(patterns: Sequence[re.Pattern[str]], sentence: str) -> list[dict[str, str]]:
    found = (pattern.fullmatch(sentence) for pattern in patterns)
    return [{key: value for key, value in match.groupdict().items() if value} for match in found if match]


def _about_runs(sentence: str) -> Order | None:
    for of, patterns in _LISTS.items():
        if _matches(patterns, sentence):
            return show_history.order(of=of)
    for tool, patterns in ((reproduce_run, _REPRODUCE), (show_run, _DETAILS)):
        for found in _matches(patterns, sentence):
            return tool.order(**{key: int(number) for key, number in found.items()})
    return None


async def _about_snapshots(sentence: str, bench: Workbench) -> Order | None:
    for tool, patterns in (
        (name_snapshot, _NAME),
        (restore_snapshot, _RESTORE),
        (compare_snapshots, _COMPARE),
    ):
        for found in _matches(patterns, sentence):
            name = {"name": found.pop("name").strip(_QUOTES)} if "name" in found else {}
            snapshots = await asyncio.to_thread(bench.chat.snapshots)
            # "Compare 4 and 8" may be about any setting, while "compare snapshots 4 and 8" is not.
            is_sure = bool(re.search(f"{_KIND}|^(?:diff|restore|恢复)", sentence, re.IGNORECASE))
            meant = {key: _snapshot(phrase, snapshots, bench, is_sure) for key, phrase in found.items()}
            if None not in meant.values():
                return tool.order(**meant, **name)
    return None


def _snapshot(phrase: str, snapshots: Sequence[Snapshot], bench: Workbench, is_sure: bool) -> str | None:
    """The number that a phrase stands for, or None if it may not be about a snapshot at all."""
    if numbered := _NUMBERED.fullmatch(phrase):
        return next(filter(None, numbered.groups()))
    if phrase.lstrip("#").isdecimal():
        return phrase.lstrip("#") if is_sure else None
    called = _CALLED.fullmatch(phrase)
    names = [name.strip(_QUOTES) for name in (phrase, *(called.groups() if called else ())) if name]
    if found := next(filter(None, (find_snapshot(snapshots, name) for name in names)), None):
        return str(found.id)
    if re.fullmatch(_THIS, phrase, re.IGNORECASE):
        return str(bench.state["snapshot"] or "")
    if re.fullmatch(
        r"(?:the )?(?:previous|last) (?:snapshot|version)|上一?个(?:快照|版本)|上一版", phrase, re.I
    ):
        return next(
            (str(s.parent_id) for s in snapshots if s.id == bench.state["snapshot"] and s.parent_id), None
        )
    if re.fullmatch(
        r"(?:the |my )?original(?: workflow| version)?|(?:原始|最初)的?(?:工作流|版本)?", phrase, re.I
    ):
        return str(bench.chat.original_of(current).id) if (current := bench.state["snapshot"]) else None
    # "Snapshot" leaves no doubt, so an unknown name is answered as one.
    return names[1] if names[1:] and re.search("snapshot|快照", phrase, re.IGNORECASE) else None
