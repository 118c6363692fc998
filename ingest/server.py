"""What only a running ComfyUI can tell: its files' sizes and notes, and the editor's saved workflows."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from ingest.model_files import described, preview_of, sidecar_notes
from ingest.records import Record
from ingest.shelf import digest
from ingest.workflows import own_workflows
from nodewright.comfyui import ComfyUI, ModelFile, Unreachable
from nodewright.errors import ComfyUIError
from nodewright.graph.catalog import Catalog
from nodewright.graph.files import is_model_name
from nodewright.home import write_atomically
from nodewright.text import Text

# Only these have notes worth a request each.
DESCRIBED_FOLDERS = ("loras", "checkpoints", "diffusion_models")
MAX_SAVED_WORKFLOWS = 2000


async def server_models(server: ComfyUI, catalog: Catalog, stopped: Callable[[], bool]) -> list[Record]:
    """One request at a time: the server may be busy with the user's job."""
    records = []
    directories = await server.model_folders()
    for folder in sorted(catalog.files.keys() - {"input", "configs"} | {"embeddings"}):
        for file in await server.model_files(folder):
            if not is_model_name(file.name) or stopped():
                continue
            has_notes = folder in DESCRIBED_FOLDERS and file.name.endswith(".safetensors")
            metadata = await server.view_metadata(folder, file.name) if has_notes else {}
            places = directories.get(folder, ())
            records.append(await asyncio.to_thread(_model, file, folder, metadata, places))
    return records


def _model(file: ModelFile, folder: str, metadata: Mapping[str, Any], directories: Sequence[str]) -> Record:
    path = _on_this_computer(file, directories)
    record = described(file.name, folder, {**metadata, **(sidecar_notes(path) if path else {})})
    # The catalog says what is installed, as it is the fresher; but no loader lists embeddings.
    is_listed = folder != "embeddings"
    return record._replace(
        size=file.size or 0,
        preview=preview_of(path) if path else "",
        installed=not is_listed,
        supplement=is_listed,
    )


def _on_this_computer(file: ModelFile, directories: Sequence[str]) -> Path | None:
    """The server's paths are data: only one that leads to that very model file is followed."""
    relative = Path(file.name.replace("\\", "/"))
    if relative.anchor or ".." in relative.parts:
        return None
    # On Windows, merely looking at a network path signs in to its host.
    for directory in (name for name in directories if not name.replace("\\", "/").startswith("//")):
        path = Path(directory, relative)
        try:
            if path.is_file() and file.size in (None, path.stat().st_size):
                return path
        except OSError:
            continue
    return None


async def saved_workflows(
    server: ComfyUI, copies: Path, skipped: Callable[[Text], None], stopped: Callable[[], bool]
) -> list[Record]:
    """Each is copied, so that it can be opened while the server is off."""
    files: dict[str, Path] = {}
    for name in (await server.saved_workflows())[:MAX_SAVED_WORKFLOWS]:
        if stopped():
            return []
        try:
            content = await server.read_workflow(name)
        except Unreachable:
            raise
        except ComfyUIError as error:
            skipped(error.text)
            continue
        files[f"saved/{name}"] = path = copies / f"{digest(name)}.json"
        await asyncio.to_thread(write_atomically, path, content)
    for gone in set(copies.glob("*.json")).difference(files.values()):
        gone.unlink(missing_ok=True)
    return await asyncio.to_thread(list, own_workflows(files, skipped))
