"""What all chats of one process share: the store, what is known, and a connection to each ComfyUI in use."""

import asyncio
import hashlib
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Self
from weakref import WeakValueDictionary

from indexes import background
from indexes.knowledge import Knowledge
from nodewright.comfyui import ComfyUI, Denied, Unreachable, find_server
from nodewright.comfyui.survey import fresh_catalog, is_still_true, until_restart
from nodewright.config.home import home
from nodewright.config.local_user import LOCAL_USER
from nodewright.errors import ComfyUIError, NodewrightError
from nodewright.graph.catalog import Catalog
from nodewright.store import Store
from nodewright.text import SPACE, Text, moment, msg
from tools.runtime.mcp_clients import Remote, configured_remotes

# Looking for an absent server takes up to a second on Windows, and one turn asks several times.
_LOOK_AGAIN_SECONDS = 2.0
_MEMOS_KEPT = 64
# A ComfyUI that has been away for longer is simply off.
_MISSED_SECONDS = 12 * 3600

SETTING = "setting"

_NO_SERVER = msg("No ComfyUI is connected. Start it, or give its address in the settings or in COMFYUI_URL.")
_GONE = msg("ComfyUI last answered at {time}, and no longer does: it was closed, or its process died.")


@dataclass
class Backend:
    """The ComfyUI at one address, whether or not it is up, and the last catalog that it gave."""

    url: str | None
    fixed_catalog: Catalog | None = None
    #: Told of each catalog that is read.
    on_catalog: Callable[[background.IndexJob], None] = lambda job: None
    #: Told when the catalog gives way to another, so that nothing keeps the old one.
    on_change: Callable[[], None] = lambda: None
    #: Set while the server is up but does not let us in. Work then goes on as if it were off.
    denied: Denied | None = None
    _server: ComfyUI | None = None
    _catalog: Catalog | None = None
    _is_up: bool = False
    _looked: float = float("-inf")
    _lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    _reading: asyncio.Lock = field(default_factory=asyncio.Lock)
    _confirming: asyncio.Lock = field(default_factory=asyncio.Lock)
    _doubted: set[str] = field(default_factory=set)
    _readings_begun: int = 0
    _reading_held: int = 0
    _restart: asyncio.Task[bool] | None = None

    async def server(self) -> ComfyUI | None:
        async with self._lock:
            if time.monotonic() - self._looked > _LOOK_AGAIN_SECONDS:
                await self._look()
                self._looked = time.monotonic()
            return self._server if self._is_up else None

    async def _look(self) -> None:
        try:
            found, self.denied = await find_server(self.url), None
        except Denied as error:
            found, self.denied = None, error
        self._is_up = found is not None
        if found:
            with suppress(OSError):
                self._seen_mark.parent.mkdir(parents=True, exist_ok=True)
                self._seen_mark.touch()
        # The old client stays while it serves: other chats' jobs are running through it.
        if found and self._server and found.url == self._server.url:
            await found.aclose()
        elif found:
            await self.aclose()
            self._server, self._catalog = found, None

    @property
    def _seen_mark(self) -> Path:
        """An empty file whose time is when the server last answered. It outlives this process."""
        return home() / "last_seen" / hashlib.sha256((self.url or "").encode()).hexdigest()[:16]

    def last_seen(self) -> float | None:
        """When the server last answered, if that was lately."""
        with suppress(OSError):
            if time.time() - (seen := self._seen_mark.stat().st_mtime) < _MISSED_SECONDS:
                return seen
        return None

    def absence(self) -> ComfyUIError:
        """Why there is no server to work with."""
        seen = self.last_seen()
        words = Text.join([_GONE.format(time=moment(seen)), _NO_SERVER], SPACE) if seen else _NO_SERVER
        return self.denied or Unreachable(words)

    async def catalog(self, *, refresh: bool = False) -> Catalog:
        """The one that is held, unless ComfyUI has come, gone or restarted since. Chats share one request."""
        if self.fixed_catalog:
            return self.fixed_catalog
        begun_before, server = self._readings_begun, await self.server()
        # A reading that began before this call may have missed what the caller knows of.
        least = begun_before + 1 if refresh and server else 0
        if held := self._held(server, least):
            return held
        async with self._reading:
            return self._held(server, least) or await self._read_catalog(server)

    async def catalog_true_of(self, classes: Iterable[str]) -> Catalog:
        """A catalog that is up to date on these classes. The whole is fetched only if one has changed."""
        # Chats that ask while a round of questions is under way share the next round.
        (doubted := self._doubted).update(classes)
        async with self._confirming:
            catalog = await self.catalog()
            server = None if self.fixed_catalog or catalog.source != "live" else await self.server()
            if doubted is self._doubted:
                self._doubted = set()
            if server and not await is_still_true(server, catalog, doubted):
                catalog = await self.catalog(refresh=True)
            doubted.clear()
            return catalog

    def _held(self, server: ComfyUI | None, least_reading: int) -> Catalog | None:
        has_restarted = server and self._restart and self._restart.done() and self._restart.result()
        is_current = self._catalog and (self._catalog.source == "live") == (server is not None)
        return (
            self._catalog
            if is_current and not has_restarted and self._reading_held >= least_reading
            else None
        )

    async def _read_catalog(self, server: ComfyUI | None) -> Catalog:
        self._readings_begun += 1
        is_watched = self._restart and not self._restart.done()
        previous = self._catalog
        try:
            self._catalog = await fresh_catalog(server, previous)
        except ComfyUIError:
            self._catalog = await fresh_catalog(None)
        if self._catalog is not previous:
            self.on_change()
        self._reading_held = self._readings_begun
        if server and not is_watched:
            self._restart = asyncio.create_task(until_restart(server))
        self.on_catalog(background.IndexJob(self._catalog, (self.url or server.url) if server else None))
        return self._catalog

    async def aclose(self) -> None:
        restart, self._restart = self._restart, None
        if restart:
            restart.cancel()
            await asyncio.wait([restart])
        if self._server:
            await self._server.aclose()


class Services:
    def __init__(self, store: Store | None = None, *, catalog: Catalog | None = None) -> None:
        """A `catalog` is used in place of any server's."""
        self.store = store or Store.open()
        self._catalog = catalog
        self._connections: dict[str | None, Backend] = {}
        self._locks: WeakValueDictionary[tuple[str, str], asyncio.Lock] = WeakValueDictionary()
        self._memos: OrderedDict[Hashable, dict[Any, Any]] = OrderedDict()
        #: None unless this process keeps the search indexes up to date.
        self.indexing: background.BackgroundIndexer | None = None
        self._first_look: asyncio.Task[None] | None = None

    @cached_property
    def knowledge(self) -> Knowledge:
        """The search indexes. Their calls block; before a search, use `knowledge_for`."""
        return Knowledge()

    @cached_property
    def remotes(self) -> dict[str, Remote]:
        """The MCP servers of the config file. None is started until it is needed."""
        return configured_remotes()

    async def knowledge_for(self, catalog: Catalog, *, fetch: bool = False) -> Knowledge:
        """The indexes, updated for this catalog and ready for keyword search. `fetch` also gets Manager's lists."""
        is_ours_to_fetch = fetch and self.indexing is None and background.is_wanted()
        await asyncio.to_thread(self.knowledge.prepare, catalog, fetch=is_ours_to_fetch)
        return self.knowledge

    @property
    def may_use_vectors(self) -> bool:
        """False while the indexing process has the embedder and Chroma open: a second copy would double the memory."""
        return not (self.indexing and self.indexing.is_running)

    def start_indexing(self) -> None:
        """Updates the indexes in the background, now and whenever a catalog changes. It returns at once."""
        if self.indexing is None and background.is_wanted():
            self.indexing = background.BackgroundIndexer()
            self.knowledge.vectors.is_awaited = False
            self._first_look = asyncio.create_task(self._read_usual_catalog())

    async def _read_usual_catalog(self) -> None:
        # The first screen tells of a server that cannot be used.
        with suppress(NodewrightError):
            await self.connection(self.settings(LOCAL_USER).get("comfyui_url") or None).catalog(refresh=True)

    def connection(self, url: str | None = None) -> Backend:
        """The ComfyUI at an address. With none: `COMFYUI_URL`, else the usual local ports."""
        return self._connections.setdefault(url, Backend(url, self._catalog, self._index, self._memos.clear))

    def settings(self, user: str) -> dict[str, str]:
        """What the user chose in the chat's settings: `comfyui_url`, `base_url`, `model`, `api_key`."""
        return self.store.preferences(user).recall(SETTING)

    def chat_lock(self, user: str, chat: str) -> asyncio.Lock:
        """Held for a whole turn, so that two tabs on one chat take turns."""
        return self._locks.setdefault((user, chat), asyncio.Lock())

    def memo(self, key: Hashable) -> dict[Any, Any]:
        """A cache for results that depend only on `key`. The latest few keys are kept, until a catalog changes."""
        self._memos[key] = self._memos.pop(key, {})
        if len(self._memos) > _MEMOS_KEPT:
            self._memos.popitem(last=False)
        return self._memos[key]

    def _index(self, job: background.IndexJob) -> None:
        if self.indexing:
            self.indexing.update(job)

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.aclose()

    async def aclose(self) -> None:
        if self.indexing and self._first_look:
            self._first_look.cancel()
            self.indexing.close()
        if "knowledge" in vars(self):
            await asyncio.to_thread(self.knowledge.close)
        for connection in (*self._connections.values(), *vars(self).get("remotes", {}).values()):
            await connection.aclose()
        self.store.close()
