"""Puts what a turn made on the canvas, and asks where that would overwrite the user's own work."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from typing import Literal

from nodewright.graph.diff import diff
from nodewright.graph.editor.merge import Conflict, merge
from nodewright.graph.workflow import Workflow
from nodewright.text import SPACE, Text, msg
from tools.canvas.tabs import Tie, fingerprint, tab_of, take_canvas, tie, ties
from tools.runtime.editor import Canvas, Editor, EditorError
from tools.runtime.errors import ToolError
from tools.runtime.events import Files, NotDone, Part, Report, Say
from tools.runtime.orders import Choice
from tools.runtime.tool import Reply, tool
from tools.runtime.workbench import Workbench

_TRIES, _MOST_NAMED = 3, 5

_NOT_YET = msg("This is not on the canvas yet.")
_ELSEWHERE = msg("It is for {name}, and another tab is open.")
_BUSY = msg("The canvas kept changing.")
_CLASH = msg("While I worked, you changed this too: {places}.")
_ON_TOP = msg("What you changed on the canvas meanwhile is kept.")
_NEW_TAB = msg("{name} is open in a new tab of the editor.")
_CLOSED = msg("The tab of {name} has been closed.")
_LEFT_OUT = msg("Left as you have it: {places}.")
_FROM_EARLIER = msg("From the earlier answer")
_NO_EDITOR = msg("That works only in ComfyUI's sidebar.")
_APPLY = msg("Apply it to {name}")
_KEEP_MINE = msg("Keep mine, apply the rest")
_TAKE_OURS = msg("Use Nodewright's there")
_OPEN_APART = msg("Open it in a new tab")


async def with_landing(bench: Workbench, parts: list[Part]) -> list[Part]:
    """Land the turn's workflow, and give the answer with what became of it."""
    said = await _land(bench)
    if isinstance(said, NotDone):
        # The report's buttons would act on the canvas, which is not what it shows.
        return [said, *(replace(part, choices=()) if isinstance(part, Report) else part for part in parts)]
    if bench.canvas and bench.has_workflow:
        parts = [_for_tab(part, bench.canvas.tab) for part in parts]
    return [said, *parts] if said and said not in parts else parts


def _for_tab(part: Part, tab: str) -> Part:
    if not (isinstance(part, Report | Files | Say) and part.choices):
        return part
    choices = [c._replace(orders=tuple(replace(order, tab=tab) for order in c.orders)) for c in part.choices]
    return replace(part, choices=choices)


async def land_early(bench: Workbench) -> None:
    """Before a run, which may take minutes. What does not fit is asked about when the turn ends."""
    if (said := await _land(bench)) and not isinstance(said, NotDone):
        bench.parts.append(said)


async def _land(bench: Workbench) -> Say | None:
    """Put the workflow on the canvas, unless it is there. Gives what the user should be told or asked."""
    editor, result = bench.editor, bench.state["snapshot"]
    if not (editor and bench.canvas and result):
        return None
    tab = await asyncio.to_thread(tab_of, bench, result)
    if tab and ties(bench)[tab].snapshot == result:
        return None
    try:
        return await (_onto(bench, editor, tab) if tab else _as_new(bench, editor))
    except EditorError as error:
        return _question(bench, tab, error.text)


async def _as_new(bench: Workbench, editor: Editor) -> Say | None:
    """Another workflow fills an empty canvas, and otherwise gets a tab of its own."""
    name, now = bench.state["file_name"], await editor.read()
    document = await asyncio.to_thread(bench.workflow.to_editor)
    filled = await editor.write(now, document, ()) if now.is_empty else None
    await _note_landed(bench, filled or await editor.open(name, document))
    return None if filled else Say(_NEW_TAB.format(name=name))


async def _onto(bench: Workbench, editor: Editor, tab: str) -> Say | None:
    known = ties(bench)[tab]
    base, ours = [await asyncio.to_thread(bench.on_canvas, id) for id in (known.snapshot, _current(bench))]
    for _ in range(_TRIES):
        now = await editor.read()
        if now.tab != tab:
            return _question(bench, tab, _ELSEWHERE.format(name=bench.state["file_name"]))
        theirs = await asyncio.to_thread(now.workflow, bench.catalog)
        merged = await asyncio.to_thread(merge, base, ours, theirs)
        if merged.conflicts:
            places = _places(merged.conflicts, theirs, ours, base)
            return _question(bench, tab, _CLASH.format(places=places), is_clash=True)
        marks = await asyncio.to_thread(_changed_nodes, theirs, merged.workflow)
        if after := await editor.write(now, merged.workflow.document, marks):
            is_edited = await asyncio.to_thread(fingerprint, bench, now) != known.fingerprint
            await _note_landed(bench, after, holds_more=is_edited)
            return Say(_ON_TOP) if is_edited else None
    return _question(bench, tab, _BUSY)


async def _note_landed(bench: Workbench, canvas: Canvas, *, holds_more: bool = False) -> None:
    now = "" if holds_more else await asyncio.to_thread(fingerprint, bench, canvas)
    await asyncio.to_thread(tie, bench, canvas.tab, Tie(_current(bench), now))
    bench.canvas = canvas


def _current(bench: Workbench) -> int:
    return bench.state["snapshot"] or 0


def _changed_nodes(before: Workflow, after: Workflow) -> list[str]:
    return list(dict.fromkeys(c.node for c in diff(before.graph, after.graph) if c.kind != "removed"))


def _places(conflicts: Sequence[Conflict], *versions: Workflow) -> Text:
    def place(conflict: Conflict) -> str:
        graphs = (each.graph for each in versions)
        graph = next((g for g in graphs if conflict.node in g.nodes or conflict.node in g.inactive), None)
        return (
            f"{graph.label(conflict.node) if graph else '#' + conflict.node} {conflict.input or ''}".strip()
        )

    return Text.join([*map(place, conflicts[:_MOST_NAMED]), *["…"] * (len(conflicts) > _MOST_NAMED)])


def _question(bench: Workbench, tab: str | None, why: Text, *, is_clash: bool = False) -> NotDone:
    choices = [Choice(_OPEN_APART, (open_apart.order(snapshot=_current(bench)),))]
    if tab:
        change = {"tab": tab, "base": ties(bench)[tab].snapshot, "result": _current(bench)}
        mine = Choice(_KEEP_MINE, (apply_to_canvas.order(**change),))
        ours = Choice(_TAKE_OURS, (replace(apply_to_canvas.order(**change, prefer="ours"), consented=True),))
        choices[:0] = (
            [mine, ours] if is_clash else [mine._replace(label=_APPLY.format(name=bench.state["file_name"]))]
        )
    return NotDone(Text.join([_NOT_YET, why], SPACE), choices)


@tool(msg("Apply to the canvas"))
async def apply_to_canvas(
    bench: Workbench, tab: str, base: int, result: int, prefer: Literal["theirs", "ours"] = "theirs"
) -> Reply:
    """Make on a tab's canvas, as it is now, the change that led from the snapshot `base` to `result`."""
    if bench.editor is None:
        raise ToolError(_NO_EDITOR)
    if (canvas := await bench.editor.switch_to(tab)) is None or canvas.is_empty:
        bench.say(_CLOSED.format(name=bench.chat.snapshot(result).file_name))
        return await open_apart(bench, snapshot=result)
    await take_canvas(bench, canvas)
    theirs, before, ours = (
        bench.workflow,
        *[await asyncio.to_thread(bench.on_canvas, id) for id in (base, result)],
    )
    merged = await asyncio.to_thread(merge, before, ours, theirs, prefer=prefer)
    await bench.commit(merged.workflow, [((), _FROM_EARLIER)])
    bench.reasons["", None] = _FROM_EARLIER
    if merged.conflicts and prefer == "theirs":
        return bench.say(_LEFT_OUT.format(places=_places(merged.conflicts, theirs, ours, before)))
    return _FROM_EARLIER


@tool(msg("Open in a new tab"))
async def open_apart(bench: Workbench, snapshot: int) -> Reply:
    """Make a snapshot a workflow of its own, which then gets its own tab."""
    found = await asyncio.to_thread(bench.chat.snapshot, snapshot)
    await bench.adopt(found.document, found.file_name)
    return _NEW_TAB.format(name=found.file_name)
