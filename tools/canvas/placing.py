"""Puts a recommended node, model or LoRA into the workflow, which may be an empty canvas."""

import asyncio
from collections.abc import Mapping
from typing import Any

from nodewright.errors import EditError
from nodewright.graph.catalog import Catalog
from nodewright.graph.edits import Edit
from nodewright.graph.files import folder_of
from nodewright.graph.specs import NodeSpec
from nodewright.graph.view import Graph, Socket, is_within
from nodewright.graph.workflow import Workflow
from nodewright.packs.roles import has_trait
from nodewright.recipes import AddLora, UseModel, UseVae
from nodewright.recipes.placing import ALIAS, ways_to_place
from nodewright.rules.engine import new_errors
from nodewright.semantics.meaning import Meaning
from nodewright.text import SPACE, Text, msg
from tools.canvas.selection import selection, the_selected
from tools.runtime.errors import ToolError
from tools.runtime.events import Preface
from tools.runtime.orders import Choice
from tools.runtime.tool import Reply, tool
from tools.runtime.workbench import Workbench
from tools.workflow.edits import keep_if_no_worse, value_edit
from tools.workflow.rewrites import apply_recipes

_MOST_LOADERS = 8
_MAIN_MODELS = ("checkpoints", "diffusion_models")

PLACE = msg("Put it on the canvas")
_CHOSEN = msg("You chose it from the list")
_ADDED = msg("Added {node}.")
_TO_WIRE = msg("These inputs are left for you to wire: {inputs}.")
_UNUSED = msg("Nothing uses its result yet.")
_NO_TYPE = msg("This ComfyUI has no node type {type}.")
_NO_FILE = msg("No node of this ComfyUI can load {name}.")
_WHICH_LOADER = msg("Which node is to load {name}?")
_NEW_LOADER = msg("A new one")


@tool(msg("Add a node"))
async def place_node(bench: Workbench, type: str) -> Reply:
    """Add an installed node beside the selection, wired where there is no doubt."""
    if type not in bench.catalog:
        raise ToolError(_NO_TYPE.format(type=type))
    return await _place(bench, type, {})


def offer_to_place(bench: Workbench, node_type: str) -> list[Choice]:
    """A card's button, in the sidebar."""
    return [Choice(PLACE, (place_node.order(type=node_type),))] if bench.canvas else []


@tool(msg("Load a model"))
async def place_model(bench: Workbench, folder: str, name: str, node: str | None = None) -> Reply:
    """Put an installed file into its loader, or wire in a LoRA. `node` is the loader, or empty for a new one."""
    if (loader := await asyncio.to_thread(_loader_for, bench.catalog, folder, name)) is None:
        raise ToolError(_NO_FILE.format(name=name))
    graph = bench.workflow.graph if bench.has_workflow else Graph({}, bench.catalog)
    passes = await asyncio.to_thread(lambda: Meaning(graph).passes)
    if folder == "loras":
        return await (apply_recipes(bench, recipes=[AddLora(name)]) if passes else _place(bench, *loader))
    sockets = _inputs_listing(graph, folder, name)
    if node is None and len(sockets) > 1:
        sockets = [
            s for s in sockets if s.node == the_selected((s.node for s in sockets), selection(bench))
        ] or sockets
    sockets = [socket for socket in sockets if node in (None, socket.node)]
    if len({socket.node for socket in sockets}) > 1:
        return _ask_which(bench, folder, name, sockets)
    main = passes[0].pipeline.model if passes and node != "" else None
    if main and folder in _MAIN_MODELS and all(socket.node == main.node.id for socket in sockets):
        return await apply_recipes(
            bench, recipes=[UseModel(name)]
        )  # Another family needs more than its file.
    if main and folder == "vae" and not sockets:
        return await apply_recipes(bench, recipes=[UseVae(name)])
    if len(sockets) == 1:
        bench.wants_report = True
        return await keep_if_no_worse(bench, [value_edit(graph, *sockets[0], name)], _CHOSEN)
    return await _place(bench, *loader)


def _loader_for(catalog: Catalog, folder: str, name: str) -> tuple[str, dict[str, Any]] | None:
    """The plainest class that lists a file, with the value that picks it."""
    found = (
        (spec, each.name)
        for spec in catalog.values()
        for each in spec.inputs.values()
        if name in (each.options or ()) and folder_of(spec.name, each) == folder
    )
    best = min(found, key=lambda pair: _oddness(pair[0]), default=None)
    return (best[0].name, {best[1]: name}) if best else None


def _oddness(spec: NodeSpec) -> tuple[int, ...]:
    is_usual = has_trait(spec.name, "loads-checkpoint")
    return not is_usual, not spec.is_core, "Loader" not in spec.name, len(spec.inputs), len(spec.name)


def _inputs_listing(graph: Graph, folder: str, name: str) -> list[Socket]:
    return [
        Socket(node.id, key)
        for node in graph
        for key, spec in graph.input_specs(node).items()
        if name in (spec.options or ()) and folder_of(node.type, spec) == folder
    ]


def _ask_which(bench: Workbench, folder: str, name: str, sockets: list[Socket]) -> Text:
    graph = bench.workflow.graph
    labels = {
        s.node: Text.same(f"{graph.label(s.node)} · {graph.value(graph.nodes[s.node], s.input)}")
        for s in sockets[:_MOST_LOADERS]
    }
    choices = (
        Choice(label, (place_model.order(folder=folder, name=name, node=node),))
        for node, label in (labels | {"": _NEW_LOADER}).items()
    )
    return bench.say(_WHICH_LOADER.format(name=name), *choices)


async def _place(bench: Workbench, node_type: str, values: Mapping[str, Any]) -> Text:
    if bench.canvas and not bench.has_workflow:
        await bench.adopt(bench.canvas.document, bench.canvas.file_name)
    before, selected, install = bench.workflow, selection(bench), await bench.install()
    inside = [node for node in before.graph if any(is_within(node.id, each.id) for each in selected)]
    near = selected[-1].id if selected else None
    *wired, loose = ways_to_place(before.graph, bench.catalog[node_type], values, near, inside)

    def is_harmless(edits: list[Edit]) -> bool:
        try:
            after = before.apply(edits)
        except EditError:
            return False
        # The new node's own empty inputs matter only once other nodes depend on it.
        own = after.added[ALIAS] if not after.graph.children[after.added[ALIAS]] else None
        return bench.permits(edits) and all(own and p.node == own for p in new_errors(before, after, install))

    edits = await asyncio.to_thread(lambda: next(filter(is_harmless, wired), loose))
    await bench.commit(after := await asyncio.to_thread(before.apply, edits), [(edits, _CHOSEN)])
    bench.parts.append(Preface(words := _told(after)))
    return words


def _told(workflow: Workflow) -> Text:
    graph = workflow.graph
    node = graph.nodes[workflow.added[ALIAS]]
    empty = [
        name for name, spec in graph.input_specs(node).items() if spec.required and name not in node.inputs
    ]
    is_unused = not graph.children[node.id] and node not in graph.output_nodes
    words = [_ADDED.format(node=graph.label(node.id))]
    words += [_TO_WIRE.format(inputs=Text.join(empty))] if empty else [_UNUSED] * is_unused
    return Text.join(words, SPACE)
