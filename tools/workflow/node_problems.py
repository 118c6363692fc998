"""Answers "why is this node red?"."""

import asyncio

from nodewright.graph.view import is_within
from nodewright.rules.summary import tally
from nodewright.text import SPACE, Text, msg
from tools.help import REPAIR_IT
from tools.run.last_run import take_up_last_crash
from tools.runtime.events import NEWLINE, Preface
from tools.runtime.tool import Reply, tool
from tools.runtime.workbench import Workbench
from tools.workflow.node_names import label_of, required_nodes

_MOST_TOLD = 5
_NOTHING_WRONG = msg("The checks find nothing wrong with {node}.")
_ELSEWHERE = msg("Elsewhere they find {tally}.")


@tool(msg("Check a node"))
async def check_node(bench: Workbench, node: str) -> Reply:
    """Say what is wrong with a node, by the checks and by its crash in the last run. Changes nothing."""
    nodes = (await required_nodes(bench, node)).nodes

    def is_meant(node_id: str | None) -> bool:
        return any(is_within(node_id or "", each.id) for each in nodes)

    if not any(is_meant(problem.node) for problem in await bench.errors()):
        await take_up_last_crash(bench, is_meant)
    problems = [problem for problem in await bench.problems() if problem.severity != "note"]
    if own := [problem.message for problem in problems if is_meant(problem.node)][:_MOST_TOLD]:
        # The report has these with their fixes, and among others they would be hard to find.
        bench.parts += [Preface(Text.join(own, NEWLINE))] * (len(problems) > len(own))
        bench.wants_report = True
        return Text.join(own, NEWLINE)
    labels = await asyncio.to_thread(lambda: Text.join(label_of(bench, each) for each in nodes))
    words = [_NOTHING_WRONG.format(node=labels), *[_ELSEWHERE.format(tally=tally(problems))] * bool(problems)]
    return bench.say(Text.join(words, SPACE), *[REPAIR_IT] * bool(await bench.errors()))
