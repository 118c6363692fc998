"""Understands a message with no language model: one tokenizer and one grammar, with each language's words as data."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

from agents.understanding.examples import route
from agents.understanding.reader import read
from agents.understanding.scene import scene_of
from agents.understanding.wishes import Either, Hold, choice_for, orders_for, recipes_among
from nodewright.diagnosis import parse_report
from nodewright.recipes import Inpaint
from tools.advising import advise
from tools.base import Choice, Order
from tools.creating import compose_workflow
from tools.diagnosing import diagnose_error
from tools.opening import PictureUse
from tools.repairing import REPAIR
from tools.workbench import Workbench

_LONGEST_MESSAGE, _LONGEST_ROUTED, _MOST_BUTTONS = 4000, 400, 4


class Understanding(NamedTuple):
    #: What it is sure of.
    orders: Sequence[Order] = ()
    #: Words that seem to ask for something, and came to nothing.
    unread: str = ""
    #: Whether every word is accounted for, so that a model could add nothing.
    is_complete: bool = False
    #: Readings to show as buttons. They are never carried out unasked.
    nearest: Sequence[Choice] = ()


async def understand(message: str, bench: Workbench) -> Understanding:
    if parse_report(message):
        return Understanding([diagnose_error.order(report=message)], is_complete=True)
    if len(message) > _LONGEST_MESSAGE:
        return Understanding(unread=message)
    return await asyncio.to_thread(_understand, message, bench)


def _understand(message: str, bench: Workbench) -> Understanding:
    scene = scene_of(message, bench)
    reading = read(scene)
    orders, guesses = (
        orders_for(reading.wishes),
        [choice_for(each) for each in dict.fromkeys(reading.guesses)],
    )
    if (
        reading.unread
        and all(isinstance(w, Hold) for w in reading.wishes)
        and len(message) <= _LONGEST_ROUTED
    ):
        routed, offered = route(scene, reading.unread, is_held=bool(reading.wishes))
        if routed:
            is_plain = routed == [REPAIR] and scene.said.fits("broken ~0")
            return Understanding(routed, "", is_plain, guesses[:_MOST_BUTTONS])
        guesses += offered
    doubts = [
        choice_for(each) for wish in reading.wishes if isinstance(wish, Either) for each in wish.options
    ]
    # Beside something that was understood, a reason or a remark needs no answer.
    unread = [each.words for each in reading.unread if not reading.wishes or each.fits("seems_a_request")]
    is_half_answered = any(order.tool == advise.name for order in orders)
    is_complete = not (reading.unread or reading.is_loose or is_half_answered or doubts)
    return Understanding(
        orders, ", ".join(unread), is_complete, doubts or guesses[: _MOST_BUTTONS * bool(unread)]
    )


async def picture_use(message: str, bench: Workbench) -> PictureUse:
    """What a message wants of the picture that came with it."""
    wishes = (await asyncio.to_thread(lambda: read(scene_of(message[:_LONGEST_MESSAGE], bench)))).wishes
    if any(isinstance(wish, Order) and wish.tool == compose_workflow.name for wish in wishes):
        return "new_workflow"
    if any(isinstance(wish, Inpaint) for wish in wishes):
        return "inpaint"
    recipes = recipes_among(wishes)
    return "recipe" if any(each.takes_picture for each in recipes) else "other" if recipes else "unsaid"
