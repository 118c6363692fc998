"""Requests for a recommendation, a ready-made workflow, or the source of something that is missing."""

import re

from nodewright.graph.files import MODEL_EXTENSIONS
from tools.base import Order
from tools.missing import list_missing
from tools.searching import search

_KINDS = {
    "workflows": r"work ?flows?|templates?|pipelines?|工作流|模板",
    "packs": r"(?:(?:custom )?node )?pack(?:age)?s?|custom nodes?|plug-?ins?|extensions?|节点包|插件|扩展包|自定义节点",
    "loras": r"loras?(?: ?(?:models?|模型))?",
    "nodes": r"nodes?|节点",
    "models": r"models?|checkpoints?|upscalers?|control ?nets?|vaes?|text encoders?|embeddings?|大?模型|底模",
}
_KIND = "|".join(f"(?P<{kind}>(?<![a-z])(?:{words})(?![a-z]))" for kind, words in _KINDS.items())
# These name a kind and say which of its things is wanted too.
_ROLES = re.compile(r"checkpoint|upscaler|control ?net|vae|text encoder|embedding|大模型|底模")

_ASKS = (
    r"(?:recommend|suggest|find|search(?: for)?|look(?:ing)? for|show|list|browse)(?: me)?"
    r"|(?:what|which)(?: is|'s| are)?|(?:is|are) there|(?:do you )?(?:know|have|got)(?: of)?|any|do i have"
    r"|where (?:can|do) i (?:find|get|download)|(?:the )?(?:best|good|top)"
)
_WANTS = r"(?:give|get) me|i(?: need| want| would like|'d like)|need|want"
_MAKES = r"(?:make|create|build|generate|design|write|set up|put together)(?: me)?|how (?:do i|can i|to) (?:make|build|create)"
_ZH_ASKS = r"推荐|找|搜|查找|列出|有没有|有无|有什么|有啥|有哪些|哪个|哪些|哪种|什么|求|哪里(?:有|可以?下载|能下载|下载)"
_ZH_WANTS = r"要|需要|来|用于|给"
_ZH_MAKES = r"做|生成|创建|新建|搭建?|构建|建|写|弄|设计"
_OPENER = re.compile(
    rf"(?:(?P<asks>(?:{_ASKS})\b|{_ZH_ASKS})|(?P<wants>(?:{_WANTS})\b|{_ZH_WANTS})|(?P<makes>(?:{_MAKES})\b|{_ZH_MAKES}))",
    re.IGNORECASE,
)
_GOAL_FIRST = re.compile(
    r"(?:i(?: want| need| would like|'d like) to |我?想要?|我?要)?(?P<goal>[^,，]+)[,，.。] ?"
    r"(?:(?:what|which|is there an?|any) (?P<kind>workflow|node|model|lora|pack)s?"
    r"(?: (?:should|do|can) i \w+| for (?:that|this|it))?"
    r"|(?:有没有|有什么|有|该?用(?:什么|哪个)|推荐一?个?)(?:合适的)?(?P<zh_kind>工作流|节点|模型|插件)(?:推荐)?吗?)",
    re.IGNORECASE,
)
_SOMETHING = re.compile(
    r"^(?:i need|is there|recommend) (?:something|anything|a tool) (?:to|that|for)\b", re.IGNORECASE
)
_ZH_CLOSER = re.compile(r"推荐|有没有|有(?:什么|啥|哪些)|用(?:什么|哪个|哪种|啥)|哪个好|^有.*吗")
_ZH_PURPOSE = re.compile(
    r"^(?!.*(?:[我用]的|当前|现在|这个?工作流)).{2,}(?:的|有(?:什么|啥|哪些)|用(?:什么|哪个))\s*$"
)
_NAMES_ANOTHER = re.compile(r"^an? \w|^\w+[ -](?:to|2)[ -]\w+ $|^一[个份套]|^[文图]生[图视]", re.IGNORECASE)
_PURPOSE = re.compile(r"\s*(?:for|to|that|which|用于|用来|可以|能)(?![a-z])", re.IGNORECASE)
# Before the kind: the sentence is about something that the user has, or about doing something to it.
_NOT_A_WISH = re.compile(
    r"\b(?:this|that|my|current|it|does|did|happens?|means?|wrong|difference|between|of|in|on|with(?! a)|strength"
    r"|add|remove|delete|swap|replace|change|switch|use|using|bypass)\b|^\s*(?:to|you)\b"
    r"|^\s*(?:set|lower|raise|turn|put|bump|reduce|increase|drop)\b(?= \S+ $)"
    r"|^\s*(?:port|convert|migrate|translate|move)(?: the)?\s*$"
    r"|这个|这些|此|该|我的|当前|现在的|把|添加|加上|加一?个|换|删|改成|用的|用了",
    re.IGNORECASE,
)
_ABOUT_OWN = re.compile(
    r"\b(?:am i using|(?:does|is) (?:it|this|my|the)\b(?! best| right)|is used|are used|is loaded|are in)"
    r"|^\s*(?:do|mean|strength|weight)s?\W*$|^\s*(?:strength|weight)\b|^\s*(?:强度|权重)",
    re.IGNORECASE,
)
_OWN = re.compile(
    r"\b(?:(?:that )?(?:do |did )?i (?:already )?have(?: installed)?|have i(?: got| installed)?"
    r"|(?:are |is )?(?:already )?installed)\b"
    r"|我(?:已经)?(?:有|装了|安装了)|已(?:经)?安?装的?",
    re.IGNORECASE,
)
_CHATTER = re.compile(
    r"(?<![\w-])(?:a|an|the|some|any|me|my|new|good|best|nice|great|popular|recommended|suitable|compatible|comfyui|all"
    r"|(?:should|can|could|do) i (?:use|try|get|need|install)|(?:do|would|can) you (?:recommend|suggest|know)|available"
    r"|(?:for|with|in|to|fits?|suits?) (?:this|my|the current|the)(?: current)? (?:workflow|model|checkpoint|one)"
    r"|for this$|works?(?= with)|would|is|are|there)(?![\w-])"
    r"|推荐|有没有|有(?:什么|啥|哪些)|用?(?:什么|哪个|哪些|哪种|啥)|一下|一些|[一几]?[个套份款](?![人性])|好用|比较好|适合|合适"
    r"|(?:这个|这|当前|我的)(?:工作流|模型)|我",
    re.IGNORECASE,
)
_EDGES = re.compile(
    r"^(?:(?:for|to|that|which|can|will|with|of)\b|用于|用来|可以|[\s的能有，,:：])+|(?:\b(?:for|with)|[\s的好吗呢，,])+$"
)

_EXTENSIONS = "|".join(re.escape(extension) for extension in MODEL_EXTENSIONS)
_FILE = re.compile(rf"[\w.+()-]+(?:{_EXTENSIONS})\b", re.IGNORECASE | re.ASCII)
_WHERE = re.compile(
    r"\b(?:where|download|link|url|folder|directory|find)\b|哪|下载|链接|地址|文件夹|目录", re.IGNORECASE
)
_MISSING = re.compile(
    r"\b(?:what|which|where|list|show|find)\b.*\b(?:missing|unknown|red nodes?|lack\w*)\b"
    r"|(?:what|which) (?:\w+ ){0,3}(?:do i (?:need|have) to (?:install|download)|does (?:it|this|(?:this|my|the) workflow) need)"
    r"|缺少?了?(?:什么|哪些|啥|哪个)|(?:缺[少失]的|红色的?节点|未知的?节点).*(?:哪|什么|下载)|需要(?:安装|下载)(?:什么|哪些)"
    r"|哪里?.*缺[少失]的",
    re.IGNORECASE,
)
_SOURCE_OF = re.compile(
    r"(?i)where (?:can|do) i (?:download|get) (?:the )?(.+)|(.+?) ?[在去]?哪里?(?:可以|能)?下载"
)
_PACK = r"(?:(?:custom )?node pack|pack(?:age)?|custom nodes?|plug-?in|extension|repo\w*)"
_PACK_OF = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        rf"(?:what|which) {_PACK} (?:has|provides|contains|includes|gives|adds) (.+)",
        rf"(?:what|which) {_PACK} (?:is|does) (.+?) (?:from|in|part of|belong to|come (?:from|with))",
        r"where (?:does|is) (.+?) (?:come )?from",
        r"(?:where|how) (?:can|do) i (?:get|find|download|install) (?:the )?(?:node (\S.*)|(?!an? )(.+) node)",
        r"(.+?)\s*(?:是|在|属于|来自于?)(?:哪个|什么|哪一个)(?:节点包|插件|扩展|包)(?:里|中)?的?(?:节点)?",
        r"(?:哪个|什么)(?:节点包|插件|扩展|包)里?(?:有|提供|包含)了?\s*(.+)",
        r"(.+?)\s*节点(?:在|去|从)?哪里?(?:下载|安装|找|来的)",
    )
]


def missing_thing(sentence: str) -> Order | None:
    if (file := _FILE.search(sentence)) and _WHERE.search(sentence):
        return search.order(kind="models", query=file[0])
    if _MISSING.search(sentence):
        return list_missing.order()
    named = _SOURCE_OF.fullmatch(sentence)
    is_a_name = named and not re.search(
        rf"(?i){_KIND}|^(?:an?|it|them|th(?:is|at|e[sm]e?)|more|my)\b", named[1] or named[2]
    )
    return search.order(kind="models", query=named[1] or named[2]) if named and is_a_name else None


def node_whose_pack_is_wanted(sentence: str) -> str | None:
    found = next(filter(None, (pattern.fullmatch(sentence) for pattern in _PACK_OF)), None)
    return next(filter(None, found.groups())) if found else None


def wish(sentence: str, *, has_workflow: bool) -> Order | None:
    """With a workflow open, "I want a LoRA" asks for a change; "find a LoRA" never does."""
    if goal := _GOAL_FIRST.fullmatch(sentence):
        sentence = f"find {goal['kind'] or goal['zh_kind']} for {goal['goal']}"
    sentence = _SOMETHING.sub("find a node to", sentence)
    opener = _OPENER.match(sentence)
    rest = sentence[opener.end() :] if opener else sentence
    if (thing := _thing(rest)) is None or (kind := thing.lastgroup) is None:
        return None
    before, after = rest[: thing.start()], rest[thing.end() :]
    asks = bool((opener and opener["asks"]) or _ZH_CLOSER.search(sentence))
    is_own = bool(_OWN.search(sentence) or (asks and before.strip().lower() in ("my", "all my", "我的")))
    # In Chinese the purpose comes first, and may have any verb: "把照片变成视频的工作流".
    lead = _ZH_PURPOSE.sub("", before) if opener or asks else before
    if _ABOUT_OWN.search(after) or (_NOT_A_WISH.search(_CHATTER.sub(_keep_my, lead)) and not is_own):
        return None
    if re.fullmatch(r"(?i)what(?: is|'s| are)|什么", opener[0] if opener else "") and not _is_superlative(
        before
    ):
        return None
    if before.strip().lower() == "the" and not _PURPOSE.match(after):
        return None
    has_purpose = bool(_PURPOSE.match(after))
    if kind == "workflows":
        is_bare = not after.strip(" 吗呢") and (not has_workflow or _NAMES_ANOTHER.search(before))
        is_wish = bool(opener or has_purpose or is_bare)
    elif opener and opener["wants"]:
        is_wish = asks or not has_workflow or (has_purpose and kind in ("nodes", "packs"))
    else:
        is_wish = asks or (has_purpose and len(before.split()) <= 2 and not opener)
    role = thing[0] if _ROLES.match(thing[0].lower()) else ""
    parts = (
        _EDGES.sub("", " ".join(_CHATTER.sub(" ", _OWN.sub(" ", part)).split())) for part in (before, after)
    )
    query = " ".join(filter(None, [*parts, role]))
    return search.order(kind=kind, query=query, installed_only=is_own) if is_wish else None


def _thing(words: str) -> re.Match[str] | None:
    """The head of the phrase: in "a ControlNet workflow", the workflow. In Chinese it comes last."""
    found = list(re.finditer(_KIND, words, re.IGNORECASE))
    for place, thing in enumerate(found):
        following = found[place + 1] if found[place + 1 :] else None
        between = words[thing.end() : following.start()] if following else ""
        if following is None or re.search(
            r"(?i)\b(?:for|to|that|which|with|in|of|is|are|do|does)\b|[，,]|适合", between
        ):
            return thing
    return None


def _keep_my(chatter: re.Match[str]) -> str:
    return chatter[0] if chatter[0].lower() in ("my", "我", "个") else " "


def _is_superlative(words: str) -> bool:
    """ "What is a good LoRA" asks for one, and "what is a LoRA" does not."""
    return bool(
        re.search(
            r"(?i)\b(?:best|good|better|top|right|recommended|popular|fastest)\b|^(?!\s*[是叫])[^a-z ]|^$",
            words,
        )
    )
