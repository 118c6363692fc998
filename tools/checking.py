"""Tools that only look."""

from nodewright.graph.view import Graph, Node
from nodewright.rules.spelling import similar
from nodewright.rules.wording import tally
from nodewright.text import Text
from tools.base import Reply, ToolError, tool
from tools.events import NEWLINE
from tools.outline import input_facts, node_details, node_line, outline
from tools.workbench import Workbench

PASSES = Text("It passes the checks.", "通过检查。")
_NO_NODE = Text("No node has the id, type or title {node}.", "没有编号、类型或标题为 {node} 的节点。")
_NO_LIST = Text(
    "{input} is not a list of options. These are: {inputs}.", "{input} 不是选项列表。选项列表有：{inputs}。"
)
_MOST_LISTED = 40
_MOST_NAMED = 8


@tool("Check the workflow", "检查工作流")
async def check_workflow(bench: Workbench) -> Reply:
    """List everything that is wrong with the current workflow. Changes nothing."""
    problems = await bench.problems()
    bench.wants_report = True
    if not problems:
        return PASSES
    return Text.join([tally(problems), *(problem.message for problem in problems[:_MOST_NAMED])], NEWLINE)


@tool("Read the workflow", "阅读工作流", read_only=True)
async def describe_workflow(bench: Workbench) -> Reply:
    """An outline of the current workflow: its nodes, values and links."""
    return outline(bench.workflow.graph)


@tool("Inspect a node", "查看节点", read_only=True)
async def inspect_node(bench: Workbench, node: str) -> Reply:
    """A node's inputs in full, what each allows, and what its outputs feed. `node` is an id, or part of a
    type or title."""
    graph = bench.workflow.graph
    found = _nodes_called(graph, node)
    if len(found) == 1:
        return node_details(graph, found[0])
    return "\n".join(node_line(graph, each) for each in found[:_MOST_NAMED])


@tool("List the options", "列出可选项", read_only=True)
async def list_options(bench: Workbench, node: str, input: str, containing: str = "") -> Reply:
    """The options or installed files that an input of a node accepts, filtered by `containing`."""
    graph = bench.workflow.graph
    specs = graph.input_specs(_nodes_called(graph, node)[0])
    if input not in specs:
        lists = ", ".join(name for name, spec in specs.items() if spec.options is not None)
        raise ToolError(_NO_LIST.format(input=input, inputs=lists or "-"))
    options = specs[input].options
    if options is None:
        return input_facts(specs[input])
    found = [str(o) for o in options if containing.lower() in str(o).lower()] or similar(
        containing, options, cutoff=0.3
    )
    more = [f"... and {len(found) - _MOST_LISTED} more"] if found[_MOST_LISTED:] else []
    return "\n".join(found[:_MOST_LISTED] + more) or "none"


def _nodes_called(graph: Graph, name: str) -> list[Node]:
    words = name.strip().removeprefix("#")
    if words in graph.nodes:
        return [graph.nodes[words]]
    found = [node for node in graph if words.lower() in f"{node.type}\n{graph.title(node.id)}".lower()]
    if not found or words.isdecimal():
        raise ToolError(_NO_NODE.format(node=name))
    return found
