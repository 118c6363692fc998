"""Finds the stretches of a request that are the user's own words: quotations, file names, prompts, styles."""

import re
from collections.abc import Callable
from functools import cache
from itertools import count
from typing import Literal, NamedTuple

from nodewright.recipes import AddText, EditPrompt, Recipe, Restyle
from nodewright.recipes.phrases.clause import FileName, Quoted, Scene
from nodewright.recipes.phrases.tokens import MARK
from nodewright.recipes.prompts import mentions

#: Where one clause may end and another begin.
BREAK = re.compile(
    r"(?:\s*(?:(?<!\d),|,(?!\d{3}\b)|[;，；、。！？!?\n]|\.(?=\s|$)(?<!res\.)|\s[/&+|—–-]\s"
    r"|\b(?:and(?! a half)|then|but|also|plus|while|afterwards|after that|finally)\b|(?=\bwithout\b)"
    r"|然后|并且?|而且|同时(?!生成|出)|另外|接着|顺便|以及|但是?|(?=再(?:加|把|用|换|放大|来|做|给|添)))\s*)+",
    re.IGNORECASE,
)
_QUOTE = re.compile(r'"([^"]*)"|“([^”]*)”|「([^」]*)」|『([^』]*)』|`([^`]*)`|‘([^’]*)’|(?<![A-Za-z0-9])\'(.+?)\'(?![A-Za-z0-9])')
_FILE = re.compile(
    r"(?<![A-Za-z0-9_.+\\/-])[A-Za-z0-9_][A-Za-z0-9_.+\\/-]*\.(?:safetensors|sft|ckpt|pth?|gguf|bin|json|png|jpe?g|webp|bmp|tiff?)(?![a-z])",
    re.IGNORECASE,
)
_LORA_TAG = re.compile(r"<lora:([^:>]+)(?::(-?[\d.]+))?>")

_SIDE = (
    r"(?:(?:the|my|its|a|your) )?(?:new |current |existing )?(?P<side>(?:negative|neg)(?: prompt)?s?|(?:positive |main |text )?prompts?|positive)\b"
    r"(?: text| field| box)?(?! (?:adherence|strength))"
)
_ZH_SIDE = r"(?P<side>[负反][向面](?:提示词|关键词|词| ?prompt)?|(?:正[向面])?(?:提示词|关键词|描述词|prompt)|正[向面]词)(?!相关性|引导)"
_ADD = r"\b(?:add|append|put|include|insert|tack|throw|stick|prepend|mention)(?:ing)?"
_REMOVE = r"\b(?:remove|delete|drop|take(?: out)?|strip|cut|erase|get rid of)"
_SWAP = r"\b(?:replace|change|swap|switch|turn)"
_ZH_ADD, _ZH_REMOVE = r"(?:加[上入]?|添加|追加|增加|补上|补充|写上)", r"(?:去掉|删掉|删除|移除|去除|拿掉)"
_ZH_TO = r"(?:(?:修改|更改|替换|设置|[改换设变写])[成为])"
_ZH_IN = r"(?:的?(?:里面?|中|后面?|末尾|最后|前面|开头))?"
# Words that come before the prompt is named: no full stop in them, and no verb of another request.
_WORDS = r"(?:(?!\b(?:add|set|change|remove|use|make|then)\b|[把将]|\.\s)[^;；。\n]){1,300}?"
_ZH_WORDS = r"[^,，;；。把将\n]{1,100}?"
_PICTURE = r"(?:an? )?(?:picture|image|photo|video|clip|painting|portrait|drawing|illustration)"

How = Literal["set", "append", "remove", "replace", "style", "overlay"]


class _Frame(NamedTuple):
    """A way to say something about free text. With no group `text`, the text runs on from its end."""

    how: How
    pattern: str


_FRAMES = (
    _Frame("replace", rf"{_SWAP} (?P<old>{_WORDS}) (?:with|to|for|into|by) (?P<text>{_WORDS}) in {_SIDE}"),
    _Frame("replace", rf"{_SWAP} (?P<old>{_WORDS}) in {_SIDE} (?:with|to|for|into|by) "),
    _Frame("replace", rf"\bin {_SIDE},? {_SWAP} (?P<old>{_WORDS}) (?:with|to|for|into|by) "),
    _Frame("replace", rf"{_ZH_SIDE} ?(?:[里中]面?的?|的)把? ?(?P<old>{_ZH_WORDS}) ?{_ZH_TO}"),
    _Frame("remove", rf"{_REMOVE} (?P<text>{_WORDS}) (?:from|out of|in|off) {_SIDE}"),
    _Frame("remove", rf"\b(?:in|from) {_SIDE},? {_REMOVE} "),
    _Frame("remove", rf"{_ZH_SIDE}{_ZH_IN} ?{_ZH_REMOVE}|{_ZH_REMOVE} ?{_ZH_SIDE} ?[里中]面?的?"),
    _Frame("remove", rf"{_ZH_SIDE} ?(?:[里中]面?的?|的) ?(?P<text>{_ZH_WORDS}) ?{_ZH_REMOVE}"),
    _Frame("remove", rf"[把将](?P<text>{_ZH_WORDS})从{_ZH_SIDE}{_ZH_IN}{_ZH_REMOVE}"),
    _Frame("append", rf"{_ADD} (?:to|in|into) {_SIDE}\s*[:：,]?|\b(?:in|to) {_SIDE},? {_ADD} "),
    _Frame("append", rf"{_ADD} (?P<text>{_WORDS}) (?:to|in|into|onto|at|on|as) (?:the (?:end|start|beginning|front) of )?{_SIDE}"),
    _Frame("append", rf"{_SIDE} (?:should|must|needs to) (?:also )?(?:have|include|contain|mention) |\bextend {_SIDE} with "),
    _Frame("append", rf"{_ADD} {_SIDE}\s*(?:[:：]|of |for |with |saying |(?={MARK}))"),
    _Frame("append", rf"{_ZH_SIDE}{_ZH_IN} ?再?{_ZH_ADD}(?:一[句个])?[:：]?|{_ZH_ADD}(?:一?个)?{_ZH_SIDE}[:：]?"),
    _Frame("append", rf"[把将](?P<text>[^;；。把将\n]{{1,100}}?)(?:添?加|放|写)[到进入在]{_ZH_SIDE}{_ZH_IN}"),
    _Frame("set", rf"\b(?:use|set|put|make) (?P<text>{_WORDS}) (?:as|for) {_SIDE}"),
    _Frame("set", rf"用(?P<text>{_ZH_WORDS})(?:作为|当作?|做){_ZH_SIDE}"),
    _Frame("set", rf"{_ZH_SIDE} ?(?:{_ZH_TO}|[用是为写填])[:：]?"),
    _Frame("set", rf"{_SIDE}\s*(?:[:：=]|->|(?:to (?:be|say|read)|to|should (?:be|say|read)|becomes?|reads?|is now)\b[:：]?|(?:is |of |with )?(?={MARK}))"),
    _Frame("set", rf"{_ZH_SIDE} ?(?:[:：=]|(?={MARK}))"),
    _Frame("set", rf"\b(?:replace|set|make|use|with) {_SIDE} (?:with |as |say )?(?=an? |(?<=with )|(?<=as )|(?<=say ))"),
    _Frame("style", r"\b(?:art )?(?:style|look)(?: of (?:it|the \w+))? (?:to|into|should be) |\brestyle(?: it| this)? (?:as|to|in|into|like) "),
    _Frame("style", rf"(?:风格|画风) ?{_ZH_TO}"),
    _Frame("style", r"(?:[改换变转][成为]|用)(?P<text>(?:(?![参这那图])[^,，;；。\ue000-\uf8ff]){1,20}?)的?(?:风格|画风|风)(?!.{0,4}(?:lora|参考))"),
    _Frame("style", r"\b(?:make it|turn it into|(?:re)?(?:draw|do|render) it in|switch to|change(?: it)? to|give it|but in|^in) (?:an? )?(?P<text>(?:(?!the )[\w-]+ ){1,4}?)style\b(?! (?:lora|ref|of))"),
    _Frame("style", rf"\bin the style of (?!{MARK}|(?:this|that|the|my) )|\bmake it look like (?!{MARK}|(?:this|that|the|my) )"),
    _Frame("overlay", r"\b(?:text|caption|title|label|watermark|overlay)(?: that)? (?:saying|says|reading|reads) (?P<text>[\w%$!' -]+?)(?= (?:at|on|in|across) the |[,.;]|$)"),
    _Frame("set", rf"(?:^|(?<=[,.;] )|(?<=please )|(?<=you )|(?<=and ))(?:(?:now )?(?:draw|paint)(?: me)? (?=an? (?!mask))|(?:have|make) it (?:show|draw|depict|generate) (?=an? ))"),
    _Frame("set", rf"\b(?:make(?: it| me)?|generate|render|create|want|like|show(?: me)?|give me|(?:change|switch)(?: it)? to) {_PICTURE} of |\bsubject to "),
    _Frame("set", r"(?:^|(?<=[，。我成为]))画(?=一?[只个张幅位条座辆朵群])(?!.{0,3}[蒙遮])|(?:画面|主体|内容)[改换][成为]"),
)
_OWN_WORDS = re.compile(r"^(?:the (?:words?|phrases?|tags?|terms?) |[:：]\s*)|(?: instead| please| too| as well| out|这个词|这几个字|吧)+$", re.I)
_CLEAR = (
    rf"\b(?:clear|empty|wipe|blank|delete|remove)(?: out)? {_SIDE}(?=\s*(?:[,.;]|and\b|$))|(?:清空|清除|删掉|去掉){_ZH_SIDE}(?=[，。]|$)"
    rf"|{_ZH_SIDE}(?:清空|留空)"
)


@cache
def _compiled(pattern: str) -> re.Pattern[str]:
    """A pattern may name the prompt in several of its branches, and each needs a group of its own."""
    numbers = count()
    return re.compile(re.sub("<side>", lambda _: f"<side{next(numbers)}>", pattern), re.IGNORECASE)


def mark_literals(request: str, scene: Scene) -> str:
    def quotation(found: re.Match[str]) -> str:
        words = next(group for group in found.groups() if group is not None)
        is_file = re.search(r"\.(?:safetensors|ckpt|pth|gguf|json|png|jpe?g|webp)$", words, re.IGNORECASE)
        return scene.mark(FileName(words) if is_file else Quoted(words))

    request = _QUOTE.sub(quotation, re.sub(MARK, "", request)).replace("’", "'")
    request = _LORA_TAG.sub(lambda tag: f" lora {scene.mark(Quoted(tag[1]))} strength {tag[2] or 1} ", request)
    return _FILE.sub(lambda found: scene.mark(FileName(found[0])), request)


def restored(words: str, scene: Scene, *, quotes: str = '"') -> str:
    def original(mark: re.Match[str]) -> str:
        match thing := scene.thing(mark[0]):
            case Quoted():
                return f"{quotes}{thing.words}{quotes}"
            case FileName():
                return thing.name
        return scene.spoken[mark[0]]

    return re.sub(MARK, original, words)


def mark_prompts(request: str, scene: Scene, is_request: Callable[[str], bool]) -> str:
    """Each passage about a prompt becomes one mark that holds its recipe."""

    def marked(recipe: Recipe, passage: str) -> str:
        mark = scene.mark(recipe)
        scene.spoken[mark] = restored(passage, scene)
        return f" {mark} "

    request = _compiled(_CLEAR).sub(lambda found: marked(EditPrompt("", _side(found)), found[0]), request)
    done = ""
    while first := _first_frame(request):
        how, found = first
        end = found.end()
        text = found.groupdict().get("text")
        if text is None:
            end = _end_of_text(request, end, is_request, is_short=how in ("style", "replace"))
            text = request[found.end() : end]
        recipe = _recipe(how, found, _plain(text, scene), scene)
        passage = request[found.start() : end]
        done += request[: found.start()] + (marked(recipe, passage) if recipe else passage)
        request = request[end:]
    return done + request


def _first_frame(words: str) -> tuple[How, re.Match[str]] | None:
    found = [(frame.how, match) for frame in _FRAMES if (match := _compiled(frame.pattern).search(words))]
    return min(found, key=lambda each: each[1].start(), default=None)


def _end_of_text(words: str, start: int, is_request: Callable[[str], bool], *, is_short: bool) -> int:
    """Unquoted words go on, commas and all, until another request begins."""
    if quoted := re.compile(rf"\s*{MARK}(?:\s*(?:,|and|、|和)\s*{MARK})*").match(words, start):
        return quoted.end()
    breaks = [found for found in BREAK.finditer(words, start) if found.start() > start]
    for found, following in zip(breaks, [*breaks[1:], None], strict=False):
        clause = words[found.end() : following.start() if following else None]
        frame = _first_frame(words[found.end() :])
        opens_frame = frame is not None and frame[1].start() < len(clause)
        if (is_short and found[0].strip() != "and") or opens_frame or (clause and is_request(clause)):
            return found.start()
    return len(words.rstrip(" .。?？!！"))


def _plain(text: str, scene: Scene) -> str:
    text = _OWN_WORDS.sub("", text.strip()).strip()
    if re.fullmatch(rf"{MARK}(?:\s*(?:,|and|、|和)\s*{MARK})*", text):
        return ", ".join(restored(mark, scene, quotes="") for mark in re.findall(MARK, text))
    return restored(text, scene)


def _side(found: re.Match[str]) -> Literal["positive", "negative"]:
    named = "".join(words or "" for name, words in found.groupdict().items() if name.startswith("side"))
    return "negative" if re.match("neg|[负反]", named, re.IGNORECASE) else "positive"


def _recipe(how: How, found: re.Match[str], text: str, scene: Scene) -> Recipe | None:
    if not text:
        return None
    if how == "style":
        return Restyle(re.sub(r"^an? ", "", text))
    if how == "overlay":
        return AddText(text)
    old, side = _plain(found.groupdict().get("old") or "", scene), _side(found)
    if how == "replace" and not mentions(scene.prompt + scene.negative, old):
        old, text = (re.sub(r"(?i)^(?:the|an?) ", "", each) for each in (old, text))
    is_first = how == "append" and re.search(r"prepend|the (?:start|beginning|front) of|前面|开头", found[0])
    return EditPrompt(text, side, "prepend" if is_first else how, old)
