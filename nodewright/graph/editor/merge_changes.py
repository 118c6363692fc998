"""What each side of a merge changed, which of our changes stand or fall together, and where they clash."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any

from nodewright.graph.added_inputs import is_lora_row
from nodewright.graph.diff import same
from nodewright.graph.editor.merge_facts import ABSENT, SUBGRAPH, Fact, Facts, Version
from nodewright.graph.editor.merge_matching import matches
from nodewright.graph.edits import SET_ASIDE
from nodewright.graph.specs import types_overlap
from nodewright.graph.view import Graph, Link, Node

#: What stands before the id in the name of a node that their document lacks.
NEW, GONE = "+", "-"


@dataclass(eq=False)
class Step:
    """Changes of ours that make sense only together, such as a new node and the wires that lead through it."""

    #: What is to hold afterwards. A `type` among them means that the node is taken from our document.
    facts: Facts = field(default_factory=dict)
    #: The facts about which the two sides disagree.
    clashes: list[Fact] = field(default_factory=list)


class Changes:
    """The three documents, with each node under the id that it has in theirs."""

    def __init__(self, base: Version, ours: Version, theirs: Version) -> None:
        self.base, self.ours, self.theirs = base, ours, theirs
        in_theirs, in_base = matches(base, theirs), matches(ours, base)
        base.rename({i: in_theirs.get(i, GONE + i) for i in base.nodes})
        ours.rename({i: base.names[in_base[i]] if i in in_base else NEW + i for i in ours.nodes})
        self._by_hand = {
            fact: value for fact, value in _differences(base.facts, theirs.facts) if self._is_by_hand(fact)
        }
        self._reshaped = [n for n in ours.ids if n in base.ids and self._is_reshaped(n)]
        self._own = {f: v for f, v in _differences(base.facts, ours.facts) if self._is_to_write(f)}
        # A widget that loses its wire would go back to a control that nobody has seen.
        for fact, value in list(self._own.items()):
            if isinstance(base.facts.get(fact), Link) and not isinstance(value, Link) and value is not ABSENT:
                self._own.setdefault(fact._replace(kind="control"), ABSENT)
        self._own |= {Fact(n, "type"): ours.facts[Fact(n, "type")] for n in self._reshaped}

    def steps(self) -> list[Step]:
        """Our changes, each as it would be if it won every clash."""
        steps = [Step(facts) for facts in self._grouped()]
        for step in steps:
            step.clashes += [fact for fact in step.facts if self._is_contested(fact)]
            for fact, value in list(step.facts.items()):
                if fact.kind == "type" and fact.node in self.theirs.ids:
                    (self._remove if value is ABSENT else self._reshape)(step, fact.node)
            self._bring_back(step)
            self._mind_insertions(step)
        return steps

    def conceded(self, step: Step) -> Step | None:
        """What is left of a step if they win its clashes: all of a refit but the values that they set, or nothing."""
        if not all(self._is_a_refitted_value(step, fact) for fact in step.clashes):
            return None
        return Step(step.facts | {fact: self.theirs.facts[fact] for fact in step.clashes}, step.clashes)

    def _is_a_refitted_value(self, step: Step, fact: Fact) -> bool:
        kind = Fact(fact.node, "type")
        values = [facts.get(fact, ABSENT) for facts in (step.facts, self.theirs.facts)]
        is_plain = fact.input is not None and not any(v is ABSENT or isinstance(v, Link) for v in values)
        return is_plain and same(step.facts.get(kind, ABSENT), self.theirs.facts.get(kind))

    def _is_by_hand(self, fact: Fact) -> bool:
        """Whether a difference is the user's doing, and not a widget that the editor added or a seed that it
        moved on."""
        was, now = self.base.facts.get(fact, ABSENT), self.theirs.facts.get(fact, ABSENT)
        if fact.kind != "input" or isinstance(was, Link) or isinstance(now, Link):
            return True
        return is_lora_row(now) if was is ABSENT else now is not ABSENT and not self._has_moved_on(fact)

    def _has_moved_on(self, fact: Fact) -> bool:
        control = fact._replace(kind="control")
        return control in self.base.facts and control in self.theirs.facts

    def _is_to_write(self, fact: Fact) -> bool:
        if fact.node not in self.ours.ids:
            return fact.kind == "type"
        if fact.node not in self.base.ids or not self.ours.is_carrier(fact.node):
            return True
        return not any(isinstance(side.facts.get(fact), Link) for side in (self.base, self.ours))

    def _is_reshaped(self, name: str) -> bool:
        """Whether we replaced or refitted a node, which is more than setting its inputs one by one."""
        kinds = [side.type_of(side.ids[name]) for side in (self.base, self.ours)]
        if SUBGRAPH in kinds or kinds[0] != kinds[1]:
            return kinds[0] != kinds[1]
        was, now = self.base.named(name), self.ours.named(name)
        return (
            any(key not in now.inputs for key, _ in was.values())
            or any(key not in was.inputs for key, _ in now.values())
            or any(key not in now.saved_inputs for key, _ in was.links() if key in was.saved_inputs)
            or any(a != b for a, b in zip(was.saved_output_names, now.saved_output_names, strict=False))
            or was.properties.get(SET_ASIDE) != now.properties.get(SET_ASIDE)
            or len(was.saved_values or ()) != len(now.saved_values or ())
            or (was.saved_named or {}).keys() != (now.saved_named or {}).keys()
        )

    def _grouped(self) -> list[Facts]:
        """Changes belong together if they concern one input or one shared value, the wires of one node, one move
        of an output's users, or a node that came, went or was replaced."""
        whole = {fact.node for fact in self._own if fact.kind == "type"}
        groups: list[tuple[set[object], Facts]] = []
        for fact, value in self._own.items():
            ends = [v.node for v in (value, self.base.facts.get(fact)) if isinstance(v, Link)]
            near = [fact.node, *ends, *([value] if fact.kind == "primitive" else []), self._host(fact.node)]
            ties: set[object] = {(fact.node, fact.input), *whole.intersection(near)}
            ties |= (
                {("wires", fact.node), ("move", *map(repr, (self.base.facts.get(fact), value)))}
                if ends
                else set()
            )
            if fact.node in self.ours.ids and (
                origin := self.ours.named(fact.node).origins.get(fact.input or "")
            ):
                ties.add(("held", origin))
            facts: Facts = {}
            for group in [group for group in groups if group[0] & ties]:
                groups.remove(group)
                ties |= group[0]
                facts |= group[1]
            groups.append((ties, facts | {fact: value}))
        return [facts for _, facts in groups]

    def _host(self, name: str) -> str:
        return (self.ours if name in self.ours.ids else self.base).host(name)

    def _is_contested(self, fact: Fact) -> bool:
        """Whether they changed the very thing that we did, or the type of its node."""
        if fact.node not in self.base.ids or fact.node not in self.theirs.ids:
            return False
        kind = Fact(fact.node, "type")
        if kind in self._by_hand and self.theirs.facts[kind] != self.ours.facts.get(kind):
            return True
        was, now = self.base.facts.get(fact, ABSENT), self.theirs.facts.get(fact, ABSENT)
        if fact.kind == "input" and fact._replace(kind="primitive") in self._by_hand:
            return True
        if same(now, self._own[fact]) or same(now, was):
            return False
        return fact in self._by_hand or not (fact.node in self._reshaped or self._has_moved_on(fact))

    def _remove(self, step: Step, name: str) -> None:
        """Their work on a node that we removed is a clash. What they wired to it follows the other wires."""
        was, now = self.base.raw(self.base.ids[name]), self.theirs.raw(name)
        if any(now.get(key) and now[key] != was.get(key) for key in ("title", "color")):
            step.clashes.append(Fact(name, "type"))
        for fact, value in self._by_hand.items():
            is_passing = isinstance(value, Link) and self.theirs.is_carrier(fact.node)
            if fact.node == name and value is not ABSENT and not is_passing:
                step.clashes.append(fact)
        for inner in (i for i, n in self.theirs.nodes.items() if n.scope == name and i not in self.base.ids):
            step.clashes.append(Fact(inner, "type"))
            step.facts[Fact(inner, "type")] = ABSENT
        for fact, link in self._wired_by_hand(name):
            step.clashes.append(fact)
            step.facts.setdefault(fact, _successor(self.base, self.ours, link) or ABSENT)

    def _reshape(self, step: Step, name: str) -> None:
        """The node becomes ours, with their changes carried over wherever it still has a place for them."""
        is_other_type = self.theirs.facts[Fact(name, "type")] != self.ours.facts[Fact(name, "type")]
        for fact in self.theirs.facts:
            if fact.node == name and fact.input is not None and fact not in self.ours.facts:
                step.facts.setdefault(fact, ABSENT)
        for fact, value in self.ours.facts.items():
            if fact.node == name and fact.input is not None:
                keeps = fact not in self._own and fact.kind == "input" and self._has_moved_on(fact)
                step.facts[fact] = self.theirs.facts[fact] if keeps else value
        for fact, value in self._by_hand.items():
            if fact.node == name and fact.input is not None:
                self._carry(step, fact, value)
        for fact, link in self._wired_by_hand(name) if is_other_type else ():
            slot = _same_output(self.theirs.named(name), link.slot, self.ours.named(name))
            step.clashes += [fact] if slot is None else []
            step.facts.setdefault(fact, ABSENT if slot is None else Link(name, slot))

    def _carry(self, step: Step, fact: Fact, value: Any) -> None:
        was, now = self.base.named(fact.node), self.ours.named(fact.node)
        key, spec = fact.input or "", self.ours.catalog.get(now.type)
        has_place = key in now.inputs or key in now.saved_inputs or (spec and key in spec.inputs)
        if has_place or value is ABSENT or (was.type == now.type and key not in was.inputs):
            if fact not in step.clashes:
                step.facts[fact] = value
            return
        old = self.base.facts.get(fact._replace(kind="input"), ABSENT)
        renamed = [
            new
            for new in now.inputs
            if new not in was.inputs and same(self.ours.facts[Fact(fact.node, "input", new)], old)
        ]
        if len(renamed) == 1 and sum(same(was.inputs.get(key), v) for v in was.inputs.values()) == 1:
            step.facts[fact._replace(input=renamed[0])] = value
            step.clashes[:] = [each for each in step.clashes if each != fact]
        else:
            step.clashes.append(fact)

    def _wired_by_hand(self, name: str) -> Iterator[tuple[Fact, Link]]:
        """The inputs that they wired to a node. A reroute or the like counts only where it leads nowhere."""
        for fact, link in self._by_hand.items():
            if isinstance(link, Link) and link.node == name:
                scope, local_id = self.theirs.places[fact.node]
                if not (self.theirs.is_carrier(fact.node) and scope.canvas.wires_from(local_id)):
                    yield fact, link

    def _bring_back(self, step: Step) -> None:
        """A node that they deleted and that our change needs is a clash. To win it is to restore the node."""
        needed = [n for f, v in step.facts.items() for n in self._needs(f, v) if n.startswith(GONE)]
        step.clashes += [Fact(name, "type") for name in needed]
        for name in needed:
            for fact, value in self.ours.facts.items():
                is_inside = self._host(fact.node) == name and fact.kind == "type"
                is_open = isinstance(value, Link) and value.node == name and fact.node in self.theirs.ids
                if (
                    fact.node == name
                    or is_inside
                    or (is_open and not isinstance(self.theirs.facts.get(fact), Link))
                ):
                    step.facts[fact] = value
                    needed += {
                        n: n for n in self._needs(fact, value) if n.startswith(GONE) and n not in needed
                    }

    def _needs(self, fact: Fact, value: Any) -> list[str]:
        if fact.node not in self.ours.ids:
            return []
        host = (
            [self._host(fact.node)] if fact.node not in self.theirs.ids and self._is_lost(fact.node) else []
        )
        return [fact.node, *host, *([value.node] if isinstance(value, Link) else [])]

    def _is_lost(self, name: str) -> bool:
        """Whether the subgraph around a node went with all that it held, as opposed to being unpacked."""
        host = self._host(name)
        return not any(self._host(other) == host for other in self.base.ids if other in self.theirs.ids)

    def _mind_insertions(self, step: Step) -> None:
        """One side put a node behind an output, for all its users, and the other gave that output a new user.

        That is fine for a branch of its own. It is a clash where the two meet again, as when a sampler would get
        a LoRA's model and a prompt that was encoded without it."""
        new_users = [
            *((self.ours, fact, link) for fact, link in self._by_hand.items() if fact not in step.facts),
            *((self.theirs, fact, link) for fact, link in step.facts.items() if fact in self._own),
        ]
        for inserter, fact, link in new_users:
            if not isinstance(link, Link) or not (behind := _successor(self.base, inserter, link)):
                continue
            is_ours = inserter is self.ours
            if behind.node in self.base.ids or (is_ours and Fact(behind.node, "type") not in step.facts):
                continue
            graph = graph_of(self.theirs.facts | step.facts, self.theirs)
            after = set(graph.downstream([behind.node]))
            is_inserted = link.node in graph.upstream([behind.node])
            if is_inserted and fact.node not in after and after.intersection(graph.downstream([fact.node])):
                step.clashes.append(fact)
                step.facts |= {fact: behind} if is_ours else {}


def graph_of(facts: Facts, version: Version) -> Graph:
    """Just the wiring that some facts describe."""
    nodes = {f.node: Node(f.node, v, {}) for f, v in facts.items() if f.kind == "type" and v is not ABSENT}
    for fact, value in facts.items():
        if isinstance(value, Link) and fact.node in nodes:
            nodes[fact.node].inputs[fact.input or ""] = value
    return Graph(nodes, version.catalog)


def _differences(old: Facts, new: Facts) -> Iterable[tuple[Fact, Any]]:
    changed = (fact for fact in new | old if not same(old.get(fact, ABSENT), new.get(fact, ABSENT)))
    return [(fact, new.get(fact, ABSENT)) for fact in changed]


def _successor(base: Version, side: Version, link: Link) -> Link | None:
    """The output to which one side moved all the users of this one."""
    users = (f for f, v in base.facts.items() if same(v, link) and f.node in side.ids)
    now = [side.facts.get(fact) for fact in users if not side.is_carrier(fact.node)]
    is_one = now and isinstance(now[0], Link) and now[0] != link and all(each == now[0] for each in now)
    return now[0] if is_one else None


def _same_output(old: Node, slot: int, new: Node) -> int | None:
    kind, name = ([*saved[slot:], ""][0] for saved in (old.saved_outputs, old.saved_output_names))
    fitting = [i for i, given in enumerate(new.saved_outputs) if types_overlap(given, kind)]
    named = [i for i in fitting if new.saved_output_names[i] == name]
    return next(iter(named or fitting), None) if len(named or fitting) == 1 else None
