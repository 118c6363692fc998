"""Questions, and requests for a recommendation. None of them changes a workflow that the user has."""

import asyncio
import re
from collections.abc import Sequence

from agents.intents.asking_for import missing_thing, node_whose_pack_is_wanted, wish
from agents.intents.trouble import read_trouble
from nodewright.semantics import pipelines
from tools.advising import advice_for, advise, asks_how, is_setting
from tools.base import Order
from tools.continuing import continue_after
from tools.explaining import explain
from tools.missing import list_missing
from tools.naming import bare_name, is_this, node_named
from tools.searching import search, search_status
from tools.workbench import Workbench

_LONGEST_QUESTION = 500
_POLITE = re.compile(
    r"^(?:(?:please|pls|so|ok(?:ay)?|now|(?:can|could|would|will) you|help me|i(?: am|'m)(?= looking)|i wonder"
    r"|(?:tell me|do you know|i(?: want|'d like) to know)(?= (?:what|which|how|where|why|if)))\b[ ,]*"
    r"|请问|请你?|麻烦你?|帮我|帮忙|给我(?=推|找|讲|解|做|搭|生|介)|你?(?:能不能|能否|可以|能)(?=帮|给|推|找|讲|解|介)|我想知道|我?想(?=[要找做])|我(?=需?要))*"
    r"|(?:\s*\b(?:please|for me|to me|in plain (?:words|english))|[\s?？.。!！吧呢啊呀])*$",
    re.IGNORECASE,
)
_FURTHER_REQUEST = re.compile(
    r"(?:,? (?:and|then)(?: then)?|[,;.]) ((?:set|change|swap|replace|switch) .+)|[，,；。](?:然后|再|并且?)?((?:把|将|设置).+)",
    re.IGNORECASE,
)


def _patterns(*ways: str) -> list[re.Pattern[str]]:
    return [re.compile(way, re.IGNORECASE) for way in ways]


_STATUS = _patterns(
    r"(?:(?:show|what is|what's) (?:the )?)?(?:search |ingest )?(?:index(?:ing|es)?|ingest|search) (?:status|progress)",
    r"(?:is|are) (?:the )?(?:search|(?:search )?index(?:ing|es)?) (?:ready|done|built|finished|up to date)(?: yet)?",
    r"how far (?:along )?is (?:the )?index(?:ing)?",
    r"(?:查看)?(?:搜索|索引|搜索索引)的?(?:状态|进度|(?:建|准备|更新)?(?:好|完)了吗)(?:如何|怎么样了?)?",
)
_NEXT = _patterns(
    r"what(?:'s| is)? (?:nodes? )?(?:\w+ ){0,4}?(?:comes?|go(?:es)?|next|add|put|connect|attach|use|do)(?: next)? after (.+)",
    r"what(?:'s| is)? (?:nodes? )?(?:(?:should|could|can|usually) )?(?:comes? |go(?:es)? |(?:i|do i) (?:add|connect) )?next()",
    r"what (?:nodes? )?(?:(?:usually|normally|should|can) )?follows? (.+)",
    r"what (?:can|do|should) i (?:connect|attach|plug) (.+?) (?:to|into)",
    r"what (?:can|do|should) i (?:connect|attach) to (.+)",
    r"(?:(?:suggest|recommend|show)(?: me)? )?(?:the |a |some )?(?:next nodes?|continuations?|downstream nodes?)"
    r"(?: (?:after|for|of) (.+))?",
    r"continue (?:after|from) (.+)",
    r"在?(.*?)\s*的?(?:后面|之后|后边|下游|下一步|接下来|后)(?:一般|通常|应该|可以|还能|该|要|能|还)*(?:连接|接|连|加|跟|放|用|是)些?(?:什么|啥|哪些|哪个)(?:节点)?",
    r"推荐(?:一下)?\s*(.*?)\s*的?(?:下游|后续|下一个)的?节点",
)
_WORKFLOW = re.compile(
    r"(?:(?:this|that|my|the)(?: whole| current| entire)? )?(?:workflow|graph|pipeline)|it|this|everything"
    r"|(?:这个|这份|这|当前|我的|该|此|整个)*的?(?:工作流|流程)|它|这个?|",
    re.IGNORECASE,
)
_EXPLAIN = _patterns(
    r"(?:explain|describe|tell me) (?:what|how) (.+?) (?:does|works|is|is doing)",
    r"(?:explain|describe|summari[sz]e|tell me about|(?:walk|talk) me through|(?:docs?|help|info) (?:for|on|about))(?: (.+))?",
    r"(?:give me )?an? (?:overview|summary|explanation) of (.+)",
    r"what (?:does|do|is|are) (.+?) (?:do|doing|(?:used |good )?for|mean|make)",
    r"what (.+?) does",
    r"(?:what|which) nodes (?:are in|does) (.+?)(?: have| use)?",
    r"(.+?)(?:都?做了(?:什么|啥)|里?有哪些节点)",
    r"what(?: is|'s| are) (?:the )?(?:inputs?|outputs?|parameters|purpose|point)(?: and outputs)? of (.+)",
    r"what (?:inputs?|outputs?|parameters) does (.+?) (?:have|take|need|give)",
    r"what (?:usually )?(?:comes|goes) before (.+)",
    r"what(?:'s| is) (?:going on|happening) in (.+)",
    r"how (?:does|do) (.+?) work",
    r"how (?:do i|to|should i) use (.+)",
    r"what(?: is|'s) (.+)",
    r"(?:解释|讲解|介绍|说明|讲讲|说说|总结|描述|分析|讲)(?:一下|下)?\s*(.*?)(?:的(?:作用|用法|原理|参数)|是(?:做|干)什么的)?",
    r"(.+?)\s*(?:是?(?:用来|在)?(?:做|干)(?:什么|啥|嘛)用?的?|有(?:什么|啥)(?:作用|用处?)|的?(?:作用|用途)是(?:什么|啥)|是(?:什么|啥)(?:意思)?"
    r"|(?:怎么|如何)使?用|是?(?:怎么|如何)(?:工作|运作)的?|有哪些(?:输入|输出|参数))",
    r"(?:什么是|(?:怎么|如何)使?用)\s*(.+)",
)
_QUESTION = re.compile(
    r"^(?:what|which|how|why|when|where|is|are|am|does|do|should|can i (?:use|mix|run|combine)"
    r"|explain|define|tell me about|any tips|tips)\b"
    r"|什么|啥|怎么|怎样|如何|多少|多大|几步|哪|是否|[够行好要]不[够行好要]|区别|[吗么]$|^(?:解释|讲解|介绍)",
    re.IGNORECASE,
)
# "Could you use 30 steps?", "how about 30 steps?" and "可以改成 30 步吗" ask for a change.
_CHANGE = re.compile(
    r"^(?:(?:how|what) about|what if|why (?:not|don't you)|is it possible (?:for you )?to|do (?!i\b|you\b|loras\b|more\b))"
    r"|^(?!.*(?:怎么|怎样|如何|为什么|应该|会|合适|多少|够))(?=.*(?:把|改|换|添加|加[上个一]|删|去掉|一[点些]|设[为成置]|调[到成高低大小]|试试|(?:能|可以|能否)用))",
    re.IGNORECASE,
)
_TRIGGER_WORDS = re.compile(
    r"^(?:what|which)\b(?=.*\b(?:my|this|the)\b).*trigger words?|触发词(?:是什么|是啥|有哪些)", re.IGNORECASE
)
_COMPLAINT = re.compile(
    r"^why\b(?!.*\b(?:should|would|use|need)\b)|为什么|为啥|怎么(?:回事|办|是|全|都|变|不|没|这么)",
    re.IGNORECASE,
)
_BAD_RESULT = re.compile(
    r"\b(?:comes? out|came out|coming out|turns? out|is|are|get(?:ting)?)\b (?:\w+ ){0,2}"
    r"(?:black|blank|gr[ae]y|blurry|noise|noisy|washed out|burnt|fried|oversaturated|deformed)\b"
    r"|[全纯]黑|黑图|黑屏|发灰|[很太全]糊|全是噪点|过曝|显存不[够足]|爆显存|太慢|\bout of (?:memory|v?ram)\b|\btoo slow\b",
    re.IGNORECASE,
)


async def read_question(words: str, bench: Workbench) -> tuple[Sequence[Order], str] | None:
    if len(words) > _LONGEST_QUESTION:
        return None
    sentence = _POLITE.sub("", " ".join(words.replace("’", "'").split()))
    further = _FURTHER_REQUEST.search(sentence)
    order = await _order(sentence[: further.start()] if further else sentence, bench)
    return ([order], further[1] or further[2] if further else "") if order else None


async def _order(sentence: str, bench: Workbench) -> Order | None:
    if _subjects(_STATUS, sentence):
        return search_status.order()
    for subject in _subjects(_NEXT, sentence):
        if is_this(subject) or await node_named(bench, subject, loosely=True) or _is_spelled_as_node(subject):
            return continue_after.order(node=subject)
    if order := await _source(sentence, bench) or await _explanation(sentence, bench):
        return order
    is_complaint = _COMPLAINT.search(sentence) or await read_trouble(sentence, bench)
    order = wish(sentence, has_workflow=bench.has_workflow)
    # "A model that repairs faces" is a wish, whatever words of trouble it has; "which node is broken" is not.
    if order and (
        not is_complaint or re.search(r"(?i)\b(?:for|to|that)\b|推荐|找|有没有.*的|的工作流$", sentence)
    ):
        return order
    if _TRIGGER_WORDS.search(sentence) and not is_complaint:
        loras = await asyncio.to_thread(_loras_in_use, bench)
        return search.order(kind="loras", query=loras[0] if len(loras) == 1 else "", installed_only=True)
    if is_complaint or _CHANGE.search(sentence) or not _QUESTION.search(sentence):
        return None
    return (
        advise.order(question=sentence) if asks_how(sentence) or await advice_for(bench, sentence) else None
    )


def _loras_in_use(bench: Workbench) -> list[str]:
    passes = pipelines(bench.workflow.graph) if bench.has_workflow else []
    return sorted({lora.name for each in passes for lora in each.loras})


def complaint_in(words: str) -> str | None:
    """What to look up, where they ask why or only say what is wrong with the result."""
    if symptom := _BAD_RESULT.search(words):
        return words if words.isascii() else symptom[0]
    return words if _COMPLAINT.search(words.strip()) else None


async def _source(sentence: str, bench: Workbench) -> Order | None:
    if (subject := node_whose_pack_is_wanted(sentence)) is None:
        order = missing_thing(sentence)
        return order if order and (bench.has_workflow or order.arguments) else None
    named = await node_named(bench, subject, loosely=is_this(subject))
    if named is None and (is_this(subject) or re.search(r"(?i)missing|unknown|\bred\b|缺|红", subject)):
        return list_missing.order()
    return search.order(kind="packs", query=named.type if named else bare_name(subject))


async def _explanation(sentence: str, bench: Workbench) -> Order | None:
    for subject in _subjects(_EXPLAIN, sentence):
        if _WORKFLOW.fullmatch(subject):
            return explain.order()
        says_node = bool(re.search(r"(?i)\bnode\b|节点|#\d", subject)) and not subject.lower().startswith(
            "a "
        )
        if is_setting(bare_name(subject)) and not says_node:
            return None
        if await node_named(bench, subject, loosely=says_node) or (says_node and is_this(subject)):
            return explain.order(subject=subject)
        if _is_spelled_as_node(subject) and not await advice_for(bench, sentence):
            return search.order(kind="packs", query=bare_name(subject))
    return None


def _subjects(patterns: Sequence[re.Pattern[str]], sentence: str) -> list[str]:
    found = filter(None, (pattern.fullmatch(sentence) for pattern in patterns))
    return [next(filter(None, match.groups()), "").strip() for match in found]


def _is_spelled_as_node(subject: str) -> bool:
    """Such as FaceDetailer or VHS_VideoCombine."""
    return bool(re.fullmatch(r"[A-Za-z]\w*(?:[a-z]{2}[A-Z][a-z]|_[A-Z])\w*", bare_name(subject), re.ASCII))
