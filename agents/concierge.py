from dataclasses import replace

from agents.base import Specialist
from agents.turn import Handoff
from agents.understanding import Understanding, picture_use, understand
from nodewright.text import Text
from tools.advising import advice_for, advise
from tools.attachments import is_picture
from tools.base import Order
from tools.checking import describe_workflow
from tools.continuing import attach_continuation, continue_after
from tools.creating import compose_workflow, create_workflow
from tools.delegating import remote_tools, use_mcp_tool
from tools.explaining import explain
from tools.keeping import send_to_comfyui, undo
from tools.opening import open_file, open_workflow, use_as_input
from tools.recalling import use_workflow
from tools.remembering import pick
from tools.repairing import REPAIR, forget_substitutions
from tools.searching import search, search_status
from tools.showing import show_settings
from tools.suggesting import DID_YOU_MEAN, not_understood, offer_help


class Concierge(Specialist):
    duty = "answers questions, finds nodes, models and workflows, opens, undoes, and saves in ComfyUI."
    role = """\
You are the Concierge: you answer questions and route work. You cannot change, check or run a workflow \
yourself. For anything broken, an error, a bad or black picture, a check, or a run, hand off to Debug. For any \
change the user wants, hand off to Rewrite, even if a run is to follow. To compare settings, or for earlier versions \
and runs, hand off to Lab. Hand off straight away, without \
looking at the workflow first. A question or a remark changes nothing: answer it yourself, from the Facts \
or by reading the workflow. Never name a node, pack, model, LoRA or workflow from memory: `search` for it, and \
name only what it finds. For a new workflow, call create_workflow. Where nothing is found, say so."""
    colleagues = ("Debug", "Rewrite", "Lab")
    offered = (
        search,
        explain,
        continue_after,
        create_workflow,
        describe_workflow,
        open_workflow,
        undo,
        pick,
        send_to_comfyui,
    )
    reserved = (
        *(open_file, use_as_input, offer_help, forget_substitutions, compose_workflow, show_settings),
        *(advise, search_status, use_workflow, attach_continuation, use_mcp_tool),
    )

    async def work(self) -> Handoff | None:
        turn, before = self.turn, self.bench.state["snapshot"]
        is_first = len(turn.agents) == 1
        if not await self.carry_out_own_orders():
            return None
        if is_first and not turn.agenda:
            handoff = await self._take_request(is_new_workflow=self.bench.state["snapshot"] != before)
        else:
            handoff = await self._ask_model() if turn.is_open and not turn.agenda else None
        if handoff:
            return handoff
        await self.carry_out_own_orders()
        return self.pass_on()

    async def _take_request(self, *, is_new_workflow: bool) -> Handoff | None:
        """By rules if they understand all of it, else by the model, else as far as the rules go."""
        turn = self.turn
        understood = await understand(turn.request, self.bench)
        turn.is_open = not understood.is_complete
        if turn.is_open and turn.model:
            # The notes are near an answer, and a model can make one of them.
            asked = next((order.arguments for order in understood.orders if order.tool == advise.name), None)
            advice = await advice_for(self.bench, turn.request, asked["topics"]) if asked else None
            handoff = await self._ask_model(advice.part.plain().to(self.bench.language) if advice else "")
            if not turn.is_open or handoff:
                return handoff
        turn.is_open = False
        self._plan(understood, is_new_workflow=is_new_workflow)
        return None

    async def perform(self, order: Order) -> Text | None:
        is_brought = order.tool == open_file.name and self.turn.request
        if is_brought and is_picture(self.bench.chat.file(order.arguments["file"])):
            use = await picture_use(self.turn.request, self.bench)
            order = replace(order, arguments={**order.arguments, "use": use})
        return await super().perform(order)

    def _plan(self, understood: Understanding, *, is_new_workflow: bool) -> None:
        orders = list(understood.orders)
        if not orders and is_new_workflow and self.bench.is_as_opened:
            orders = [REPAIR]
        if understood.unread:
            self.bench.decline(not_understood(understood.unread))
        if understood.nearest:
            self.bench.say(DID_YOU_MEAN, *understood.nearest)
        elif understood.unread:
            orders = orders or [offer_help.order()]
        self.turn.agenda.extend(orders)

    async def _ask_model(self, retrieved: str = "") -> Handoff | None:
        state = self.bench.state
        loaded = (
            f"{state['file_name']} ({len(self.bench.workflow.graph.nodes)} nodes)"
            if state["workflow"]
            else "none yet"
        )
        server = "connected" if self.bench.catalog.source == "live" else "not connected"
        remote = await remote_tools(self.bench)
        facts = [f"Workflow: {loaded}. ComfyUI: {server}.", remote and f"MCP tools:\n{remote}", retrieved]
        return await self.consult(
            "Answer the request, or hand it off.",
            "\n".join(filter(None, facts)),
            also=[use_mcp_tool] if remote else [],
        )
