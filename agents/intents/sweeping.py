"""Requests to run a sweep or an A/B comparison, and to act on one."""

import asyncio
import re
from collections.abc import Sequence
from typing import Any

from agents.intents.sweep_axes import NUMERALS, numeral, read_axes
from tools.base import Order, Tool
from tools.keeping import previous_snapshot
from tools.sweep_results import (
    adopt_cell,
    export_archive,
    import_archive,
    pick_cell,
    rate_cell,
    refine_sweep,
    report_sweep,
)
from tools.sweeping import propose_sweep, resume_sweep, run_sweep, show_sweep
from tools.workbench import Workbench

_COURTESY = re.compile(
    r"^(?:(?:please|pls|now|just|ok(?:ay)?|(?:can|could|would) (?:you|we)|let'?s|i(?: want| would like|'d like) to)\b,?\s*"
    r"|请你?|麻烦你?|帮我|帮忙|给我|能不能|可以|我想要?|现在|分别)+"
    r"|(?:,?\s*\b(?:please|for me|side by side|in a grid"
    r"|for comparing|so (?:that )?i can [^\"“]*|(?:and|to) (?:see|show me) (?:which|what)\b[^\"“]*"
    r"|and compare(?: them| the results)?)"
    r"|[，,]?(?:看看?)?哪[个种张]更?[好佳]|的?(?:效果|区别|差异)|看看|[吧吗呢?？.。!！ ])+$",
    re.IGNORECASE,
)
# These words leave no doubt that a sweep is meant.
_SWEEP = r"(?:(?:param(?:eter)? )?sweep|x[/ -]?y(?:[/ -]?z)?[ -]?(?:plot|grid)|grid search)"
_SURE = re.compile(
    rf"(?:(?:run|do|make|start|set up|propose|suggest|create|plan|open) )?(?:me )?(?:an? |the |some )?(?:new )?"
    rf"(?:{_SWEEP}|(?:comparison )?grid(?= of)|experiments?(?= with| on|$))(?: form)?\b"
    r"(?::| of| over| on| with| for| across| through)?"
    r"|(?:做|跑|来|开始|进行|建议)?一?[个次下]?(?:参数)?"
    r"(?:扫描|扫参|扫一?下|遍历|网格搜索|对比实验|实验|xy ?图表?)(?:一下)?[:：]?",
    re.IGNORECASE,
)
_COMPARING = re.compile(
    r"(?:compare|vary|a/?b(?:[ -]test)?)\b|(?:a/?b ?)?(?:对比|比较|比一比)(?:一下)?", re.IGNORECASE
)
_TRYING = re.compile(
    r"(?:try|test|explore)(?: out| it with| with)?\b|(?:run|render|generate)(?: it| this)? (?:with|at|for)\b"
    r"|(?:run|render|generate)(?= \w+ (?:different )?seeds)|(?:尝试|测试|试试|试一试|试)(?:一下|下)?|(?:跑|运行)(?=.{1,6}种子)",
    re.IGNORECASE,
)
_VERB_LAST = re.compile(
    r"[把用对]?(.+?)[，,]? ?(?:[各都]|分别|做个?|进行)?(扫描|对比|比较|试|跑)(?:试|一下|一遍|一次)?"
)
_NO_AXES = re.compile(
    r"|it|this|(?:this |the |my )?workflow|(?:the |some |different )?(?:settings|parameters)"
    r"|(?:这个)?工作流|(?:不同的?)?(?:参数|设置)",
    re.IGNORECASE,
)

_AB = r"a/?b(?:[ -]?(?:test|compare|测试|对比))?"
_LAST_TWO = re.compile(
    rf"(?:{_AB}|compare|对比|比较)(?:一下)? ?(?:(?:the |my )?(?:last|latest) (?:two|2) (?:versions|snapshots)"
    r"|(?:最近|最后|上)的?[两2]个(?:版本|快照))"
    rf"|{_AB}(?: (?:it|this|(?:the |my )?last change|before and after))?"
    r"(?: (?:with|against) the (?:previous|last) (?:version|snapshot))?"
    r"|compare before and after|对比修改前后",
    re.IGNORECASE,
)
_VERSIONS = re.compile(
    rf"(?:{_AB}|compare the (?:results|pictures|images) of) ?"
    rf"(?:(?:versions?|snapshots?|版本|快照|v|#|and|vs\.?|with|against|[和与、,， ])*\d{{1,9}}\b){{2,8}}",
    re.IGNORECASE | re.ASCII,
)

_THE = r"(?:the |my |this )?(?:last |latest )?(?:sweep|experiment|grid)(?: #?(?P<sweep>\d{1,9}))?"
_ZH_THE = r"(?:这[个次]|上[个次]的?)?(?:扫描|实验)(?: ?(?P<sweep>\d{1,9}))?"
_BEST = r"(?:the )?(?:best|winner|top)(?: one| cell| result|[ -]rated(?: one| cell)?)?"
_ZH_BEST = r"(?:最佳|最好|最优|评分最高)的?(?:结果|那?一?[格张个]|参数)?"


def _cell(name: str = "cell") -> str:
    return rf"(?:cell |number |#|第 ?)#?(?P<{name}>\d{{1,4}}|[一二三四五六七八九十])(?: ?[格张个号])?"


_ACTIONS: list[tuple[Tool, dict[str, Any], tuple[str, ...]]] = [
    (resume_sweep, {}, (rf"(?:resume|continue|finish) {_THE}", "resume", rf"(?:继续|恢复|接着跑){_ZH_THE}")),
    (resume_sweep, {"retry": True}, (r"(?:retry|re-?run) (?:the )?failed cells?", "重[试跑]失败的格子?")),
    (
        show_sweep,
        {},
        (rf"(?:show|open|view)(?: me)? {_THE}(?: again| results)?", rf"(?:查看|显示|打开){_ZH_THE}(?:结果)?"),
    ),
    (
        adopt_cell,
        {},
        (
            rf"(?:adopt|use|keep|apply|take) (?:{_BEST}|{_cell()})",
            rf"(?:采用|采纳|应用|就用|使用|用|选)(?:{_ZH_BEST}|{_cell()})",
        ),
    ),
    (
        refine_sweep,
        {},
        (rf"(?:refine|narrow(?: down)?|zoom in) (?:around|near|on) (?:{_BEST}|{_cell()})", rf"refine {_THE}"),
    ),
    (
        refine_sweep,
        {},
        (rf"(?:围绕|在)(?:{_ZH_BEST}|{_cell()})(?:附近|周围)?(?:继续)?(?:细化|细调|微调)", rf"细化{_ZH_THE}"),
    ),
    (rate_cell, {}, (rf"(?:rate|give) {_cell()}[: ]+(?:as |with )?(?P<stars>{NUMERALS})(?: stars?|/5)?",)),
    (rate_cell, {}, (rf"给?{_cell()} ?[打评]为? ?(?P<stars>{NUMERALS}) ?(?:颗?星|分)",)),
    (
        pick_cell,
        {},
        (
            rf"{_cell('winner')} (?:beats|is better than) {_cell('loser')}",
            rf"{_cell('winner')}比{_cell('loser')}更?好",
        ),
    ),
    (pick_cell, {}, (rf"(?:pick|(?:i )?prefer) {_cell('winner')} (?:over|to) {_cell('loser')}",)),
    (
        report_sweep,
        {},
        (
            rf"(?:make|write|export|download|give me) (?:an? |the )?"
            rf"(?:sweep report|html report|contact sheet|csv)(?: (?:of|for) {_THE})?",
        ),
    ),
    (report_sweep, {}, (r"(?:生成|导出|下载) ?(?:(?:扫描|实验|html ?)报告|对比图|csv)",)),
    (export_archive, {}, (rf"(?:export|archive|share) {_THE}", rf"(?:导出|打包){_ZH_THE}")),
    (
        import_archive,
        {},
        (r"import (?:the |this |an? )?(?:sweep|experiment|archive)", "导入(?:这个)?(?:扫描|实验)"),
    ),
]
_PATTERNS = [(tool, fixed, re.compile(way, re.IGNORECASE)) for tool, fixed, ways in _ACTIONS for way in ways]


async def read_sweep(words: str, bench: Workbench) -> tuple[Sequence[Order], str] | None:
    sentence = _COURTESY.sub("", " ".join(words.replace("’", "'").split()))
    if order := _action(sentence) or await _comparison(sentence, bench):
        return [order], ""
    sure, comparing, trying = (verb.match(sentence) for verb in (_SURE, _COMPARING, _TRYING))
    if verb := sure or comparing or trying:
        rest, is_explicit = sentence[verb.end() :].strip(), verb is not trying
    elif last := _VERB_LAST.fullmatch(sentence):
        rest, is_explicit = last[1], last[2] not in "试跑"
    elif re.search(r" vs\.? | versus ", sentence):
        rest, is_explicit = sentence, False
    else:
        return None
    if _NO_AXES.fullmatch(rest) and (sure or re.search("settings|parameters|参数|设置", rest)):
        return [propose_sweep.order()], ""
    if bench.has_workflow and (
        axes := await asyncio.to_thread(read_axes, rest, bench.workflow.graph, is_explicit=is_explicit)
    ):
        return [run_sweep.order(axes=[axis.model_dump(exclude_defaults=True) for axis in axes])], ""
    # "Sweep the leaves off the path" asks for another picture.
    return (
        ([propose_sweep.order()], rest if bench.has_workflow else "")
        if sure and re.search(r"\d", rest)
        else None
    )


def _action(sentence: str) -> Order | None:
    for tool, fixed, pattern in _PATTERNS:
        if found := pattern.fullmatch(sentence):
            return tool.order(**fixed, **{name: numeral(n) for name, n in found.groupdict().items() if n})
    return None


async def _comparison(sentence: str, bench: Workbench) -> Order | None:
    if _VERSIONS.fullmatch(sentence):
        return run_sweep.order(versions=[int(number) for number in re.findall(r"\d+", sentence)])
    if _LAST_TWO.fullmatch(sentence):
        versions = [await asyncio.to_thread(previous_snapshot, bench), bench.state["snapshot"] or 1]
        if versions[0] is None:  # Two files that were brought one after the other.
            versions = [snapshot.id for snapshot in (await asyncio.to_thread(bench.chat.snapshots))[-2:]] or [
                1
            ]
        return run_sweep.order(versions=versions)
    return None
