"""Understands a message with no language model: one tokenizer and one grammar, with each language's words as data."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from agents.understanding.batches import TAKING_MANY
from agents.understanding.clause import clauses_of
from agents.understanding.context import MessageContext, context_of
from agents.understanding.empty_chat import starts_with_a_job, ways_to_start
from agents.understanding.examples import route
from agents.understanding.intents import (
    Either,
    Hold,
    Intent,
    MessageReading,
    choice_for,
    orders_for,
    recipes_among,
)
from agents.understanding.lexicon import LANGUAGES_READ
from agents.understanding.prompts import with_texts
from agents.understanding.reader import read
from agents.understanding.remedies import ways_to_take
from nodewright.diagnosis.known_issues import described_issue
from nodewright.diagnosis.pastes import reports_error
from nodewright.recipes import EditPrompt
from nodewright.text import detect_language, msg
from tools.files import PictureUse, open_file
from tools.help import offer_help
from tools.run.diagnosis import diagnose_error
from tools.runtime.orders import Choice, Order
from tools.runtime.workbench import Workbench
from tools.search.creation import compose_workflow
from tools.search.know_how import advise
from tools.workflow.repairs import REPAIR
from tools.workflow.rewrites import apply_recipes, order_for

_LONGEST_MESSAGE, _LONGEST_ROUTED, _MOST_BUTTONS = 4000, 400, 4
_MOST_PLAIN_WORDS = 24
_PLAIN = {"set", "seed", "size", "length", "prompt", "weigh_lora", "weigh_part"}
_PLAIN |= {"faster", "less_memory", "tidy", "remove_dead_nodes"}
_REFERS_TO = {"pick": "+question", "undo": "+just_changed|original"}
_ANSWERS = ("show_settings", "advise", "explain", "search", "list_missing", "check_workflow", "check_node")
_ON_A_WORKFLOW = ("apply_recipes", "check_workflow", "list_missing", "show_plan")
_AS_A_REQUEST = msg("Also treat my message as a request")
_AS_THE_PROMPT = msg("Use it as the prompt")


class Understanding(NamedTuple):
    #: What it is sure of.
    orders: Sequence[Order] = ()
    #: Words that seem to ask for something, but were not understood.
    unread: str = ""
    #: Whether it is terse and every word is plain and accounted for, so that a model could add nothing.
    is_complete: bool = False
    #: Readings to show as buttons. They are never carried out unasked.
    nearest: Sequence[Choice] = ()


async def understand(message: str, bench: Workbench) -> Understanding:
    """`message` is the user's own words. What they pasted along with them is diagnosed, and never read."""
    pasted = bench.conversation.just_pasted
    if not pasted:
        understood = _with_described_fault(
            await asyncio.to_thread(_understand, message, bench), message, bench
        )
        return await asyncio.to_thread(_with_a_way_on, understood, message, bench)
    # Words before it tell what was done ("I set 50 steps and got this"). Those after it may name a remedy.
    own = await asyncio.to_thread(_understand, pasted.remark if bench.has_workflow else "", bench)
    if own.is_complete and any(order.tool == apply_recipes.name for order in own.orders):
        return own
    return Understanding([diagnose_error.order(report=pasted.text)], is_complete=True)


def _with_a_way_on(understood: Understanding, message: str, bench: Workbench) -> Understanding:
    """In an empty chat, a wish or a plain picture that was not understood gets buttons."""
    if bench.has_workflow:
        return understood
    context = context_of(message[:_LONGEST_MESSAGE], bench)
    if not (ways := ways_to_start(context, understood.orders)):
        return understood
    # Who speaks of its workflow must learn that it has none.
    files = bench.conversation.attachments[-1:] * context.said.fits("workflow")
    orders = [open_file.order(file=each.id, as_workflow=True) for each in files]
    return Understanding(orders, "" if orders else message, nearest=ways)


def _with_described_fault(understood: Understanding, message: str, bench: Workbench) -> Understanding:
    """A known fault is explained. Words that describe it can look like a change, so a change is only offered."""
    if (understood.is_complete and bench.has_workflow) or starts_with_a_job(understood.orders):
        return understood
    needs_workflow = any(o == REPAIR or o.tool in _ON_A_WORKFLOW for o in understood.orders)
    is_followed = understood.orders and not understood.unread and (bench.has_workflow or not needs_workflow)
    is_described = len(message) <= _LONGEST_ROUTED and described_issue(message)
    if not (is_described or (reports_error(message) and not is_followed)):
        return understood
    repair = [order for order in understood.orders if order == REPAIR and bench.has_workflow]
    others = tuple(order for order in understood.orders if order != REPAIR and bench.has_workflow)
    offer = [Choice(_AS_A_REQUEST, others)] if others else []
    return Understanding([diagnose_error.order(report=message), *repair], nearest=offer)


def _understand(message: str, bench: Workbench) -> Understanding:
    if len(message) > _LONGEST_MESSAGE:
        return Understanding(unread=message)
    context = context_of(message, bench)
    reading = read(replace(context))
    orders, guesses = orders_for(reading.intents), list(map(choice_for, dict.fromkeys(reading.guesses)))
    if _is_foreign(message, reading.intents):
        return Understanding(unread=message, nearest=guesses[:_MOST_BUTTONS])
    is_idle = all(isinstance(each, Hold) or each == offer_help.order() for each in reading.intents)
    if is_idle and (taking := next((each for each in reading.unread if each.fits("taking_a_remedy")), None)):
        return Understanding(nearest=ways_to_take(taking, context)[:_MOST_BUTTONS])
    if reading.unread and is_idle and context.said.fits("a_description"):
        return Understanding(nearest=[Choice(_AS_THE_PROMPT, (order_for([EditPrompt(message.strip())]),))])
    if reading.unread and is_idle and len(message) <= _LONGEST_ROUTED:
        is_held = any(isinstance(each, Hold) for each in reading.intents)
        routed, offered = route(context, reading.unread, is_held=is_held)
        if routed:
            is_plain = routed == [REPAIR] and context.said.fits("broken ~0 !value|past|add")
            return Understanding(routed, "", is_plain, guesses[:_MOST_BUTTONS])
        guesses += offered
    doubts = [choice_for(each) for w in reading.intents if isinstance(w, Either) for each in w.options]
    # Beside something that was understood, a reason or a remark needs no answer, nor does more of a question.
    is_answered = any(order.tool in _ANSWERS for order in orders)
    needs_a_word = "seems_a_request !asks_on" if is_answered else "seems_a_request"
    unread = [each.words for each in reading.unread if not reading.intents or each.fits(needs_a_word)]
    is_half_answered = any(order.tool == advise.name for order in orders)
    is_whole = not (
        reading.unread or reading.is_loose or is_half_answered or doubts or Hold() in reading.intents
    )
    is_complete = is_whole and _is_plain(context, reading.intents) and _uses_every_word(context, reading)
    nearest = doubts or guesses[: _MOST_BUTTONS * bool(unread or is_half_answered)]
    return Understanding(orders, ", ".join(unread), is_complete, nearest)


def _is_foreign(message: str, intents: Sequence[Intent]) -> bool:
    """Japanese shares words with Chinese, and its "do not" would be missed. A new prompt may be in any language."""
    is_prompt = any(each.recipe == "prompt" for each in recipes_among(intents))
    return not is_prompt and detect_language(message) not in LANGUAGES_READ


def _is_plain(context: MessageContext, intents: Sequence[Intent]) -> bool:
    """Terse, and only commands and plain values: nothing that is built, picked by a name or told apart."""
    said, recipes = context.said, recipes_among(intents)
    if not intents:
        return not said.without("chat praise thanks break").tokens
    # The selection is no guess at a name.
    selected = {node.id for node in (*context.selected, *context.inside(context.selected))}
    is_plain = all(
        selected >= set(node.split(",")) if (node := getattr(each, "node", "")) else each.recipe in _PLAIN
        for each in recipes
    )
    is_plain &= all(getattr(each, "stage", "all") == "all" for each in recipes)
    # "The first one" and "undo that" are plain only right after the answer that they refer to.
    is_plain &= all(said.fits(_REFERS_TO.get(getattr(each, "tool", ""), "")) for each in intents)
    is_plain &= said.fits("text|colon") or not any(isinstance(each, EditPrompt) for each in recipes)
    return is_plain and len(said.tokens) <= _MOST_PLAIN_WORDS and not (recipes and said.fits("telling_apart"))


def _uses_every_word(context: MessageContext, reading: MessageReading) -> bool:
    """A word is accounted for if it only holds the sentence together, or if the reading would differ without it."""
    said = with_texts(context.said, context)
    meaningful = said.without("glue direction" if said.fits("to>amount") else "glue").tokens
    return all(
        read(replace(context, said=said.without([each]))).intents != reading.intents for each in meaningful
    )


async def asks_for_repair(message: str, bench: Workbench) -> bool:
    """Whether the words that came with a pasted error ask to have it mended."""
    context = await asyncio.to_thread(context_of, message[:_LONGEST_MESSAGE], bench)
    return any(each.fits("repair !negation") for each in clauses_of(context.said))


async def picture_use(message: str, bench: Workbench) -> PictureUse:
    """What a message wants of the picture that came with it."""
    intents = (await asyncio.to_thread(lambda: read(context_of(message[:_LONGEST_MESSAGE], bench)))).intents
    if any(isinstance(intent, Order) and intent.tool == compose_workflow.name for intent in intents):
        return "new_workflow"
    if any(isinstance(intent, Order) and intent.tool in TAKING_MANY for intent in intents):
        return "many"
    recipes = recipes_among(intents)
    if any(hasattr(each, "mask") for each in recipes):
        return "inpaint"
    if any(each.takes_picture or (each.is_job and not bench.has_workflow) for each in recipes):
        return "recipe"
    return "other" if recipes else "unsaid"
