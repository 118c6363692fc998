"""The nodes that an answer may link to."""

from nodewright.graph.annotations import drawn_nodes
from tools.canvas.tabs import is_same_workflow, ties
from tools.runtime.editor import TabNodes
from tools.runtime.workbench import Workbench


def nodes_in_editor(bench: Workbench) -> TabNodes | None:
    """Those of the editor's tab that holds the current workflow, without any that have not landed there."""
    if (current := bench.state["snapshot"]) is None:
        return None
    tabs = {
        tab: tie.snapshot
        for tab, tie in ties(bench).items()
        if is_same_workflow(bench, tie.snapshot, current)
    }
    if not tabs:
        return None
    tab = bench.canvas.tab if bench.canvas and bench.canvas.tab in tabs else next(reversed(tabs))
    workflow = bench.workflow if tabs[tab] == current else bench.on_canvas(tabs[tab])
    names = {n.id: (n.title or workflow.graph.title(n.id), n.type) for n in drawn_nodes(workflow).values()}
    return TabNodes(tab, names)
