"""What an answer shows of a sweep: its grid, and the form that sets one up."""

from collections.abc import Sequence
from dataclasses import dataclass

from nodewright.genlab import wording
from nodewright.genlab.cells import Cell
from nodewright.genlab.proposals import Vary
from nodewright.genlab.sweep import Sweep
from nodewright.graph.view import Graph
from nodewright.text import SPACE, Text, msg
from tools.runtime.events import NEWLINE, Part
from tools.runtime.orders import Choice

_CELL = msg("- Cell {number} ({label}): {facts}")
_MORE = msg("… and {count} more.", context="cells of a grid")
_MOST_LISTED, _LONGEST_LABEL = 12, 100


@dataclass(frozen=True)
class Grid(Part):
    sweep: Sweep
    choices: Sequence[Choice] = ()
    #: Each leaves an argument open, for the grid to fill: `adopt` and `refine` a cell, `reference` a file.
    controls: dict[str, Choice] | None = None
    #: While it runs: what is still to come.
    outlook: Text | None = None
    #: Whether cells were run in this turn.
    is_fresh: bool = False

    def plain(self) -> Text:
        sweep = self.sweep
        head = Text.join(
            [wording.title(sweep), Text.join([wording.tally(sweep), wording.footnote(sweep)], SPACE)], NEWLINE
        )
        telling = dict.fromkeys([*sweep.leaders(), *sweep.having("failed")[:3], *sweep.cells])
        listed = sorted(list(telling)[:_MOST_LISTED], key=lambda cell: cell.number)
        more = [_MORE.format(count=left)] if (left := len(sweep.cells) - len(listed)) else []
        return Text.join([head, *map(self._line, listed), *more], NEWLINE)

    def failures(self) -> list[tuple[Text, Text]]:
        """Each cause, with the cells that it befell."""
        by_cause: dict[Text, list[str]] = {}
        for cell in self.sweep.having("failed"):
            by_cause.setdefault(cell.why or Text.same(""), []).append(f"#{cell.number}")
        return [(Text.join(names), why) for why, names in by_cause.items()]

    def _line(self, cell: Cell) -> Text:
        figures = [
            Text.join([f.label, shown], Text.same(" "))
            for f in wording.FIGURES.values()
            if (shown := f.shown(cell))
        ]
        facts = cell.why or Text.join([*figures, *filter(None, [wording.flag_of(cell)])] or [wording.WAITING])
        return _CELL.format(
            number=cell.number, label=self.sweep.plan.label(cell.place)[:_LONGEST_LABEL], facts=facts
        )


@dataclass(frozen=True)
class SweepForm(Part):
    words: Text
    graph: Graph
    axes: Sequence[Vary]
    #: Its `axes` are left for the form to fill.
    submit: Choice

    def plain(self) -> Text:
        lines = (f"- {axis.input}: {', '.join(map(str, axis.values))}" for axis in self.axes)
        return Text.join([self.words, *lines], NEWLINE)
