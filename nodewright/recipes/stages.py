"""Finds the parts of a graph by what they do, whichever nodes do it."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

from nodewright.families import Family
from nodewright.graph.view import Graph, Link, Node, Socket
from nodewright.install_facts import InstallFacts
from nodewright.semantics import Pipeline, family_of_workflow, pipelines
from nodewright.semantics.flow import Flows

_SAMPLER_PARTS = ("GUIDER", "SIGMAS", "SAMPLER", "NOISE")
_POSITIVE_INPUTS = ("positive", "conditioning", "cond1")
_EDIT_NODES = ("ReferenceLatent", "InstructPixToPixConditioning")


def feeders(flows: Flows, node: Node) -> Iterator[tuple[str, Link]]:
    """A node's links, less the side of a switch that is off."""
    position = flows.value(node, "switch")
    off = {True: "on_false", False: "on_true"}[position] if isinstance(position, bool) else None
    return ((name, link) for name, link in node.links() if name != off and link.node in flows.graph.nodes)


def along(flows: Flows, node: Node, *kinds: str) -> list[Node]:
    """The node and all that feeds it by wires of these types, or of any, nearest first."""
    found = {node.id: node}
    queue = [node]
    for current in queue:
        for _, link in feeders(flows, current):
            if link.node not in found and (not kinds or flows.graph.output_type(link) in kinds):
                found[link.node] = flows.graph.nodes[link.node]
                queue.append(found[link.node])
    return queue


@dataclass(frozen=True, eq=False)
class Stage:
    """One sampling pass."""

    flows: Flows
    pipeline: Pipeline

    @property
    def sampler(self) -> Node:
        return self.pipeline.sampler

    @property
    def family(self) -> Family | None:
        return self.pipeline.family

    @property
    def model_name(self) -> str:
        return self.pipeline.model.name if self.pipeline.model else ""

    @cached_property
    def parts(self) -> list[Node]:
        """The sampler with its guider, scheduler and noise, where those are nodes of their own."""
        return along(self.flows, self.sampler, *_SAMPLER_PARTS)

    def socket(self, *names: str) -> Socket | None:
        return next((Socket(n.id, name) for n in self.parts for name in names if name in n.inputs), None)

    def link(self, *names: str) -> Link | None:
        socket = self.socket(*names)
        value = socket and self.flows.graph.nodes[socket.node].inputs[socket.input]
        return value if isinstance(value, Link) else None

    def value(self, *names: str) -> object:
        socket = self.socket(*names)
        return socket and self.flows.value(self.flows.graph.nodes[socket.node], socket.input)

    @property
    def positive(self) -> Socket | None:
        return self.socket(*_POSITIVE_INPUTS)

    @property
    def negative(self) -> Socket | None:
        return self.socket("negative")

    @property
    def vae(self) -> Link | None:
        graph = self.flows.graph
        links = (graph.nodes[use.socket.node].inputs[use.socket.input] for use in self.pipeline.vaes[::-1])
        later = (graph.nodes[node_id].inputs.get("vae") for node_id in graph.downstream([self.sampler.id]))
        return next((link for link in (*links, *later) if isinstance(link, Link)), None)

    @cached_property
    def conditioning(self) -> list[Node]:
        return along(self.flows, self.sampler, "GUIDER", "CONDITIONING")

    @cached_property
    def latents(self) -> list[Node]:
        """The nodes that its latent has passed through."""
        return along(self.flows, self.sampler, "LATENT")[1:]

    @property
    def continues(self) -> bool:
        """Whether it finishes what the pass before left noisy: a refiner, or Wan's low-noise model."""
        is_quiet = self.sampler.inputs.get("add_noise") in ("disable", False) or any(
            node.type == "DisableNoise" for node in self.parts
        )
        return is_quiet and any(node.id in self.flows.samplers for node in self.latents)

    @property
    def is_later(self) -> bool:
        return any(node.id in self.flows.samplers for node in along(self.flows, self.sampler)[1:])

    @property
    def edits_picture(self) -> bool:
        """Whether the model is shown a picture, and the prompt says what to do to it."""
        return any(
            node.type in _EDIT_NODES
            or (node.type.startswith("TextEncode") and any("image" in name for name, _ in node.links()))
            for node in self.conditioning
        )


def main_stages(flows: Flows, install: InstallFacts | None = None) -> list[Stage]:
    """The passes that make the result, earlier first. A helper such as a depth estimator is not among them."""
    graph = flows.graph
    every = pipelines(graph, install)
    running = [pipeline for pipeline in every if pipeline.sampler.id in graph.needed] or every
    family = family_of_workflow(graph, install)
    related = {family.id, *family.kin} if family else set()
    main = [p for p in running if p.family is None or p.family.id in related] or running
    return [Stage(flows, pipeline) for pipeline in [p for p in main if not retouches(p.sampler)] or main]


def retouches(sampler: Node) -> bool:
    """A face detailer or a tiled upscaler, which takes a finished picture and gives one."""
    return isinstance(sampler.inputs.get("image"), Link) and "latent_image" not in sampler.inputs


def enlargers(graph: Graph, first: Stage, last: Stage) -> list[Node]:
    """The nodes between two passes that scale the picture, by a factor or to a size."""
    between = set(graph.downstream([first.sampler.id])) & set(graph.upstream([last.sampler.id]))
    nodes = (node for node in graph if node.id in between and "scale" in node.type.lower())
    return [node for node in nodes if "scale_by" in node.inputs or "width" in node.inputs]


def result_sockets(graph: Graph) -> list[Socket]:
    """The inputs that take the finished pictures or frames. Previews count only where nothing is saved."""
    ends = [*graph.output_nodes, *(n for n in graph.of_type("CreateVideo") if n.id in graph.needed)]
    sockets = [
        Socket(node.id, name)
        for node in ends
        for name, link in node.links()
        if name in ("images", "image") and graph.output_type(link) == "IMAGE"
    ]
    return [s for s in sockets if "Preview" not in graph.nodes[s.node].type] or sockets
