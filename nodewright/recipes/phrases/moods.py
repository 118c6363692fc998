"""Tells a request from what only sounds like one: a question, a remark, a search, a sweep."""

import re

_POLITE = re.compile(
    r"^\W*(?:(?:hey|hi|ok(?:ay)?|so|now|please|also)\W+)*(?:(?:can|could|would|will) (?:you|u)(?! (?:tell"
    r"|explain|say|recommend|suggest|think|find))"
    r"|(?:can|could|may|shall) (?:we|i (?:get|have))|(?:can|could) (?:it|the \w+) (?:be|say)|(?:is it"
    r"|would it be) possible|do you mind|any chance"
    r"|any way (?:you|we|to)|how about|what about|why not|why don't (?:you|we))\b"
    r"|(?:能不能|能否|可不可以|可否|麻烦|帮我|帮忙|请(?!问))(?!.*(?:看看|解释|告诉|推荐))|^你?(?:能|可以).*[把改换加调设用]"
    r"|[把改换加调设].*(?<![更会])(?:好吗|行吗|好不好|可以吗)",
    re.IGNORECASE,
)
_QUESTION = re.compile(
    r"^[^\w\ue000-\uf8ff]*(?:(?:so|but|and|ok(?:ay)?|hmm+)\W+)*(?:what|what's|whats|why|how|which|where|when|who|whether|is|isn't|are|aren't|am|was|were|does|doesn't|did"
    r"|do (?:i|you|we)|should|shall|would|will|can|could|has|have (?:i|you)|must i|if|tell me|explain"
    r"|describe|i wonder|i'm wondering|not sure)\b"
    r"|是不是|够不够|会不会|要不要|该不该|有没有|需不需要|好不好|是否|为什么|为啥|怎么|怎样|如何|什么|多少|哪|请问|解释|如果|假如|[吗呢]\W*$",
    re.IGNORECASE,
)
_ELSEWHERE = re.compile(
    r"\b(?:recs|(?:look|pull) up|templates?)\b|各[出跑来试]|存过"
    r"|\b(?:recommend|suggest|find|search(?:ing)?|look(?:ing)? for|list|download|install|compare|comparison|sweep|grid"
    r"|versus|vs|x/?y plot|side by side"
    r"|a/b|experiment|between)\b|\d (?:to|through) \d+ in (?:steps|tens|fives|twos)|\b(?:different|several|various"
    r"|multiple|a few|\d+|two|three|four"
    r"|five) (?:seeds|samplers|schedulers|cfgs|values)\b"
    r"|\b(?:try|test|vary)\b.*(?:\d (?:to|through|or) \d|\bvalues\b)|推荐|搜索?|查?找|下载|安装|对比(?!度)"
    r"|比较|扫描|分别[试跑]|[几多两三四五]个(?:不同的?)?种子|试.*\d ?[到至和] ?\d",
    re.IGNORECASE,
)
# What follows gives a reason or a purpose, and asks for nothing.
_REASON = re.compile(
    r"(?<=\w) (?:because|'?cause|cuz|since|so (?:that|(?:i|we) (?:can|could|don't)|it|the|they))\b.*",
    re.IGNORECASE,
)
_NEW_WORKFLOW = re.compile(
    r"\b(?:(?:make|build|create|give|write|design|generate|find|get|set up)(?: me| us)|build|create|design"
    r"|set up|make|i need|i want|i'd like)"
    r" (?:an?|some) (?:[\w.'-]+ ){0,6}(?:workflow|pipeline)\b|\bnew workflow\b"
    r"|\bblank canvas|\bfresh (?:[\w.-]+ ){0,5}(?:workflow|graph)\b|(?:做|建|搭|搭建|创建|新建"
    r"|生成|写|来|给我|要)一?[个套份].{0,24}工作流",
    re.IGNORECASE,
)
_TROUBLE = re.compile(
    r"\b(?:won't|wont|doesn't|doesnt|does not|isn't|can't|cannot|not) (?:even )?(?:run|work|load|start)"
    r"|\b(?:broken|errors?|fail(?:s|ed|ing)?|crash\w*|missing)\b"
    r"|报错|出错|失败|崩溃|跑不[了起通]|(?:不能|无法)运行|缺少|找不到",
    re.IGNORECASE,
)
_REMARK = re.compile(
    r"\b(?:i|we|he|she|they|someone)(?:'ve| have| had)? (?:\w+ly |just |already |once )?(?:used|ran|tried"
    r"|set it|had|got|was|were|heard|read|saw|think|thought|love|noticed|changed|added|downloaded|might)\b"
    r"|^\W*(?:my|his|her|their|some|an?|the|this|that) (?:\w+ ){1,5}?(?:had|has|was|were|runs|ran|uses|used|says|said|came"
    r"|swears|recommends|standardi[sz]ed)\b|\bis such\b|\b(?:some|one) ?day\b|有人|朋友|同事|据说|教程|他们?[说用都]"
    r"|\bi (?:usually|always|normally|often|like (?:the|how|this))\b|\b(?:yesterday|last time|last week)\b"
    r"|\b(?:it|that|this) (?:was|used|has|uses|takes|took|looked)\b"
    r"|(?<!it )\b(?:looks|seems?|feels?|sounds)\b|(?:\bis|\bare|'s|\bwas) (?:a bit |a little |way |much |far "
    r"|already )?(?:too|fine|good|great|enough|ok|okay|perfect|nice|bad|slow|a mess|messy)\b"
    r"|\bout of (?:memory|v?ram)\b(?!.*\b(?:less|reduce|lower)\b)|昨天|上次|以前|我?用过|听说|觉得"
    r"|太[高低多少大小慢快强弱乱长短]|不错|挺好|很好|(?<!就)够了|有点",
    re.IGNORECASE,
)


def is_for_another(clause: str) -> bool:
    """A search, a sweep or a failure: someone else's to answer."""
    return bool(_ELSEWHERE.search(clause) or _TROUBLE.search(clause))


def wants_a_new_workflow(request: str) -> bool:
    return _NEW_WORKFLOW.search(request) is not None


def without_reason(clause: str) -> str:
    return _REASON.sub("", clause)


def is_a_comparison(request: str) -> bool:
    return re.search(r"(?i)\bsee which (?:one )?(?:is|looks|works) (?:better|best)", request) is not None


def is_polite(clause: str) -> bool:
    return _POLITE.search(clause) is not None


def is_question(clause: str) -> bool:
    return not is_polite(clause) and _QUESTION.search(clause) is not None


def is_remark(clause: str) -> bool:
    return _REMARK.search(clause) is not None
