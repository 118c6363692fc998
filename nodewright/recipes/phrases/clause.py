"""One clause of a request, from which the rules take what they understand."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from nodewright.graph.files import base_name
from nodewright.recipes import Recipe
from nodewright.recipes.phrases.slips import respelled
from nodewright.recipes.phrases.tokens import Token, tokenize
from nodewright.recipes.pictures import PICTURE_ENDINGS


class Quoted(NamedTuple):
    words: str


class FileName(NamedTuple):
    name: str


class Locking(NamedTuple):
    """`lock` lasts until `unlock`; `hold` is for this request alone. `what` is a role, a node, or "" for all."""

    action: Literal["lock", "unlock", "hold"]
    what: str


Wish = Recipe | Locking
Marked = Quoted | FileName | Recipe

VERBS = (
    "set",
    "add",
    "enable",
    "remove",
    "drop",
    "replace",
    "up",
    "down",
    "port",
    "lock",
    "unlock",
    "keep",
    "not",
)
_EVERYDAY = (
    *(
        "word",
        "filler",
        "colour",
        "for",
        "to",
        "from",
        "by",
        "top",
        "bottom",
        "left",
        "right",
        "number",
        "set",
    ),
    *("picture", "video", "character", "touch", "earlier", "keep", "add", "remove", "replace", "text"),
)
_FIRST_MARK = 0xE000


@dataclass
class Scene:
    """What the reader knows of the workflow, and what the request has said so far."""

    prompt: str = ""
    negative: str = ""
    inputs: frozenset[str] = frozenset()
    loras: Sequence[str] = ()
    models: Sequence[str] = ()
    has_controlnet: bool = False
    #: Whether its prompt is an instruction about a picture.
    edits_picture: bool = False
    #: The node types of the catalog, in lower case.
    node_types: frozenset[str] = frozenset()
    marked: list[Marked] = field(default_factory=list)
    #: The passage that each recipe's mark stands for.
    spoken: dict[str, str] = field(default_factory=dict)
    #: What "it" stands for: the last setting that was spoken of.
    subject: str = ""
    keep: Literal["composition", "character"] | None = None
    #: What was last said about holding things, which a list goes on with: "lock the seed and the steps".
    locking: Literal["lock", "unlock", "hold"] = "hold"

    def mark(self, thing: Marked) -> str:
        self.marked.append(thing)
        return chr(_FIRST_MARK + len(self.marked) - 1)

    def lora_stems(self) -> set[str]:
        """The installed LoRAs' names without folder or ending, in lower case."""
        return {base_name(name).lower().rpartition(".")[0] for name in self.loras}

    def thing(self, mark: str) -> Marked:
        return self.marked[ord(mark) - _FIRST_MARK]


class Clause:
    def __init__(self, words: str, scene: Scene) -> None:
        self.words, self.scene = words, scene
        self.tokens = [self._resolved(token) for token in respelled(tokenize(words, scene.inputs))]
        self.taken: set[int] = set()

    def _resolved(self, token: Token) -> Token:
        if token.kind != "mark":
            return token
        match thing := self.scene.thing(token.words):
            case Quoted():
                return token._replace(kind="quoted", value=thing.words)
            case FileName():
                kind = "picture_file" if thing.name.lower().endswith(PICTURE_ENDINGS) else "file"
                return token._replace(kind=kind, value=thing.name)
        return token._replace(kind="recipe", value=thing)

    def all(self, *kinds: str) -> list[Token]:
        """Those that no rule has taken, of these kinds or of any."""
        return [t for t in self.tokens if t.start not in self.taken and (not kinds or t.kind in kinds)]

    def has(self, *kinds: str) -> bool:
        return bool(self.all(*kinds))

    def said(self, *kinds: str) -> bool:
        return any(token.kind in kinds for token in self.tokens)

    def use(self, *tokens: Token | None) -> None:
        self.taken.update(token.start for token in tokens if token)

    def take(self, *kinds: str) -> Token | None:
        """The first of these kinds. The rest of them go with it."""
        found = self.all(*kinds)
        self.use(*found)
        return found[0] if found else None

    def take_one(self, *kinds: str) -> Token | None:
        found = next(iter(self.all(*kinds)), None)
        self.use(found)
        return found

    def beside(self, token: Token, step: int, *, past: Sequence[str] = ()) -> Token | None:
        """The next free token before or after one, looking past fillers."""
        index = self.tokens.index(token) + step
        while 0 <= index < len(self.tokens):
            if self.tokens[index].kind not in ("filler", *past):
                return self.tokens[index] if self.tokens[index].start not in self.taken else None
            index += step
        return None

    def amount_of(self, *kinds: str) -> float | None:
        """The number that stands with a concept: "strength 0.7", "70% strength", "half strength"."""
        for token in self.all(*kinds):
            for near in (self.beside(token, 1, past=("to", "set")), self.beside(token, -1)):
                if near and (near.kind in ("number", "percent") or near.value == 0.5):
                    self.use(token, near)
                    return float(near.value / 100 if near.kind == "percent" else near.value)
        return None

    def fraction(self, most: float = 1) -> float | None:
        """A number that stands alone, and is small enough to be a strength."""
        for token in self.all("number", "percent"):
            value = token.value / 100 if token.kind == "percent" else token.value
            neighbours = (self.beside(token, -1, past=("to",)), self.beside(token, 1))
            is_claimed = any(
                n and n.kind in ("cfg", "steps", "seed", "batch", "guidance", "from") for n in neighbours
            )
            is_a_count = (
                isinstance(token.value, int)
                and neighbours[1]
                and neighbours[1].kind in ("lora", "controlnet")
            )
            if abs(value) <= most and not (is_claimed or is_a_count) and token.words not in ("one", "一"):
                self.use(token)
                return float(value)
        return None

    def unknown(self) -> float:
        """How many of its words no rule has read. Two Chinese characters count as one."""
        return sum(1 if token.words.isascii() else 0.5 for token in self.all("word"))

    def describes_a_picture(self) -> bool:
        """Whether it has no word that means something to ComfyUI."""
        return all(
            token.kind in _EVERYDAY and token.words.lower() not in self.scene.node_types
            for token in self.tokens
        )

    def first(self) -> str:
        """The kind of the token that it opens with."""
        return next((token.kind for token in self.tokens if token.kind != "filler"), "")

    def picture(self) -> str:
        token = self.take_one("picture_file")
        return str(token.value) if token else ""

    def text_of(self, tokens: Sequence[Token]) -> str:
        """The words from the first of these tokens to the last, which are all taken."""
        if not tokens:
            return ""
        self.use(*(t for t in self.tokens if tokens[0].start <= t.start <= tokens[-1].start))
        given = [str(token.value) for token in tokens if token.kind in ("quoted", "file")]
        return given[0] if given else self.words[tokens[0].start : tokens[-1].start + len(tokens[-1].words)]
