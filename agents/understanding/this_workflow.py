"""Reads the messages of lexicon/asking/, which only the open workflow or the last answer can settle."""

from agents.understanding.context import MessageContext
from agents.understanding.lexicon import LANGUAGES_READ
from agents.understanding.tokens import key_of
from agents.understanding.wish_words import find
from tools.history.memory import pick
from tools.history.snapshots import compare_snapshots
from tools.runtime.orders import Order
from tools.search.explanations import explain
from tools.search.know_how import advise
from tools.workflow.repairs import REPAIR


def read_about_workflow(context: MessageContext) -> list[Order] | None:
    said, chat = context.said, context.bench.chat
    words = said.words
    if not context.bench.has_workflow:
        return None
    if find("all_changes", words) and (current := chat.current()):
        return [compare_snapshots.order(snapshot=str(chat.original_of(current.id).id), other=str(current.id))]
    if find("its_passes", words):
        note = advise.order(question=words, topics=["high-low-noise"])
        return [explain.order(), *[note] * (said.pick("notes") == "high-low-noise")]
    return _own_model(context) if find("own_model", words) else None


def _own_model(context: MessageContext) -> list[Order]:
    """Only a click may swap a model, so its button is shown again, or else the plan that downloads least."""
    swaps = [
        number
        for number, choice in enumerate(context.offer, 1)
        if any(order.tool == "choose_fix" and order.consented for order in choice.orders)
    ]
    if len(swaps) == 1:
        return [pick.order(number=swaps[0])]
    return [REPAIR, Order("show_plan", {"prefer": "cheapest"})]


def read_label(context: MessageContext) -> list[Order] | None:
    """The words on a button of the last answer, typed out. A plain command such as "run it" needs no button."""
    said = context.said
    if not said.fits("+question !ask|not") or said.fits("run|repair|undo ~0 !technical"):
        return None
    typed = {
        key_of(said.words),
        key_of(said.trimmed("chat yes praise polite only break", "chat polite break").words),
    }
    fitting = [
        number
        for number, choice in enumerate(context.offer, 1)
        if (typed - {""}) & {key_of(choice.label.to(language)) for language in LANGUAGES_READ}
    ]
    return [pick.order(number=fitting[0])] if len(fitting) == 1 else None
