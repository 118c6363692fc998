"""Tools that bring a workflow, or a picture for it, into the chat."""

import asyncio
from pathlib import PurePosixPath
from typing import Literal

from nodewright.comfyui import privacy
from nodewright.genlab.archive import is_archive
from nodewright.graph.edits import SetValue
from nodewright.graph.files import base_name
from nodewright.graph.view import Graph, Socket
from nodewright.reading import NoWorkflowInMedia, read_bytes, read_file
from nodewright.recipes import AddControlNet, AddReference, ImageToImage, Inpaint, Recipe
from nodewright.semantics.media import ENDINGS
from nodewright.store import StoredFile
from nodewright.text import Text, msg, plural
from tools.batch.inputs import is_batch_input, offer_batch
from tools.run.diagnosis import take_up_pasted_error
from tools.run.last_run import open_last_run
from tools.runtime.attachments import is_picture, looks_like_a_mask, remember, upload
from tools.runtime.errors import ToolError
from tools.runtime.events import NEWLINE, Preface
from tools.runtime.orders import Choice, Order
from tools.runtime.tool import Reply, tool
from tools.runtime.workbench import Workbench
from tools.workflow.edits import keep_if_no_worse
from tools.workflow.example import EXAMPLE_NAME, broken_example
from tools.workflow.repairs import REPAIR
from tools.workflow.rewrites import apply_recipes, order_for, waiting_recipes
from tools.workflow.undo import note_saved

_OPENED = plural("Opened {name}: {count} node.", "Opened {name}: {count} nodes.")
_NONE_SAVED = msg("ComfyUI has no saved workflows.")
_WHICH_SAVED = msg("Which workflow? These were saved last:")
_MORE_SAVED = msg('For one of the {count} others, say "open" and part of its name.')
_NO_LOADER = msg("{name} holds no workflow, and this workflow loads no such file.")
_WHICH_LOADER = msg("Which node should load {name}?")
_UPLOADED = msg("You attached {name}")
_NOW_LOADED = msg("Uploaded {name} to ComfyUI for {nodes}.")
_REPLACES = msg("{name} holds a workflow, which I opened in place of {old}. Undo leads back to that.")
_WORKFLOW_OR_INPUT = msg("{name} holds a workflow. What should I do with it?")
_AS_WORKFLOW = msg("Open its workflow")
_AS_INPUT = msg("Use it as this workflow's input")
_KEPT = msg("Kept {name} for this request.")
_WHAT_FOR = msg("What should {name} be used for?")
_A_SWEEP = msg("{name} is an exported sweep.")
_IMPORT = msg("Import a sweep")
_USES: tuple[Recipe, ...] = (ImageToImage(), Inpaint(), AddReference(), AddControlNet())
_MOST_OFFERED = 12

#: What the message that came with a picture asks for: a change that takes one, another change, or none.
PictureUse = Literal["inpaint", "recipe", "new_workflow", "many", "other", "unsaid"]


async def _opened(bench: Workbench, document: dict[str, object], name: str) -> Text:
    await bench.adopt(document, f"{PurePosixPath(base_name(name)).stem}.json")
    note_saved(bench)
    await take_up_pasted_error(bench)
    return _OPENED.format(name=name, count=len(bench.workflow.graph.nodes))


@tool(msg("Read the file"))
async def open_file(
    bench: Workbench, file: int, as_workflow: bool = False, use: PictureUse = "unsaid"
) -> Reply:
    """Open an attached file: as the workflow if it holds one, else as a picture for the current workflow."""
    stored = await asyncio.to_thread(bench.chat.file, file)
    # Composing, a batch and a sweep take it from the conversation's attachments.
    if use == "new_workflow" or (use == "many" and await asyncio.to_thread(is_batch_input, stored)):
        return _KEPT.format(name=stored.name)
    if is_picture(stored) and not as_workflow and (reply := await _for_a_recipe(bench, stored, use)):
        return reply
    if not as_workflow and (await offer_batch(bench, stored) or await _offer_import(bench, stored)):
        return _KEPT.format(name=stored.name)
    is_wanted = bench.has_workflow and not as_workflow and _wanting(bench.workflow.graph, stored.name)
    try:
        document = await asyncio.to_thread(read_file, stored.path, name=stored.name)
    except NoWorkflowInMedia:
        if not bench.has_workflow:
            raise
        if is_picture(stored) and not loaders_for(bench.workflow.graph, stored.name):
            choices = (Choice(recipe.title, (order_for([recipe]),)) for recipe in _USES)
            return bench.say(_WHAT_FOR.format(name=stored.name), *choices)
        return await use_as_input(bench, file=file)
    if not is_wanted:
        # It may have been meant as an input.
        if bench.has_workflow and is_picture(stored) and not bench.editor:
            bench.parts.append(Preface(_REPLACES.format(name=stored.name, old=bench.state["file_name"])))
        return await _opened(bench, document, stored.name)
    graph = bench.workflow.graph
    if any(
        base_name(str(graph.nodes[s.node].inputs.get(s.input))) == stored.name
        for s in _wanting(graph, stored.name)
    ):
        return await use_as_input(bench, file=file)
    return bench.say(
        _WORKFLOW_OR_INPUT.format(name=stored.name),
        Choice(_AS_WORKFLOW, (open_file.order(file=file, as_workflow=True), REPAIR)),
        Choice(_AS_INPUT, (use_as_input.order(file=file), REPAIR)),
    )


async def _offer_import(bench: Workbench, file: StoredFile) -> bool:
    if is_sweep := await asyncio.to_thread(is_archive, file.path):
        order = Order("import_archive", {"file": file.id})
        bench.say(_A_SWEEP.format(name=file.name), Choice(_IMPORT, (order,), "package"))
    return is_sweep


async def _for_a_recipe(bench: Workbench, file: StoredFile, use: PictureUse) -> Reply | None:
    """Keep a picture for recipes. Gives a reply if one will use it, or None if it is still to be placed."""
    is_input = bench.has_workflow or not await asyncio.to_thread(holds_a_workflow, file)
    waiting = waiting_recipes(bench) if use == "unsaid" and is_input else []
    is_inpainting = use == "inpaint" or any(recipe["recipe"] == "inpaint" for recipe in waiting)
    is_mask = is_inpainting and await asyncio.to_thread(looks_like_a_mask, file)
    if is_input:
        remember(bench, file.id, "mask" if is_mask else "picture")
    if waiting:
        return await apply_recipes(bench, recipes=waiting)
    # In an empty chat, any words say what a plain picture is for.
    is_meant = use in ("inpaint", "recipe") or (bench.conversation.request and not bench.has_workflow)
    return _KEPT.format(name=file.name) if is_input and is_meant else None


def holds_a_workflow(file: StoredFile) -> bool:
    try:
        read_file(file.path, name=file.name)
    except NoWorkflowInMedia:
        return False
    return True


def loaders_for(graph: Graph, file_name: str) -> list[Socket]:
    """The inputs that could load such a file."""
    flags = [flag for flag, endings in ENDINGS.items() if file_name.lower().endswith(endings)]
    return [
        Socket(node.id, spec.name)
        for node in graph
        for spec in graph.input_specs(node).values()
        if spec.is_upload and not spec.config.get("remote") and any(spec.config.get(flag) for flag in flags)
    ]


def _wanting(graph: Graph, file_name: str) -> list[Socket]:
    """The loaders whose own file is missing from the server."""

    def is_missing(socket: Socket) -> bool:
        node = graph.nodes[socket.node]
        return node.inputs.get(socket.input) not in (graph.input_specs(node)[socket.input].options or ())

    return [
        socket
        for socket in loaders_for(graph, file_name)
        if graph.catalog.knows_install and is_missing(socket)
    ]


@tool(msg("Upload to ComfyUI"))
async def use_as_input(bench: Workbench, file: int, node: str | None = None) -> Reply:
    """Upload an attached picture, video or sound, and have a node of the workflow load it."""
    stored, graph = await asyncio.to_thread(bench.chat.file, file), bench.workflow.graph
    loaders = [socket for socket in loaders_for(graph, stored.name) if node in (None, socket.node)]
    named = [s for s in loaders if base_name(str(graph.nodes[s.node].inputs.get(s.input))) == stored.name]
    targets = named or [socket for socket in loaders if socket in _wanting(graph, stored.name)] or loaders
    if not targets:
        raise ToolError(_NO_LOADER.format(name=stored.name))
    if len(targets) > 1 and not named:
        choices = (
            Choice(Text.same(graph.label(s.node)), (use_as_input.order(file=file, node=s.node),))
            for s in targets
        )
        return bench.say(_WHICH_LOADER.format(name=stored.name), *choices)
    name = await upload(bench, file)
    edits = [SetValue(*socket, name) for socket in targets]
    bench.ledger.plan = bench.ledger.plan or "repaired"
    changes = await keep_if_no_worse(bench, edits, _UPLOADED.format(name=stored.name))
    words = _NOW_LOADED.format(name=name, nodes=Text.join(graph.label(socket.node) for socket in targets))
    bench.parts.append(Preface(words))
    return Text.join([words, changes], NEWLINE)


@tool(msg("Open a workflow"))
async def open_workflow(
    bench: Workbench, source: Literal["saved", "last_run", "example"], name: str = ""
) -> Reply:
    """Make another workflow the current one: one `saved` in ComfyUI (by part of its name; with no name the user
    picks), that of the user's `last_run` with its error, or a broken `example` to try."""
    if source != "saved":  # These bring their own errors.
        bench.conversation.pasted = None
    if source == "example":
        return await _opened(bench, broken_example(bench.catalog), EXAMPLE_NAME)
    return await (_open_saved(bench, name) if source == "saved" else open_last_run(bench))


async def _open_saved(bench: Workbench, name: str) -> Reply:
    server = await bench.server()
    saved = await privacy.visible_workflows(server, bench.chat)
    if not saved:
        raise ToolError(_NONE_SAVED)
    matching = [each for each in saved if name and name.casefold() in each.casefold()]
    exact = [
        each
        for each in matching
        if name.casefold() in (each.casefold(), each.casefold().removesuffix(".json"))
    ]
    if len(exact or matching) == 1:
        [chosen] = exact or matching
        return await _opened(bench, read_bytes(await server.read_workflow(chosen), name=chosen), chosen)
    offered = matching or saved
    choices = [
        Choice(Text.same(n), (open_workflow.order(source="saved", name=n), REPAIR))
        for n in offered[:_MOST_OFFERED]
    ]
    bench.say(_WHICH_SAVED, *choices)
    if offered[_MOST_OFFERED:]:
        bench.say(_MORE_SAVED.format(count=len(offered) - _MOST_OFFERED))
    return "The user has been shown the saved workflows to pick from."
