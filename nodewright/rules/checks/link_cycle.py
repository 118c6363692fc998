from collections.abc import Iterator

from nodewright.graph.loops import loops
from nodewright.rules.base import Case, Finding, rule
from nodewright.text import Text

_MESSAGE = Text("These nodes feed one another in a loop: {nodes}.", "这些节点互相连成了环：{nodes}。")
_MAX_NAMED = 6


@rule("link-cycle", severity="error", area="link")
def link_cycle(case: Case) -> Iterator[Finding]:
    """Nodes feed one another in a loop, so none of them can start."""
    needed = {node.id for node in case.nodes}
    for loop in loops(case.graph):
        if needed.intersection(loop):
            yield Finding(
                loop[0], None, _MESSAGE.format(nodes=Text.join(map(case.graph.label, loop[:_MAX_NAMED])))
            )
