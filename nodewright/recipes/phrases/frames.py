"""The ways to say something about words of one's own: a prompt, a style, a caption."""

import re
from functools import cache
from itertools import count
from typing import Literal, NamedTuple

from nodewright.recipes.phrases.tokens import MARK

_PROMPT = "(?:prompt|promt|pormpt|propmt|promp)"
_SIDE = (
    rf"(?:(?:the|my|its|a|your) )?(?:new |current |existing )?(?P<side>(?:negative?|neg)(?: {_PROMPT})?s?"
    rf"|(?:positive |main |text )?{_PROMPT}s?|positive)\b"
    r"(?: text| field| box)?(?! (?:adherence|strength))"
)
_ZH_SIDE = (
    r"(?P<side>[负反][向面](?:提示词|关键词|词| ?prompt)?|(?:正[向面])?(?:提示词|关键词|描述词|prompt)"
    r"|正[向面]词)(?!相关性|引导)"
)
_ADD = r"\b(?:add|ap+end|put|include|insert|tack|throw|stick|prepend|mention)(?:ing)?"
_REMOVE = r"\b(?:remove|delete|drop|take(?: out)?|strip|cut|erase|get rid of)"
_SWAP = r"\b(?:replace|change|swap|switch|turn)"
_ZH_ADD, _ZH_REMOVE = r"(?:加[上入]?|添加|追加|增加|补上|补充|写上)", r"(?:去掉|删掉|删除|移除|去除|拿掉)"
_ZH_TO = r"(?:(?:修改|更改|替换|设置|[改换设变写])[成为])"
_ZH_IN = r"(?:的?(?:里面?|中|后面?|末尾|最后|前面|开头))?"
# Words that come before the prompt is named: no full stop in them, and no verb of another request.
_WORDS = r"(?:(?!\b(?:add|set|change|remove|use|make|then)\b|[把将]|\.\s)[^;；。\n]){1,300}?"
_ZH_WORDS = r"[^,，;；。把将\n]{1,100}?"
_CUE = r"(?:also|just|now|should|must|needs?|to|instead|is empty|it)"
_SAYING = r"(?:say|read|have|include|contain|mention|add|use|needs|fill it with)"
_ZH_CUE = r"(?:全部|整个|都|直接|就|再|也|重写|一下|[里中]面?|[前后]面|末尾|最后|[，, ])"
# A kind of picture belongs in the prompt, where the bare word does not.
_PICTURE_OF = r"(?:(?:an? )?(?:picture|image|photo|video|clip) of |(?=an? (?:painting|portrait|drawing|illustration) of ))"

#: `by_cue` sets or appends, as its words suggest. `subject` counts only if the words describe a scene.
How = Literal["set", "append", "remove", "replace", "avoid", "style", "overlay", "by_cue", "subject"]


class _Frame(NamedTuple):
    """A way to say something about free text. With no group `text`, the text runs on from its end."""

    how: How
    pattern: str


FRAMES = (
    _Frame("replace", rf"{_SWAP} (?P<old>{_WORDS}) (?:with|to|for|into|by) (?P<text>{_WORDS}) in {_SIDE}"),
    _Frame("replace", rf"{_SWAP} (?P<old>{_WORDS}) in {_SIDE} (?:with|to|for|into|by) "),
    _Frame("replace", rf"\bin {_SIDE},? {_SWAP} (?P<old>{_WORDS}) (?:with|to|for|into|by) "),
    _Frame("replace", rf"{_ZH_SIDE} ?(?:[里中]面?的?|的)把? ?(?P<old>{_ZH_WORDS}) ?{_ZH_TO}"),
    _Frame("replace", rf"\bwhere {_SIDE} says (?P<old>{_WORDS}),? (?:make it say|put|write|say|use) "),
    _Frame("remove", rf"{_REMOVE} (?P<text>{_WORDS}) (?:from|out of|in|off) {_SIDE}"),
    _Frame("remove", rf"\b(?:in|from) {_SIDE},? {_REMOVE} "),
    _Frame("remove", rf"{_ZH_SIDE}{_ZH_IN} ?{_ZH_REMOVE}|{_ZH_REMOVE} ?{_ZH_SIDE} ?[里中]面?的?"),
    _Frame("remove", rf"{_ZH_SIDE} ?(?:[里中]面?的?|的) ?(?P<text>{_ZH_WORDS}) ?{_ZH_REMOVE}"),
    _Frame("remove", rf"[把将](?P<text>{_ZH_WORDS})从{_ZH_SIDE}{_ZH_IN}{_ZH_REMOVE}"),
    _Frame("append", rf"{_ADD} (?:to|in|into) {_SIDE}\s*[:：,]?|\b(?:in|to) {_SIDE},? {_ADD} "),
    _Frame(
        "append",
        rf"{_ADD} (?P<text>{_WORDS}) (?:to|in|into|onto|at|on|as) (?:the (?:end|start|beginning|front) of )?{_SIDE}",
    ),
    _Frame(
        "append",
        rf"{_SIDE} (?:should|must|needs to) (?:also )?(?:have|include|contain|mention) |\bextend {_SIDE} with ",
    ),
    _Frame("append", rf"{_ADD} {_SIDE}\s*(?:[:：]|of |for |with |saying |(?={MARK}))"),
    _Frame(
        "append", rf"{_ZH_SIDE}{_ZH_IN} ?再?{_ZH_ADD}(?:一[句个])?[:：]?|{_ZH_ADD}(?:一?个)?{_ZH_SIDE}[:：]?"
    ),
    _Frame("append", rf"[把将](?P<text>[^;；。把将\n]{{1,100}}?)(?:添?加|放|写)[到进入在]{_ZH_SIDE}{_ZH_IN}"),
    _Frame(
        "set", rf"\b(?:use|set|put|make) (?!(?:this|the following) )(?P<text>{_WORDS}) (?:as|for) {_SIDE}"
    ),
    _Frame(
        "set", rf"{_SIDE} (?:so (?:that )?it|to) (?:describes?|shows?|depicts?|generates?) |\bprompt it with "
    ),
    _Frame("set", rf"\b(?:describe|ask for) (?P<text>{_WORDS}) in {_SIDE}"),
    _Frame("set", r"\b(?:want|like|need) (?:it|the (?:image|picture|video)) to (?:show|depict|draw) "),
    _Frame("set", rf"生成一[张幅段个](?P<text>{_ZH_WORDS})的(?:图片?|照片|视频|画面)(?=[，。]|$)"),
    _Frame("remove", rf"{_ZH_SIDE}[里中]面?不要(?![改动])"),
    _Frame("avoid", rf"\bkeep (?P<text>{_WORDS}) out of the (?:image|picture|video|result)"),
    _Frame("set", rf"用(?P<text>{_ZH_WORDS})(?:作为|当作?|做){_ZH_SIDE}"),
    _Frame("set", rf"{_ZH_SIDE} ?(?:{_ZH_TO}|[用是为写填](?![好完的得过]))[:：]?"),
    _Frame(
        "set",
        rf"{_SIDE}\s*(?:[:：=](?! ?add )|->|(?:to (?:be|say|read)|to|should (?:be|say|read)|becomes?|reads?|is now)\b[:：]?"
        rf"|(?:is |of |with )?(?={MARK}))",
    ),
    _Frame("set", rf"{_ZH_SIDE} ?(?:[:：=]|(?={MARK}))"),
    _Frame(
        "set",
        rf"\b(?:replace|set|make|use|with) {_SIDE} (?:with |as |say )?(?=an? |(?<=with )|(?<=as )|(?<=say ))",
    ),
    _Frame(
        "style",
        r"\b(?:art )?(?:style|look)(?: of (?:it|the \w+))? (?:to|into|should be) |\bstyle: ?|\brestyle(?: it| this)? (?:as"
        r"|to|in|into|like) ",
    ),
    _Frame("style", rf"(?:风格|画风) ?{_ZH_TO}"),
    _Frame(
        "style",
        r"(?:[改换变转][成为]|用)(?P<text>(?:(?![参这那图])[^,，;；。\ue000-\uf8ff]){1,20}?)的?(?:风格|画风(?!格)|风(?![格景]))(?!.{0,4}(?:lora|参考))",
    ),
    _Frame(
        "style",
        r"\b(?:make it|turn it into|(?:re)?(?:draw|do|render) it in|switch to|change(?: it)? to|give it|but in"
        r"|^in) (?:an? )?(?P<text>(?:(?!the )[\w-]+ ){1,4}?)style\b(?! (?:lora|ref|of))",
    ),
    _Frame(
        "style",
        rf"\bin the style of (?!{MARK}|(?:this|that|the|my) )|\bmake it look like (?!{MARK}|(?:this|that|the|my) )",
    ),
    _Frame(
        "avoid",
        rf"\b(?:i (?:don't|do not) want(?: any)?|no|avoid|there should be no) (?P<text>{_WORDS}) in (?:the"
        rf"|my) (?:image|picture|video|result|output)s?\b",
    ),
    _Frame("avoid", rf"(?:画面|图片?)[里中]不要(?:出现|有)(?P<text>{_ZH_WORDS})(?=[，。]|$)"),
    _Frame(
        "overlay",
        r"\b(?:text|caption|title|label|watermark|overlay)(?: that)? (?:saying|says|reading"
        r"|reads) (?P<text>[\w%$!' -]+?)(?= (?:at|on|in|across) the |[,.;]|$)",
    ),
    _Frame(
        "set",
        r"(?:^|(?<=[,.;] )|(?<=please )|(?<=you )|(?<=and ))(?:(?:now )?(?:draw|paint)(?: me)? (?=an? (?!mask))"
        r"|(?:have|make) it (?:show|draw|depict|generate) (?=an? ))",
    ),
    _Frame(
        "set",
        rf"\b(?:make(?: it| me)?|generate|render|create|want|like|show(?: me)?|give me|(?:change"
        rf"|switch)(?: it)? to) {_PICTURE_OF}|\bsubject to ",
    ),
    _Frame(
        "set",
        r"(?:^|(?<=[，。我成为改想]))画(?=一[^下些点]|[只个张位条座辆朵群])(?!.{0,3}[蒙遮])|(?:画面|主体|内容)[改换][成为]"
        r"|改画|(?:生成|画)的内容是[:：]?",
    ),
    _Frame("set", r"\b(?:image|picture|video|it) should (?:show|depict|be of) "),
    _Frame("set", rf"\b(?:overwrite|fill|rewrite) {_SIDE} (?:with|as|to) "),
    _Frame("append", r"\b(?:also|just|and) mention |[前后]面再?[补加添]上?一?句[:：]?"),
    _Frame("append", rf"(?P<text>{MARK}) (?:needs to|should|must|can) (?:go|be) in(?:to)? {_SIDE}"),
    _Frame(
        "append",
        rf"{_ADD} (?P<text>{MARK}) (?:to|onto|on|at) the (?:end|start|beginning|front)\b(?! of the (?:pic|im|vid))",
    ),
    _Frame("by_cue", rf"{_SIDE}(?:,? {_CUE})*(?:,? {_SAYING}\b[:：]?|[:：])"),
    _Frame(
        "by_cue",
        rf"{_ZH_SIDE}{_ZH_CUE}*(?:{_ZH_TO}|写(?!一下|[好完的得过])|[补添加][上入]?(?:一?[句个])?)[:：]?",
    ),
    _Frame(
        "subject",
        r"(?:\b(?:i want|i'd like|i would like|generate|render|show me)|(?:else|different)(?: entirely)?:) (?=an? )",
    ),
    _Frame("subject", r"生成(?=一[^下些点次])"),
)
CLEAR = (
    rf"\b(?:clear|empty|wipe|blank|delete|remove)(?: out)? {_SIDE}(?=\s*(?:[,.;]|and\b|$))|(?:清空|清除|删掉"
    rf"|去掉){_ZH_SIDE}(?=[，。]|$)"
    rf"|{_ZH_SIDE}(?:清空|留空)"
)


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """A pattern may name the prompt in several of its branches, and each needs a group of its own."""
    numbers = count()
    return re.compile(re.sub("<side>", lambda _: f"<side{next(numbers)}>", pattern), re.IGNORECASE)
