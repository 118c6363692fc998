"""The nodes that an answer may link to."""

from nodewright.graph.annotations import drawn_nodes
from tools.canvas.tabs import tab_of, ties
from tools.runtime.editor import TabNodes
from tools.runtime.workbench import Workbench


def nodes_in_editor(bench: Workbench) -> TabNodes | None:
    """Those of the editor's tab that holds the current workflow, without any that have not landed there."""
    if (current := bench.state["snapshot"]) is None or (tab := tab_of(bench, current)) is None:
        return None
    landed = ties(bench)[tab].snapshot
    workflow = bench.workflow if landed == current else bench.on_canvas(landed)
    names = {n.id: (n.title or workflow.graph.title(n.id), n.type) for n in drawn_nodes(workflow).values()}
    return TabNodes(tab, names)
