"""Works out what a broken input should be connected to."""

from collections.abc import Iterator

from nodewright.graph.edits import Connect
from nodewright.graph.view import Socket
from nodewright.rules.base import Case, Fix
from nodewright.text import Text

_CONNECT = Text("Connect it to {source}", "连接到 {source}")


def link_fixes(case: Case, socket: Socket) -> Iterator[Fix]:
    graph = case.graph
    wanted = graph.input_specs(graph.nodes[socket.node])[socket.input].type
    behind = set(graph.downstream([socket.node]))
    outputs = (link for node in graph if node.id not in behind for link in graph.outputs_of(node))
    sources = [link for link in outputs if graph.output_type(link) == wanted]
    for link in sources:
        summary = _CONNECT.format(source=graph.link_label(link))
        yield Fix(summary, [Connect(*socket, *link)], "ask" if sources[1:] else "likely")
