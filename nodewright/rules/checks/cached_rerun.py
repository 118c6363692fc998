from collections.abc import Iterator, Mapping
from typing import Any

from nodewright.graph.view import Link, Node
from nodewright.rules.analyses import case_flows
from nodewright.rules.base import Case, Finding, Fix, rule
from nodewright.rules.models.common_fixes import set_value
from nodewright.semantics.model_files import is_number
from nodewright.text import msg

_SEEDS = ("seed", "noise_seed")

_SAME = msg(
    "This is exactly what ComfyUI ran last. If that run finished, running it again makes nothing new. "
    "Change the seed for another result."
)
_SAME_WITH_NO_SEED = msg("This is exactly what ComfyUI ran last, so running it again makes nothing new.")


@rule("cached-rerun", severity="note", area="parameter")
def cached_rerun(case: Case) -> Iterator[Finding]:
    """Nothing has changed since the server's last job.

    ComfyUI keeps each node's result, so the job ends in "Prompt executed in 0.00 seconds" with no new picture.
    It is the editor that changes a seed between runs; a workflow in the API format keeps its seed.

    Fix: another seed.
    """
    last, nodes = case.install.last_prompt, case.nodes
    if last and nodes and all(_is_unchanged(node, last.get(node.id)) for node in nodes):
        fixes = list(_other_seed(case))
        yield Finding(None, None, _SAME if fixes else _SAME_WITH_NO_SEED, lambda: fixes)


def _is_unchanged(node: Node, before: Any) -> bool:
    if any(control != "fixed" for control in node.controls.values()) or not isinstance(before, Mapping):
        return False
    inputs = {name: list(value) if isinstance(value, Link) else value for name, value in node.inputs.items()}
    return (before.get("class_type"), before.get("inputs")) == (node.type, inputs)


def _other_seed(case: Case) -> Iterator[Fix]:
    settings = (case.derive(case_flows).setting(node, name) for node in case.nodes for name in _SEEDS)
    seeds = {holder: seed for holder, seed in settings if is_number(seed)}
    for holder, seed in list(seeds.items())[:1]:
        yield set_value(holder, int(seed) ^ 1)  # Flipping the last bit keeps it in range.
