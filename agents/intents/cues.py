"""Telling words, in English and Chinese, that are looked for anywhere in a message."""

import re
from collections.abc import Callable


def _cue(pattern: str) -> Callable[[str], re.Match[str] | None]:
    return re.compile(pattern, re.IGNORECASE).search


FLOW = r"(?:work ?flows?|templates?|pipelines?|set-?ups?|graphs?|flow)\b|工作流|流程|模板"
PARTS = (
    r"\b(?:models?|checkpoints?|files?|packs?|nodes?|dependenc\w+|extensions?|plugins?|whatever)\b"
    r"|模型|插件|节点|依赖|文件|东西"
)
has_own_words = _cue(r"[\"“「]|prompt ?[:：]|提示词 ?[:：改换]|\b(?:prompt|negative) (?:to|should)\b")
is_negated = _cue(
    r"\b(?:don't|dont|do not|never|not yet|no need)\b|不要(?!了)|(?<![分区])别(?![的人])|先不|不用"
)
is_asked = _cue(
    r"^(?:what|why|how|which|when|where|is|are|does|should|would|will)\b(?! you)|什么|啥|怎么|为什么|哪"
)
keeps_hands_off = _cue(
    r"\bleave (?:it|everything|things) (?:as|alone)|\bnot touch|\bhands off|"
    r"\b(?:just|only) (?:tell|check|inspect|list|report|diagnose|look|show|point|want to know)\b|\bmyself\b|\bread[ -]only"
    r"|\b(?:no|without|don't|do not) (?:any )?(?:modif|chang|edit|fix|touch|repair)|\b(?:change|touch|fix) nothing"
    r"|只(?:要|需要?)?(?:告诉|检查|看|列|说|诊断)|我自己|(?:别|不要|不用|先不)(?:动|改|修)"
)
asks_for_a_look = _cue(
    r"\bis (?:this|it) valid|"
    r"\bwhere is the mistake|\bwire \w+ right|有错误?吗|"
    r"\b(?:check|inspect|look(?:ing)? (?:over|ok|right|good)|review|audit|validat|verify|diagnos|scan|spot)"
    r"|\b(?:any(?:thing)?|what(?:'s| is)?|the|for) (?:is )?(?:wrong|mistakes?|problems?|issues?|errors?)"
    r"|\b(?:wired|connected|set up) (?:up )?(?:right|correctly|properly)|检查|对不对|有没有(?:问题|错|毛病)|错在哪"
    r"|哪里?有?(?:问题|错|不对)|体检|诊断"
)
is_lacking = _cue(
    r"\bneeds that|"
    r"\bstill need|\balready have|少了|"
    r"(?:\bnot|n't) (?:yet |been )?(?:installed|downloaded|on (?:my|this)|have|got)|\bmissing\b(?!:)|\black"
    r"|\b(?:needs?|have|stuff) to (?:download|install)|\bdo i have (?:all|every)|没(?:有)?(?:安?装|下载)|未安装"
    r"|缺[少失的了啥什哪]|齐不齐|齐了"
)
is_a_gap = _cue(
    r"required input|input is missing|missing (?:an? )?(?:input|link|wire|connection)|缺少?(?:输入|连线)"
)
comes_next = _cue(
    r"\bchain on|"
    r"\bthen which|"
    r"\b(?:after|follows?|next|downstream|(?:plug|hook|connect|feed|go)(?:s|es)?\b.*\b(?:into|to|up))\b|往后|后面|之后|下一[步个]|下游|接到|连到"
)
wants_advice = _cue(
    r"\blist\b|"
    r"\b(?:what|which|where|suggest|recommend|options|ideas)\b|什么|啥|哪|推荐|建议"
)
wants_explaining = _cue(
    r"\b(?:overview|mystery|its job|for what)\b|怎么(?:工作|运作)|"
    r"\b(?:explain|describe|understand|meaning|mean|purpose|point of|eli5|walk me|break down|why (?:are|is|do)"
    r"|how (?:this|it|does))\b"
    r"|\bwhat\b.*\b(?:for|do|does|doing)\W*$|干[嘛啥什]|做什么|什么意思|啥意思|作用|解释|讲[讲解一]|看不懂|原理|什么用|啥用"
)
looks_for = _cue(
    r"\bwhat custom|有.*的流程吗|"
    r"\bwhat (?:pack|node|model|lora)s?\b|\bany (?:example|existing)|有.*的(?:工作流|节点|模型|插件)吗|"
    r"\b(?:find|search(?:ing)?|look(?:ing)? (?:for|in|up)|dig|recommend\w*|suggest\w*|is there|are there"
    r"|know (?:of )?any|got any|any (?:\w+ ){0,3}"
    r"(?:node|pack|model|lora|checkpoint|workflow|template)s?)\b|有没有|有啥|有什么|推荐|[找搜求]|现成"
)
is_ready_made = _cue(
    r"\b(?:existing|example|ready[ -]made|already (?:built|made)|library|someone)\b|现成|示例|别人"
)
starts_afresh = _cue(
    r"blank canvas|\bbuild me\b|"
    r"from (?:scratch|zero)|put (?:one|it|a \w+) together|\b(?:create|build|make|design|assemble|set up|whip up|start)\b.*"
    rf"\b(?:an?|one|new|fresh) (?:[\w.'-]+ ){{0,5}}(?:{FLOW})|从[零头]|(?:搭|建|做|弄|整(?=一))一?[个套].{{0,24}}(?:工作流|流程)"
)
wants_a_result = _cue(
    r"\b(?:generate|make|create|draw|paint|animate|turn|upscale|restore|remove)\b.*\b(?:images?|pictures?|photos?|videos?"
    r"|clips?|songs?|music|portraits?|backgrounds?|3d)\b|(?:生成|做|画|变成|放大|修复)(?!的).*(?:图|照片|视频|音乐|歌)"
)
tries_several = _cue(
    r"\beach (?:sampler|scheduler)|"
    r"\b(?:comparing|a handful|line up)\b|多试|试几|"
    r"\b(?:compare|comparison|grid|sweep|side by side|experiment|which (?:is|one|works|looks) ?(?:best|better)?|vs|versus)\b"
    r"|\b(?:different|many|several|various|a few|a bunch of|a range of|every|all the) (?:\w+ )?(?:seed|sampler"
    r"|scheduler|cfg|step|value)"
    r"|\d (?:to|through) \d+ in (?:steps|tens|fives|twos)|对比(?!度)|比较|比比|不同的?(?:采样|调度|种子|步数|cfg)"
    r"|[几多]个种子|分别|各[跑出来试]|都[跑试]"
)
names_a_setting = _cue(r"seed|sampler|scheduler|cfg|step|denoise|euler|dpm|采样|调度|种子|步|降噪|重绘幅度")
takes_back = _cue(
    r"\b(?:reverse|rolling back|(?:don't|do not) want (?:this|that) change)\b|(?:修改|改动).{0,2}取消"
    r"|取消.{0,6}(?:修改|改动)|之前那样|原来那样|"
    r"\b(?:undo|revert|roll ?back|ctrl.?z|cancel (?:your|the|that) last|take (?:\w+ ){1,3}back|(?:put|change"
    r"|switch) (?:\w+ ){1,2}(?:back|how it was)"
    r"|scratch that|go back|before was better)\b|撤[销回掉]|退回|[改变换]回|回退|还原|上一步"
)
saves = _cue(
    r"\bsend it over|comfy\w* sidebar|"
    r"\b(?:write|transfer|keep|copy|show(?:ing)? up)\b.*\bcomfy|"
    r"\b(?:save|store|send|push|put|stash|export|upload|drop|add)\b.*\b(?:comfy\w*|sidebar|workflows? (?:list"
    r"|folder|library))|^save\b.*\bworkflow"
    r"|(?:存|发|传|同步|推送|导).*(?:comfy|工作流列表|侧边?栏)|保存.{0,4}工作流|工作流.{0,4}(?:保存|存[起下])"
)
is_broken = _cue(
    r"接乱|改对|"
    r"\b(?:are red|unbreak|messed up|complain\w*)\b|就挂|调通|弄到能|"
    r"\b(?:fix|repair|mend|debug|reconnect|sort (?:it|this) out|deal with it|work(?:ing)? again|dies|dying"
    r"|red (?:outline|box|border)"
    r"|nothing (?:comes|happens)|not in list|invalid|throw(?:s|ing)|hook \w+ back|disconnected|unplugged)\b"
    r"|不出图|出不了图|连[乱错]|接[对好回]|断了|毛病|救命|红框|[变标]红|卡[住在]|修[一下修好]|处理一下"
)
is_about_the_picture = _cue(
    r"\b(?:hands?|faces?|fingers?|eyes?|seed|colou?rs?|lighting|hires|prompt)\b|手|脸|种子|高清"
)
starts_a_run = _cue(
    r"\b(?:run|queue|render|execute|execution|generate|generation|fire|kick|launch|give it a (?:go|spin|whirl|try)"
    r"|let'?s see|let it rip)\b"
    r"|出.?图|生成|运行|执行|跑|来一?张"
)
KINDS = {
    "workflows": _cue(FLOW),
    "loras": _cue("lora"),
    "packs": _cue(r"\bpacks?\b|extension|plugin|custom node|插件|节点包"),
    "models": _cue(r"\b(?:models?|checkpoints?)\b|模型|底模"),
}
SEARCH_TALK = re.compile(
    r"\b(?:i am|i'm|please|could you|can you|find|search(?:ing)?|look(?:ing)? (?:for|in|up)|recommend|suggest|is there|something"
    r"|existing|example|library|work ?flows?|models?|nodes?|packs?|loras?|custom)\b|有没有|推荐|现成的?|好用的"
    r"|工作流|节点|模型|插件|帮我|[找搜]一?[个下]?",
    re.IGNORECASE,
)


def is_only_a_run(words: str) -> bool:
    return (
        bool(starts_a_run(words))
        and len(re.findall(r"[a-z']+|[^\W\da-z]{2}|\d", _RUN_TALK.sub(" ", words.lower()))) <= 1
    )


_RUN_TALK = re.compile(
    r"\b(?:run|queue|render|execut\w+|generat\w+|fire|kick|launch|start|hit|press|give|go|spin|whirl|try|let'?s?|see|rip|ahead|and|this|it|that"
    r"|up|off|ok(?:ay)?|alright|all|right|good|looks|ready|what|how|we|get|comes?|out|an?|the|one|me|for|please|pls|thanks?|now|could|can|would"
    r"|you|i|want|to|make|do|image|picture|result|prompt|workflow|with|current|settings|as|is|button|just|again|more|time|show)\b"
    r"|出.?图|生成|运行|执行|跑|[来一张次下遍个就按现在的吧了好行先再请把这看]|参数|设置|麻烦|开始|帮我|给我|效果|直接|可以|工作流|当前|队列"
)
