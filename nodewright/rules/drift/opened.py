"""Gives drifted nodes on a canvas back what the editor took from them as it loaded their file.

It drops the values beyond today's widgets, pads a short list, and gives the outputs today's names, so that
little is left to tell what the author meant. The node is the same to the editor either way."""

import copy
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from nodewright.errors import InputError
from nodewright.graph.api_format import Document
from nodewright.graph.diff import same
from nodewright.graph.editor.canvas import Canvas, Raw, input_slot, saved_list
from nodewright.graph.editor.merge_facts import Version
from nodewright.graph.editor.merge_matching import matches
from nodewright.graph.editor.migration import Migration
from nodewright.graph.editor.named import NAMED
from nodewright.graph.editor.scopes import Scope
from nodewright.graph.editor.widgets import read_widgets
from nodewright.graph.specs import NodeSpec
from nodewright.graph.view import Graph, Link
from nodewright.graph.workflow import Workflow, structure_errors_as
from nodewright.rules.drift.detection import drift_of


def as_opened(canvas: Workflow, opened: Document | None) -> Workflow:
    """The canvas, with each drifted node that the user has not touched as the file `opened` had it."""
    if opened is not None:
        # The file is only a hint: the canvas stands without it.
        with suppress(InputError), structure_errors_as(InputError):
            return _restored(canvas, Workflow(opened, canvas.catalog))
    return canvas


def _restored(canvas: Workflow, file: Workflow) -> Workflow:
    drifted = list(_drifted(file.graph)) if file.format == "editor" else []
    if not drifted:
        return canvas
    old, new = Version(file), Version(canvas)
    ids = matches(old, new)
    old.rename({i: ids.get(i, f"-{i}") for i in old.nodes})
    document = copy.deepcopy(canvas.document)
    loaded, top = Migration(document, canvas.catalog), Scope.top(document)
    for was, spec in drifted:
        if was in ids and new.nodes[ids[was]].type == spec.name:
            scope, local_id = top.require(ids[was])
            if _restore_values(scope.canvas.nodes[local_id], old.raw(was), spec):
                _restore_inputs(scope.canvas, local_id, old.raw(was))
            if _users(new, ids[was]).items() <= _users(old, ids[was]).items():
                _restore_outputs(scope.canvas.nodes[local_id], old.raw(was))
    loaded.undo(nodes_came_or_went=False)
    return Workflow(document, canvas.catalog)


def _drifted(graph: Graph) -> Iterator[tuple[str, NodeSpec]]:
    for node in (*graph, *graph.inactive.values()):
        if (spec := graph.spec(node)) and drift_of(graph, node, spec):
            yield node.id, spec


def _users(version: Version, name: str) -> Mapping[Any, Link]:
    return {fact: v for fact, v in version.facts.items() if isinstance(v, Link) and v.node == name}


def _restore_values(node: Raw, saved: Raw, spec: NodeSpec) -> bool:
    """Unless the user set one of them, which would be taken for a value of the older node and moved."""
    was, now = read_widgets(saved, spec), read_widgets(node, spec)
    changed = [name for name in now if name in was and not same(was[name].value, now[name].value)]
    if any(
        now[name].control in (None, "fixed") or now[name].control != was[name].control for name in changed
    ):
        return False
    for key in ("widgets_values", NAMED):
        node.pop(key, None)
        node |= {key: copy.deepcopy(saved[key])} if key in saved else {}
    # A seed that the editor moved on stays moved.
    for name in changed:
        if isinstance(key := was[name].key, int):
            saved_list(node)[key] = now[name].value
        elif NAMED in node:
            node[NAMED][name] = now[name].value
    return True


def _restore_inputs(canvas: Canvas, node_id: str, saved: Raw) -> None:
    node = canvas.nodes[node_id]
    links = {slot["name"]: slot.get("link") for slot in node.get("inputs") or ()}
    wired = [
        s for s in node.get("inputs") or () if s.get("link") is not None and not input_slot(saved, s["name"])
    ]
    old = [copy.deepcopy(slot) | {"link": links.get(slot["name"])} for slot in saved.get("inputs") or ()]
    node["inputs"] = old + wired
    canvas.renumber_inputs(node_id)


def _restore_outputs(node: Raw, saved: Raw) -> None:
    outputs, old = node.get("outputs") or [], saved.get("outputs") or []
    if not any(slot.get("links") for slot in outputs[len(old) :]):
        links = [slot.get("links") for slot in outputs] + [None] * len(old)
        node["outputs"] = [copy.deepcopy(slot) | {"links": links[i]} for i, slot in enumerate(old)]
