"""Concierge: reads each message, answers questions, and routes work to the other agents."""

import asyncio
from dataclasses import replace

from pydantic import PrivateAttr

from agents.base import Specialist, Steps
from agents.briefing import Ask
from agents.intent_check import IntentCheck
from agents.understanding import Understanding, asks_for_repair, picture_use, understand
from nodewright.diagnosis.pastes import COMPLAINT
from nodewright.semantics.media import medium_of
from tools.batch.inputs import is_container
from tools.canvas.landing import apply_to_canvas, open_apart
from tools.canvas.placing import place_model, place_node
from tools.external_mcp import remote_tools, use_mcp_tool
from tools.files import open_file, open_workflow, use_as_input
from tools.help import DID_YOU_MEAN, not_understood, offer_help
from tools.history.memory import pick
from tools.install.sidebar import install_sidebar, offer_sidebar
from tools.run.diagnosis import diagnose_error, is_diagnosable
from tools.run.last_run import open_job
from tools.run.vision import allow_pictures, has_picture_to_see, look_at_picture, must_ask
from tools.runtime.orders import Order
from tools.search.creation import compose_workflow, create_workflow, use_for_wish
from tools.search.explanations import explain
from tools.search.know_how import advice_for, advise
from tools.search.lookups import LOOKING
from tools.search.next_nodes import attach_continuation, continue_after
from tools.search.recommendations import search, search_status
from tools.search.templates import use_workflow
from tools.workflow.memory import fit_memory, take_memory_steps
from tools.workflow.node_names import ask_for_node
from tools.workflow.repairs import REPAIR, forget_substitutions
from tools.workflow.rewrites import apply_recipes
from tools.workflow.undo import send_to_comfyui, undo
from tools.workflow.values import show_settings

# A small model follows examples far better than rules. This text never varies, so a server reads it only once.
_SMALL_ROLE = """\
You help with a ComfyUI workflow. Answer a question in one or two sentences. For a change, call apply_recipes with \
one recipe, as in these examples:
more steps, say 30: {"recipe": "set", "name": "steps", "value": 30}
768 wide and 512 high: {"recipe": "size", "width": 768, "height": 512}
put a dog in it: {"recipe": "prompt", "how": "append", "text": "a dog"}
a boat, not a car: {"recipe": "prompt", "how": "replace", "old": "car", "text": "boat"}
no more rain: {"recipe": "prompt", "how": "remove", "text": "rain"}
try the anime LoRA: {"recipe": "add_lora", "name": "anime"}
the LoRA is too strong: {"recipe": "weigh_lora", "how": "plus", "strength": -0.2}
another take: {"recipe": "seed", "mode": "new"}
Write the one recipe that fits the request in place of RECIPE:
<tool_call>{"name": "apply_recipes", "arguments": {"recipes": [RECIPE]}}</tool_call>"""


class Concierge(Specialist):
    duty = "answers questions, finds nodes, models and workflows, opens, undoes, and saves in ComfyUI."
    role = """\
You are the Concierge: you answer questions and route work. Hand off at once: to Rewrite for any change, even if \
a run is to follow; to Debug for anything broken or missing, an error, a black picture, a check or a run; to Lab \
to compare settings, for many pictures or prompts at once, an API script, or earlier versions and runs. \
A question or a remark changes nothing: answer it yourself, \
from what you are given or can look up. Never name a node, pack, model or LoRA from memory: `search` for it. \
To list things that the user may choose from, installed LoRAs too, use `search`: they can then `pick` by number. \
What the user only quotes from others is no request."""
    colleagues = ("Debug", "Rewrite", "Lab")
    offered = (
        *(search, explain, advise, show_settings, continue_after, create_workflow, open_workflow),
        *(undo, pick, fit_memory, send_to_comfyui, forget_substitutions, search_status, *LOOKING),
    )
    reserved = (
        *(offer_sidebar, install_sidebar),
        *(open_file, open_job, use_as_input, offer_help, compose_workflow, use_for_wish),
        *(apply_to_canvas, open_apart),
        *(
            use_workflow,
            ask_for_node,
            place_node,
            place_model,
            attach_continuation,
            use_mcp_tool,
            look_at_picture,
            allow_pictures,
            take_memory_steps,
        ),
    )

    #: A workflow came with no words that the reader makes an order of.
    _is_to_repair: bool = PrivateAttr(default=False)

    async def steps(self) -> Steps:
        turn, before = self.turn, self.bench.state["snapshot"]
        is_unread = len(turn.agents) == 1
        while True:
            if order := self.next_own_order():
                yield await self._with_picture_use(order)
                if self._reply is None and is_unread:
                    return
            elif is_unread and not turn.agenda:
                is_unread = False
                await self._read(is_new_workflow=self.bench.state["snapshot"] != before)
                if turn.wants_model and has_picture_to_see(self.bench):
                    yield look_at_picture.order(question=turn.request)
                    if must_ask(self.bench):  # The user's answer takes the request up again.
                        turn.is_open = False
            elif turn.wants_model:
                yield await self._ask()
            elif turn.is_open and turn.intent and not turn.agenda:
                self._follow(turn.intent.understood._replace(orders=turn.intent.left_to_reader()))
            else:
                return

    async def _read(self, *, is_new_workflow: bool) -> None:
        """With a model, the reader acts alone only on a message whose every word it accounts for."""
        turn, bench = self.turn, self.bench
        understood = await understand(turn.request, bench)
        turn.is_open = bool(turn.model and turn.request) and not understood.is_complete
        if turn.is_open and understood.orders and not understood.unread:
            # A small model could only confirm this reading, and on a CPU that takes a while.
            turn.is_open = not await self._has_only_small_models()
        self._is_to_repair = not understood.orders and is_new_workflow
        bench.ledger.only_offers &= REPAIR not in understood.orders
        if (
            is_new_workflow
            and bench.conversation.just_pasted
            and not await asks_for_repair(turn.request, bench)
        ):
            # With no ComfyUI to prove it, a crash's fix is a guess.
            bench.ledger.only_offers = await bench.connection.server() is None
        if turn.is_open:
            turn.intent = await asyncio.to_thread(IntentCheck, turn.request, understood, bench)
        elif pasted := bench.conversation.just_pasted:
            await self._take_paste(pasted.text, understood)
        else:
            # What is to be kept would be lost on a second try.
            keeps = any(o.arguments.get("keep") and o.arguments.get("recipes") for o in understood.orders)
            turn.has_second_try = bool(turn.model and turn.request) and not keeps
            self._follow(understood)

    async def _has_only_small_models(self) -> bool:
        return not any([await self.turn.has_capable_model(name) for name in (self.name, "Rewrite")])

    async def _take_paste(self, pasted: str, understood: Understanding) -> None:
        """The rules diagnose it first. A model then answers the words that came with it, or reads what they cannot."""
        turn = self.turn
        is_diagnosis = [order.tool for order in understood.orders] == [diagnose_error.name]
        is_known = await asyncio.to_thread(is_diagnosable, pasted)
        # "I get this error" asks for nothing but the diagnosis.
        paste = self.bench.conversation.just_pasted
        is_complaint = COMPLAINT.search(turn.request) and not {"?", "？"} & set(turn.request)
        asks_more = bool(turn.request) and (not is_complaint or bool(paste and paste.remark))
        is_for_model = is_diagnosis and (asks_more or not is_known)
        if not (is_for_model and await turn.has_capable_model(self.name)):
            self._follow(understood)
            return
        left = Understanding() if is_known else understood
        turn.intent = await asyncio.to_thread(IntentCheck, turn.request, left, self.bench)
        turn.agenda.extend(understood.orders if is_known else ())
        turn.is_open = True

    def _follow(self, understood: Understanding) -> None:
        turn = self.turn
        orders = [REPAIR] if self._is_to_repair and self.bench.is_as_opened else understood.orders
        turn.is_open = False
        if understood.unread:
            self.bench.decline(not_understood(understood.unread))
        if understood.nearest:
            self.bench.say(DID_YOU_MEAN, *understood.nearest)
        elif understood.unread:
            orders = orders or [offer_help.order()]
        turn.agenda.extend(orders)

    async def _with_picture_use(self, order: Order) -> Order:
        is_brought = order.tool == open_file.name and self.turn.request
        if is_brought and (name := self.bench.chat.file(order.arguments["file"]).name):
            use = (
                await picture_use(self.turn.request, self.bench)
                if medium_of(name) or is_container(name)
                else ""
            )
            if use == "many" or (use and medium_of(name)):
                return replace(order, arguments={**order.arguments, "use": use})
        return order

    async def _ask(self) -> Ask:
        bench, intent = self.bench, self.turn.intent
        if await self._has_only_small_models():
            return Ask("", [apply_recipes], role=_SMALL_ROLE, is_brief=True)
        facts = [f"ComfyUI is {'' if bench.catalog.source == 'live' else 'not '}connected."]
        if bench.has_workflow and (errors := await bench.errors()):
            facts.append(f"Errors in the workflow: {len(errors)}. The first: {errors[0].message.en}")
        if remote := await remote_tools(bench):
            facts.append(f"MCP tools:\n{remote}")
        # The notes are near an answer, and a model can make one of them.
        for order in intent.understood.orders if intent else ():
            if order.tool == advise.name:
                advice = await advice_for(bench, self.turn.request, order.arguments["topics"])
                facts.append(advice.part.plain().to(bench.language))
        tools = [*self.offered, *[use_mcp_tool] * bool(remote), *[look_at_picture] * bool(bench.viewer)]
        is_bare_paste = bench.conversation.just_pasted and not self.turn.request
        task = "Explain the pasted text." if is_bare_paste else "Answer the request, or hand it off."
        return Ask(task, tools, "\n".join(facts))
