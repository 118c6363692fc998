"""Every change to a workflow is a list of these. `Workflow.apply` checks and applies them."""

from dataclasses import dataclass, field
from typing import Any, Literal

from nodewright.graph.view import Control, Mode

#: The key of the record of values that lost their widget, in an editor node's properties or an API node's `_meta`.
SET_ASIDE = "Earlier values"


@dataclass(frozen=True, slots=True)
class SetValue:
    """Give an input a plain value, in place of its link if it has one."""

    node: str
    input: str
    value: Any
    #: For a seed: what the editor does to it after each run. None leaves that as it is.
    control: Control | None = None
    op: Literal["set"] = "set"


@dataclass(frozen=True, slots=True)
class Connect:
    """Feed an input from output number `slot` of the node `source`."""

    node: str
    input: str
    source: str
    slot: int = 0
    op: Literal["connect"] = "connect"


@dataclass(frozen=True, slots=True)
class Disconnect:
    node: str
    input: str
    op: Literal["disconnect"] = "disconnect"


@dataclass(frozen=True, slots=True)
class AddNode:
    """Add a node, with defaults for the values not given. Later edits of the list call it `alias`."""

    alias: str
    type: str
    values: dict[str, Any] = field(default_factory=dict)
    #: It goes beside this node, in the same subgraph.
    near: str | None = None
    title: str | None = None
    op: Literal["add"] = "add"


@dataclass(frozen=True, slots=True)
class RemoveNode:
    """Delete a node and its links."""

    node: str
    op: Literal["remove"] = "remove"


@dataclass(frozen=True, slots=True)
class ReplaceNode:
    """Change a node's type, keeping its id, its place, and the inputs that the new type shares."""

    node: str
    type: str
    values: dict[str, Any] = field(default_factory=dict)
    #: Old input name to new, for those that were renamed.
    inputs: dict[str, str] = field(default_factory=dict)
    #: Old output number to new. One that is not named goes to the new output of its type.
    outputs: dict[int, int] = field(default_factory=dict)
    op: Literal["replace"] = "replace"


@dataclass(frozen=True, slots=True)
class RefitNode:
    """Rewrite a node that was saved under another signature. It goes by the saved names, not by our reading."""

    node: str
    #: Its own, or its successor's.
    type: str
    #: All of them: a widget that is not named gets its default. None leaves the values as they are.
    values: dict[str, Any] | None = None
    controls: dict[str, Control] = field(default_factory=dict)
    #: Old input name to new, and old output number to new.
    inputs: dict[str, str] = field(default_factory=dict)
    outputs: dict[int, int] = field(default_factory=dict)
    #: The inputs that are gone, whose wires go too.
    cut: tuple[str, ...] = ()
    #: Values that have no widget now. The node keeps a record of them.
    set_aside: dict[str, Any] = field(default_factory=dict)
    op: Literal["refit"] = "refit"


@dataclass(frozen=True, slots=True)
class SetMode:
    """Bypass, mute or enable a node. The API format has no modes, so there the first two remove it."""

    node: str
    mode: Mode
    op: Literal["mode"] = "mode"


Edit = SetValue | Connect | Disconnect | AddNode | RemoveNode | ReplaceNode | RefitNode | SetMode
