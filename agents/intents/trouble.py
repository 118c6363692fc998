"""Messages that say that something is wrong: a complaint in the user's own words, or a pasted error."""

import re
from collections.abc import Sequence

from nodewright.diagnosis import parse_report
from tools.base import Order
from tools.checking import check_workflow
from tools.diagnosing import diagnose_error
from tools.repairing import REPAIR
from tools.workbench import Workbench

_TROUBLE = re.compile(
    r"(?:won't|wont|will not|doesn't|doesnt|does not|isn't|is not|not|can't|cannot|refuses to|stopped|no longer|fails to)"
    r" (?:even )?(?:run|work|load|queue|start|execut)|\b(?:broken|busted|errors?|fails?|failing|failed|crash\w*|red nodes?)\b"
    r"|wrong with (?:it|this|my workflow|the workflow)|what(?:'s| is) wrong\W*$"
    r"|\b(?:fix|repair|debug) (?:it|this|(?:my|the) workflow)\b"
    r"|跑不(?:了|起来|通|动)|(?:不能|无法|没法)(?:运行|用|跑|执行|工作|出图)|运行不了|用不了|报错|出错|失败|坏了|崩溃|[爆飘]红|有(?:什么|啥)?问题|修复|修好",
    re.IGNORECASE,
)
_HANDS_OFF = re.compile(
    r"(?:don't|dont|do not|without|no need to) (?:fix|chang|touch|modif|repair|edit)\w*"
    r"|(?:不要|别|不用|不需要)(?:修改|修复|改|修|动)",
    re.IGNORECASE,
)
_ONLY_ASKING = re.compile(
    r"\b(?:do you see|are there|can you spot) any (?:errors|problems)(?!.*\b(?:fix|repair))", re.IGNORECASE
)
# A complaint that comes with a wish, or with a question of its own, needs more than a repair.
_MORE_THAN_A_COMPLAINT = re.compile(
    r"\b(?:add|set|change|swap|replace|remove|switch|increase|lower|raise|recommend|explain|mean|how|which|where|when"
    r"|hands?|faces?|fingers?)\b|添加|加上|加一|设为|设置|改成|改为|换成|删|推荐|解释|意思|如何|哪个|手部|手指|脸|高清修复",
    re.IGNORECASE,
)


def read_error_report(message: str) -> Sequence[Order]:
    return [diagnose_error.order(report=message)] if parse_report(message) else []


async def read_trouble(words: str, bench: Workbench) -> tuple[Sequence[Order], str] | None:
    words = words.replace("’", "'")
    rest = _HANDS_OFF.sub("", words)
    is_hands_off = rest != words or _ONLY_ASKING.search(words)
    if not (is_hands_off or _TROUBLE.search(words)):
        return None
    unclear = words if _MORE_THAN_A_COMPLAINT.search(rest) else ""
    return [check_workflow.order() if is_hands_off else REPAIR], unclear
