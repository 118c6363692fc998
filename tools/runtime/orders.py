"""Tool calls that are asked for ahead of time, by a sentence or by a button."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from nodewright.rules.base import Area
from nodewright.text import Text


@dataclass(frozen=True)
class Order:
    """A call that the user has asked for. Its arguments are JSON values, so that it can be stored."""

    tool: str
    arguments: Mapping[str, Any] = field(default_factory=dict)
    #: The user was told what it costs or replaces, and pressed this very button. No model can set it.
    consented: bool = False
    #: The snapshot that it was offered for, if it makes no sense on another.
    snapshot: int | None = None
    #: Whose it is, where several specialists have the tool.
    area: Area | None = None
    #: Its place in the turn's plan.
    step: int | None = None
    #: In the sidebar: the editor's tab that its button was offered for.
    tab: str | None = None


class Choice(NamedTuple):
    """A button."""

    label: Text
    orders: tuple[Order, ...]
    #: A Lucide icon's name.
    icon: str | None = None
