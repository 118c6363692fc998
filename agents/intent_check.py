"""Checks a model's calls against the user's own words, so that what was not asked for waits for a click."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from agents.understanding import Understanding
from agents.understanding.clause import clauses_of
from agents.understanding.context import context_of, focus_of
from tools.runtime.orders import Order
from tools.runtime.workbench import Workbench

_LONGEST_READ = 4000
#: Tools that only show something, or that ask for a click themselves.
_HARMLESS = frozenset(
    """fit_memory keep_trying offer_sidebar
    search search_status explain advise show_settings continue_after create_workflow compose_workflow offer_help
    use_mcp_tool check_workflow show_plan list_missing diagnose_error write_forum_report show_history show_run
    export_script show_batch check_node ask_for_node
    propose_sweep show_sweep report_sweep export_archive compare_snapshots look_at_picture check_install""".split()  # noqa: SIM905
)
#: The lexicon's words that ask for a tool.
_ASKED_BY = {
    "run_workflow": "run show",
    "follow_result": "run reroll seed further upscale repair clean video use picture",
    "trial_run": "trial run check broken",
    "run_sweep": "sweep compare ab run try",
    "run_batch": "run batch all those resume retry",
    "undo": "undo restore back original",
    "send_to_comfyui": "send save",
    "unlock": "unlock",
}
_ONE_UNDO = ([{"tool": "undo"}], [{"tool": "undo", "answers": 1}])
#: These recipes take something away, so one of their words must have been said.
_TAKING_AWAY = "remove clear disable bypass mute off unwanted no replace instead"
_NAMED_BY = {
    "remove_lora": f"lora {_TAKING_AWAY}",
    "remove_part": f"part {_TAKING_AWAY}",
    "remove_dead_nodes": f"dead clean tidy {_TAKING_AWAY}",
    "switch_node": f"node node_id enable on {_TAKING_AWAY}",
    "model": "model family file port replace instead",
    "vae": "vae decoder file",
}


def has_effect(order: Order) -> bool:
    return order.tool not in _HARMLESS


class IntentCheck:
    def __init__(self, message: str, understood: Understanding, bench: Workbench) -> None:
        context = context_of(message[:_LONGEST_READ], bench)
        self.bench, self.understood = bench, understood
        #: The message, and the one before, which a short one may go on from.
        self.clauses, self.earlier = clauses_of(context.said), context.previous
        #: What the user asked to leave alone.
        self.kept = [what for order in understood.orders for what in order.arguments.get("keep", ())]
        #: Whether the reader, too, takes the message to ask for more than an answer.
        self.finds_effect = any(map(has_effect, understood.orders))
        subjects = {focus_of(each).subject for each in recipes_in(understood.orders)}
        #: Whether the message takes away, or regrets, what was just changed: an undo in other words.
        self.takes_back = (
            context.is_just_changed
            and subjects <= {each.subject for each in context.changed}
            and any(each.fits("request|remark removal|correction|worse !value") for each in self.clauses)
        )
        #: The model's calls that were let through, other than look-ups.
        self.taken: list[Order] = []

    @property
    def is_question(self) -> bool:
        """Whether the message only asks, supposes or thanks. "Could it be wider?" may well be a request."""
        return not (self.bench.conversation.question or self.finds_effect) and all(
            each.mood == "supposition"
            or (
                each.mood == "question"
                and (each.first("wh") or not each.first("can action direction command"))
            )
            or all(token.has("filler praise chat") for token in each.tokens)
            for each in self.clauses
        )

    def left_to_reader(self) -> list[Order]:
        """The reader's orders, less those of a kind that the model has seen to."""
        tools, kinds = {order.tool for order in self.taken}, [*map(_kind, recipes_in(self.taken))]
        left = []
        for order in self.understood.orders:
            if recipes := [each for each in recipes_in([order]) if _kind(each) not in kinds]:
                left.append(replace(order, arguments={**order.arguments, "recipes": recipes}))
            elif order.tool not in tools:
                left.append(order)
        return left

    def supports(self, order: Order, *, is_cautious: bool) -> bool:
        is_harmless = not has_effect(order) and not (is_cautious and self.understood.orders)
        if is_harmless or self._was_read(order):
            return True
        # Beside a paste, a change that the user's own words do not ask for is likely to be the paste's.
        is_ordered = any(c.mood == "request" and c.first("action direction command") for c in self.clauses)
        if self.bench.conversation.just_pasted and order.tool != "repair_workflow" and not is_ordered:
            return False
        # Undo does not lead back from another workflow.
        if is_cautious or self.is_question or (order.tool == "open_workflow" and self.bench.has_workflow):
            return False
        if order.tool == "undo" and self.takes_back and _parts(order) in _ONE_UNDO:
            return True
        if words := _ASKED_BY.get(order.tool):
            return self._asks_for(words)
        return all(map(self._allows, recipes_in([order])))

    def _was_read(self, order: Order) -> bool:
        """Whether the reader made the same of the message."""
        read = [part for each in self.understood.orders for part in _parts(each)]
        return all(part in read for part in _parts(order))

    def _asks_for(self, words: str) -> bool:
        """Whether the message has one of these words and no "don't", or has words that nothing accounts for."""
        if naming := [each for each in self.clauses if each.first(words)]:
            return any(each.mood != "negation" for each in naming)
        is_accounted_for = self.finds_effect and not self.understood.unread
        return not is_accounted_for and len(self.clauses) > sum(map(has_effect, self.taken[:1]))

    def _allows(self, recipe: Mapping[str, Any]) -> bool:
        words = _NAMED_BY.get(recipe["recipe"])
        if words and not any(each.first(words) for each in (*self.clauses, self.earlier)):
            return False
        numbers = [token.value for each in self.clauses for token in each.all("number")]
        read = (_amount(each) for each in recipes_in(self.understood.orders) if _kind(each) == _kind(recipe))
        is_stated = any(amount in numbers for amount in read) and not self.understood.unread
        return not is_stated or _amount(recipe) in (None, *numbers, *map(str, numbers))


def recipes_in(orders: Sequence[Order]) -> list[Mapping[str, Any]]:
    return [each for order in orders if order.tool == "apply_recipes" for each in order.arguments["recipes"]]


def _parts(order: Order) -> list[Mapping[str, Any]]:
    return recipes_in([order]) or [{"tool": order.tool, **{k: v for k, v in order.arguments.items() if v}}]


def _kind(recipe: Mapping[str, Any]) -> tuple[str, str]:
    return recipe["recipe"], recipe["name"] if recipe["recipe"] == "set" else ""


def _amount(recipe: Mapping[str, Any]) -> Any:
    """The number that it sets outright."""
    return recipe.get("value", recipe.get("strength")) if recipe.get("how", "to") == "to" else None
