"""Puts our changes to a workflow on top of those that the user made to it meanwhile."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from nodewright.errors import EditError, InputError
from nodewright.graph.diff import same
from nodewright.graph.editor.merge_changes import Changes, Step, graph_of
from nodewright.graph.editor.merge_facts import ABSENT, Fact, Facts, Version
from nodewright.graph.editor.merge_writer import MergeWriter
from nodewright.graph.editor.placeholders import with_placeholders_mended
from nodewright.graph.loops import loops
from nodewright.graph.view import Link
from nodewright.graph.workflow import Workflow, structure_errors_as


class Conflict(NamedTuple):
    #: Its id in their workflow; for a node that is not there, its id in ours.
    node: str
    input: str | None


@dataclass(frozen=True, slots=True)
class Merged:
    #: Its `added` gives the id of each node that came from our workflow, by the id that it has there.
    workflow: Workflow
    conflicts: list[Conflict]


def merge(
    base: Workflow, ours: Workflow, theirs: Workflow, *, prefer: Literal["theirs", "ours"] = "theirs"
) -> Merged:
    """`theirs`, with what leads from `base` to `ours` done to it. Conflicts are listed whoever wins them."""
    if theirs.document == base.document:
        return Merged(ours, [])
    with structure_errors_as(InputError):
        theirs = with_placeholders_mended(theirs, base.document)
        changes = Changes(Version(base), Version(ours), Version(theirs))
        steps = changes.steps()
    clashes = [fact for step in steps for fact in step.clashes]
    if prefer == "theirs":
        steps = [left for step in steps if (left := changes.conceded(step))]
    merged = _attempt(changes, theirs, steps)
    if merged is None:
        merged = _attempt(changes, theirs, []) or theirs
        fitting: list[Step] = []
        for step in steps:
            if tried := _attempt(changes, theirs, [*fitting, step]):
                merged, fitting = tried, [*fitting, step]
            elif not step.clashes:
                clashes.append(min(step.facts, key=lambda fact: fact.node not in changes.theirs.ids))
    return Merged(merged, list(dict.fromkeys(_conflict(changes, fact) for fact in clashes)))


def _conflict(changes: Changes, fact: Fact) -> Conflict:
    side = next(side for side in (changes.theirs, changes.ours, changes.base) if fact.node in side.ids)
    return Conflict(side.ids[fact.node], fact.input)


def _attempt(changes: Changes, theirs: Workflow, steps: Sequence[Step]) -> Workflow | None:
    """Their workflow after these steps, if reading it back shows the steps done and nothing else."""
    facts = {fact: value for step in steps for fact, value in step.facts.items()}
    if _closes_a_loop(changes, facts):
        return None
    document = copy.deepcopy(theirs.document)
    try:
        with structure_errors_as(EditError):
            writer = MergeWriter(document, changes)
            writer.write(facts)
            new = {changes.ours.ids[n]: i for n, i in writer.ids.items() if n not in changes.theirs.ids}
            merged = Workflow(document, theirs.catalog, added=new)
            result = Version(merged)
    except (EditError, InputError):
        return None
    if set(result.nodes) != set(writer.ids.values()):
        return None
    result.rename({flat_id: name for name, flat_id in writer.ids.items()})
    expected = changes.theirs.facts | facts
    checked = (fact for fact in expected | result.facts if fact.node in result.ids)
    return merged if all(_holds(changes, facts, result, fact) for fact in checked) else None


def _closes_a_loop(changes: Changes, facts: Facts) -> bool:
    sides = (changes.theirs.facts | facts, changes.theirs.facts, changes.ours.facts)
    merged, *each = ({n for loop in loops(graph_of(side, changes.theirs)) for n in loop} for side in sides)
    return bool(merged.difference(*each))


def _holds(changes: Changes, facts: Facts, result: Version, fact: Fact) -> bool:
    wanted, found = facts.get(fact, changes.theirs.facts.get(fact, ABSENT)), result.facts.get(fact, ABSENT)
    if same(wanted, found) or fact.kind == "primitive":
        return True
    if fact.input is None:
        return False
    if result.is_carrier(fact.node):
        return wanted is ABSENT or isinstance(wanted, Link)
    if fact.kind == "control" and fact not in facts and fact._replace(kind="input") in facts:
        return True
    # An input that lost its wire falls back on its widget.
    if fact.kind == "input" and wanted is ABSENT:
        return not isinstance(found, Link)
    return fact not in facts and _shares_our_value(changes, facts, fact)


def _shares_our_value(changes: Changes, facts: Facts, fact: Fact) -> bool:
    """Whether they wired this input to a primitive or a promoted widget whose value we set: it is to follow."""
    origin = (
        changes.theirs.named(fact.node).origins.get(fact.input or "")
        if fact.node in changes.theirs.ids
        else None
    )
    if origin is None or (
        fact.node in changes.base.ids and fact.input in changes.base.named(fact.node).origins
    ):
        return False
    return any(
        own.node in changes.base.ids
        and own.node in changes.theirs.ids
        and own.input in changes.base.named(own.node).origins
        and changes.theirs.named(own.node).origins.get(own.input) == origin
        for own in facts
        if own.input
    )
