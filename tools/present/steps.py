"""A compound request as steps that depend on one another, shown while they are done."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Literal

from nodewright.text import Text, msg
from tools.runtime.events import NEWLINE, Part
from tools.runtime.orders import Choice, Order

State = Literal["waiting", "running", "done", "asked", "failed", "held", "stopped"]

STATES: dict[State, Text] = {
    "waiting": msg("waiting"),
    "running": msg("in progress"),
    "done": msg("done"),
    "asked": msg("waits for your answer"),
    "failed": msg("failed"),
    "held": msg("not done, as it needs a step that failed"),
    "stopped": msg("not done, as you stopped it"),
}
TITLE = msg("Plan")
_LINE = msg("{number}. {title}: {state}")
_RETRY = msg("Retry from step {number}")
_GO_ON = msg("Go on without it")


@dataclass
class Task:
    title: Text
    order: Order
    #: The places in the plan of the steps that must succeed first.
    needs: frozenset[int] = frozenset()
    state: State = "waiting"


@dataclass(frozen=True)
class TaskList(Part):
    steps: Sequence[Task]

    def orders(self) -> list[Order]:
        return [replace(step.order, step=place) for place, step in enumerate(self.steps)]

    def mark(self, place: int, state: State) -> None:
        """Set a step's state. A failure holds back the steps that depend on it, directly or not."""
        self.steps[place].state = state
        for step in self.steps[place + 1 :]:
            if any(self.steps[needed].state in ("failed", "held") for needed in step.needs):
                step.state = "held"

    def stop(self) -> None:
        for step in self.steps:
            if step.state in ("waiting", "running"):
                step.state = "stopped"

    @property
    def choices(self) -> list[Choice]:
        failed = [place for place, step in enumerate(self.steps) if step.state == "failed"]
        if not failed:
            return []
        retry = Choice(_RETRY.format(number=failed[0] + 1), self._orders_in(("failed", "held")), "rotate-cw")
        held = self._orders_in(("held",))
        return [retry, Choice(_GO_ON, held, "skip-forward")] if held else [retry]

    def _orders_in(self, states: Iterable[State]) -> tuple[Order, ...]:
        return tuple(step.order for step in self.steps if step.state in states)

    def plain(self) -> Text:
        lines = (
            _LINE.format(number=n, title=s.title, state=STATES[s.state]) for n, s in enumerate(self.steps, 1)
        )
        return Text.join([TITLE, *lines], NEWLINE)
