"""What the agents share while they work on one message."""

import asyncio
from collections import deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from agents.model import Model
from nodewright.store import Message
from nodewright.text import Text
from tools.base import Order
from tools.events import Usage
from tools.plans import Plan
from tools.workbench import Workbench


class Handoff(NamedTuple):
    agent: str
    reason: Text


@dataclass
class Turn:
    bench: Workbench
    #: The user's own words, without any workflow that was pasted among them.
    request: str
    history: Sequence[Message] = ()
    model: Model | None = None
    #: What is still to be done, in order.
    agenda: deque[Order] = field(default_factory=deque)
    plan: Plan | None = None
    #: True while the request has a part that only the model can make sense of.
    is_open: bool = False
    #: The handoff that brought the present agent in.
    handoff: Handoff | None = None
    #: One line for each thing done so far, which is all that an agent learns of the others' work.
    done: list[str] = field(default_factory=list)
    agents: list[str] = field(default_factory=list)
    usage: Usage = field(default_factory=Usage)
    #: The present agent's work, which runs beside the AgentWorkflow's steps.
    visit: "asyncio.Task[Handoff | None] | None" = None
