"""Finds the stretches of a request that are the user's own words: quotations, file names, prompts, styles."""

import re
from collections.abc import Callable
from typing import Literal

from nodewright.recipes import AddText, EditPrompt, Recipe, Restyle
from nodewright.recipes.phrases.clause import Clause, FileName, Quoted, Scene
from nodewright.recipes.phrases.frames import CLEAR, FRAMES, How, compiled
from nodewright.recipes.phrases.tokens import MARK
from nodewright.recipes.prompts import mentions

#: Where one clause may end and another begin.
BREAK = re.compile(
    r"(?:\s*(?:(?<!\d),|,(?!\d{3}\b)|[;，；、。！？!?\n]|\.(?=\s|$)(?<!res\.)|\s[/&+|—–-]\s"
    r"|\b(?:and(?! a half)|then|but|also|plus|while|afterwards|after that|finally)\b|(?=\bwithout\b)|(?<=\.\d )with\b(?=.* at \d)"
    r"|然后|并且?|而且|同时(?!生成|出)|另外|接着|以及|但是?|(?=再(?:加|把|用|换|放大|来|做|给|添)))\s*)+",
    re.IGNORECASE,
)
_QUOTE = re.compile(
    r'"([^"]*)"|“([^”]*)”|「([^」]*)」|『([^』]*)』|`([^`]*)`|‘([^’]*)’|(?<![A-Za-z0-9])\'(.+?)\'(?![A-Za-z0-9])'
)
_FILE = re.compile(
    r"(?<![A-Za-z0-9_.+\\/-])[A-Za-z0-9_][A-Za-z0-9_.+\\/-]*\.(?:safetensors|sft|ckpt|pth?|gguf|bin|json|png|jpe?g|webp|bmp|tiff?)(?![a-z])",
    re.IGNORECASE,
)
_STEM = re.compile(r"[A-Za-z0-9]+(?:[_.-][A-Za-z0-9]+)+")
_LORA_TAG = re.compile(r"<lora:([^:>]+)(?::(-?[\d.]+))?>")

# "Change the prompt to something darker" describes a prompt, and is none.
_ABOUT_THE_WORDS = re.compile(
    r"(?i)(?:something|anything|whatever|be (?:more|less)|(?:the |its )?(?:default|original|previous)\b(?: one| prompt)?$"
    r"|(?:english|chinese)$).*|[英中日]文的?|英语|默认[的值]?|原来的|更.{1,4}|.{1,4}一[点些]的?"
)
_ADDING = re.compile(
    r"(?i)\b(?:also|too|add|ap+end|prepend|include|contain|mention|needs|end|front)\b|[加添补]|末尾|[前后]面"
)
_LOOK_AHEAD, _FEWEST_SCENE_WORDS = 160, 3
_OWN_WORDS = re.compile(
    r"^(?:the (?:words?|phrases?|tags?|terms?) |[:：]\s*)|(?: instead| please| too| as well| out|这个词|这几个字|吧)+$",
    re.I,
)


def mark_literals(request: str, scene: Scene) -> str:
    def quotation(found: re.Match[str]) -> str:
        words = next(group for group in found.groups() if group is not None)
        is_file = re.search(r"\.(?:safetensors|ckpt|pth|gguf|json|png|jpe?g|webp)$", words, re.IGNORECASE)
        return scene.mark(FileName(words) if is_file else Quoted(words))

    request = _QUOTE.sub(quotation, re.sub(MARK, "", request)).replace("’", "'")
    request = re.sub(r"\s+", lambda gap: "\n" if "\n" in gap[0] else " ", request)
    request = _LORA_TAG.sub(
        lambda tag: f" lora {scene.mark(Quoted(tag[1]))} strength {tag[2] or 1} ", request
    )
    request = _FILE.sub(lambda found: scene.mark(FileName(found[0])), request)
    stems = scene.lora_stems()
    return _STEM.sub(
        lambda found: scene.mark(FileName(found[0])) if found[0].lower() in stems else found[0], request
    )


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

    request = compiled(CLEAR).sub(lambda found: marked(EditPrompt("", _side(found)), found[0]), request)
    done = ""
    while first := _first_frame(request):
        how, found = first
        end = found.end()
        text = found.groupdict().get("text")
        if text is None:
            end = _end_of_text(request, end, is_request, is_short=how in ("style", "replace"))
            text = request[found.end() : end]
        recipe = (
            None
            if _ABOUT_THE_WORDS.fullmatch(text.strip())
            else _recipe(how, found, _plain(text, scene), scene)
        )
        passage = request[found.start() : end]
        done += request[: found.start()] + (marked(recipe, passage) if recipe else passage)
        request = request[end:]
    return done + request


def _first_frame(words: str) -> tuple[How, re.Match[str]] | None:
    found = [(frame.how, match) for frame in FRAMES if (match := compiled(frame.pattern).search(words))]
    return min(found, key=lambda each: each[1].start(), default=None)


def _end_of_text(words: str, start: int, is_request: Callable[[str], bool], *, is_short: bool) -> int:
    """Unquoted words go on, commas and all, until another request begins."""
    if quoted := re.compile(rf"\s*{MARK}(?:\s*(?:,|and|、|和)\s*{MARK})*").match(words, start):
        return quoted.end()
    breaks = [found for found in BREAK.finditer(words, start) if found.start() > start]
    for found, following in zip(breaks, [*breaks[1:], None], strict=False):
        clause = words[found.end() : following.start() if following else None]
        frame = _first_frame(words[found.end() : found.end() + _LOOK_AHEAD])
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


def _is_a_format(frame: str, text: str) -> bool:
    return bool(re.match("生成|画面", frame) and re.search(r"\d|[横竖方][版屏图形向的]|秒", text))


def _describes_a_scene(text: str, scene: Scene) -> bool:
    """After "I want a", a scene is mostly words that mean nothing to ComfyUI."""
    clause = Clause(BREAK.split(text)[0], scene)
    is_technical = not clause.describes_a_picture()
    is_vague = re.search(
        r"(?i)\b(?:\w+er|way|hand|answer|opinion|list|tips?|idea|explanation)\b", " ".join(text.split()[:2])
    )
    return clause.unknown() >= _FEWEST_SCENE_WORDS and not (is_technical or is_vague)


def _recipe(how: How, found: re.Match[str], text: str, scene: Scene) -> Recipe | None:
    if not text or (how in ("set", "subject") and _is_a_format(found[0], text)):
        return None
    if how == "subject":
        return EditPrompt(text) if _describes_a_scene(text, scene) else None
    if how == "style":
        return Restyle(re.sub(r"^an? ", "", text))
    if how == "avoid":
        return EditPrompt(re.sub(" (?:or|and) ", ", ", text), "negative", "append")
    if how == "overlay":
        return AddText(text)
    if how == "by_cue":
        text, is_added = re.sub(r"(?i)^(?:also )?add ", "", text), _ADDING.search(f"{found[0]} {text[:4]}")
        how = "append" if is_added else "set"
    old, side = _plain(found.groupdict().get("old") or "", scene), _side(found)
    if how == "remove" and not mentions(scene.prompt + scene.negative, text):
        text = re.sub(r"(?i)^(?:the|an?) ", "", text)
    if how == "replace" and not mentions(scene.prompt + scene.negative, old):
        old, text = (re.sub(r"(?i)^(?:the|an?) ", "", each) for each in (old, text))
    is_first = how == "append" and re.search(r"prepend|the (?:start|beginning|front) of|前面|开头", found[0])
    return EditPrompt(text, side, "prepend" if is_first else how, old)
