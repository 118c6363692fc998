from agents.base import Specialist
from agents.turn import Handoff
from tools.checking import inspect_node, list_options
from tools.editing import set_values
from tools.locking import lock, unlock
from tools.outline import outline
from tools.rewriting import apply_recipes, use_painted_mask


class Rewrite(Specialist):
    duty = "changes the workflow as the user wishes."
    role = """\
You are Rewrite: you change the user's workflow as they ask, and nothing else. Put all values into one \
set_values call. If the user also wants it run or repaired, hand off to Debug afterwards; otherwise answer."""
    colleagues = ("Debug", "Concierge")
    offered = (set_values, inspect_node, list_options)
    reserved = (apply_recipes, use_painted_mask, lock, unlock)

    async def work(self) -> Handoff | None:
        await self.carry_out_own_orders()
        if self.turn.is_open and not self.turn.agenda:
            facts = (
                outline(self.bench.workflow.graph) if self.bench.has_workflow else "There is no workflow yet."
            )
            return await self.consult("Make the change.", facts)
        return self.pass_on()
