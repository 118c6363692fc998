"""Recipes that remove, bypass or reweigh parts of a workflow, and tidy its layout."""

import re
from dataclasses import dataclass
from typing import Literal

from nodewright.families.names import says
from nodewright.graph.annotations import drawn_nodes
from nodewright.graph.edits import RemoveNode, SetMode
from nodewright.graph.view import Node, Socket
from nodewright.packs.roles import Trait, has_trait
from nodewright.recipes.base import Recipe
from nodewright.recipes.controlnet import KINDS
from nodewright.recipes.draft import Draft
from nodewright.recipes.errors import NeedsName, RecipeError
from nodewright.recipes.matches import ids_in, listed, matching, nodes_called
from nodewright.recipes.overlay import DRAWN_CAPTION
from nodewright.recipes.targets import which_of
from nodewright.recipes.values import How, new_number
from nodewright.semantics.passes import Pass
from nodewright.text import Text, msg

NO_SUCH_NODE = msg('No node is called "{name}".')
_NO_OUTPUT = msg("Nothing saves a result here, so every node would count as unused. Repair it first.")
_NONE_DEAD = msg("Every node is in use.")
_NO_LAYOUT = msg("A file in the API format has no layout. It gets a tidy one when it is sent to ComfyUI.")
_TIDIED = msg("The nodes are laid out from left to right, each in its group.")
_SEVERAL = msg("Which node? Give its number: {nodes}.")
_ITS_OWN_WAY = msg('Here the {part} is the work of {nodes}. Name the node that you mean, as "node {id}".')
_WORDS = {
    "controlnet": "control.?net",
    "hires_fix": "hi(gh)?.?res",
    "upscale": "upscal",
    "text": "text.?overlay|overlay.?text|draw.?text",
    "reference": "ip.?adapter|pulid|instantid",
}
_NO_PART = msg("This workflow has no {part}.")
_NO_SUCH_PART = msg('None of these is "{name}": {names}.')
_ALL = msg("All of them")
_PARTS = {
    "controlnet": msg("ControlNet"),
    "hires_fix": msg("second pass"),
    "upscale": msg("upscaling"),
    "text": msg("text overlay"),
    "reference": msg("reference picture"),
}
_TRAITS: dict[str, Trait] = {
    "controlnet": "adds-control",
    "text": "overlays-text",
    "reference": "adds-reference",
    "upscale": "upscales-with-model",
}


@dataclass(frozen=True)
class RemoveDeadNodes(Recipe):
    """Remove the nodes that lead to no output. With `switched_off`, bypassed and muted ones go too."""

    switched_off: bool = False
    recipe: Literal["remove_dead_nodes"] = "remove_dead_nodes"
    title = msg("Remove unused nodes")

    def write(self, draft: Draft) -> None:
        if not draft.graph.output_nodes:
            raise RecipeError(_NO_OUTPUT)
        locked = {lock.node for lock in draft.supplies.locks}
        off = [node for node in draft.graph.inactive.values() if node.id not in locked]
        if self.switched_off:
            _remove_switched_off(draft, off)
        # What only a bypassed node uses is not dead: it is wanted again when that node is.
        awake = (
            draft.graph if self.switched_off else draft.attempt(SetMode(n.id, "active") for n in off).graph
        )
        # A node that is not installed may be an output.
        unknown = [node.id for node in awake if awake.spec(node) is None]
        kept = {*awake.upstream([*awake.needed, *unknown, *locked]), *draft.graph.needed}
        draft.edits += [RemoveNode(node.id) for node in draft.graph if node.id not in kept]
        if not draft.edits:
            raise RecipeError(_NONE_DEAD)


def _remove_switched_off(draft: Draft, nodes: list[Node]) -> None:
    before = draft.graph
    draft.edits += [RemoveNode(node.id) for node in nodes]
    draft.refresh()
    for link, sockets in before.consumers.items():
        draft.feed(link, *(s for s in sockets if draft.graph.nodes[s.node].inputs.get(s.input) != link))
    draft.refresh()


@dataclass(frozen=True)
class TidyLayout(Recipe):
    """Move the nodes into a tidy left-to-right layout. Nothing else changes."""

    recipe: Literal["tidy"] = "tidy"
    title = msg("Tidy the layout")

    def write(self, draft: Draft) -> None:
        if draft.workflow.format == "api":
            raise RecipeError(_NO_LAYOUT)
        draft.wants_layout = True
        draft.notes.append(_TIDIED)


@dataclass(frozen=True)
class SwitchNode(Recipe):
    """Bypass, mute, enable or remove a node, by its id or title, or several as "5,6"."""

    node: str
    mode: Literal["bypass", "mute", "active", "remove"]
    recipe: Literal["switch_node"] = "switch_node"
    title = msg("Switch a node")

    def write(self, draft: Draft) -> None:
        nodes = self._nodes(draft)
        if self.mode != "remove":
            draft.edits += [SetMode(node.id, self.mode) for node in nodes]
            return
        for node in nodes:
            if node.id in draft.graph.nodes:
                draft.cut_out(draft.graph.nodes[node.id])
                continue
            if node.mode == "active":  # A subgraph node or a reroute: bypassed, it shows what passes through.
                draft.edits.append(SetMode(node.id, "bypass"))
                draft.refresh()
            _remove_switched_off(draft, [node])

    def _nodes(self, draft: Draft) -> list[Node]:
        drawn, ids = drawn_nodes(draft.workflow), ids_in(self.node)
        if ids and drawn.keys() >= set(ids):
            return [drawn[node_id] for node_id in dict.fromkeys(ids)]
        nodes = [] if ids[1:] else nodes_called(draft.graph, self.node)
        if not nodes:
            raise RecipeError(NO_SUCH_NODE.format(name=self.node))
        if nodes[1:] and self.mode != "active":
            labels = {f"#{node.id}": Text.same(draft.graph.label(node.id)) for node in nodes}
            raise NeedsName(
                _SEVERAL.format(nodes=listed(each.en for each in labels.values())), "node", labels, labels
            )
        return nodes


@dataclass(frozen=True)
class RemovePart(Recipe):
    """Take a whole part out of the workflow, with the nodes that only it used. `name` is as in weigh_part.
    `bypass` keeps the nodes."""

    part: Literal["controlnet", "hires_fix", "upscale", "text", "reference"]
    name: str = ""
    bypass: bool = False
    recipe: Literal["remove_part"] = "remove_part"
    title = msg("Remove a part")

    def write(self, draft: Draft) -> None:
        if self.part == "hires_fix":
            for stage in [stage for stage in draft.stages if stage.is_later and not stage.continues][-1:]:
                earlier = draft.stages[draft.stages.index(stage) - 1]
                _skip(draft, stage, earlier)
        elif self.part == "text" and (
            drawn := [n for n in draft.running if (n.title or "").startswith(DRAWN_CAPTION)]
        ):
            for node in drawn:
                draft.cut_out(draft.graph.nodes[node.id])
        else:
            ids = [node.id for node in _nodes_of(draft, self.part, self.name)]
            children = (draft.graph.nodes[child] for i in ids for child in draft.graph.children[i])
            resizes = [node.id for node in children if has_trait(node.type, "scales-picture")]
            if self.bypass and ids:
                draft.edits += [SetMode(node_id, "bypass") for node_id in [*resizes, *ids]]
                return
            for node_id in [*resizes, *ids]:
                draft.cut_out(draft.graph.nodes[node_id])
        if not draft.edits:
            raise _not_found(draft, self.part)
        draft.drop_orphans()


def _nodes_of(draft: Draft, part: str, name: str) -> list[Node]:
    """The nodes of a part. Of several ControlNets, those that `name` picks; one that serves several passes
    counts once."""
    nodes = draft.nodes_with(_TRAITS[part])
    if part != "controlnet" or name == "all" or not nodes:
        return nodes
    clues = {node.id: _clues(draft, node) for node in nodes}
    labels = {f"#{n.id}": Text.same(f"{draft.graph.label(n.id)} {clues[n.id][0]}".strip()) for n in nodes}
    if name:
        if found := _controlnets_called(draft, name, clues):
            return [node for node in nodes if node.id in found]
        raise RecipeError(_NO_SUCH_PART.format(name=name, names=Text.join(labels.values())))
    if len({(clues[node.id][0], node.inputs.get("image")) for node in nodes}) > 1:
        raise which_of({**labels, "all": _ALL}, "name")
    return nodes


def _clues(draft: Draft, node: Node) -> tuple[str, str]:
    """A ControlNet's file name, and the titles and types of the nodes that feed it, which identify a union
    model's use."""
    inputs = (name for name in ("control_net", "model_patch", "image") if name in node.inputs)
    near = [each for name in inputs for each in draft.behind(Socket(node.id, name))[:2]]
    file = next((use.name for use in draft.files_used("controlnet", "model_patches", by=near)), "")
    words = (
        f"{n.title} {n.type} {n.inputs.get('type', '')} {n.inputs.get('image', '')}" for n in (node, *near)
    )
    return file, " ".join(words)


def _controlnets_called(draft: Draft, name: str, clues: dict[str, tuple[str, str]]) -> list[str]:
    files = matching(name, (file for file, _ in clues.values()))
    kind = "|".join(traits.names for traits in KINDS.values() if says(name, traits.names))
    ways = (
        [node.id for node in nodes_called(draft.graph, name) if node.id in clues],
        [i for i, (file, _) in clues.items() if file in files],
        [i for i, (file, _) in clues.items() if kind and says(file, kind)],
        [i for i, (_, words) in clues.items() if kind and re.search(kind, words, re.IGNORECASE)],
    )
    # Like files are told apart by what feeds them.
    return min(filter(None, ways), key=len, default=[])


def _not_found(draft: Draft, part: str) -> RecipeError:
    """The error for a missing part. It names any pack's nodes that seem to do the same job."""
    nodes = [n for n in draft.flows.wires.running if re.search(_WORDS[part], n.type, re.IGNORECASE)]
    if not nodes:
        return RecipeError(_NO_PART.format(part=_PARTS[part]))
    labels = listed(draft.graph.label(node.id) for node in nodes)
    return RecipeError(_ITS_OWN_WAY.format(part=_PARTS[part], nodes=labels, id=nodes[-1].id))


def _skip(draft: Draft, stage: Pass, earlier: Pass) -> None:
    """Rewire the users of a pass's outputs to the earlier pass's outputs of the same types."""
    wires = draft.flows.wires
    for output in (output for output in wires.made_by(stage.sampler) if not output.is_packed):
        same = [other for other in wires.outputs[earlier.sampler.id] if other.kind == output.kind]
        if not same or stage.sampler in draft.graph.output_nodes:
            raise draft.piped(stage, "latent")
        draft.divert(output.link, same[0].link)


@dataclass(frozen=True)
class WeighPart(Recipe):
    """Set the strength of the ControlNet or the reference picture. `how` can multiply or add instead. Of several
    ControlNets, `name` picks one by kind, file or node id, or is "all"."""

    part: Literal["controlnet", "reference"]
    strength: float
    how: How = "to"
    name: str = ""
    recipe: Literal["weigh_part"] = "weigh_part"
    title = msg("Set the strength")

    def write(self, draft: Draft) -> None:
        nodes = _nodes_of(draft, self.part, self.name)
        sockets = [
            Socket(node.id, name) for node in nodes for name in ("strength", "weight") if name in node.inputs
        ]
        if not sockets:
            raise _not_found(draft, self.part)
        for socket in sockets:
            draft.set(socket, round(new_number("strength", draft.value(socket), self.strength, self.how), 3))
