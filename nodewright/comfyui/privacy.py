"""Keeps what one account put on a shared ComfyUI from the others. With no accounts, nothing is hidden."""

import asyncio
import re
from collections.abc import Mapping
from typing import Any
from weakref import WeakKeyDictionary

from nodewright.comfyui import ComfyUI
from nodewright.comfyui.jobs import Job, kind_of
from nodewright.errors import ComfyUIError
from nodewright.graph.catalog import Catalog
from nodewright.graph.files import base_name
from nodewright.security.accounts import has_accounts
from nodewright.store import ChatStore, Store
from nodewright.store.claims import Ownership
from nodewright.text import msg

_FOLDER_MARK = re.compile(r"\s*\[(?:input|output|temp)\]$")
_START_UP = re.compile(r"\A.*(?:To see the GUI go to|Starting server)[^\n]*", re.S)
# For each catalog in use, its copies by the names that they lack.
_narrowed: WeakKeyDictionary[Catalog, dict[frozenset[str], Catalog]] = WeakKeyDictionary()

_NOT_YOURS = msg("{name} is not one of your files on ComfyUI. Attach it in the chat.")


async def upload(server: ComfyUI, chat: ChatStore, name: str, content: bytes) -> str:
    """Put a file in the input folder as this chat's user's, and give the name that it has there."""
    given = await server.upload_image(name, content)
    await asyncio.to_thread(chat.claims.add, "upload", given)
    return given


async def send_workflow(server: ComfyUI, chat: ChatStore, name: str, content: bytes) -> str:
    given = await server.save_workflow(name, content)
    await asyncio.to_thread(chat.claims.add, "sent_workflow", given)
    return given


async def visible_workflows(server: ComfyUI, chat: ChatStore) -> list[str]:
    hidden = (await asyncio.to_thread(chat.claims.of, "sent_workflow")).others if has_accounts() else ()
    return [name for name in await server.saved_workflows() if name not in hidden]


async def visible_catalog(catalog: Catalog, chat: ChatStore) -> Catalog:
    """The catalog whose lists of files lack those of other accounts."""
    if not has_accounts():
        return catalog
    return await asyncio.to_thread(lambda: _without(catalog, _files(chat).others & catalog.listed_names))


def is_visible_job(store: Store, user: str, job: Job) -> bool:
    """One that was queued in ComfyUI itself is nobody's."""
    return not (has_accounts() and job.is_ours) or store.has_run(user, job.id)


def visible_log(log: str) -> str:
    """Only ComfyUI's start-up, since the lines of a job do not say whose it was."""
    if not has_accounts():
        return log
    return start_up[0] if (start_up := _START_UP.match(log.partition("got prompt")[0])) else ""


async def require_own_files(prompt: Mapping[str, Any], chat: ChatStore) -> None:
    """ComfyUI loads any file that a prompt names, listed or not."""
    values = (value for node in prompt.values() for value in node.get("inputs", {}).values())
    if name := await others_file(chat, *(value for value in values if isinstance(value, str))):
        raise ComfyUIError(_NOT_YOURS.format(name=name))


async def others_file(chat: ChatStore, *values: str) -> str | None:
    """The first value that names another account's file, in any spelling that Windows would accept."""
    if not has_accounts():
        return None
    files = await asyncio.to_thread(_files, chat)
    hidden = {name.casefold() for name in files.others}
    names = (base_name(_FOLDER_MARK.sub("", value).rstrip("./\\ ")) for value in values)
    return next((name for name in names if name.casefold() in hidden and name not in files.own), None)


def _files(chat: ChatStore) -> Ownership:
    """Results, and the uploads of earlier releases, have no claim, and are known by their names in the store."""
    claimed, stored = chat.claims.of("upload"), chat.claims.of_stored_files()
    unclaimed = {name for name in stored.others - claimed.own if kind_of(name) != "other"}
    return Ownership(claimed.own | (stored.own - claimed.others), claimed.others | unclaimed)


def _without(catalog: Catalog, names: frozenset[str]) -> Catalog:
    copies = _narrowed.setdefault(catalog, {})
    if names and names not in copies:
        copies[names] = catalog.without_options(names)
    return copies.get(names, catalog)
