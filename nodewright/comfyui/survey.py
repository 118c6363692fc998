"""Asks a running ComfyUI what it has: its catalog, and the facts that the rules can use."""

import asyncio
import contextlib
import uuid
from collections.abc import Awaitable, Callable, Iterable, Mapping
from typing import Any, TypeVar
from urllib.parse import quote, urlsplit

from websockets.exceptions import ConnectionClosed

from nodewright.comfyui import ComfyUI, find_server
from nodewright.comfyui.jobs import Job
from nodewright.errors import ComfyUIError, InputError
from nodewright.graph.catalog import Catalog, passing_catalog
from nodewright.graph.compact_catalog import entries_in
from nodewright.graph.editor.custom_widgets import lora_rows
from nodewright.graph.files import INPUT_FOLDER, folder_of, is_model_name
from nodewright.graph.install_facts import InstallFacts, ModelFile
from nodewright.graph.specs import every_input, parse_node
from nodewright.graph.view import Graph
from nodewright.security.hosts import is_loopback

T = TypeVar("T")


async def fresh_catalog(server: ComfyUI | None, previous: Catalog | None = None) -> Catalog:
    """The server's catalog as it is now, else the last one seen. `previous` is given back if still true."""
    if server is None:
        return await asyncio.to_thread(Catalog.offline)
    return await asked_catalog(server, lambda reply: Catalog.from_reply(reply, previous))


async def asked_catalog(server: ComfyUI, read: Callable[[bytes], Catalog] = passing_catalog) -> Catalog:
    response = await server.connection.request("GET", "/object_info")
    try:
        return await asyncio.to_thread(read, response.content)
    except (ValueError, RecursionError, InputError) as error:
        raise server.connection.bad_answer("/object_info") from error


async def is_still_true(server: ComfyUI, catalog: Catalog, classes: Iterable[str]) -> bool:
    """Whether the server would say of these classes what the catalog does, be it that they are absent.

    It asks for each alone, which is a thousandth of the whole catalog."""

    async def agrees(name: str) -> bool:
        entry = await server.connection.get(
            f"/object_info/{quote(name, safe='', errors='replace')}", entries_in
        )
        now, known = entry.get(name), catalog.entries.get(name)
        return now == known or bool(now and known and _terms(name, now) == _terms(name, known))

    return all(await asyncio.gather(*(_or(agrees(name), False) for name in classes)))


def _terms(name: str, entry: Mapping[str, Any]) -> object:
    """What a workflow is judged by. Not the defaults: some packs draw a new seed for each request."""
    node = parse_node(name, entry)
    inputs = every_input(node.inputs.values())
    return node.outputs, [(s.name, s.type, s.required, s.options, s.minimum, s.maximum) for s in inputs]


async def until_restart(server: ComfyUI) -> bool:
    """Waits for a websocket to close, as it does when ComfyUI ends. False, at once, if none can be opened."""
    socket = await server.connection.open_socket(uuid.uuid4().hex)
    if socket is None:
        return False
    async with socket:
        with contextlib.suppress(ConnectionClosed):
            async for _ in socket:
                pass
    return True


async def catalog_of_usual_server() -> Catalog:
    async with contextlib.AsyncExitStack() as stack:
        server = await find_server()
        return await fresh_catalog(server and await stack.enter_async_context(server))


async def survey(
    server: ComfyUI, graphs: Iterable[Graph] = (), *, may_see: Callable[[Job], bool] = lambda job: True
) -> InstallFacts:
    """The facts of the install, with the sizes and metadata of the files that these graphs use."""
    files = {file for graph in graphs for file in files_used(graph)}
    folders = sorted({file.folder for file in files})
    stats, log, replacements, paths, last_job = await asyncio.gather(
        server.system_stats(),
        _or(server.logs(), ""),
        _or(server.node_replacements(), {}),
        _or(server.model_folders(), {}),
        _or(server.last_job(), None),
    )
    listings = await asyncio.gather(*(_or(server.model_files(folder), []) for folder in folders))
    metadata = await asyncio.gather(*(_or(server.view_metadata(*file), {}) for file in files))
    is_shown = last_job and last_job.status == "done" and await asyncio.to_thread(may_see, last_job)
    device = stats.devices[0] if stats.devices else None
    return InstallFacts(
        version=stats.version or None,
        device_type=device.type if device else None,
        device_name=device.name if device else None,
        os=stats.os,
        python_version=stats.python_version,
        is_portable=stats.embedded_python,
        torch_version=stats.torch_version or None,
        vram_bytes=device.vram_total if device else None,
        ram_bytes=stats.ram_total or None,
        launch_flags=stats.argv,
        log=log,
        replacements=replacements,
        folders=paths if is_local(server) else {},
        sizes={
            ModelFile(folder, file.name): file.size
            for folder, listing in zip(folders, listings, strict=True)
            for file in listing
            if file.size is not None
        },
        metadata={file: notes for file, notes in zip(files, metadata, strict=True) if notes},
        last_prompt=last_job.prompt if last_job and is_shown else None,
    )


async def model_sizes(server: ComfyUI) -> dict[ModelFile, int | None]:
    """Every installed model file, with its size where the server tells it."""
    folders = [name for name in await _or(server.model_folders(), {}) if name != "custom_nodes"]
    listings = await asyncio.gather(*(_or(server.model_files(folder), []) for folder in folders))
    return {
        ModelFile(folder, file.name): file.size
        for folder, listing in zip(folders, listings, strict=True)
        for file in listing
        if is_model_name(file.name)
    }


def files_used(graph: Graph) -> set[ModelFile]:
    """The installed model files that a graph names."""
    used = set()
    for node in graph:
        for spec in graph.input_specs(node).values():
            folder, name = folder_of(node.type, spec), node.inputs.get(spec.name)
            if folder and folder != INPUT_FOLDER and isinstance(name, str) and name in (spec.options or ()):
                used.add(ModelFile(folder, name))
        rows = (row["lora"] for row in lora_rows(node).values())
        used |= {ModelFile("loras", name) for name in rows if name in graph.catalog.files.get("loras", ())}
    return used


def is_local(server: ComfyUI) -> bool:
    """Whether the paths that it reports can be paths on this machine."""
    return is_loopback(urlsplit(server.url).hostname)


async def _or(request: Awaitable[T], otherwise: T) -> T:
    """The request's result, or `otherwise` if it fails: a proxy may block single routes."""
    try:
        return await request
    except ComfyUIError:
        return otherwise
