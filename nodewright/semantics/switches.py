"""Which of its inputs a switch hands on, whatever its pack."""

import re
from collections.abc import Callable
from typing import Any, NamedTuple

from nodewright.graph.view import Link, Node
from nodewright.packs.roles import role_facts
from nodewright.semantics.names import input_name, usual_name
from nodewright.semantics.unnamed import is_unnamed

_SWITCH = re.compile(r"switch|branch|if.?else|\bif\b", re.IGNORECASE)
_POSITIONS = ("switch", "boolean", "bool", "cond", "condition", "select", "selector", "index", "input", "any")
_TRUE, _FALSE = re.compile(r"true|^tt_|^if$|^then$"), re.compile(r"false|^ff_|^else$")
_NUMBER = re.compile(r"\d{1,4}")


class Switch(NamedTuple):
    #: The input that holds its position. None where it takes the first that is connected.
    position: str | None
    branches: tuple[str, ...]
    #: The branches that it hands on: one for each output. None where the position is not known.
    chosen: tuple[str, ...] | None


def switch_of(node: Node, value: Callable[[str], Any], is_empty: Callable[[str], bool]) -> Switch | None:
    """`value` gives an input's value, and `is_empty` whether it gets a pipe with nothing in it."""
    if not (_SWITCH.search(node.type) or "on_true" in node.inputs or "on_false" in node.inputs):
        return None
    named = {input_name(node, name): name for name in node.inputs}
    position = next((named[wanted] for wanted in _POSITIONS if wanted in named), None)
    names = [name for name in node.inputs if name != position and not (position and is_unnamed(name))]
    wired = tuple(name for name in names if isinstance(node.inputs[name], Link))
    if position is None:
        if len(wired) < len(names) or not all(map(_NUMBER.search, wired)):
            return Switch(None, wired, None) if wired[1:] and any(map(is_unnamed, names)) else None
        first = min((name for name in wired if not is_empty(name)), key=_number, default=None)
        return Switch(None, wired, (first,) if first else ())
    at = value(position)
    on, off = _sides(node, names)
    if on or off:
        return Switch(position, on + off, (on if at else off) if isinstance(at, bool | int) else None)
    if numbered := tuple(name for name in names if _NUMBER.search(name)):
        chosen = tuple(name for name in numbered if type(at) is int and _number(name) == at)
        return Switch(position, numbered, chosen or None)
    called = tuple(name for name in wired if isinstance(at, str) and usual_name(name) == usual_name(at))
    return Switch(position, wired, wired if len(wired) == 1 else called or None) if wired else None


def _sides(node: Node, names: list[str]) -> tuple[tuple[str, ...], tuple[str, ...]]:
    endings = [re.compile(f"{re.escape(ending)}$") for ending in role_facts(node.type).branches]
    on, off = (tuple(n for n in names if side.search(n.lower())) for side in endings or (_TRUE, _FALSE))
    return on, off


def _number(name: str) -> int:
    return int(_NUMBER.findall(name)[-1])
