from collections.abc import Iterator
from functools import partial

from nodewright.graph.edits import SetValue
from nodewright.graph.files import lists_files
from nodewright.graph.specs import InputSpec
from nodewright.graph.view import Node
from nodewright.rules.base import Case, Finding, Fix, rule
from nodewright.rules.defaults import default_fixes
from nodewright.rules.values import shown
from nodewright.text import Text

_MESSAGE = Text("{node} has no value for {input}.", "{node} 缺少 {input} 的值。")
_USE = Text("Use {value}", "使用 {value}")
_RENAMED = Text("Take the value of {old}, this input's former name", "沿用 {old}（该输入的旧名称）的值")
_MAX_OFFERED = 6


@rule("missing-value", severity="error", area="parameter")
def missing_value(case: Case) -> Iterator[Finding]:
    """A node has no value for a setting that it requires.

    This happens to API-format workflows when a node gains or renames an input. The fix takes the value saved
    under the old name, else the node's default, as the editor would. A prompt, a file, or an option with no
    declared default is a question.
    """
    for node in case.nodes:
        for spec in case.graph.input_specs(node).values():
            if (
                spec.required
                and spec.name not in node.inputs
                and spec.is_widget
                and not _is_unknowable(case, node, spec)
            ):
                message = _MESSAGE.format(node=case.graph.label(node.id), input=spec.name)
                yield Finding(node.id, spec.name, message, partial(_fixes, case, node, spec))


def _is_unknowable(case: Case, node: Node, spec: InputSpec) -> bool:
    """ComfyUI does not miss an absent dynamic combo; the editor fills a file list from what is installed."""
    return bool(spec.branches) or (lists_files(node.type, spec) and not case.catalog.knows_install)


def _fixes(case: Case, node: Node, spec: InputSpec) -> Iterator[Fix]:
    known = case.graph.input_specs(node)
    orphans = {name: value for name, value in node.values() if name not in known and _akin(name, spec.name)}
    if len(orphans) == 1:
        [(old, value)] = orphans.items()
        yield Fix(_RENAMED.format(old=old), [SetValue(node.id, spec.name, value)], "likely")
    elif spec.options is not None and (lists_files(node.type, spec) or "default" not in spec.config):
        for option in spec.options[:_MAX_OFFERED]:
            substitution = ("", str(option)) if lists_files(node.type, spec) else None
            yield Fix(
                _USE.format(value=shown(option)), [SetValue(node.id, spec.name, option)], "ask", substitution
            )
    else:
        is_prompt = spec.config.get("multiline") and not spec.default
        yield from default_fixes(case, node, spec, "ask" if is_prompt else "likely")


def _akin(old: str, new: str) -> bool:
    """`seed` and `noise_seed`, `resolution` and `model.resolution`."""
    shorter, longer = sorted((name.lower().replace(".", "_") for name in (old, new)), key=len)
    return f"_{longer}".endswith(f"_{shorter}") or longer == f"{shorter}_name"
