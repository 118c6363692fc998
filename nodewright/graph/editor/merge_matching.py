"""Finds a document's nodes in a later save of it. Packing, unpacking and loading all give nodes other ids."""

from nodewright.graph.editor.merge_facts import SUBGRAPH, Version


def matches(old: Version, new: Version) -> dict[str, str]:
    """The id in `new` of each node of `old` that is still there."""
    found = {i: i for i in old.nodes if i in new.nodes and old.type_of(i) == new.type_of(i)}
    left: dict[str, list[str]] = {}
    for flat_id in new.nodes:
        if flat_id not in found:
            left.setdefault(new.type_of(flat_id), []).append(flat_id)
    pairs = [
        (was, now)
        for was in old.nodes
        if was not in found
        for now in left.get(old.type_of(was), ())
        if _may_have_moved(old, was, new, now)
    ]
    # A pair that is settled tells its neighbours apart, so the likeness is worked out afresh each round.
    while pairs:
        scored = [(_likeness(old, was, new, now, found), was, now) for was, now in pairs]
        best, taken = max(score for score, _, _ in scored), set(found.values())
        for score, was, now in scored:
            if score == best and was not in found and now not in taken:
                found[was] = now
                taken.add(now)
        pairs = [(was, now) for was, now in pairs if was not in found and now not in taken]
    taken = set(found.values())
    return found | {i: i for i in old.nodes if i in new.nodes and i not in found and i not in taken}


def _may_have_moved(old: Version, was: str, new: Version, now: str) -> bool:
    """Whether two nodes can be one, rather than one that was deleted and another that was added."""
    first, second = old.nodes[was], new.nodes[now]
    if first.scope == second.scope:
        return bool(first.scope) and first.position == second.position
    is_packed_or_unpacked = _is_lacking(second.scope, old) or _is_lacking(first.scope, new)
    if not is_packed_or_unpacked:
        return False
    is_alike = (first.title, first.saved_values) == (second.title, second.saved_values)
    return is_alike or _local(was) == _local(now) or first.position == second.position or not second.scope


def _is_lacking(host: str, version: Version) -> bool:
    return bool(host) and (host not in version.nodes or version.type_of(host) != SUBGRAPH)


def _likeness(old: Version, was: str, new: Version, now: str, found: dict[str, str]) -> tuple[int, ...]:
    first, second = old.nodes[was], new.nodes[now]
    sources = {(name, found.get(link.node)) for name, link in first.links()}
    fed = {(found.get(n.id), name) for n in old.nodes.values() for name, to in n.links() if to.node == was}
    shared = sum((name, link.node) in sources for name, link in second.links())
    shared += sum(
        getattr(new.nodes[node].inputs.get(name), "node", None) == now
        for node, name in fed
        if node is not None
    )
    return (
        found.get(first.scope) == second.scope and first.position == second.position,
        _local(was) == _local(now),
        first.position == second.position,
        first.title == second.title,
        shared + (dict(first.values()) == dict(second.values())),
    )


def _local(flat_id: str) -> str:
    return flat_id.rpartition(":")[2]
