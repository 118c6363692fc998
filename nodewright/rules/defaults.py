"""The value to fall back on when an input's own is lost."""

from collections.abc import Iterator

from nodewright.graph.edits import SetValue
from nodewright.graph.specs import InputSpec
from nodewright.graph.view import Node
from nodewright.rules.base import Case, Fix, Safety
from nodewright.rules.values import in_range, shown
from nodewright.text import Text

_DEFAULT = Text("Use the node's default, {value}", "使用节点的默认值 {value}")


def default_fixes(case: Case, node: Node, spec: InputSpec, safety: Safety) -> Iterator[Fix]:
    value = spec.default
    if spec.type in ("INT", "FLOAT") and isinstance(value, int | float) and not in_range(spec, value):
        value = spec.minimum if spec.minimum is not None and value < spec.minimum else spec.maximum
    yield Fix(_DEFAULT.format(value=shown(value)), [SetValue(node.id, spec.name, value)], safety)
