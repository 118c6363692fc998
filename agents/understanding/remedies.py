"""Reads "apply the fixes" and "put it on the canvas", which speak of what the last answer offered."""

from agents.understanding.clause import Clause
from agents.understanding.context import MessageContext
from agents.understanding.intents import Intent
from tools.history.memory import pick
from tools.install.plan_card import was_plan_shown
from tools.runtime.orders import Choice
from tools.workflow.repairs import REPAIR, repair_workflow
from tools.workflow.undo import send_to_comfyui


def read_taking(clause: Clause, context: MessageContext) -> list[Intent] | None:
    """The one button that is meant. Else fixes are the repair's, which also shows a plan again for its click."""
    meant = _buttons_meant(clause, context)
    if len(meant) == 1:
        return [pick.order(number=number) for number in meant]
    is_waiting = any(choice.orders[0].tool == "apply_to_canvas" for choice in meant.values())
    is_planned = not (meant or context.is_just_changed) and was_plan_shown(context.bench)
    return [REPAIR] if is_planned or (clause.fits("repair|plan") and not is_waiting) else None


def ways_to_take(clause: Clause, context: MessageContext) -> list[Choice]:
    """What to ask, where `read_taking` could not tell."""
    usual = [repair_workflow, *[send_to_comfyui] * (not context.bench.editor)]
    return [*_buttons_meant(clause, context).values()] or [Choice(t.title, (t.order(),)) for t in usual]


def _buttons_meant(clause: Clause, context: MessageContext) -> dict[int, Choice]:
    """By number. A change that waits for the canvas comes first, then whatever the words can mean."""
    if clause.fits("repair|plan"):
        others = ["choose_fix"] * clause.fits("!plan")
    else:
        # Right after a change, "the changes" are that one, and not what its report offers besides.
        others = ["apply_recipes", "place_node", "place_model"] * (not context.is_just_changed)
    offered = dict(enumerate(context.offer if clause.fits("+question") else (), 1))
    for tools in (["apply_to_canvas"], others):
        if found := {n: each for n, each in offered.items() if each.orders and each.orders[0].tool in tools}:
            return found
    return {}
