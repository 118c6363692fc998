"""Reads a description of any length as a `Wish`, sentence by sentence."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import cast

from agents.understanding.wish_words import FILE, FIRST_QUOTE, cut, find, fitting, places, split, taken_out
from nodewright.families import family_of_name
from nodewright.recipes.creating.wish import Capability, Step, Wish, completed
from nodewright.recipes.pictures import rgb_of
from nodewright.semantics.media import ENDINGS, Medium, medium_of

_QUOTED = re.compile(r'"[^"]*"|“[^”]*”|「[^」]*」')
_ENDING = "|".join(re.escape(ending) for endings in ENDINGS.values() for ending in endings)
_NAMED_FILE = re.compile(
    rf"""[`"“']?((?<=[`"“])[^`"”\n]+?(?:{_ENDING})(?=[`"”])|(?<![\w.+-])[\w.+-]+(?:{_ENDING})\b)[`"”']?""",
    re.IGNORECASE | re.ASCII,
)
_NUMERAL = re.compile("[一两二三四五六七八九十](?=倍|秒)")
_NUMERALS = {**dict(zip("一二三四五六七八九十", range(1, 11), strict=True)), "两": 2}
_SIDES = ("left", "right", "top", "bottom")
_OUTPUTS: tuple[Medium, ...] = ("3d", "video", "image", "audio")
#: Steps whose whole sentence is the instruction for a model.
_INSTRUCTED = ("edit", "restyle", "remove", "replace", "background", "detail", "restore")
#: Steps with no prompt that a further sentence could add to.
_WORDLESS = ("upscale", "interpolate", "text", "cut_out")
_LONGEST_MODEL_NAME = 3


@dataclass
class WishReader:
    #: Whether some words are only settings ("16:9", "30 steps"), which the main reader takes.
    is_setting: Callable[[str], bool]
    #: The kind of file that the user attached, if any.
    takes: Medium | None = None
    makes: Medium | None = None
    steps: list[Step] = field(default_factory=list)
    settings: list[str] = field(default_factory=list)
    #: The words that say what kind of workflow or model is wanted.
    kinds: list[str] = field(default_factory=list)
    #: Whether the first request is for something new, and not for a change.
    is_making: bool = False
    _prompt: str = ""
    _is_open: bool = False
    _is_given: bool = False
    _file: str = ""
    _quotes: list[str] = field(default_factory=list)

    def read(self, message: str) -> Wish | None:
        """None if no sentence asks for a picture, a video or a workflow."""
        for sentence in split("joint", taken_out("patterns", "purpose", self._marked(message))[0]):
            for number, piece in enumerate(split("then", sentence.strip())):
                if words := cut("tail", cut("lead", piece.strip(" ,，"))):
                    self._read_sentence(words, is_next=number > 0)
        if not (self.steps or self.is_making):
            return None
        kind = " ".join(self.kinds)
        family = family_of_name(kind, hints=False)
        steps = [
            replace(s, words=self._plain(s.words), where=self._plain(s.where), new=self._plain(s.new))
            for s in self.steps
        ]
        wish = Wish(self.takes, self.makes, steps, family.id if family else "", self._file)
        wish = replace(wish, paid=bool(find("paid", kind)), prompt=self._plain(self._prompt))
        return wish if self._is_open and not steps else completed(wish)

    def _marked(self, message: str) -> str:
        """With one character for each file's name and quoted text, so that no pattern looks inside them."""
        message = re.sub("[\ue000-\uefff]", "", message)
        if named := _NAMED_FILE.search(message):
            self._file, self.takes = named[1], medium_of(named[1])
            message = message.replace(named[0], FILE)
        self._quotes = _QUOTED.findall(message)
        marks = map(chr, range(FIRST_QUOTE, FIRST_QUOTE + len(self._quotes)))
        message = _QUOTED.sub(lambda _: next(marks), message)
        return _NUMERAL.sub(lambda numeral: str(_NUMERALS[numeral[0]]), message)

    def _plain(self, words: str) -> str:
        quotes = {FIRST_QUOTE + number: quote for number, quote in enumerate(self._quotes)}
        words = words.strip(" ,，:：").replace(FILE, f"the {self.takes}")
        return (
            words.translate(quotes)[1:-1]
            if words and words.translate(quotes) in self._quotes
            else words.translate(quotes)
        )

    @property
    def _at_hand(self) -> Medium | None:
        """What the next step would get."""
        if any(step.do == "animate" for step in self.steps) or (self.steps and self.makes == "video"):
            return "video"
        return "image" if self.steps and self.takes in (None, "text") else self.takes

    def _read_sentence(self, words: str, *, is_next: bool) -> None:
        if find("given", words):
            self.takes = self.takes or next((m for m in _OUTPUTS[1:3] if find(m, words)), None)
            self._prompt, self._is_given = _groups(find("about", words)).get("subject", ""), True
            return
        if result := find("result", words):
            if self.steps and _medium(split("describes", result["subject"])[0]) == "video":
                self.makes = "video"
            if len(self.steps) == 1 and self.steps[0].do == "draw" and find("describes", result["subject"]):
                self._describe(result["subject"])
            return
        if find("remark", words):
            self._describe(words)
            return
        if self.steps and "interpolate" not in fitting("orders", words) and self.is_setting(words):
            self.settings.append(words)
            return
        words, seconds = self._without_settings(words)
        steps = self._workflow(words) if find("workflow", words) and not self.steps else self._steps(words)
        if not steps and (is_next or (self._is_given and not self.steps)) and find("some_order", words):
            steps = [Step("edit", words)]
        # With no "then", a further wish about the same picture is more of its description.
        is_more = (
            steps and self.steps and not is_next and steps[0].do in ("edit", "restyle", "draw", "img2img")
        )
        if (is_more and self.steps[-1].do not in _WORDLESS) or not steps:
            self._describe(words)
        else:
            self.steps += steps
        timed = [n for n, step in enumerate(self.steps) if step.do in ("draw", "animate")]
        if seconds and timed:
            self.steps[timed[-1]] = replace(self.steps[timed[-1]], amount=seconds)

    def _without_settings(self, words: str) -> tuple[str, float]:
        seconds = 0.0
        if (
            self.makes == "video"
            or self.takes
            or find("video", words)
            or "animate" in fitting("orders", words)
        ):
            if rate := find("fps", words):
                self.settings.append(f"{rate[1]} fps")
            seconds = float(length[1]) if (length := find("seconds", words)) and float(length[1]) < 60 else 0
            words = cut("fps", cut("seconds", words) if seconds else words).strip(" ,，")
        for aside in places("aside", words):
            rest = words[aside.end() :]
            if rest and len(rest.split()) <= _LONGEST_MODEL_NAME and _is_a_model(rest):
                self.kinds.append(rest)
            elif rest and self.is_setting(rest):
                self.settings.append(rest)
            else:
                continue
            words = words[: aside.start()]
        return words, seconds

    def _describe(self, words: str) -> None:
        if worded := [n for n, step in enumerate(self.steps) if step.do not in _WORDLESS]:
            step = self.steps[worded[-1]]
            joint = ". " if words.isascii() else "。"
            self.steps[worded[-1]] = replace(step, words=joint.join(filter(None, [step.words, words])))

    def _workflow(self, words: str) -> list[Step]:
        """As in "an SDXL workflow for inpainting" and "a workflow that upscales photos"."""
        parts = _groups(find("workflow", words))
        purpose, subject = parts.get("purpose", ""), parts.get("subject", "")
        kind = f"{parts.get('kind', '')} {purpose}".strip()
        self.is_making = True
        self.kinds.append(kind)
        stated: Medium | None = next((m for m in ("text", "video", "image") if find(f"from_{m}", kind)), None)
        self.takes = stated or self.takes
        steps = [Step(cast(Capability, name)) for name in fitting("names", kind)][::-1]
        if not (steps or stated) and (steps := self._steps(purpose)):
            self.takes = self.takes or (
                "video" if find("video", purpose) and steps[0].do not in ("draw", "animate") else None
            )
            return steps
        self.makes = "video" if find("to_video", kind) else _medium(kind)
        if steps and not self.takes and self.makes == "video":
            self.takes = "video"
        if not steps and (stated or not _unknown_words(kind)):
            family = family_of_name(kind, hints=False)
            self.makes = self.makes or (family.media if family else "image")
            steps = [Step("draw")]
        self._is_open, self._prompt = not steps, subject
        return [replace(step, words=subject) for step in steps[:1]] + steps[1:]

    def _steps(self, words: str) -> list[Step]:
        orders = fitting("orders", words)
        if self._at_hand == "video":
            orders.pop("animate", None)
        making = find("making", words)
        if making and not (orders.keys() & {"animate", "text"} and self._at_hand):
            return self._making(words, _groups(making))
        if not orders:
            return []
        name, match = next(iter(orders.items()))
        return [_step(cast(Capability, name), words, _groups(match))]

    def _making(self, words: str, parts: dict[str, str]) -> list[Step]:
        subject, kind = parts.get("subject", ""), parts.get("kind", "")
        self.is_making |= not self.steps
        # In English the medium stands before the subject, and in Chinese after it.
        medium = _medium(words.replace(subject, " ") if subject else words) or _medium(kind or subject[-4:])
        if family_of_name(kind, hints=False) or find("paid", kind):
            self.kinds.append(kind)
        if _unknown_words(kind) and kind not in subject:  # "A watercolour picture of" is part of the prompt.
            subject = words[words.index(kind) :]
        if not self._at_hand and find("from_image", words):
            self.takes = "image"
        given, subject = self._at_hand, cut("source", f" {subject}")
        if given == "video":
            return [Step("edit", words)]
        if not self.steps and (not given or medium in ("3d", "audio")):
            self.makes = medium or "image"
            return [Step("draw", subject)]
        name, match = next(iter(fitting("following", words).items()), ("", None))
        if medium == "video":
            first = [Step(cast(Capability, name), subject)] if name in ("pose", "style", "character") else []
            return [*first, Step("animate", subject)]
        subject = subject.removesuffix(match[0]) if match else subject
        return [Step(cast(Capability, name or "img2img"), subject)]


def _step(do: Capability, words: str, parts: dict[str, str]) -> Step:
    amount = find("pixels" if do == "outpaint" else "factor", words)
    sides = " ".join(side for side in _SIDES if find(side, words))
    match do:
        case "upscale" | "interpolate":
            return Step(do, amount=float(amount[1]) if amount else 2 * bool(find("twice", words)))
        case "outpaint":
            return Step(do, amount=float(amount[1]) if amount else 0, where=sides)
        case "text":
            colour = named[1] if (named := find("colour", words)) else ""
            colour = next(iter(fitting("job_words", colour)), colour)
            where = sides or "middle" * bool(find("middle", words))
            return Step(do, parts["words"], where=where, new=colour if rgb_of(colour) else "")
    if do in _INSTRUCTED:
        return Step(do, words, where=parts.get("where", ""), new=parts.get("words", ""))
    return Step(do, cut("source", f" {parts.get('words', '')}"))


def _groups(match: re.Match[str] | None) -> dict[str, str]:
    return {name: words.strip() for name, words in match.groupdict().items() if words} if match else {}


def _medium(words: str) -> Medium | None:
    return next((medium for medium in _OUTPUTS if find(medium, words)), None)


def _is_a_model(words: str) -> bool:
    return family_of_name(words, hints=False) is not None and not _unknown_words(words)


def _unknown_words(kind: str) -> list[str]:
    """Those that are neither fillers nor part of a model family's name."""
    family = family_of_name(kind, hints=False)
    own = re.findall(r"[a-z]+", f"{family.name} {' '.join(family.variants)} model".lower()) if family else []
    words = re.findall(r"[^\W\d_]+", cut("filler", kind).lower())
    return [word for word in words if word not in own and not family_of_name(word, hints=False)]
