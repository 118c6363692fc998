"""Where a request fits several nodes and exactly one of them is selected, it is for that one."""

from collections.abc import Sequence
from dataclasses import replace

from agents.understanding.clause import Clause
from agents.understanding.context import MessageContext
from agents.understanding.intents import Intent
from agents.understanding.pointing import meant_by, pointer_in
from nodewright.graph.view import Node
from nodewright.recipes import EditPrompt, SetSeed, SetSetting
from tools.canvas.selection import the_selected
from tools.runtime.orders import Order
from tools.sweep.sweeps import propose_sweep, run_sweep
from tools.workflow.node_names import ask_for_node


def narrowed(intent: Intent, clause: Clause, context: MessageContext) -> Intent:
    pointer = pointer_in(clause, context)
    named = meant_by(pointer, clause, context) if pointer and pointer.has("definite") else ()
    if pointer and pointer.has("definite") and not named and getattr(intent, "tool", "") == run_sweep.name:
        return ask_for_node.order()
    if not (named or context.selected) or (context.said.fits("everywhere") and not named):
        return intent
    match intent:
        case SetSetting(name=role, node="", stage="all") if node := _one_with(role, context):
            return replace(intent, node=node)
        case SetSeed(value=int(seed)) if node := _one_with("seed", context):
            return SetSetting("seed", seed, node=node)
        case EditPrompt(which=""):
            return _in_one_prompt(intent, context.pointed_at or named, context)
        case Order(tool=run_sweep.name, arguments={"axes": list(axes)}):
            return run_sweep.order(axes=[{**a, "input": _swept(a["input"], named, context)} for a in axes])
        case Order(tool=propose_sweep.name) if numbers := _own_inputs(named, context):
            return propose_sweep.order(input=numbers[0])
    return intent


def _one_with(role: str, context: MessageContext) -> str | None:
    """The selected node, if it has one of several separate values of a role."""
    if (draft := context.draft) is None:
        return None
    settings = draft.settings(role)
    # Samplers that share one run of steps between them must agree on its length and its schedule.
    is_shared = role in ("steps", "scheduler") and any(stage.continues for stage in draft.stages)
    if is_shared or len({each.place or each.socket for each in settings}) < 2:
        return None
    nodes = (socket.node for each in settings for socket in (each.socket, each.place or each.socket))
    node = the_selected(nodes, context.selected)
    # A pass that starts from noise needs its denoise of 1.
    is_idle = role == "denoise" and any(s.value == 1 and s.socket.node == node for s in settings)
    return None if is_idle else node


def _in_one_prompt(edit: EditPrompt, named: Sequence[Node], context: MessageContext) -> EditPrompt:
    """Only words that point at a prompt can turn an edit to the other side."""
    if len(pointed := context.prompts_in(context.inside(named))) == 1:
        [(which, side)] = pointed.items()
        return replace(edit, which=which, side=side)
    is_by_words = edit.how in ("remove", "replace") and not context.selected_prompt_has(edit.old or edit.text)
    own = [
        node for node, side in context.prompts_in(context.bench.workflow.graph).items() if side == edit.side
    ]
    node = the_selected(own, context.selected) if own[1:] and not is_by_words else None
    return replace(edit, which=node) if node else edit


def _swept(name: str, named: Sequence[Node], context: MessageContext) -> str:
    if "." in name:
        return name
    holders = [node.id for node in named if context.holders(name, context.inside([node]))]
    node = next(iter(holders), named[0].id) if named and not holders[1:] else _one_with(name, context)
    return f"{node}.{name}" if node else name


def _own_inputs(nodes: Sequence[Node], context: MessageContext) -> list[str]:
    """Those that can be swept, a seed last."""
    found = [(node.id, name) for node in context.inside(nodes) for name, _ in node.values()]
    return [f"{node}.{name}" for node, name in sorted(found, key=lambda each: "seed" in each[1])]
