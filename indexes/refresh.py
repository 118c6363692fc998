"""Brings the records, the keyword indexes and the vectors up to date. Searches go on meanwhile."""

import asyncio
import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

from indexes.knowledge import Knowledge
from ingest.collect import Collector, Trouble
from ingest.records import KINDS
from nodewright.errors import NodewrightError
from nodewright.graph.catalog import Catalog
from nodewright.text import Text, msg

if TYPE_CHECKING:
    from nodewright.comfyui import ComfyUI

Stage = Literal["idle", "reading", "embedding", "ready", "stopped"]

_STAGES: dict[Stage, Text] = {
    "idle": msg("The search indexes have not been updated yet."),
    "reading": msg("Preparing search: reading nodes, models and workflows…"),
    "embedding": msg("Search works. Teaching it meanings: {done} of {total}."),
    "ready": msg("Search is up to date."),
    "stopped": msg("The update was stopped. It will go on from here."),
}


@dataclass(frozen=True)
class Status:
    stage: Stage = "idle"
    #: How many records this refresh has embedded, and how many it has to.
    done: int = 0
    total: int = 0
    troubles: tuple[Trouble, ...] = ()

    @property
    def text(self) -> Text:
        return _STAGES[self.stage].format(done=self.done, total=self.total)


class Refresher:
    def __init__(
        self, knowledge: Knowledge, progress: Callable[[Status], None] = lambda status: None
    ) -> None:
        """`progress` is called on the event loop."""
        self._knowledge, self._progress = knowledge, progress
        self._stop = threading.Event()

    async def run(self, catalog: Catalog, server: "ComfyUI | None" = None, *, vectors: bool = True) -> Status:
        """The work is done in threads. Failures are in the status, not raised. Cancelling it is like `stop`."""
        collector = self._knowledge.collector(self._stop.is_set)
        try:
            self._report(collector, "reading")
            await self._read(collector, catalog, server)
            done, total = await self._embed(collector) if vectors else (0, 0)
        except asyncio.CancelledError:
            self.stop()
            self._report(collector, "stopped")
            raise
        return self._report(collector, "stopped" if self._stop.is_set() else "ready", done, total)

    def stop(self) -> None:
        """Ends it after the step that it is in. What it has done is kept for the next refresher."""
        self._stop.set()

    def _report(self, collector: Collector, stage: Stage, done: int = 0, total: int = 0) -> Status:
        self._progress(status := Status(stage, done, total, tuple(collector.troubles)))
        return status

    async def _read(self, collector: Collector, catalog: Catalog, server: "ComfyUI | None") -> None:
        def read_local() -> None:
            with self._knowledge.reading:
                collector.local(catalog)

        await asyncio.to_thread(read_local)
        await asyncio.to_thread(collector.manager)
        if server:
            await collector.server(server, catalog)
        for kind in KINDS:
            if not self._stop.is_set():
                await asyncio.to_thread(lambda kind: self._knowledge.keywords.corpus(kind), kind)

    async def _embed(self, collector: Collector) -> tuple[int, int]:
        knowledge, done, total = self._knowledge, 0, 0
        try:
            if not self._stop.is_set():
                vectors = await asyncio.to_thread(
                    knowledge.vectors.open, download=knowledge.settings.downloads
                )
                batches = await asyncio.to_thread(vectors.prune, knowledge.cache)
                total = sum(len(batch.nodes) for batch in batches)
                for batch in batches:
                    if self._stop.is_set():
                        break
                    self._report(collector, "embedding", done, total)
                    await asyncio.to_thread(vectors.add, batch)
                    done += len(batch.nodes)
        except (NodewrightError, OSError) as error:
            collector.report("vectors", error)
        return done, total
