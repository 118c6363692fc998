"""`Meaning`: a graph's sampling passes, and their settings by role (prompt, steps, width, ...)."""

import re
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from typing import Any

from nodewright.families import Family
from nodewright.graph.install_facts import InstallFacts
from nodewright.graph.view import Graph, Node, Socket
from nodewright.packs.roles import role_facts
from nodewright.semantics.flow import Flows
from nodewright.semantics.model_files import FileUse, strength_inputs
from nodewright.semantics.names import Side, input_name, side_of, usual_name
from nodewright.semantics.passes import Pass, value_inputs
from nodewright.semantics.pipeline import Pipeline, main_family, pipelines_of
from nodewright.semantics.presets import SIDES
from nodewright.semantics.prompts import (
    ROLE_OF_SIDE,
    are_alike,
    in_doubt,
    prompt_inputs,
    prompts_of,
    typed_prompt,
)
from nodewright.semantics.settings import Setting, kept_at, trace_setting
from nodewright.semantics.sizes import shape_of

_OF_THE_LATENT = ("width", "height", "frames", "batch")
_OF_THE_SAMPLER = ("steps", "cfg", "seed", "sampler", "scheduler", "denoise")
_FOLDERS = {
    "model": ("checkpoints", "diffusion_models"),
    "lora": ("loras",),
    "vae": ("vae",),
    "controlnet": ("controlnet",),
}
_OF_THE_FILES = (*_FOLDERS, "lora_strength", "controlnet_strength")
#: Any other name is taken for an input's own.
ROLES = (
    *("prompt", "negative", *_OF_THE_LATENT, *_OF_THE_SAMPLER),
    *("guidance", "shift", "fps", "seconds", "clip_skip", *_OF_THE_FILES),
)
_MEDIA = ("IMAGE", "VIDEO", "AUDIO")


class Meaning:
    def __init__(
        self, graph: Graph, install: InstallFacts | None = None, *, flows: Flows | None = None
    ) -> None:
        self.graph = graph
        self.flows = flows or Flows(graph, install)
        self.wires = self.flows.wires
        self._settings: dict[tuple[str, Pass], list[Setting]] = {}

    @cached_property
    def every_pass(self) -> list[Pass]:
        """All passes in running order, including detailers, helper models and those that feed no output."""
        pipelines = {pipeline.sampler.id: pipeline for pipeline in self._pipelines}
        passes: list[Pass] = []
        after: set[str] = set()
        for node in map(self.graph.nodes.__getitem__, self.graph.order):
            is_later = any(fed.node in after for _, fed in self.wires.feeds(node))
            if node.id in pipelines:
                passes.append(Pass(self.flows, pipelines[node.id], is_later))
            elif self._is_remote(node):
                pipeline = Pipeline(node, (), (), (), (), (), (), node, tames_cfg=False)
                passes.append(Pass(self.flows, pipeline, is_later, is_remote=True))
            if is_later or node.id in pipelines:
                after.add(node.id)
        return passes

    @cached_property
    def running_passes(self) -> list[Pass]:
        ids = {node.id for node in self.wires.running}
        return [each for each in self.every_pass if each.sampler.id in ids] or self.every_pass

    @cached_property
    def passes(self) -> list[Pass]:
        """The main passes in running order, without detailers and helpers such as depth estimators."""
        local = [each for each in self.running_passes if not each.is_remote] or self.running_passes
        related = {self.family.id, *self.family.kin} if self.family else set()
        main = [each for each in local if each.family is None or each.family.id in related] or local
        return [each for each in main if not each.retouches] or main

    @cached_property
    def family(self) -> Family | None:
        return main_family(self.flows, self._pipelines)

    def settings(self, role: str, passes: Iterable[Pass] | None = None) -> list[Setting]:
        """Every setting that a change of this role should reach, in the main passes or in those given."""
        chosen = self.passes if passes is None else list(passes)
        if role in ("prompt", "negative"):
            chosen = self._prompted if passes is None else chosen
            return self._prompts("positive" if role == "prompt" else "negative", chosen)
        role = role if role in ROLES or usual_name(role) not in ROLES else usual_name(role)
        if role == "seed":  # A pass that adds no noise ignores its seed.
            chosen = [each for each in chosen if each.adds_noise or not each.continues] or chosen
        found = [setting for each in chosen for setting in self._of_pass(role, each)]
        if role in SIDES and found:  # A later pass at another size is meant to differ.
            later = {s for each in chosen[1:] if each.is_later for s in self._of_pass(role, each)}
            firsts = {s for each in chosen if not each.is_later for s in self._of_pass(role, each)}
            found = [s for s in found if s in firsts or s not in later or _agree(s, found[0])]
        is_anywhere = role not in (*_OF_THE_LATENT, *_OF_THE_SAMPLER) or all(p.is_remote for p in chosen)
        if is_anywhere and (passes is None or not found):
            found += self._anywhere(role)
        return list(dict.fromkeys([*self._overriding(role, found), *found]))

    def setting(self, role: str, each: Pass | None = None) -> Setting | None:
        """The one setting of a role to show the user. A later pass inherits the size of the pass that it
        continues."""
        found = self.settings(role, [each] if each else None)
        if each and not found and role in _OF_THE_LATENT:
            ids = {node.id for node in each.latents}
            found = self.settings(role, [other for other in self.every_pass if other.sampler.id in ids])
        return found[0] if found else None

    def value(self, role: str, each: Pass | None = None) -> Any:
        setting = self.setting(role, each)
        return setting.value if setting else None

    def role_of(self, socket: Socket) -> str | None:
        """The role that an input plays, where it is used or where it is set."""
        return next(iter(self.roles_at(socket)), None)

    def roles_at(self, socket: Socket) -> Mapping[str, Sequence[Setting]]:
        return self._by_socket.get(kept_at(self.graph, socket), {}) if socket.node in self.graph.nodes else {}

    @cached_property
    def _prompted(self) -> list[Pass]:
        """The passes whose prompt is the workflow's. For a video model without one, the pass that draws its
        first frame."""
        if any(self._of_pass("prompt", each) for each in self.passes):
            return self.passes
        others = [
            each for each in self.running_passes if not each.retouches and self._of_pass("prompt", each)
        ]
        return others or self.passes

    @cached_property
    def _pipelines(self) -> list[Pipeline]:
        return pipelines_of(self.flows)

    def _is_remote(self, node: Node) -> bool:
        spec = self.graph.spec(node)
        if not (spec and spec.costs_money and any(output.type in _MEDIA for output in spec.outputs)):
            return False
        return "seed" in node.inputs or bool(prompt_inputs(self.wires, node, "positive"))

    @cached_property
    def _by_socket(self) -> dict[Socket, dict[str, list[Setting]]]:
        found: dict[Socket, dict[str, list[Setting]]] = {}
        for role in ROLES:
            own = (setting for each in self.running_passes for setting in self._of_pass(role, each))
            for setting in dict.fromkeys((*self.settings(role), *own)):
                sockets = filter(None, (setting.socket, setting.place, *setting.candidates))
                for socket in {kept_at(self.graph, socket) for socket in sockets}:
                    found.setdefault(socket, {}).setdefault(role, []).append(setting)
        return found

    def _of_pass(self, role: str, each: Pass) -> list[Setting]:
        if (role, each) not in self._settings:
            self._settings[role, each] = self._find(role, each)
        return self._settings[role, each]

    def _find(self, role: str, each: Pass) -> list[Setting]:
        if role in ("prompt", "negative"):
            return prompts_of(each, "positive" if role == "prompt" else "negative")
        if role in _OF_THE_LATENT:
            return shape_of(each, role, is_enlarged=self._has_later_pass)
        if role in _OF_THE_FILES:
            pipeline = each.pipeline
            loads = (*pipeline.models, *(use.load for use in pipeline.vaes))
            uses = (*(load.files[0] for load in loads), *pipeline.loras, *pipeline.controlnets)
            return self._of_files(role, uses, each.conditioning)
        sockets = each.inputs(role)
        if role not in _OF_THE_SAMPLER:
            nodes = (*each.model_path, *each.conditioning)
            sockets += [socket for node in nodes for socket in value_inputs(self.wires, node, role)]
        return [trace_setting(self.wires, role, socket) for socket in sockets]

    @cached_property
    def _has_later_pass(self) -> bool:
        return any(each.is_later for each in self.passes)

    def _anywhere(self, role: str) -> list[Setting]:
        nodes = self.wires.running
        if role in _OF_THE_FILES:
            return self._of_files(role, [use for n in nodes for use in self.flows.files.get(n.id, ())], nodes)
        return [
            trace_setting(self.wires, role, s) for node in nodes for s in value_inputs(self.wires, node, role)
        ]

    def _of_files(self, role: str, uses: Sequence[FileUse], nodes: Sequence[Node]) -> list[Setting]:
        """The settings that name or weigh files. A Power Lora Loader row holds the file and its strength in
        one value."""
        if role == "controlnet_strength":
            users = (node for node in nodes if "control" in node.type.lower())
            sockets = [socket for node in users for socket in value_inputs(self.wires, node, "strength")]
        elif role == "lora_strength":
            loras = (use for use in uses if use.file.folder == "loras")
            sockets = [Socket(u.node.id, (strength_inputs(u.node, u.input) or [u.input])[0]) for u in loras]
        else:
            sockets = [Socket(use.node.id, use.input) for use in uses if use.file.folder in _FOLDERS[role]]
        return [trace_setting(self.wires, role, socket) for socket in sockets]

    def _overriding(self, role: str, found: list[Setting]) -> list[Setting]:
        """The settings of nodes that override a role everywhere, such as a global seed."""
        nodes = (node for node in self._overriders if found and role_facts(node.type).overrides == role)
        return [
            trace_setting(self.wires, role, s) for node in nodes for s in value_inputs(self.wires, node, role)
        ]

    @cached_property
    def _overriders(self) -> list[Node]:
        return [node for node in self.graph if role_facts(node.type).overrides]

    def _prompts(self, side: Side, passes: list[Pass]) -> list[Setting]:
        role = ROLE_OF_SIDE[side]
        groups = [(each, found) for each in passes if (found := self._own_prompts(role, each))]
        if not groups:
            return self._loose_prompts(side) if all(each.is_remote for each in passes) else []
        lead = groups[0][1][0]
        # A later pass with a prompt of its own keeps it.
        groups = groups[:1] + [
            (each, found)
            for each, found in groups[1:]
            if not each.is_later or each.continues or are_alike(lead, found[0])
        ]
        settings = list(dict.fromkeys(setting for _, found in groups for setting in found))
        is_clear = all(each.continues or are_alike(lead, found[0]) for each, found in groups)
        return settings if is_clear else in_doubt(settings)

    def _own_prompts(self, role: str, each: Pass) -> list[Setting]:
        """A pass's prompts of one side. The positive encoder does not count as a negative where it is wired
        to both."""
        shared = {setting.socket for setting in self._of_pass("prompt", each)} if role == "negative" else ()
        return [setting for setting in self._of_pass(role, each) if setting.socket not in shared]

    def _loose_prompts(self, side: Side) -> list[Setting]:
        """Inputs that are named like a prompt, for a workflow with no sampler to trace back from."""
        nodes = (node for node in self.wires.running if not re.search("Overlay|Save|Show", node.type))
        sockets = (socket for node in nodes for socket in prompt_inputs(self.wires, node, side))
        names = ((socket, input_name(self.graph.nodes[socket.node], socket.input)) for socket in sockets)
        ours = (socket for socket, name in names if (side_of(name) or "positive") == side)
        settings = [typed_prompt(self.wires, socket, side, ROLE_OF_SIDE[side]) for socket in ours]
        return settings if all(are_alike(settings[0], other) for other in settings) else in_doubt(settings)


def _agree(one: Setting, other: Setting) -> bool:
    return one.place == other.place or (one.value is not None and one.value == other.value)
