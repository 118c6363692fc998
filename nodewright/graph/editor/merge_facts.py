"""An editor document as a table of facts, so that two saves of it compare equal however they were written.

Every node is read as if switched on: bypassing one is then one fact, and not a change to all that it feeds.
"""

import copy
from collections.abc import Iterator, Mapping
from typing import Any, Literal, NamedTuple

from nodewright.graph.editor.canvas import BYPASSED, MUTED, Raw, is_everywhere
from nodewright.graph.editor.flatten import read_node
from nodewright.graph.editor.migration import Migration
from nodewright.graph.editor.scopes import Scope, all_nodes
from nodewright.graph.editor.tracer import Tracer
from nodewright.graph.editor.virtual import BROWSER_ONLY, PRIMITIVE
from nodewright.graph.view import Link, Node
from nodewright.graph.workflow import Workflow

#: The type of every subgraph node: a subgraph's id changes when one of its users gets a copy of its own.
SUBGRAPH = "(subgraph)"
ABSENT: Any = object()

_MODE = "nodewright_mode"


class Fact(NamedTuple):
    node: str
    #: An input's fact is a Link or a value. `primitive` is the id of the primitive node that is wired to it.
    kind: Literal["type", "mode", "input", "control", "primitive"]
    input: str | None = None


Facts = dict[Fact, Any]


class Version:
    """One of the three documents. `names` gives each node the name that it has in all three."""

    def __init__(self, workflow: Workflow) -> None:
        document = copy.deepcopy(workflow.to_editor())
        Migration(document, workflow.catalog)
        switch_on(document)
        self.catalog = workflow.catalog
        self.top = Scope.top(document)
        tracer = Tracer(workflow.catalog)
        self.places = {s.prefix + i: (s, i) for s in self.top.walk() for i in s.canvas.nodes}
        self.nodes = {flat_id: read_node(tracer, *place) for flat_id, place in self.places.items()}
        self.rename({flat_id: flat_id for flat_id in self.nodes})

    def rename(self, names: Mapping[str, str]) -> None:
        self.names = names
        self.ids = {name: flat_id for flat_id, name in names.items()}
        self.facts: Facts = {fact: value for flat_id in self.nodes for fact, value in self._facts_of(flat_id)}

    def raw(self, flat_id: str) -> Raw:
        scope, local_id = self.places[flat_id]
        return scope.canvas.nodes[local_id]

    def type_of(self, flat_id: str) -> str:
        scope, local_id = self.places[flat_id]
        return SUBGRAPH if scope.child(local_id) else self.nodes[flat_id].type

    def local_id(self, name: str) -> str:
        return self.places[self.ids[name]][1]

    def host(self, name: str) -> str:
        """The name of the subgraph node that holds a node; empty at the top."""
        return self.names.get(self.named(name).scope, "")

    def named(self, name: str) -> Node:
        return self.nodes[self.ids[name]]

    def is_carrier(self, name: str) -> bool:
        """Whether a node only hands on what reaches it, so that its wires are facts of those whom it feeds."""
        return self.named(name).type in BROWSER_ONLY

    def _facts_of(self, flat_id: str) -> Iterator[tuple[Fact, Any]]:
        name, node, kind = self.names[flat_id], self.nodes[flat_id], self.type_of(flat_id)
        yield Fact(name, "type"), kind
        yield Fact(name, "mode"), mode_of(self.raw(flat_id))
        # The values of these two are facts of the nodes that get them.
        for key, value in node.inputs.items() if kind not in (SUBGRAPH, PRIMITIVE) else ():
            is_link = isinstance(value, Link)
            yield Fact(name, "input", key), Link(self.names[value.node], value.slot) if is_link else value
            if node.controls.get(key, "fixed") != "fixed":
                yield Fact(name, "control", key), node.controls[key]
            if key in node.origins and self.nodes[node.origins[key].node].type == PRIMITIVE:
                yield Fact(name, "primitive", key), self.names[node.origins[key].node]


def switch_on(document: Raw) -> None:
    """Enable every node, keeping its mode for `switch_back`. A broadcaster stays off, as it has no wires."""
    for node in all_nodes(document):
        if node.get("mode") in (MUTED, BYPASSED) and not is_everywhere(node):
            node[_MODE], node["mode"] = node["mode"], 0


def switch_back(document: Raw) -> None:
    for node in all_nodes(document):
        if _MODE in node:
            node["mode"] = node.pop(_MODE)


def mode_of(node: Raw) -> int:
    mode = node.get(_MODE, node.get("mode"))
    return int(mode) if mode in (MUTED, BYPASSED) else 0


def set_mode(node: Raw, mode: int) -> None:
    node["mode" if is_everywhere(node) else _MODE] = mode
