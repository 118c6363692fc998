"""Understands common requests, in English and Chinese, with no language model.

Short commands ("fix it", "run") are peeled off both ends of a message. What lies between goes whole to the
readers, since it may hold a prompt with commas and "and" of its own.
"""

import re
from collections.abc import Awaitable, Callable, Sequence
from typing import NamedTuple

from agents.intents.commands import command
from agents.intents.creating import read_create
from agents.intents.gist import gist
from agents.intents.history import read_history
from agents.intents.questions import read_question
from agents.intents.rewriting import read_rewrite
from agents.intents.sweeping import read_sweep
from agents.intents.trouble import read_error_report, read_trouble
from tools.advising import advise
from tools.base import Order
from tools.suggesting import offer_help
from tools.workbench import Workbench


class Understanding(NamedTuple):
    orders: Sequence[Order]
    #: The words that no rule could read.
    unclear: str = ""


#: Gives the orders that the words amount to and whatever of them it could not read, or None if they are not
#: its kind of request.
Reader = Callable[[str, Workbench], Awaitable[tuple[Sequence[Order], str] | None]]


_BREAK = r"[,;!?.](?!\S)|[，。；！？\n]|\b(?:and|then|also|afterwards)\b|然后|并且?|接着|(?<![图成行跑])之后|再(?=运行|跑|检查)"
_SEPARATOR = re.compile(rf"( *(?:(?:{_BREAK}) *)+)", re.IGNORECASE)
_ONLY_SHOWING = ("show_history", "compare_snapshots", "check_workflow", "explain", "propose_sweep")
_LONGEST_REQUEST, _SWEEP_CLAUSES = 4000, 6


async def _read_changes_and_sweep(words: str, bench: Workbench) -> tuple[Sequence[Order], str] | None:
    """Such as "add the LoRA, upscale, then run three seeds"."""
    for gap in list(_SEPARATOR.finditer(words))[-_SWEEP_CLAUSES:]:
        sweep = await read_sweep(words[gap.end() :], bench)
        if sweep and not sweep[1] and (changes := await read_rewrite(words[: gap.start()], bench)):
            return [*changes[0], *sweep[0]], changes[1]
    return None


READERS: tuple[Reader, ...] = (
    *(read_history, read_sweep, read_create, _read_changes_and_sweep),
    *(read_question, read_rewrite, read_trouble),
)


async def understand(request: str, bench: Workbench) -> Understanding:
    if orders := read_error_report(request):
        return Understanding(orders)
    if len(request) > _LONGEST_REQUEST:
        return Understanding((), request)
    if orders := await gist(request, bench, is_sure=True):
        return Understanding(orders)
    # Clauses stand at the even places, and what parts them at the odd ones.
    pieces = _SEPARATOR.split(request.strip())
    leading: list[Order] = []
    trailing: list[Order] = []
    while pieces and (found := command(pieces[0])) is not None:
        leading += found
        del pieces[:2]
    while pieces and (found := command(pieces[-1])) is not None:
        trailing[:0] = found
        del pieces[-2:]
    middle = await _read("".join(pieces), request, bench) if pieces else Understanding(())
    return Understanding(_without_repeats([*leading, *middle.orders, *trailing]), middle.unclear)


async def with_guesses(understood: Understanding, request: str, bench: Workbench) -> Understanding:
    """Where no model helps, the gist stands in for what the patterns could not read, or only had notes on."""
    tools = {order.tool for order in understood.orders}
    is_blank = bool(understood.unclear) and tools <= {offer_help.name}
    guessed = await gist(request, bench, is_sure=False) if is_blank or tools == {advise.name} else ()
    # A question that the notes answer is no reason to do anything.
    is_better = guessed and (is_blank or all(order.tool in _ONLY_SHOWING for order in guessed))
    return Understanding(guessed) if is_better else understood


async def _read(words: str, request: str, bench: Workbench) -> Understanding:
    # A question mark changes the meaning, so one that ended the message stays.
    mark = request.strip()[-1]
    words += mark if mark in "?？" and request.strip().endswith(words + mark) else ""
    for reader in READERS:
        if (found := await reader(words, bench)) is not None:
            return Understanding(*found)
    return Understanding((), words)


def _without_repeats(orders: list[Order]) -> list[Order]:
    return [order for index, order in enumerate(orders) if not index or order != orders[index - 1]]
