"""Ties each workflow tab of the editor to a snapshot, and makes the open one a turn's workflow."""

import asyncio
import hashlib
import json
from collections.abc import Sequence
from typing import Any, NamedTuple

from nodewright.graph.workflow import Workflow
from nodewright.store import Snapshot
from nodewright.text import msg
from tools.runtime.editor import Canvas, Editor
from tools.runtime.errors import ToolError
from tools.runtime.orders import Order
from tools.runtime.workbench import Workbench
from tools.workflow.undo import note_saved

_TAB_GONE = msg("That button was for a workflow whose tab is closed, so nothing was done.")
_TIES = "canvas_tabs"
# What changes when nodes are only moved, resized, folded or clicked.
_LAYOUT = frozenset({"pos", "size", "order", "bounding", "flags"})


class Tie(NamedTuple):
    snapshot: int
    #: That of the canvas while it is this snapshot, layout apart. Empty if it holds more than that.
    fingerprint: str = ""


def ties(bench: Workbench) -> dict[str, Tie]:
    return {tab: Tie(*saved) for tab, saved in bench.chat.get_state(_TIES, {}).items()}


def tie(bench: Workbench, tab: str, to: Tie) -> None:
    bench.chat.set_state(_TIES, {**ties(bench), tab: to})


async def canvas_for(editor: Editor, orders: Sequence[Order]) -> Canvas:
    """A button works on the tab that its answer was about, whichever is open by now."""
    canvas = await editor.as_asked()
    if (tab := next((order.tab for order in orders if order.tab), canvas.tab)) == canvas.tab:
        return canvas
    if (own := await editor.switch_to(tab)) is None:
        raise ToolError(_TAB_GONE)
    return own


async def take_canvas(bench: Workbench, canvas: Canvas) -> None:
    """Work on the canvas as it is now. An empty one is no workflow."""
    bench.canvas = canvas
    bench.resume(None if canvas.is_empty else await asyncio.to_thread(_snapshot_of, bench, canvas))
    note_saved(bench)


def _snapshot_of(bench: Workbench, canvas: Canvas) -> Snapshot:
    """Moving nodes makes no new snapshot, so that buttons and the last run's findings still hold."""
    chat, known, now = bench.chat, ties(bench).get(canvas.tab), fingerprint(bench, canvas)
    if not (known and bench.baseline and is_same_workflow(bench, known.snapshot, bench.baseline.id)):
        bench.conversation.changes.clear()
    if known is None:
        name = canvas.file_name
        snapshot = chat.add_snapshot(
            canvas.workflow(bench.catalog).document, label=name, file_name=name, original=True
        )
    else:
        snapshot = chat.checkout(known.snapshot)
        if known.fingerprint != now:
            snapshot = bench.add_hand_edits(canvas.workflow(bench.catalog).document, snapshot.file_name)
    tie(bench, canvas.tab, Tie(snapshot.id, now))
    return snapshot


def tab_of(bench: Workbench, snapshot: int) -> str | None:
    """The tab that holds a version of this workflow: the turn's own, if several do."""
    tabs = [tab for tab, known in ties(bench).items() if is_same_workflow(bench, known.snapshot, snapshot)]
    return bench.canvas.tab if bench.canvas and bench.canvas.tab in tabs else next(reversed(tabs), None)


def is_same_workflow(bench: Workbench, first: int, second: int) -> bool:
    """Whether two snapshots are versions of one workflow."""
    return bench.chat.original_of(first).id == bench.chat.original_of(second).id


def fingerprint(bench: Workbench, canvas: Canvas) -> str:
    # The prompt is in it since a move can matter: Use Everywhere feeds the nodes that lie in its group.
    prompt = Workflow(canvas.document, bench.catalog).to_api()
    content = json.dumps([prompt, _without_layout(canvas.document)], sort_keys=True, default=str)
    return hashlib.sha256(content.encode()).hexdigest()


def _without_layout(graph: dict[str, Any]) -> list[Any]:
    """The editor also reorders its nodes, to bring one to the front, and gives one empty values as it shows a picture."""
    things = [*(graph.get("nodes") or ()), *(graph.get("groups") or ())]
    kept = ({key: value for key, value in each.items() if value and key not in _LAYOUT} for each in things)
    subgraphs = (graph.get("definitions") or {}).get("subgraphs") or ()
    rows = sorted(json.dumps(each, sort_keys=True) for each in kept)
    return [rows, graph.get("links"), *map(_without_layout, subgraphs)]
