"""The gist of a message that no exact pattern fits, from a few telling words.

A guess may be wrong, so none leads to a rewrite: each only shows something, or does what Undo or Stop takes back.
"""

import asyncio
import re
from collections.abc import Awaitable, Callable, Sequence

from agents.intents import cues
from agents.intents.sweep_axes import NUMERALS, loose_axes, numeral
from tools.base import Order
from tools.checking import check_workflow
from tools.continuing import continue_after
from tools.creating import create_workflow
from tools.explaining import explain
from tools.history import compare_snapshots, restore_snapshot, show_history
from tools.keeping import send_to_comfyui, undo
from tools.missing import list_missing
from tools.naming import node_in
from tools.repairing import REPAIR
from tools.reproducing import reproduce_run
from tools.running import run_workflow
from tools.searching import search
from tools.sweeping import propose_sweep, run_sweep
from tools.workbench import Workbench

Guess = Callable[[str, Workbench], Awaitable[Sequence[Order]]]


_VERSION = re.compile(rf"(?:\bv|version |snapshot |版本 ?|第 ?)({NUMERALS})(?! ?次)", re.IGNORECASE)
_RUN = re.compile(rf"\brun #?({NUMERALS})\b|第 ?({NUMERALS}) ?次", re.IGNORECASE)


async def _only_a_check(words: str, bench: Workbench) -> Sequence[Order]:
    return (
        [check_workflow.order()]
        if cues.keeps_hands_off(words) and cues.asks_for_a_look(words) and not re.search(r"\d", words)
        else []
    )


async def _missing(words: str, bench: Workbench) -> Sequence[Order]:
    is_about_parts = re.search(cues.PARTS, words, re.IGNORECASE) and not re.search(
        r"(?i)\.\w{3,11}\b|\b(?:fix|repair|replace|swap|substitute|convert|use)|[修换替]", words
    )
    return (
        [list_missing.order()]
        if bench.has_workflow and is_about_parts and cues.is_lacking(words) and not cues.is_a_gap(words)
        else []
    )


async def _next(words: str, bench: Workbench) -> Sequence[Order]:
    node = await node_in(bench, words) if cues.comes_next(words) and cues.wants_advice(words) else None
    return [continue_after.order(node=node)] if node else []


async def _node_explained(words: str, bench: Workbench) -> Sequence[Order]:
    node = (
        await node_in(bench, words)
        if cues.wants_explaining(words) and not cues.names_a_setting(words.lower().replace("ksampler", ""))
        else None
    )
    return [explain.order(subject=node)] if node else []


async def _ready_made(words: str, bench: Workbench) -> Sequence[Order]:
    is_sought = cues.KINDS["workflows"](words) and cues.is_ready_made(words) and cues.looks_for(words)
    return await _search(words, bench) if is_sought else []


async def _new_workflow(words: str, bench: Workbench) -> Sequence[Order]:
    is_wanted = (
        cues.starts_afresh(words)
        and re.search(rf"(?i){cues.FLOW}|something that", words)
        and not (cues.is_asked(words) or cues.looks_for(words))
    )
    return (
        [create_workflow.order(description=words)]
        if is_wanted and not re.search(r"(?i)\b(?:this|my) workflow", words)
        else []
    )


async def _first_workflow(words: str, bench: Workbench) -> Sequence[Order]:
    """With nothing open, a wish for a result is a wish for a workflow."""
    is_wanted = not bench.has_workflow and cues.wants_a_result(words) and not cues.is_negated(words)
    return [create_workflow.order(description=words)] if is_wanted else []


async def _search(words: str, bench: Workbench) -> Sequence[Order]:
    kind = next((kind for kind, is_named in cues.KINDS.items() if is_named(words)), "nodes")
    query = " ".join(cues.SEARCH_TALK.sub(" ", words).split())
    return [search.order(kind=kind, query=query)] if cues.looks_for(words) else []


async def _history(words: str, bench: Workbench) -> Sequence[Order]:
    versions = [str(numeral(number)) for number in _VERSION.findall(words)]
    if re.search(r"(?i)reproduc|replicat|recreate|exact(?:ly the)? same|redo run|复现|重现|一模一样", words):
        run = _RUN.search(words)
        # "Yesterday's run" is not known by that name, so the list is shown.
        return [reproduce_run.order(run=numeral(run[1] or run[2])) if run else show_history.order(of="runs")]
    if len(versions) > 1:
        return [compare_snapshots.order(snapshot=versions[0], other=versions[1])]
    if versions and re.search(r"(?i)restore|back|revert|return|load|恢复|[回退]到|还原", words):
        return [restore_snapshot.order(snapshot=versions[0])]
    if re.search(r"(?i)\b(?:runs|generations|renders)\b|运行记录|跑过|生成记录", words):
        return [show_history.order(of="runs")]
    is_listed = re.search(
        r"(?i)\b(?:versions|revisions?|snapshots|history|timeline)\b|历史|[几些]个?版|版本|记录", words
    )
    return [show_history.order()] if is_listed else []


async def _sweep(words: str, bench: Workbench) -> Sequence[Order]:
    if not (
        bench.has_workflow and cues.tries_several(words) and cues.names_a_setting(words)
    ) or cues.is_negated(words):
        return []
    if cues.is_asked(words) and not re.search(r"(?i)\b(?:try|run|test|show)\b|[试跑]", words):
        return []
    axes = await asyncio.to_thread(loose_axes, words, bench.workflow.graph)
    return [
        run_sweep.order(axes=[axis.model_dump(exclude_defaults=True) for axis in axes])
        if axes
        else propose_sweep.order()
    ]


async def _command(words: str, bench: Workbench) -> Sequence[Order]:
    if not bench.has_workflow:
        return []
    if cues.asks_for_a_look(words) and not cues.is_broken(words):
        return [check_workflow.order()]
    if (cues.is_broken(words) or cues.is_a_gap(words)) and not cues.is_about_the_picture(words):
        return [check_workflow.order() if cues.is_negated(words) else REPAIR]
    if cues.wants_explaining(words) and re.search(rf"(?i){cues.FLOW}|whole|thing|整个|这套|这张图", words):
        return [explain.order()]
    if cues.takes_back(words) and not re.search(
        r"(?i)\d|(?:n't|not|never|how (?:do i|to)) (?:undo|revert|go)|(?:不要|别|怎么)[撤退改]", words
    ):
        return [undo.order()]
    if cues.is_asked(words) or cues.is_negated(words):
        return []
    if cues.saves(words):
        return [send_to_comfyui.order()]
    # A wish that comes with it was not understood, and the run would not be the one that was asked for.
    return [REPAIR, run_workflow.order()] if cues.is_only_a_run(words) else []


#: Their words leave little doubt, and other readers would take a part of the sentence for a change.
_SURE: tuple[Guess, ...] = (_only_a_check, _missing, _next, _node_explained, _ready_made, _new_workflow)
_LIKELY: tuple[Guess, ...] = (_history, _sweep, _command, _search, _first_workflow)
_LONGEST_MESSAGE = 300


async def gist(message: str, bench: Workbench, *, is_sure: bool) -> Sequence[Order]:
    words = " ".join(message.replace("’", "'").split())
    if len(words) <= _LONGEST_MESSAGE and not cues.has_own_words(words):
        for guess in _SURE if is_sure else _LIKELY:
            if orders := await guess(words, bench):
                return orders
    return []
