"""What travels along each wire: which loader it began at, and what was added on the way.

One pass over the graph, sources first. Each list is capped, so the work is linear in the graph's size.
"""

from collections.abc import Iterable, Mapping
from functools import cache
from itertools import islice
from typing import Any, NamedTuple, TypeVar

from nodewright.families.identification import identify
from nodewright.graph.install_facts import InstallFacts
from nodewright.graph.specs import ANY
from nodewright.graph.view import Graph, Link, Node, Socket
from nodewright.packs.roles import has_trait
from nodewright.semantics.model_files import FileUse, file_uses
from nodewright.semantics.names import is_model
from nodewright.semantics.outputs import Output
from nodewright.semantics.wires import Wires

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
_KINDS = {*_FOLDERS_BY_KIND, "CONDITIONING", "GUIDER", "LATENT", "LORAS"}
_KIND_BY_FOLDER = {"diffusion_models": "MODEL", "text_encoders": "CLIP", "vae": "VAE"}


class Load(NamedTuple):
    """A loader's output, with the files that make it."""

    link: Link
    files: tuple[FileUse, ...]
    #: Whether it leaves the loader inside a pipe, which is then what `link` carries.
    is_packed: bool = False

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
        self.wires = graph.derive(Wires)
        #: By node id, for the nodes that name any.
        self.files: dict[str, tuple[FileUse, ...]] = {}
        #: What each sampler gets, apart from its latent: the model's flow and the conditioning's in one.
        self.samplers: dict[str, Flow] = {}
        self._flows: dict[Output, Flow] = {}
        identified = cache(lambda file: identify(file, install))
        for node_id in graph.order:
            node = graph.nodes[node_id]
            if uses := tuple(file_uses(graph, node, identified)):
                self.files[node_id] = uses
            self._visit(node)

    def into(self, node: Node, name: str) -> Flow | None:
        source = self.wires.source(Socket(node.id, name))
        return self._flows.get(source) if isinstance(source, Output) else None

    def inputs(self, node: Node) -> dict[str, Flow]:
        """The flows into a node's own inputs, by input name."""
        return {name: flow for name in self.wires.live(node) if (flow := self.into(node, name))}

    def given(self, node: Node) -> dict[str, Flow]:
        """The flows into a node's own inputs, and those in the pipe that it takes."""
        if not self.wires.takes_pipe(node):
            return self.inputs(node)
        feeds = ((name, fed) for name, fed in self.wires.feeds(node) if not name.startswith("refiner_"))
        own = self.inputs(node)
        taken = {self.wires.source(Socket(node.id, name)) for name in own}
        return own | {
            f"pipe.{n}": self._flows[fed] for n, fed in feeds if fed in self._flows and fed not in taken
        }

    def of_kind(self, kind: str) -> dict[Link, Flow]:
        return {o.link: flow for o, flow in self._flows.items() if flow.kind == kind and not o.is_packed}

    def setting(self, node: Node, name: str) -> tuple[Socket, Any]:
        """Where an input's value is kept, behind constants and switches, and the value: None if computed."""
        own = Socket(node.id, name)
        source = self.wires.source(own)
        return (source, self.wires.value(node, name)) if isinstance(source, Socket) else (own, None)

    def value(self, node: Node, name: str) -> Any:
        """An input's value, typed in or computed. None if only a run can tell."""
        return self.wires.value(node, name)

    def vae_uses(self, node: Node, inputs: Mapping[str, Flow]) -> tuple[VaeUse, ...]:
        own = ((name, flow) for name, flow in inputs.items() if name in node.inputs)
        vaes = ((name, flow) for name, flow in own if flow.kind == "VAE" and "audio" not in name)
        return _few(VaeUse(Socket(node.id, name), load) for name, flow in vaes for load in flow.loads)

    def _visit(self, node: Node) -> None:
        inputs = self.given(node)
        if node.id in self.wires.samplers:
            self.samplers[node.id] = self._guidance(node, inputs)
        by_kind: dict[str, Flow] = {}
        for output in self.wires.made_by(node):
            if (kind := self._kind(output)) in _KINDS:
                flow = by_kind[kind] = by_kind.get(kind) or self._flow(node, kind, inputs)
                files = self._own_files(output, kind)
                load = Load(output.link, files, output.is_packed)
                self._flows[output] = flow._replace(loads=(load,)) if files and not flow.loads else flow

    def _kind(self, output: Output) -> str:
        if output.kind == ANY:  # Not installed, and the API format saves no types: go by its files.
            loaded = (_KIND_BY_FOLDER.get(use.file.folder) for use in self.files.get(output.node, ()))
            return next(filter(None, loaded), ANY)
        return "MODEL" if is_model(output.kind) else "LORAS" if "LORA" in output.kind else output.kind

    def _own_files(self, output: Output, kind: str) -> tuple[FileUse, ...]:
        uses = self.files.get(output.node, ())
        ours = [use for use in uses if ("refiner" in use.input) == ("refiner" in output.name)] or uses
        by_folder = (tuple(u for u in ours if u.file.folder == f) for f in _FOLDERS_BY_KIND.get(kind, ()))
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
        if kind not in ("MODEL", "LORAS"):
            return flow
        stacked = (use for given in inputs.values() if given.kind == "LORAS" for use in given.loras)
        own = (use for use in self.files.get(node.id, ()) if use.file.folder == "loras")
        tames = len(same) > 1 or (has_trait(node.type, "tames-cfg") and not has_trait(node.type, "keeps-cfg"))
        return flow._replace(loras=_few((*flow.loras, *stacked, *own)), tames_cfg=flow.tames_cfg or tames)

    def _conditioning(self, node: Node, inputs: Mapping[str, Flow]) -> Flow:
        parts = [Flow("", vaes=self.vae_uses(node, inputs))]
        for flow in inputs.values():
            if flow.kind == "CONDITIONING":
                parts.append(flow)
            elif flow.kind == "CLIP":
                parts.append(Flow("", encoders=flow.loads))
            elif flow.kind == "CONTROL_NET":
                parts.append(Flow("", controlnets=tuple(load.files[0] for load in flow.loads)))
            elif flow.kind == "LATENT" and has_trait(node.type, "carries-latent"):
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
