"""What words can refer to: this workflow, this install and this conversation."""

import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, NamedTuple

from agents.understanding.clause import Clause
from agents.understanding.lexicon import LexiconEntry, atoms_of
from agents.understanding.own_inputs import with_own_inputs
from agents.understanding.tokens import Names, key_of, tokenize
from nodewright.families.table import FAMILIES
from nodewright.graph.catalog import Catalog
from nodewright.graph.files import base_name
from nodewright.graph.view import Node, is_within
from nodewright.graph.workflow import Workflow
from nodewright.packs.roles import class_for, has_trait
from nodewright.recipes import Supplies
from nodewright.recipes.draft import Draft
from nodewright.recipes.matches import nodes_called
from nodewright.recipes.prompts import mentions, typed_prompts
from nodewright.recipes.values import starts_from_noise
from nodewright.semantics.meaning import Meaning
from nodewright.semantics.model_files import is_number
from nodewright.semantics.names import Side, input_name
from nodewright.semantics.prompts import every_prompt
from tools.canvas.selection import selection
from tools.runtime.orders import Choice
from tools.runtime.workbench import Workbench
from tools.workflow.node_names import last_named

_FOLDERS = {
    "loras": "lora",
    "upscale_models": "upscale",
    "vae": "vae",
    "checkpoints": "base",
    "diffusion_models": "base",
}
#: Parts that count as present if a node type has the word in it.
_PARTS = ("controlnet", "upscale", "overlay", "detailer", "hires")
_SUBJECTS = {"hires_fix": "hires", "img2img": "denoise", "text": "overlay"}
_NAME_WORDS = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])|\d+")
_MOST_LOOKED_BACK, _LONGEST_RECALLED = 12, 1000


class Focus(NamedTuple):
    """What "it" and "a bit less" are about."""

    #: A setting, a part, "prompt" or "negative".
    subject: str
    #: The LoRA's name, or the words that the prompt gained.
    name: str = ""
    #: The recipe that changed it, as JSON.
    recipe: Mapping[str, Any] = {}


def focus_of(recipe: Mapping[str, Any]) -> Focus:
    kind = recipe["recipe"]
    if kind == "prompt":
        return Focus("negative" if recipe.get("side") == "negative" else "prompt", recipe["text"], recipe)
    subject = recipe["name"] if kind == "set" else "lora" if "lora" in kind else recipe.get("part", kind)
    return Focus(_SUBJECTS.get(subject, subject), recipe.get("name", ""), recipe)


@dataclass
class MessageContext:
    bench: Workbench
    names: Names
    #: This message, and the user's one before it.
    said: Clause
    previous: Clause
    prompts: dict[str, str] = field(default_factory=lambda: {"positive": "", "negative": ""})
    loras: list[str] = field(default_factory=list)
    loras_off: list[str] = field(default_factory=list)
    parts: set[str] = field(default_factory=set)
    #: Node ids by the key of their title or type.
    nodes: dict[str, list[str]] = field(default_factory=dict)
    #: The last change, and whether it was the answer to `previous`.
    changed: list[Focus] = field(default_factory=list)
    is_just_changed: bool = False
    is_undone: bool = False
    focus: list[Focus] = field(default_factory=list)
    offer: Sequence[Choice] = ()
    draft: Draft | None = None
    #: What is selected on the canvas; the nodes last spoken of, and those if it was in the last answer; and the
    #: nodes that this message has pointed at so far.
    selected: list[Node] = field(default_factory=list)
    last_named: list[Node] = field(default_factory=list)
    just_named: list[Node] = field(default_factory=list)
    pointed_at: Sequence[Node] = ()

    @property
    def added(self) -> Focus | None:
        """The words that a prompt gained last."""
        gained = (each for each in self.changed if each.recipe.get("how") in ("append", "replace"))
        return None if self.is_undone else next(gained, None)

    @property
    def facts(self) -> frozenset[str]:
        is_new_lora = any(each.recipe.get("recipe") == "add_lora" for each in self.focus)
        known: dict[str, object] = {
            "workflow": self.bench.has_workflow,
            "added": self.added,
            "new_lora": is_new_lora,
        }
        known |= {"just_changed": self.is_just_changed, "named": not all(each.recipe for each in self.focus)}
        there = (*self.parts, *filter(known.get, known))
        return frozenset([*(f"+{each}" for each in there), *(f"@{each.subject}" for each in self.focus)])

    def inside(self, nodes: Iterable[Node]) -> list[Node]:
        """These nodes, with each subgraph node's own in its place."""
        return [
            inner
            for node in nodes
            for inner in nodes_called(self.bench.workflow.graph, node.id)
            if is_within(inner.id, node.id)
        ]

    def holders(self, role: str, nodes: Sequence[Node]) -> list[Node]:
        """Those of the nodes that have a value of this role or name."""
        settings = self.draft.settings(role) if self.draft else []
        ids = {socket.node for each in settings for socket in (each.socket, each.place or each.socket)}
        return [
            n for n in nodes if n.id in ids or any(role in (name, input_name(n, name)) for name in n.inputs)
        ]

    def prompts_in(self, nodes: Iterable[Node]) -> dict[str, Side]:
        """Of these nodes, those that a prompt is typed in, with its side."""
        if self.draft is None:
            return {}
        ids, passes = {node.id for node in nodes}, self.draft.meaning.running_passes
        sides: tuple[Side, ...] = ("negative", "positive")
        found = ((s, side) for side in sides for each in passes for s in every_prompt(each, side))
        places = ((place, side) for s, side in found for place in ([s.place] if s.place else s.candidates))
        return {place.node: side for place, side in places if place.node in ids}

    def selected_prompt_has(self, words: str) -> bool:
        texts = (value for node in self.inside(self.selected) for _, value in node.values())
        return any(mentions(text, words) for text in texts if isinstance(text, str))

    @property
    def selected_lora(self) -> str:
        """The file of the one LoRA that is pointed at or selected."""
        nodes = self.inside(self.pointed_at or self.selected)
        names = {name for node in nodes if (name := node.inputs.get("lora_name")) in self.loras}
        return str(names.pop()) if len(names) == 1 else ""

    def earlier_values(self, *roles: str, is_original: bool) -> list[Any] | None:
        """What these settings were at first, or before they were last changed."""
        chat, now, snapshot = self.bench.chat, _values(self.bench.workflow, roles), self.bench.chat.current()
        for _ in range(_MOST_LOOKED_BACK):
            if snapshot is None or snapshot.parent_id is None:
                break
            snapshot = chat.original_of(snapshot.id) if is_original else chat.snapshot(snapshot.parent_id)
            if (then := _values(Workflow(snapshot.document, self.bench.catalog), roles)) != now:
                return None if None in then else then
        return None


def _values(workflow: Workflow, roles: Sequence[str]) -> list[Any]:
    """None for a role whose nodes disagree."""
    meaning = Meaning(workflow.graph)
    found = ([setting.value for setting in meaning.settings(role)] for role in roles)
    return [each[0] if each and each.count(each[0]) == len(each) else None for each in found]


def context_of(message: str, bench: Workbench) -> MessageContext:
    blank = Clause("", ())
    context = MessageContext(bench, _names_in(bench.catalog), blank, blank)
    if bench.has_workflow:
        _look_at(context, Draft(bench.workflow, Supplies()))
    previous = _remember(context)
    context.said, context.previous = (
        Clause(each, tuple(tokenize(each, context.names)), facts=context.facts)
        for each in (message, previous)
    )
    if context.draft:
        context.said = with_own_inputs(context.said, context.draft)
    return context


def _remember(context: MessageContext) -> str:
    conversation = context.bench.conversation
    for change in conversation.changes:
        if asked := [recipe for order in change.orders for recipe in order.arguments.get("recipes", ())]:
            context.changed = context.focus = [focus_of(recipe) for recipe in asked]
            context.is_undone = change.is_undone
    context.is_just_changed = conversation.has_just_changed
    if offer := conversation.offer:
        context.offer = offer.choices
        context.parts |= {"question"} if offer.turn == conversation.turn - 1 else set()
    return ["", *conversation.said][-1][:_LONGEST_RECALLED]


def _look_at(context: MessageContext, draft: Draft) -> None:
    graph, running, bench = draft.graph, draft.running, context.bench
    context.draft, context.selected = draft, selection(bench)
    context.last_named, context.just_named = (
        named.nodes if (named := last_named(bench, just_now=each)) else [] for each in (False, True)
    )
    context.prompts = {
        side: " ".join(typed_prompts(draft, side).values()) for side in ("positive", "negative")
    }
    uses = (use for node in running for use in draft.flows.files.get(node.id, ()))
    context.loras = list(dict.fromkeys(use.file.name for use in uses if use.file.folder == "loras"))
    for node in (*graph, *graph.inactive.values()):
        if isinstance(name := node.inputs.get("lora_name"), str) and name not in (*context.loras, "None"):
            context.loras_off.append(name)
        for key in {key_of(node.type), key_of(graph.title(node.id))} - {""}:
            context.nodes.setdefault(key, []).append(node.id)
    types = " ".join(node.type.lower() for node in running).replace("highres", "hires")
    there = {part: part in types for part in _PARTS}
    there["reference"] = any(has_trait(node.type, "belongs-to-reference") for node in running)
    there |= {"lora": bool(context.loras), "edit_model": bool(draft.stages) and draft.first.edits_picture}
    there["hires"] |= any(stage.is_later and not stage.continues for stage in draft.stages)
    there["from_picture"] = bool(draft.stages) and not starts_from_noise(draft.first)
    there["video"] = bool(draft.settings("frames"))
    context.parts = set(filter(there.get, there))
    at_hand = (*running, *context.inside(context.selected))
    numbers = (name for node in at_hand for name, value in node.values() if is_number(value) and name[3:])
    inputs = {key_of(name): LexiconEntry({"setting", "input", "plain"}, name) for name in numbers}
    own = _file_names(("lora", name) for name in (*context.loras, *context.loras_off))
    spelt = frozenset(atoms_of(" ".join(context.prompts.values())))
    places = {f"{node.id}.{name}".lower(): f"{node.id}.{name}" for node in graph for name, _ in node.values()}
    context.names = Names({**inputs, **context.names.whole}, {**own, **context.names.files}, spelt, places)


@lru_cache(maxsize=2)
def _names_in(catalog: Catalog) -> Names:
    # Some families are named with an everyday word, and those of them that matter are in the lexicon.
    families = (each for each in FAMILIES.values() if not (each.name.istitle() and each.name.isalpha()))
    whole = {
        key_of(f.name + v): LexiconEntry({"name", "family"}) for f in families for v in ("", *f.variants)
    }
    inputs = catalog[sampler].inputs if (sampler := class_for("picks-sampler", catalog)) else {}
    for kind, name in (("scheduler", "scheduler"), ("sampler", "sampler_name")):
        for option in map(str, (name in inputs and inputs[name].options) or ()):
            for spelling in (option.replace("ancestral", "a"), option.replace("pp", "", 1), option):
                whole[key_of(spelling)] = LexiconEntry({"name", "option", f"a_{kind}"}, option)
    files = ((part, name) for folder, part in _FOLDERS.items() for name in catalog.files.get(folder, ()))
    return Names(whole, _file_names(files))


def _file_names(files: Iterable[tuple[str, str]]) -> dict[str, dict[str, list[str]]]:
    found: dict[str, dict[str, list[str]]] = {}
    for part, name in files:
        words = _NAME_WORDS.findall(stem := base_name(name).rsplit(".", 1)[0])
        runs = ("".join(words[start:end]) for end in range(len(words) + 1) for start in range(end))
        for key in {key_of(stem), *(run.lower() for run in runs if run[2:])}:
            found.setdefault(key, {}).setdefault(f"{part}_file", []).append(name)
    return found
