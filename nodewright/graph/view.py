"""The flat graph that ComfyUI would execute: a read-only view of a user's document."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Literal, NamedTuple, TypeVar, cast, get_args

from nodewright.graph.catalog import Catalog
from nodewright.graph.quirks import quirks_of
from nodewright.graph.specs import ANY, InputSpec, NodeSpec

Mode = Literal["active", "mute", "bypass"]
Control = Literal["fixed", "increment", "decrement", "randomize", "increment-wrap"]
CONTROLS = get_args(Control)

T = TypeVar("T")


class Link(NamedTuple):
    """One output of one node."""

    node: str
    slot: int


class Socket(NamedTuple):
    """One input of one node."""

    node: str
    input: str


class Gap(NamedTuple):
    """Why a wire that is drawn in the editor delivers nothing."""

    cause: Literal["muted", "bypassed", "dangling", "unset", "open"]
    #: The muted or bypassed node's id, or the name that no Set node has.
    subject: str = ""


@dataclass(slots=True)
class Node:
    id: str
    type: str
    #: Each is a Link or a plain value.
    inputs: dict[str, Any]
    title: str | None = None
    position: tuple[float, float] | None = None
    #: The editor's notes on the node: its pack (`cnr_id`, `aux_id`, `ver`) and download links (`models`).
    properties: Mapping[str, Any] = field(default_factory=dict)
    #: What the editor does to a seed-like input after each run.
    controls: dict[str, Control] = field(default_factory=dict)
    gaps: dict[str, Gap] = field(default_factory=dict)
    #: Where each value is kept, for those kept outside the node. Inputs with one origin change together.
    origins: dict[str, Socket] = field(default_factory=dict)
    #: The widget values as an editor file has them, by position.
    saved_values: tuple[Any, ...] | None = None
    #: The types of its sockets as an editor file has them; all that is known of a node that is not installed.
    saved_inputs: Mapping[str, str] = field(default_factory=dict)
    saved_outputs: tuple[str, ...] = ()
    mode: Mode = "active"
    #: The widget values by name, where the file has them so; it may hold names that the node no longer has.
    saved_named: Mapping[str, Any] | None = None
    saved_output_names: tuple[str, ...] = ()
    #: Where each wire comes from, by the name that its input was saved under, even if the editor would drop it.
    saved_links: Mapping[str, Link] = field(default_factory=dict)
    #: The saved inputs that anything is wired to, be it a primitive or a muted node, and those that are widgets.
    saved_wired: tuple[str, ...] = ()
    saved_widgets: tuple[str, ...] = ()

    @property
    def scope(self) -> str:
        """The id of the subgraph node that holds it; empty at the top."""
        return self.id.rpartition(":")[0]

    def links(self) -> Iterator[tuple[str, Link]]:
        return ((name, value) for name, value in self.inputs.items() if isinstance(value, Link))

    def values(self) -> Iterator[tuple[str, Any]]:
        return ((name, value) for name, value in self.inputs.items() if not isinstance(value, Link))


@dataclass(frozen=True, eq=False)
class Graph:
    """Node ids are the editor's: `57:3` is node 3 inside subgraph node 57."""

    nodes: Mapping[str, Node]
    catalog: Catalog
    #: Muted and bypassed nodes, which ComfyUI never sees.
    inactive: Mapping[str, Node] = field(default_factory=dict)
    #: Outputs whose wire ends in the open (at a reroute, a Get node, a subgraph's edge), with the scope
    #: of each such end.
    loose_ends: Mapping[Link, frozenset[str]] = field(default_factory=dict)

    def __iter__(self) -> Iterator[Node]:
        return iter(self.nodes.values())

    def derive(self, analysis: Callable[["Graph"], T]) -> T:
        """The result of an analysis that needs only the graph, computed once for all who ask."""
        if analysis not in self._derived:
            self._derived[analysis] = analysis(self)
        return cast(T, self._derived[analysis])

    @cached_property
    def _derived(self) -> dict[Callable[["Graph"], Any], Any]:
        return {}

    def spec(self, node: Node) -> NodeSpec | None:
        return self.catalog[node.type] if node.type in self.catalog else None  # noqa: SIM401 (no KeyError: faster)

    def input_specs(self, node: Node) -> Mapping[str, InputSpec]:
        spec = self.spec(node)
        return spec.inputs_for(node.inputs) if spec else {}

    def input_spec(self, node_id: str, name: str) -> InputSpec | None:
        return self.input_specs(self.nodes[node_id]).get(name)

    def title(self, node_id: str) -> str:
        """What the editor shows at the top of the node."""
        node = self.nodes.get(node_id) or self.inactive.get(node_id)
        if node is None:
            return "?"
        spec = self.spec(node)
        return node.title or (spec.display_name if spec else node.type) or "?"

    def label(self, node_id: str) -> str:
        return f"{self.title(node_id)} (#{node_id})"

    def link_label(self, link: Link) -> str:
        spec = self.spec(self.nodes[link.node]) if link.node in self.nodes else None
        output = spec.outputs[link.slot].name if spec and 0 <= link.slot < len(spec.outputs) else link.slot
        return f"{self.label(link.node)} · {output}"

    def of_type(self, *types: str) -> list[Node]:
        return [node for node in self if node.type in types]

    def source(self, node: Node, name: str) -> Node | None:
        """The node that feeds an input, if one does."""
        value = node.inputs.get(name)
        return self.nodes.get(value.node) if isinstance(value, Link) else None

    def outputs_of(self, node: Node) -> list[Link]:
        spec = self.spec(node)
        return [Link(node.id, slot) for slot in range(len(spec.outputs if spec else node.saved_outputs))]

    def output_type(self, link: Link) -> str | None:
        """What an output carries, following match types to their source. None: no such output."""
        known, passed = self._output_types, []
        while link not in known:
            known[link], feeder = self._declared_type(link)
            if feeder is None:
                break
            passed.append(link)
            link = feeder
        known.update(dict.fromkeys(passed, known[link] or ANY))
        return known[passed[0] if passed else link]

    @cached_property
    def _output_types(self) -> dict[Link, str | None]:
        return {}

    def _declared_type(self, link: Link) -> tuple[str | None, Link | None]:
        """An output's own type, and the link whose type it takes on, if there is one."""
        node = self.nodes.get(link.node)
        if node is None:
            return None, None
        spec = self.spec(node)
        if spec is None:
            return node.saved_outputs[link.slot] if 0 <= link.slot < len(node.saved_outputs) else ANY, None
        if not 0 <= link.slot < len(spec.outputs):
            return None, None
        output = spec.outputs[link.slot]
        return output.type, self._matched_feeder(node, output.match) if output.match else None

    def _matched_feeder(self, node: Node, match: str) -> Link | None:
        specs = self.input_specs(node)
        return next(
            (link for name, link in node.links() if name in specs and specs[name].match == match), None
        )

    @cached_property
    def consumers(self) -> Mapping[Link, list[Socket]]:
        """The inputs that each output feeds. An output that feeds nothing is absent."""
        found: dict[Link, list[Socket]] = {}
        for node in self:
            for name, link in node.links():
                found.setdefault(link, []).append(Socket(node.id, name))
        return found

    @cached_property
    def children(self) -> Mapping[str, list[str]]:
        found: dict[str, list[str]] = {node_id: [] for node_id in self.nodes}
        for link, sockets in self.consumers.items():
            found.get(link.node, []).extend(socket.node for socket in sockets)
        return found

    @cached_property
    def parents(self) -> Mapping[str, list[str]]:
        return {n.id: [link.node for _, link in n.links() if link.node in self.nodes] for n in self}

    @cached_property
    def output_nodes(self) -> list[Node]:
        return [node for node in self if (spec := self.spec(node)) and spec.is_output]

    @cached_property
    def needed(self) -> frozenset[str]:
        """The nodes that some output depends on: ComfyUI validates and runs only these."""
        return frozenset(self.upstream(node.id for node in self.output_nodes))

    def upstream(self, starts: Iterable[str]) -> list[str]:
        """These nodes and all that feeds them, nearest first."""
        return _reachable(starts, self.parents)

    def downstream(self, starts: Iterable[str]) -> list[str]:
        """These nodes and all that they feed, nearest first."""
        return _reachable(starts, self.children)

    @cached_property
    def order(self) -> list[str]:
        """Every node after those that feed it; nodes in or behind a loop come last."""
        waiting = {node_id: len(parents) for node_id, parents in self.parents.items()}
        ordered = [node_id for node_id, count in waiting.items() if count == 0]
        for node_id in ordered:
            for child in self.children[node_id]:
                waiting[child] -= 1
                if waiting[child] == 0:
                    ordered.append(child)
        return ordered + [node_id for node_id, count in waiting.items() if count > 0]

    def holder(self, node: Node, name: str) -> Socket:
        """Where to read or set an input's value: behind any Primitive nodes that pass it in."""
        socket, seen = Socket(node.id, name), {node.id}
        while (feeder := self.source(self.nodes[socket.node], socket.input)) and feeder.id not in seen:
            if not (quirks_of(feeder.type).is_primitive and "value" in feeder.inputs):
                break
            seen.add(feeder.id)
            socket = Socket(feeder.id, "value")
        return socket

    def value(self, node: Node, name: str) -> Any:
        """An input's plain value, looking behind Primitive nodes. None where it is computed or absent."""
        socket = self.holder(node, name)
        value = self.nodes[socket.node].inputs.get(socket.input)
        return None if isinstance(value, Link) else value


def is_within(node_id: str, other: str) -> bool:
    """Whether a node is that other one, or inside it."""
    return f"{node_id}:".startswith(f"{other}:")


def _reachable(starts: Iterable[str], neighbours: Mapping[str, list[str]]) -> list[str]:
    found = [start for start in dict.fromkeys(starts) if start in neighbours]
    seen = set(found)
    for node_id in found:
        for neighbour in neighbours[node_id]:
            if neighbour not in seen:
                seen.add(neighbour)
                found.append(neighbour)
    return found
