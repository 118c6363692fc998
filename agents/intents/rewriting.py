"""Requests to change the workflow."""

import asyncio
from collections.abc import Sequence
from itertools import groupby

from nodewright.recipes.phrases import Locking, Wish, read_request
from tools.base import Order
from tools.locking import lock, unlock
from tools.rewriting import order_for
from tools.workbench import Workbench


async def read_rewrite(words: str, bench: Workbench) -> tuple[Sequence[Order], str] | None:
    reading = await asyncio.to_thread(read_request, words, bench.workflow if bench.has_workflow else None)
    return None if reading is None else (orders_for(reading.wishes), reading.unclear)


def orders_for(wishes: Sequence[Wish]) -> list[Order]:
    """Locks take effect where they stand in the sentence; what is merely to be left alone, throughout."""
    holds = [wish for wish in wishes if isinstance(wish, Locking) and wish.action == "hold"]
    keep = [hold.what for hold in holds if hold.what]
    orders: list[Order] = []
    for _, run in groupby(
        (wish for wish in wishes if wish not in holds), key=lambda w: isinstance(w, Locking)
    ):
        group = list(run)
        if recipes := [wish for wish in group if not isinstance(wish, Locking)]:
            orders.append(order_for(recipes, keep))
        orders += [
            (lock if w.action == "lock" else unlock).order(what=w.what)
            for w in group
            if isinstance(w, Locking)
        ]
    return orders or [order_for([])]
