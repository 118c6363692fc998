from agents.base import Specialist
from agents.turn import Handoff
from tools.checking import inspect_node


class Lab(Specialist):
    duty = "runs sweeps and comparisons, and keeps the history of snapshots and runs."
    role = "You are Lab: you run experiments on the user's workflow and keep its history."
    colleagues = ("Debug", "Concierge")
    offered = (inspect_node,)

    async def work(self) -> Handoff | None:
        await self.carry_out_own_orders()
        return self.pass_on()
