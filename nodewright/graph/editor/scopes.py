"""The uses of subgraphs in a file. Two nodes of one subgraph share a Canvas, but each has its own Scope."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

from nodewright.config.limits import MAX_EXPANDED_NODES, MAX_SUBGRAPH_DEPTH
from nodewright.errors import InputError
from nodewright.graph.editor.canvas import BYPASSED, MUTED, Canvas, Raw, list_at
from nodewright.text import msg

_CONTAINS_ITSELF = msg("The subgraph {name} contains itself.")
_TOO_DEEP = msg("Subgraphs are nested more than {limit} deep.")
_TOO_LARGE = msg("With its subgraphs unpacked, the workflow has more than {limit:,} nodes.")


@dataclass(eq=False)
class Scope:
    canvas: Canvas
    definitions: dict[str, Canvas]
    parent: "Scope | None" = None
    #: The subgraph node in the parent's canvas.
    host_id: str = ""
    prefix: str = ""
    _children: dict[str, "Scope"] = field(default_factory=dict)

    @classmethod
    def top(cls, document: Raw) -> "Scope":
        definitions = {str(raw["id"]): Canvas(raw, is_subgraph=True) for raw in subgraphs_of(document)}
        top = cls(Canvas(document, is_subgraph=False), definitions)
        _measure(top.canvas, definitions, {}, ())
        return top

    @property
    def host(self) -> Raw:
        return self.parent.canvas.nodes[self.host_id] if self.parent else {}

    @cached_property
    def uses(self) -> Counter[str]:
        """How many nodes of each type the file has, counting each subgraph once. For the top scope only."""
        canvases = [self.canvas, *self.definitions.values()]
        return Counter(node.get("type", "") for canvas in canvases for node in canvas.nodes.values())

    def file(self, definition: Raw) -> None:
        """Add a subgraph to the file. For the top scope only."""
        uses, canvas = self.uses, Canvas(definition, is_subgraph=True)
        self.canvas.raw["definitions"] = self.canvas.raw.get("definitions") or {}
        list_at(self.canvas.raw["definitions"], "subgraphs").append(definition)
        self.definitions[definition["id"]] = canvas
        uses.update(node.get("type", "") for node in canvas.nodes.values())

    def child(self, node_id: str) -> "Scope | None":
        """The inside of a node, if it is a subgraph."""
        definition = self.definitions.get(self.canvas.nodes[node_id].get("type", ""))
        if definition is None:
            return None
        if node_id not in self._children:
            self._children[node_id] = Scope(
                definition, self.definitions, self, node_id, f"{self.prefix}{node_id}:"
            )
        return self._children[node_id]

    def lineage(self) -> Iterator["Scope"]:
        """This scope, then those around it."""
        scope: Scope | None = self
        while scope:
            yield scope
            scope = scope.parent

    def walk(self) -> Iterator["Scope"]:
        """This scope and every one inside it whose nodes the editor sends.

        It heeds a subgraph node's mode only at the top. Further in, the nodes are sent with nothing using them."""
        yield self
        for node_id, node in self.canvas.nodes.items() if self.definitions else ():
            is_off = self.parent is None and node.get("mode") in (MUTED, BYPASSED)
            if not is_off and (child := self.child(node_id)):
                yield from child.walk()

    def locate(self, flat_id: str) -> "tuple[Scope, str] | None":
        """The scope and the local id of the node that the flat graph calls this."""
        if flat_id in self.canvas.nodes:
            return self, flat_id
        host_id, _, rest = flat_id.partition(":")
        child = self.child(host_id) if rest and host_id in self.canvas.nodes else None
        return child.locate(rest) if child else None

    def require(self, flat_id: str) -> "tuple[Scope, str]":
        found = self.locate(flat_id)
        if found is None:
            raise KeyError(flat_id)
        return found


def subgraphs_of(raw: Raw) -> Iterator[Raw]:
    for definition in (raw.get("definitions") or {}).get("subgraphs") or ():
        yield definition
        yield from subgraphs_of(definition)


def all_nodes(document: Raw) -> Iterator[Raw]:
    """The nodes of a file and of its subgraphs, each subgraph counted once."""
    for canvas in [document, *subgraphs_of(document)]:
        yield from filter(None, canvas.get("nodes") or ())


def _measure(
    canvas: Canvas,
    definitions: dict[str, Canvas],
    known: dict[Canvas, tuple[int, int]],
    around: tuple[Canvas, ...],
) -> tuple[int, int]:
    """Its nodes and depth once unpacked, worked out without unpacking: a small file can stand for billions."""
    if canvas in around:
        raise InputError(_CONTAINS_ITSELF.format(name=canvas.raw.get("name")))
    if canvas not in known and len(around) <= MAX_SUBGRAPH_DEPTH:
        inner = [definitions[n["type"]] for n in canvas.nodes.values() if n.get("type") in definitions]
        measures = [_measure(definition, definitions, known, (*around, canvas)) for definition in inner]
        depth = max((depth + 1 for _, depth in measures), default=0)
        known[canvas] = len(canvas.nodes) + sum(size for size, _ in measures), depth
    if canvas not in known or len(around) + known[canvas][1] > MAX_SUBGRAPH_DEPTH:
        raise InputError(_TOO_DEEP.format(limit=MAX_SUBGRAPH_DEPTH))
    if known[canvas][0] > MAX_EXPANDED_NODES:
        raise InputError(_TOO_LARGE.format(limit=MAX_EXPANDED_NODES))
    return known[canvas]
