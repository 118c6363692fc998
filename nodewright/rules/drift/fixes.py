"""Turns a reading into one fix, which says all that it moves and all that it leaves behind."""

from collections.abc import Iterator, Mapping
from typing import Any

from nodewright.graph.edits import AddNode, Connect, Edit, RefitNode, SetValue
from nodewright.graph.quirks import PRIMITIVES
from nodewright.graph.view import Node
from nodewright.rules.base import Case, Fix, Safety
from nodewright.rules.drift.added_nodes import borrowed_links, missing_loaders, row_edits
from nodewright.rules.drift.detection import Difference, difference
from nodewright.rules.drift.readings import Reading
from nodewright.rules.values import quoted
from nodewright.text import Text, msg

_SUCCESSOR = msg("Replace it with its successor, {type}")
_KEEPING = msg("keep {values}")
_REALIGN = msg("Move the values back: {values}")
_AS_THEY_ARE = msg("Keep the values where they are")
_FEED = msg("{name} now takes only a wire, so a new Primitive node gives it {value}")
_WIRE = msg("Move the wire from {old} to {new}, its new name")
_OUTPUT = msg("Move the wires of the output {name} to its new place")
_REMOVED = msg("the node no longer has {values}")
_UNPLACED = msg("no place was found for {values}")
_LOST = msg("the editor dropped what {names} was set to, so the default is used")
_CUT = msg("the wire of {names} is removed")
_SPLIT = msg("{names} move to nodes of their own, whose results are joined")
_BORROW = msg("{name}, which it now needs, comes from {source}")
_THEN = msg("; ")


def refit(case: Case, node: Node, reading: Reading, safety: Safety) -> Fix:
    changed, spec = difference(case.graph, node, reading), reading.spec
    is_replaced = spec.name != node.type
    # Only its old input names show an API node's age, so they must go once its wires have moved.
    is_api = node.saved_values is None and node.saved_named is None and not node.saved_outputs
    rewrites = is_replaced or bool(changed.values) or is_api or not (changed.wires or changed.outputs)
    feeders, unfed = _feeders(case, node, reading)
    # Where values are saved by name, one that no signature has is the pack's private data, and stays.
    old = reading.named.signature.spec.inputs if reading.named.signature else {}
    removed = {
        n: v for n, v in reading.removed.items() if is_replaced or n in old or not reading.named.is_as_read
    }
    unplaced = reading.unplaced | unfed | {f"#{n}": v for n, v in enumerate(reading.named.strays, start=1)}
    left = removed | unplaced if rewrites else {}
    # An output that stays where it is must keep its wires, whatever its name has become.
    outputs = reading.outputs if is_replaced else dict(changed.outputs)
    edit = RefitNode(
        node.id,
        spec.name,
        {n: v for n, v in changed.values.items() if n not in reading.socket_values} | reading.values
        if rewrites
        else None,
        reading.controls,
        reading.inputs if rewrites else dict(changed.wires),
        outputs,
        tuple(reading.cut),
        left,
    )
    parts = [*_moves(node, reading, changed, safety)]
    parts += [_REMOVED.format(values=_listed(removed))] if removed and rewrites else []
    parts += [_UNPLACED.format(values=_listed(unplaced))] if unplaced and rewrites else []
    parts += [_LOST.format(names=Text.join(reading.lost))] if reading.lost else []
    if reading.rows:
        parts.append(_SPLIT.format(names=Text.join(reading.cut)))
    elif reading.cut:
        parts.append(_CUT.format(names=Text.join(reading.cut)))
    borrowed = borrowed_links(case.graph, node, reading)
    parts += [_BORROW.format(name=n, source=case.graph.link_label(link)) for n, link in borrowed.items()]
    feeders += [Connect(node.id, name, *link) for name, link in borrowed.items()]
    for name, loader in missing_loaders(case.graph, node).items():
        parts.append(_BORROW.format(name=name, source=case.catalog[loader].display_name))
        feeders += [
            AddNode(alias := f"{node.id} {name}", loader, near=node.id),
            Connect(node.id, name, alias),
        ]
    edits = [edit, *feeders, *row_edits(case.graph, node, reading)]
    return Fix(Text.join(parts, _THEN), edits, "ask" if unfed else safety)


def _feeders(case: Case, node: Node, reading: Reading) -> tuple[list[Edit], dict[str, Any]]:
    """A Primitive node for each value whose widget became a socket, and the values that none can hold."""
    edits: list[Edit] = []
    unfed = {}
    for name, value in reading.socket_values.items():
        primitive, alias = PRIMITIVES.get(reading.spec.inputs[name].type, ""), f"{node.id} {name}"
        if primitive in case.catalog:
            edits += [
                AddNode(alias, primitive, {"value": value}, node.id, name),
                Connect(node.id, name, alias),
            ]
            control = node.controls.get(name) or reading.controls.get(name, "fixed")
            if control != "fixed" and case.catalog[primitive].inputs["value"].has_control:
                edits.append(SetValue(alias, "value", value, control))
        else:
            unfed[name] = value
    return edits, unfed


def _moves(node: Node, reading: Reading, changed: Difference, safety: Safety) -> Iterator[Text]:
    if reading.spec.name != node.type:
        yield _SUCCESSOR.format(type=reading.spec.display_name)
        yield from (
            [_KEEPING.format(values=_listed(reading.values))] if reading.values and safety == "ask" else ()
        )
        return
    moved = {name: value for name, value in changed.values.items() if name not in reading.socket_values}
    if moved or not changed:
        yield _REALIGN.format(values=_listed(moved)) if changed else _AS_THEY_ARE
    yield from (_FEED.format(name=n, value=quoted(value)) for n, value in reading.socket_values.items())
    yield from (_WIRE.format(old=old, new=new) for old, new in changed.wires.items())
    yield from (_OUTPUT.format(name=reading.spec.outputs[slot].name) for slot in changed.outputs.values())


def _listed(values: Mapping[str, Any]) -> Text:
    """Formats "name = value". A nameless value has a key such as "#1", and is shown alone."""
    return Text.join(
        quoted(value) if name.startswith("#") else Text.join([name, quoted(value)], Text.same(" = "))
        for name, value in values.items()
    )
