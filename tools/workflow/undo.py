"""Tools that go back to an earlier snapshot, or hand the workflow to ComfyUI."""

import asyncio
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import PurePosixPath
from random import Random
from typing import NamedTuple

from nodewright.comfyui import privacy
from nodewright.graph.diff import diff, folded
from nodewright.graph.editor.merge import merge
from nodewright.graph.edits import SetValue
from nodewright.graph.seeds import next_seeds
from nodewright.graph.workflow import Workflow
from nodewright.reading import dump
from nodewright.text import SPACE, Text, msg
from tools.run.records import recent_runs
from tools.runtime.errors import ToolError
from tools.runtime.events import NEWLINE, Preface
from tools.runtime.tokens import shortened
from tools.runtime.tool import Reply, tool
from tools.runtime.workbench import BY_HAND, REPLACED, Workbench

# For each snapshot that a turn ended on, the one that it began with: an undo takes back a whole answer.
_TURNS = "turn_starts"
_SAVED = "saved_snapshot"
_MOST_LINES, _VALUE_TOKENS, _NEW_NODE_TOKENS = 6, 20, 50
_RUNS_RECALLED = 20

_NOTHING_TO_UNDO = msg("There is nothing to undo: this is the workflow as you brought it.")
_UNDONE = msg("Undone")
_HAND_EDITS_KEPT = msg("What you changed by hand stays. Ctrl+Z on the canvas takes that back.")
_PARTLY_UNDONE = msg("Some of it you have since changed by hand, and that stays as you have it.")
_REOPENED = msg("Back at {name}, which {closed} had replaced.")
_WITH_SEED = msg("It has the seed of the last result.")
_SENT = msg(
    "Saved in ComfyUI as {name}. Open it from the Workflows panel (press W; refresh the list if need be)."
)


def note_turn(bench: Workbench) -> None:
    start, end = bench.baseline, bench.state["snapshot"]
    if start and end and end > start.id:
        bench.chat.set_state(_TURNS, {str(end): start.id, **bench.chat.get_state(_TURNS, {})})


def note_saved(bench: Workbench) -> None:
    """The current snapshot also exists outside this chat."""
    bench.chat.set_state(_SAVED, bench.state["snapshot"])


def is_unsaved(bench: Workbench) -> bool:
    return bench.has_workflow and bench.chat.get_state(_SAVED) != bench.state["snapshot"]


def change_lines(before: Workflow, after: Workflow) -> list[Text]:
    """The first few changes, wires last, so that a model knows what its call did."""
    lines, rows = [], sorted(folded(diff(before.graph, after.graph)), key=lambda row: row.kind == "link")
    for row in rows[:_MOST_LINES]:
        old, new = (shortened(side.en, _VALUE_TOKENS) for side in (row.before, row.after))
        change = shortened(row.after.en, _NEW_NODE_TOKENS) if row.kind == "added" else f"{old} -> {new}"
        lines.append(f"#{row.node} {row.input or row.title}: {change}")
    more = [f"… and {len(rows) - _MOST_LINES} more changes"] if rows[_MOST_LINES:] else []
    return [Text.same(line) for line in lines + more]


class _Span(NamedTuple):
    """The snapshots that an answer began with and ended on."""

    start: int
    end: int


def _spans(bench: Workbench) -> Iterator[_Span]:
    """Those of the answers that led to the current snapshot, latest first."""
    chat, current = bench.chat, bench.state["snapshot"]
    starts, by_hand = chat.get_state(_TURNS, {}), chat.get_state(BY_HAND, [])
    while current:
        start = (current not in by_hand and starts.get(str(current))) or chat.snapshot(current).parent_id
        if start and current not in by_hand:
            yield _Span(start, current)
        current = start


def previous_snapshot(bench: Workbench) -> int | None:
    """The snapshot before the last answer that changed the workflow."""
    return next((span.start for span in _spans(bench)), None)


def replaced_snapshot(bench: Workbench) -> int | None:
    """That of another workflow, if the current one has just taken its place."""
    replaced: int | None = bench.chat.get_state(REPLACED, {}).get(str(bench.state["snapshot"]))
    return replaced


@tool(msg("Undo"))
async def undo(bench: Workbench, to_original: bool = False, answers: int = 1) -> Reply:
    """Take back the last answer's changes, those of the last few `answers`, or with `to_original` all."""
    spans = await asyncio.to_thread(list, islice(_spans(bench), None if to_original else max(answers, 0)))
    if not spans:
        if to_original or not (replaced := replaced_snapshot(bench)):
            raise ToolError(_NOTHING_TO_UNDO)
        return await _reopen(bench, replaced)
    before, later = bench.workflow, [bench.state["snapshot"], *(span.start for span in spans[:-1])]
    has_hand_edits = later != [span.end for span in spans]
    await (_undo_around_hand_edits(bench, spans) if has_hand_edits else bench.restore(spans[-1].start))
    bench.reasons["", None] = _UNDONE
    return Text.join([_UNDONE, *await asyncio.to_thread(change_lines, before, bench.workflow)], NEWLINE)


async def _undo_around_hand_edits(bench: Workbench, spans: Sequence[_Span]) -> None:
    """Take back the answers, and keep what the user has changed on the canvas between and since."""

    def undone() -> tuple[int, bool]:
        workflow, is_whole = bench.workflow, True
        for span in spans:
            merged = merge(bench.on_canvas(span.end), bench.on_canvas(span.start), workflow)
            workflow, is_whole = merged.workflow, is_whole and not merged.conflicts
        earlier = bench.chat.checkout(spans[-1].start)
        return bench.add_hand_edits(workflow.document, earlier.file_name).id, is_whole

    snapshot, is_whole = await asyncio.to_thread(undone)
    await bench.restore(snapshot)
    bench.say(_HAND_EDITS_KEPT if is_whole else _PARTLY_UNDONE)


async def _reopen(bench: Workbench, snapshot: int) -> Text:
    closed = bench.state["file_name"]
    await bench.restore(snapshot)
    # The differences between two unrelated workflows are no list of changes.
    bench.baseline = await asyncio.to_thread(bench.chat.current)
    bench.parts.append(Preface(words := _REOPENED.format(name=bench.state["file_name"], closed=closed)))
    return words


@tool(msg("Send to ComfyUI"))
async def send_to_comfyui(bench: Workbench) -> Reply:
    """Save the current workflow in ComfyUI's workflow list, under a new name."""
    edits = await asyncio.to_thread(_shown_seeds, bench)
    content = await asyncio.to_thread(lambda: dump(bench.workflow.apply(edits).to_editor()))
    name = await privacy.send_workflow(await bench.server(), bench.chat, result_name(bench), content)
    note_saved(bench)
    return bench.say(Text.join([_SENT.format(name=name), *[_WITH_SEED] * bool(edits)], SPACE))


def _shown_seeds(bench: Workbench) -> list[SetValue]:
    """Edits that put in the seeds of the last result, unless the user has set others since."""
    chat, graph, current = bench.chat, bench.workflow.graph, bench.state["snapshot"] or 0
    runs = [*chat.latest_runs(_RUNS_RECALLED, snapshot_id=current), *recent_runs(chat, _RUNS_RECALLED)]
    run = next((run for run in runs if run.status == "done" and run.seeds), None)
    if (
        run is None
        or not run.snapshot_id
        or chat.original_of(run.snapshot_id).id != chat.original_of(current).id
    ):
        return []
    ran = Workflow(chat.snapshot(run.snapshot_id).document, bench.catalog).graph
    _, edits = next_seeds(graph, run.seeds, Random(), hold=True)
    return [
        edit
        for edit in edits
        if f"{edit.node}/{edit.input}" in run.seeds
        and edit.node in ran.nodes
        and ran.nodes[edit.node].inputs.get(edit.input) == graph.nodes[edit.node].inputs.get(edit.input)
    ]


def result_name(bench: Workbench) -> str:
    """The file name for a changed workflow. It differs from the original's, so saving cannot replace that."""
    return f"{PurePosixPath(bench.state['file_name']).stem.removesuffix('-nodewright')}-nodewright.json"
