from collections.abc import Iterator
from functools import partial

from nodewright.graph.edits import SetValue
from nodewright.graph.view import Link, Node
from nodewright.rules.base import Case, Finding, Fix, rule
from nodewright.rules.realigning import Reading, misaligned
from nodewright.rules.values import judge, shown
from nodewright.text import Text

_MESSAGE = Text(
    "The values of {node} have slid out of place: it was saved when the node had other widgets.",
    "{node} 的参数发生了错位：保存时该节点的控件与现在不同。",
)
_REALIGN = Text("Move the values back: {values}", "把参数移回原位：{values}")


@rule("shifted-values", severity="error", area="parameter")
def shifted_values(case: Case) -> Iterator[Finding]:
    """A node's values have slid into one another's places.

    An editor file keeps a node's values as a bare list. When a node gains or loses a widget, every later
    value lands one place off, so that `cfg` holds a sampler's name. Recreating the node would lose them all.
    It is a warning where the misplaced values happen to be accepted.

    The fix lines the values up with the widgets by their kinds and ranges, and gives a new widget its
    default. It is `likely` when one alignment is best, and a question when several are as good.
    """
    for node_id, readings in case.derive(misaligned).items():
        node = case.graph.nodes[node_id]
        specs = case.graph.input_specs(node)
        refused = [
            name for name, value in node.values() if name in specs and judge(node.type, specs[name], value)
        ]
        if any(_edits(node, reading) for reading in readings):
            message = _MESSAGE.format(node=case.graph.label(node_id))
            propose = partial(_fixes, node, readings)
            yield Finding(
                node_id, next(iter(refused), None), message, propose, None if refused else "warning"
            )


def _edits(node: Node, reading: Reading) -> list[SetValue]:
    own = {
        n: v
        for n, v in reading.values.items()
        if not isinstance(node.inputs.get(n), Link) and n not in node.origins
    }
    changed = {name: value for name, value in own.items() if node.inputs.get(name, value) != value}
    controls = {
        n: c for n, c in reading.controls.items() if n in own and changed and node.controls.get(n) != c
    }
    return [SetValue(node.id, name, own[name], controls.get(name)) for name in {**changed, **controls}]


def _fixes(node: Node, readings: list[Reading]) -> Iterator[Fix]:
    for reading in readings:
        edits = _edits(node, reading)
        values = Text.join(Text.join([e.input, shown(e.value)], Text.same(" = ")) for e in edits)
        yield Fix(_REALIGN.format(values=values), edits, "likely" if len(readings) == 1 else "ask")
