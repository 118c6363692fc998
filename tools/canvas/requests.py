"""What the editor's offers and node menu ask for, as the button that would ask the same."""

import re
from collections.abc import Mapping

from nodewright.text import msg
from tools.run.last_run import repair_failure
from tools.runtime.orders import Choice
from tools.search.explanations import explain
from tools.search.next_nodes import continue_after
from tools.sweep.sweeps import propose_sweep
from tools.workflow.repairs import REPAIR

_ID = re.compile(r"[\w:-]{1,100}", re.ASCII)
# A label is kept as the user's own words, so it holds no sentence of a workflow's.
_ONE_WORD = re.compile(r"[a-z0-9][\w.]{0,39}", re.ASCII | re.IGNORECASE)
_LONGEST_NAME, _LONGEST_ERROR = 200, 30_000

_FIX = msg("Fix this workflow")
_FIX_FAILURE = msg("Fix the error of this run")
_EXPLAIN = msg("Explain node #{node}")
_CONTINUE = msg("What can follow node #{node}?")
_SWEEP = msg("Sweep {input} of node #{node}")
_SWEEP_A_VALUE = msg("Sweep a value of node #{node}")


def choice_for(request: Mapping[str, object]) -> Choice | None:
    """None for a request that is malformed or unknown. No order is consented: a click in the editor buys nothing."""
    match request:
        case {"verb": "fix"}:
            return _fix(request.get("job"), request.get("error"))
        case {"verb": "explain", "node": str(node)} if _ID.fullmatch(node):
            return Choice(_EXPLAIN.format(node=node), (explain.order(subject=f"#{node}"),))
        case {"verb": "continue", "node": str(node)} if _ID.fullmatch(node):
            return Choice(_CONTINUE.format(node=node), (continue_after.order(node=f"#{node}"),))
        case {"verb": "sweep", "node": str(node), "input": str(name)} if _ID.fullmatch(node):
            return _sweep(node, name)
    return None


def _fix(job: object, error: object) -> Choice | None:
    if not (isinstance(job, str | None) and isinstance(error, str | None)) or (
        job and not _ID.fullmatch(job)
    ):
        return None
    if not (job or error):
        return Choice(_FIX, (REPAIR,))
    text = (error or "")[:_LONGEST_ERROR].encode(errors="replace").decode()
    return Choice(_FIX_FAILURE, (repair_failure.order(job=job or "", error=text),))


def _sweep(node: str, name: str) -> Choice | None:
    if not (0 < len(name) <= _LONGEST_NAME and name.isprintable()):
        return None
    label = (
        _SWEEP.format(node=node, input=name)
        if _ONE_WORD.fullmatch(name)
        else _SWEEP_A_VALUE.format(node=node)
    )
    return Choice(label, (propose_sweep.order(input=f"{node}.{name}"),))
