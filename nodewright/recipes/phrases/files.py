"""Reads requests that name a file in the user's own way: LoRAs, models, VAEs, other workflows."""

import re
from collections.abc import Iterator, Sequence

from nodewright.graph.files import base_name
from nodewright.recipes import AddLora, Chain, GoFaster, Recipe, RemoveLora, UseModel, UseVae, WeighLora
from nodewright.recipes.phrases.clause import Clause
from nodewright.recipes.phrases.settings import NUMBERED, change
from nodewright.recipes.phrases.tokens import Token

_NOT_A_NAME = (
    *(
        "filler",
        "set",
        "add",
        "enable",
        "remove",
        "drop",
        "replace",
        "to",
        "for",
        "from",
        "by",
        "instead",
        "lora",
    ),
    *(
        "strength",
        "not",
        "bit",
        "lot",
        "model",
        "vae",
        "everything",
        "port",
        "workflow",
        "nodes",
        "up",
        "down",
    ),
    *(
        "bypass",
        "picture",
        "both",
        "new",
        "keep",
        "video",
        "recipe",
        "dimensions",
        "ratio",
        "picture_file",
        "top",
    ),
)
#: Files are named in English, whatever language asks for them.
_IN_ENGLISH = {
    "像素": "pixel",
    "吉卜力": "ghibli",
    "宫崎骏": "ghibli",
    "细节": "detail",
    "插画": "illustration",
    "动漫": "anime",
    "二次元": "anime",
    "写实": "real",
    "人像": "portrait",
    "水彩": "watercolor",
    "水墨": "ink",
    "对比度": "contrast",
    "打光": "relight",
    "多角度": "angles",
    "软糖": "gummy",
    "全景": "360",
    "加速": "speed",
    "千问": "qwen",
    "万相": "wan",
}
_SPEED = re.compile(
    r"(?i)(?:(?:speed(?: ?up)?|fast(?:er)?|lightning|lcm|turbo|accelerat\w+|distill\w*|lightx2v|(?:\d|four"
    r"|eight|few)[ -]?(?:steps?|步))\W*)+"
)


def _name(clause: Clause, tokens: Sequence[Token]) -> str:
    given = [token for token in tokens if token.kind in ("quoted", "file")]
    parts = [
        t for t in tokens if t.kind not in _NOT_A_NAME and t.words not in ("one", "two", "three", "两", "三")
    ]
    if parts and (more := clause.beside(parts[0], -1)) and more.words.lower() == "more":
        parts.insert(0, more)
    if parts and any(parts[0].start < token.start < parts[-1].start for token in clause.all("lora")):
        clause.use(*parts)
        parts = [token for token in parts if token.kind != "family"] or parts
    words = clause.text_of(given[:1] or parts)
    english = [word for chinese, word in _IN_ENGLISH.items() if chinese in words]
    return " ".join([*re.findall(r"[!-~]+", words), *english]) if english and not given else words


def _names_a_lora(clause: Clause) -> bool:
    stems = clause.scene.lora_stems()
    return any(token.kind == "file" and token.value.lower() in stems for token in clause.tokens)


def _before_settings(clause: Clause) -> list[Token]:
    """The free tokens, less a setting that follows in the same breath: "the ink LoRA with 30 steps"."""
    tokens, last = clause.all(), max((t.start for t in clause.all("lora", "model")), default=-1)
    ends = [
        t for t in tokens if t.kind in NUMBERED and t.start > last and (last >= 0 or clause.has("number"))
    ]
    if not ends:
        return tokens
    number = clause.beside(ends[0], -1)
    return [t for t in tokens if t.start < (number if number and number.kind == "number" else ends[0]).start]


def _is_installed(clause: Clause, names: Sequence[str]) -> bool:
    """Whether a word that only a file could be is one of these, where the clause does not say what kind it is."""
    odd = [
        t
        for t in clause.all("file", "word", "quoted")
        if t.kind != "word" or (t.words.isascii() and len(t.words) > 4)
    ]
    spelt = [str(t.value or t.words) for t in odd]
    plain = [re.sub(r"[\W_]", "", base_name(name).lower()) for name in names]
    starts = tuple(filter(None, (re.sub(r"[\W_]", "", base_name(each).lower()) for each in spelt)))
    return any(name.startswith(starts) for name in plain)


def read_lora(clause: Clause) -> Iterator[Recipe]:
    is_bare = clause.has("add", "set", "remove", "replace", "strength") and not clause.has(
        "model", "vae", "controlnet", "upscale", "text", "write"
    )
    is_odd = any(
        t.kind != "word" or re.search(r"[_\d]|[a-z][A-Z]", t.words) for t in clause.all("file", "word")
    )
    is_about_it = (
        clause.scene.subject == "lora"
        and clause.has("up", "down")
        and not clause.has("word", *NUMBERED, "memory", "upscale")
    )
    if not (
        clause.has("lora")
        or _names_a_lora(clause)
        or (is_about_it and re.search("(?i)strong|weak|down|[强弱]", clause.words))
        or (is_bare and (is_odd or clause.has("strength")) and _is_installed(clause, clause.scene.loras))
    ):
        return
    yield _lora(clause)
    clause.take("lora", "strength", "up", "down")
    clause.scene.subject = "lora"


def _lora(clause: Clause) -> Recipe:
    is_half = re.search("(?i)at half", clause.words)
    is_relative = clause.has("by") or not (clause.has("number", "percent") or is_half)
    amount = next(
        (
            t
            for t in clause.all("number", "percent", "times")
            if t.kind != "number" or isinstance(t.value, float)
        ),
        None,
    )
    is_weighing = clause.has("strength", "up", "down", "times") and not clause.has(
        "add", "enable", "replace", "steps"
    )
    is_named_more = any(
        t.words.lower() == "more" and (n := clause.beside(t, 1)) and n.kind == "detail"
        for t in clause.all("up")
    )
    moved = (
        change(clause, amount)
        if is_weighing and is_relative and not is_named_more and not clause.has("faster")
        else None
    )
    if moved and moved[1] != "to":
        clause.use(amount)
        return WeighLora(moved[0], _name(clause, _before_settings(clause)), moved[1])
    strength = clause.amount_of("strength")
    strength = clause.fraction(most=2) if strength is None else strength
    tokens = _before_settings(clause)
    if strength is None and (swap := _swap(clause, tokens, strength)):
        return swap
    if clause.has("replace", "instead") and (swap := _swap(clause, tokens, strength)):
        return swap
    is_removal = clause.has("remove", "bypass", "not", "drop")
    if clause.has("speed_lora") and clause.has("down") and not (is_removal or strength):
        clause.use(*clause.tokens)
        return GoFaster()
    name = _name(clause, tokens)
    if is_removal and strength is None:
        return RemoveLora(
            name, bypass=re.search("(?i)bypass|disable|off|绕过|[关禁停]", clause.words) is not None
        )
    if (_SPEED.fullmatch(name) and strength is None) or (clause.said("faster") and strength is None):
        steps = re.search(r"(\d+)[ -]?(?:step|步)", name)
        is_one_file = re.fullmatch("(?i)lcm", name)
        return AddLora(name) if is_one_file else GoFaster(int(steps[1]) if steps else None)
    if strength is not None and not clause.said("add", "enable"):
        return WeighLora(strength, name)
    return AddLora(name, strength)


def _swap(clause: Clause, tokens: list[Token], strength: float | None) -> Recipe | None:
    is_change = clause.has("replace") or any(
        t.words.lower().startswith(("chang", "switch", "换", "改", "更", "切")) for t in clause.all("set")
    )
    joints = clause.all("instead") or (clause.all("for", "to", "by", "replace")[-1:] if is_change else [])
    if not joints:
        return None
    before = _name(clause, [token for token in tokens if token.start < joints[0].start])
    after = _name(clause, [token for token in tokens if token.start > joints[0].start])
    new, old = (before, after) if joints[0].kind == "instead" else (after, before)
    return AddLora(new, strength, old or "*")


def read_model(clause: Clause) -> Iterator[Recipe]:
    if clause.has("vae") and clause.has("set", "replace", "add") and not clause.has("tiled"):
        if name := _name(clause, clause.all()):
            yield UseVae(name)
        return
    is_implied = (
        clause.has("family")
        and not clause.has("word")
        and re.match(r"(?i)\s*(?:on|in|with|for) ", clause.words)
    )
    if (clause.said("lora") and not clause.has("family", "file")) or _names_a_lora(clause):
        return
    if not (is_implied or clause.has("set", "port", "replace", "add", "to", "model")) or clause.has("remove"):
        return
    families = clause.all("family")
    if families and not clause.has("file") and not _is_installed(clause, clause.scene.models):
        clause.use(*families)
        is_reversed = len(families) > 1 and clause.has("instead")
        yield UseModel(_name(clause, [families[0 if is_reversed else -1]]))
    elif clause.has("model", "file") or (
        clause.has("set", "port")
        and len(clause.all("word")) <= 2
        and _is_installed(clause, clause.scene.models)
    ):
        joints = clause.all("to", "for") if clause.has("replace", "from") else []
        tokens = [t for t in _before_settings(clause) if not joints or t.start > joints[-1].start]
        if clause.has("word", "file", "quoted") and (name := _name(clause, tokens)):
            yield UseModel(name)


def read_chain(clause: Clause) -> Iterator[Recipe]:
    named = [t for t in clause.all("quoted", "file") if t.kind == "quoted" or t.value.endswith(".json")]
    is_chain = any(re.match("(?i)chain|串", token.words) for token in clause.all("chain"))
    is_about_two = clause.has("workflow") and (named or clause.has("earlier", "both", "word"))
    if not (is_chain or (clause.has("chain") and is_about_two) or any(t.kind == "file" for t in named)):
        return
    workflows = clause.all("workflow")
    own = [
        t
        for t in clause.all("word", "upscale", "inpaint", "hires", "img2img", "text")
        if workflows and t.start < workflows[-1].start
    ]
    is_by_name = not clause.has("earlier", "both") and not re.search(
        r"(?i)\b(?:first|second)\b|第[一二]", clause.words
    )
    other = (
        named
        or (own[-1:] if is_by_name and own and own[-1].words.isascii() else own if is_by_name else [])
        or clause.all("earlier")
    )
    joint = re.search(r"(?i)\b(?:into|to|through|before)\b|[接传喂送][到给入]|作为", clause.words)
    is_after = re.search(r"(?i)\bafter\b|[后前]面", clause.words)
    name = clause.text_of(other) if other and other[0].kind != "earlier" else ""
    clause.use(*clause.tokens)
    if joint and other and not is_after:
        yield Chain(name, "other" if other[0].start < joint.start() else "this")
    else:
        yield Chain(name)
