"""Keeps an edit's answer short in the narrow sidebar, whose tab already counts the problems."""

from collections.abc import Sequence

from nodewright.rules.base import Problem
from tools.runtime.workbench import Workbench

_LISTED = "listed_problems"


def repeated(bench: Workbench, problems: Sequence[Problem]) -> list[Problem]:
    """Those that the last report on this tab had too, if this turn changed the workflow and was no repair."""
    if bench.canvas is None:
        return []
    keys = {f"{bench.canvas.tab} {problem.key}": problem for problem in problems}
    listed = bench.chat.get_state(_LISTED, [])
    bench.chat.set_state(_LISTED, list(keys))
    is_only_edited = (
        bench.baseline and bench.baseline.id != bench.state["snapshot"] and not bench.ledger.rounds
    )
    return [problem for key, problem in keys.items() if key in listed] if is_only_edited else []
