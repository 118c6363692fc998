"""What travels along each wire: which loader it began at, and what was added on the way.

One pass over the graph, sources first. Each list is capped, so the work is linear in the graph's size.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from nodewright.families.identifying import identify
from nodewright.families.uses import FileUse, file_uses
from nodewright.graph.specs import ANY
from nodewright.graph.view import Graph, Link, Node, Socket
from nodewright.install_facts import InstallFacts

MOST_PER_WIRE = 32

T = TypeVar("T")

_FOLDERS_BY_KIND = {
    "MODEL": ("diffusion_models", "checkpoints"),
    "CLIP": ("text_encoders", "checkpoints"),
    "VAE": ("vae", "checkpoints"),
    "CONTROL_NET": ("controlnet",),
    "CLIP_VISION": ("clip_vision",),
    "IPADAPTER": ("ipadapter",),
    "STYLE_MODEL": ("style_models",),
}
_KINDS = {*_FOLDERS_BY_KIND, "CONDITIONING", "GUIDER", "LATENT"}
_KIND_BY_INPUT = {"model": "MODEL", "clip": "CLIP", "vae": "VAE"}
_KIND_BY_FOLDER = {"diffusion_models": "MODEL", "text_encoders": "CLIP", "vae": "VAE"}
# Patches under which a distilled model bears a high cfg.
_TAMES_CFG = re.compile(r"cfg|threshold|skim|guidance|tonemap|^APG$", re.I)
_MILD_CFG_PATCHES = ("CFGNorm", "CFGZeroStar")


class Load(NamedTuple):
    """A loader's output, with the files that make it."""

    link: Link
    files: tuple[FileUse, ...]

    @property
    def node(self) -> Node:
        return self.files[0].node

    @property
    def is_checkpoint(self) -> bool:
        return self.files[0].file.folder == "checkpoints"


class VaeUse(NamedTuple):
    socket: Socket
    load: Load


class Flow(NamedTuple):
    kind: str
    #: The loaders it began at: several after a merge, or behind a switch whose position is computed.
    loads: tuple[Load, ...] = ()
    loras: tuple[FileUse, ...] = ()
    #: In conditioning: the text encoders, the ControlNets, and the VAEs that encoded pictures for it.
    encoders: tuple[Load, ...] = ()
    controlnets: tuple[FileUse, ...] = ()
    vaes: tuple[VaeUse, ...] = ()
    #: In a latent: the nodes that made it, a sampler or else an empty latent or an encoder.
    makers: tuple[str, ...] = ()
    #: Whether a patch changes how cfg acts, or the patches are not certain.
    tames_cfg: bool = False


def _few(items: Iterable[T]) -> tuple[T, ...]:
    return tuple(islice(dict.fromkeys(items), MOST_PER_WIRE))


def merged(kind: str, flows: list[Flow]) -> Flow:
    if len(flows) <= 1:
        return flows[0]._replace(kind=kind) if flows else Flow(kind)
    return Flow(
        kind,
        _few(load for flow in flows for load in flow.loads),
        _few(lora for flow in flows for lora in flow.loras),
        _few(load for flow in flows for load in flow.encoders),
        _few(use for flow in flows for use in flow.controlnets),
        _few(use for flow in flows for use in flow.vaes),
        _few(maker for flow in flows for maker in flow.makers),
        any(flow.tames_cfg for flow in flows),
    )


class Flows:
    def __init__(self, graph: Graph, install: InstallFacts | None = None) -> None:
        self.graph = graph
        #: By node id, for the nodes that name any.
        self.files: dict[str, tuple[FileUse, ...]] = {}
        #: What each sampler gets, apart from its latent: the model's flow and the conditioning's in one.
        self.samplers: dict[str, Flow] = {}
        self._flows: dict[Link, Flow] = {}
        self._values: dict[Link, tuple[Socket, Any]] = {}
        identified = cache(lambda file: identify(file, install))
        slots: dict[str, list[Link]] = {}
        for link in graph.consumers:
            slots.setdefault(link.node, []).append(link)
        for node_id in graph.order:
            node = graph.nodes[node_id]
            if uses := tuple(file_uses(graph, node, identified)):
                self.files[node_id] = uses
            self._visit(node, slots.get(node_id, []))

    def into(self, node: Node, name: str) -> Flow | None:
        link = node.inputs.get(name)
        return self._flows.get(link) if isinstance(link, Link) else None

    def inputs(self, node: Node) -> dict[str, Flow]:
        return {name: self._flows[link] for name, link in node.links() if link in self._flows}

    def of_kind(self, kind: str) -> dict[Link, Flow]:
        return {link: flow for link, flow in self._flows.items() if flow.kind == kind}

    def setting(self, node: Node, name: str) -> tuple[Socket, Any]:
        """Where an input's value is kept, behind primitives and switches, and the value: None if computed."""
        value = node.inputs.get(name)
        own = Socket(node.id, name)
        return self._values.get(value, (own, None)) if isinstance(value, Link) else (own, value)

    def value(self, node: Node, name: str) -> Any:
        return self.setting(node, name)[1]

    def vae_uses(self, node: Node, inputs: Mapping[str, Flow]) -> tuple[VaeUse, ...]:
        vaes = ((name, flow) for name, flow in inputs.items() if flow.kind == "VAE" and "audio" not in name)
        return _few(VaeUse(Socket(node.id, name), load) for name, flow in vaes for load in flow.loads)

    def _visit(self, node: Node, outputs: list[Link]) -> None:
        inputs = self.inputs(node)
        if chosen := self._chosen_input(node):
            self._values[Link(node.id, 0)] = self.setting(node, chosen)
            if chosen in inputs:
                self._flows[Link(node.id, 0)] = inputs[chosen]
            return
        if _is_sampler(node, inputs):
            self.samplers[node.id] = self._guidance(node, inputs)
        flow_of: Callable[[str], Flow] = cache(lambda kind: self._flow(node, kind, inputs))
        for link in outputs:
            if (kind := self._kind(node, link, inputs)) in _KINDS:
                flow, files = flow_of(kind), self._own_files(node, kind)
                self._flows[link] = (
                    flow._replace(loads=(Load(link, files),)) if files and not flow.loads else flow
                )

    def _chosen_input(self, node: Node) -> str | None:
        """For a primitive or a switch: the input that it passes on."""
        if node.type.startswith("Primitive") and "value" in node.inputs:
            return "value"
        if "on_true" in node.inputs or "on_false" in node.inputs:
            position = self.value(node, "switch" if "switch" in node.inputs else "boolean")
            return ("on_true" if position else "on_false") if isinstance(position, bool) else None
        if node.type == "Any Switch (rgthree)":
            return min((name for name, _ in node.links()), default=None)
        if node.type == "ImpactSwitch" and type(number := self.value(node, "select")) is int:
            return f"input{number}"
        return None

    def _kind(self, node: Node, link: Link, inputs: Mapping[str, Flow]) -> str:
        spec = self.graph.spec(node)
        declared = [output.type for output in spec.outputs] if spec else node.saved_outputs
        if 0 <= link.slot < len(declared) and declared[link.slot] != ANY:
            return declared[link.slot]
        if spec is None:  # Not installed, and the API format saves no types: go by the names.
            named = (_KIND_BY_INPUT.get(socket.input) for socket in self.graph.consumers[link])
            loaded = (_KIND_BY_FOLDER.get(use.file.folder) for use in self.files.get(node.id, ()))
            return next(filter(None, named), None) or next(filter(None, loaded), ANY)
        kinds = {flow.kind for flow in inputs.values()}
        return kinds.pop() if len(kinds) == 1 and link.slot == 0 else ANY

    def _own_files(self, node: Node, kind: str) -> tuple[FileUse, ...]:
        uses = self.files.get(node.id, ())
        by_folder = (tuple(u for u in uses if u.file.folder == f) for f in _FOLDERS_BY_KIND.get(kind, ()))
        return next(filter(None, by_folder), ())

    def _flow(self, node: Node, kind: str, inputs: Mapping[str, Flow]) -> Flow:
        if kind == "GUIDER":
            return self._guidance(node, inputs)
        if kind == "CONDITIONING":
            return self._conditioning(node, inputs)
        if kind == "LATENT":
            return self._latent(node, inputs)
        same = [flow for flow in inputs.values() if flow.kind == kind]
        flow = merged(kind, same)
        if kind != "MODEL":
            return flow
        loras = (use for use in self.files.get(node.id, ()) if use.file.folder == "loras")
        tames = len(same) > 1 or (node.type not in _MILD_CFG_PATCHES and bool(_TAMES_CFG.search(node.type)))
        return flow._replace(loras=_few((*flow.loras, *loras)), tames_cfg=flow.tames_cfg or tames)

    def _conditioning(self, node: Node, inputs: Mapping[str, Flow]) -> Flow:
        parts = [Flow("", vaes=self.vae_uses(node, inputs))]
        for flow in inputs.values():
            if flow.kind == "CONDITIONING":
                parts.append(flow)
            elif flow.kind == "CLIP":
                parts.append(Flow("", encoders=flow.loads))
            elif flow.kind == "CONTROL_NET":
                parts.append(Flow("", controlnets=tuple(load.files[0] for load in flow.loads)))
            elif flow.kind == "LATENT" and node.type == "ReferenceLatent":
                parts.append(Flow("", vaes=flow.vaes))
        return merged("CONDITIONING", parts)

    def _guidance(self, node: Node, inputs: Mapping[str, Flow]) -> Flow:
        models = [flow for flow in inputs.values() if flow.kind in ("MODEL", "GUIDER")]
        return merged("GUIDER", [*models, self._conditioning(node, inputs)])

    def _latent(self, node: Node, inputs: Mapping[str, Flow]) -> Flow:
        spec = self.graph.spec(node)
        declared = spec.inputs if spec else {}
        # One that has lost a wire is a sampler all the same.
        if node.id in self.samplers or (
            "latent_image" in declared and ("steps" in declared or "sigmas" in declared)
        ):
            return Flow("LATENT", makers=(node.id,))
        own = Flow("LATENT", vaes=self.vae_uses(node, inputs))
        latents = [flow for flow in inputs.values() if flow.kind == "LATENT"]
        if not latents:
            return own._replace(makers=(node.id,))
        # A pack's node may convert between latent spaces, so nothing is known behind one.
        return merged("LATENT", [*latents, own]) if spec and spec.is_core else Flow("LATENT")


def _is_sampler(node: Node, inputs: Mapping[str, Flow]) -> bool:
    if "steps" not in node.inputs and "sigmas" not in node.inputs:
        return False
    kinds = {flow.kind for flow in inputs.values()}
    return "GUIDER" in kinds or ("MODEL" in kinds and ("CONDITIONING" in kinds or "positive" in node.inputs))
