"""What installed nodes can do in place of one that is not installed. All of it is offered, and none assumed."""

from nodewright.graph.view import Node
from nodewright.rules.base import Case
from nodewright.rules.stand_ins import stand_in_fixes
from nodewright.rules.swaps.swap import Swap

__all__ = ["Swap", "swaps_for"]


def swaps_for(case: Case, node: Node) -> list[Swap]:
    """Cheapest and most faithful first."""
    return [
        Swap("similar", fix.summary, (), fix.edits, fix.substitution) for fix in stand_in_fixes(case, node)
    ]
