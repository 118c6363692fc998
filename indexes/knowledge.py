"""All that Nodewright knows of nodes, packs, models, LoRAs, workflows and know-how, behind one object."""

import threading
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any

from indexes.hits import Filters, Hit
from indexes.vector_search import VectorSearch
from ingest.node_docs import Manual, NodeDoc
from ingest.record_cache import RecordCache
from ingest.records import KINDS, Kind
from ingest.settings import KnowledgeSettings
from nodewright.errors import InputError, StoreError
from nodewright.graph.catalog import Catalog
from nodewright.graph.install_facts import Download
from nodewright.text import Text, msg

if TYPE_CHECKING:
    from indexes.embedders import Embedder
    from indexes.keyword_indexes import KeywordIndexes
    from indexes.lookups import Lookups
    from indexes.next_nodes import Continuations
    from ingest.collect import Collector

DEFAULT_LIMIT = 5

_NO_WORKFLOW = msg('No workflow called "{id}" is known. Search again.')
_NOT_A_KIND = msg("{kind} cannot be searched. Choose from: {kinds}.")
_MATCHES_NODE = msg("It provides the node {name}.")


class Knowledge:
    """Opens at once, and any thread may use it. Its calls block, the first for seconds: an event loop calls
    through `asyncio.to_thread`. It knows what the last `Refresher` left, or else what is bundled."""

    def __init__(
        self, settings: KnowledgeSettings | None = None, *, embedder: "Embedder | None" = None
    ) -> None:
        self.settings = settings or KnowledgeSettings.load()
        self.cache = RecordCache(self.settings.folder)
        self.vectors = VectorSearch(self.settings, embedder)
        #: Held while the local sources are read.
        self.reading = threading.RLock()
        self._lookups: Lookups | None = None
        self._prepared: tuple[Catalog, str, bool] | None = None
        self._mining = threading.Lock()
        self._mined: tuple[tuple[str, Catalog], Continuations] | None = None

    def prepare(self, catalog: Catalog, *, fetch: bool = False) -> None:
        """Update keyword search for this catalog. It uses the network only with `fetch`."""
        with self.reading:
            if self._prepared != (catalog, self.cache.stamp("catalog"), fetch):
                collector = self.collector()
                collector.local(catalog)
                if fetch:
                    collector.manager_for_turn()
                else:
                    collector.manager(fetch=False)
                self._prepared = catalog, self.cache.stamp("catalog"), fetch

    def search(
        self,
        kind: Kind,
        query: str,
        *,
        limit: int = DEFAULT_LIMIT,
        family: str | None = None,
        installed: bool | None = None,
        local_only: bool = False,
        max_bytes: int | None = None,
        installed_first: bool = False,
        vectors: bool = True,
    ) -> list[Hit]:
        """Best first; empty when nothing is relevant. `Filters` says what each filter lets through."""
        from indexes.query import parse_query, without_kind

        if kind not in KINDS:
            raise InputError(_NOT_A_KIND.format(kind=kind, kinds=Text.join(KINDS)))
        self._ensure_records(kind)
        query = without_kind(query) if kind == "workflows" else query
        corpus, request = self.keywords.corpus(kind), parse_query(query, self.keywords.glossary)
        allowed = corpus.allowed(request, Filters(family, installed, local_only, max_bytes))
        if not request.words or not allowed.any():
            return []
        similarities = self.vectors.similarities(kind, request, corpus, allowed) if vectors else {}
        hits = corpus.search(request, allowed, similarities, installed_first=installed_first)
        if kind == "packs" and installed is None:
            # Asked for by a node's name, the pack that has it comes first.
            exact = [
                Hit.of(pack, _MATCHES_NODE.format(name=query), 1.0)
                for pack in self._exact().packs_naming(query)
            ]
            hits = [*exact, *(hit for hit in hits if all(hit.id != other.id for other in exact))]
        return hits[: max(limit, 0)]

    def best_known(
        self,
        kind: Kind,
        *,
        limit: int = DEFAULT_LIMIT,
        family: str | None = None,
        installed: bool | None = None,
    ) -> list[Hit]:
        """For a request that names no purpose: installed ones first, then the most used."""
        from indexes.query import parse_query

        self._ensure_records(kind)
        corpus = self.keywords.corpus(kind)
        return corpus.best_known(
            corpus.allowed(parse_query("", self.keywords.glossary), Filters(family, installed)), limit
        )

    def node_doc(self, node_type: str, language: str = "en") -> NodeDoc | None:
        """ComfyUI's manual covers only its own nodes."""
        return self.manual.page(node_type, language)

    def packs_for(self, node_type: str) -> list[Hit]:
        """Installed packs first, then by stars. Empty for ComfyUI's own nodes."""
        reason = _MATCHES_NODE.format(name=node_type)
        return [Hit.of(pack, reason, 1.0) for pack in self._exact().packs_for(node_type)]

    def download_for(self, file_name: str) -> Download | None:
        return self._exact().download_for(file_name)

    def workflow(self, workflow_id: str) -> dict[str, Any]:
        """The document of a search result, read afresh."""
        from nodewright.reading import read_file

        if (record := self._exact().workflows.get(workflow_id)) is None:
            raise InputError(_NO_WORKFLOW.format(id=workflow_id))
        return read_file(record.location)

    def continuations(self, catalog: Catalog) -> "Continuations":
        """Which nodes follow which, in the templates and the user's own workflows."""
        from indexes.next_nodes import Continuations
        from ingest.node_graph import common_shapes, corpus_stamp, mined
        from ingest.templates import official_templates

        own = (*self.cache.get("workflows", "workflows"), *self.cache.get("server", "workflows"))
        paths = [*(template.path for template in official_templates()), *(Path(r.location) for r in own)]
        with self._mining:
            stamp = corpus_stamp(paths), catalog
            if self._mined is None or self._mined[0] != stamp:
                workflows = mined(paths, catalog, self.settings.folder / "node_graph.json")
                self._mined = stamp, Continuations(workflows, catalog, common_shapes())
            return self._mined[1]

    def lookups(self) -> "Lookups":
        """Exact look-ups over the records cached now, without waiting for a refresh."""
        from indexes.lookups import Lookups

        if self._lookups is None or self._lookups.version != self.cache.version():
            self._lookups = Lookups(self.cache)
        return self._lookups

    def collector(self, stopped: Callable[[], bool] = lambda: False) -> "Collector":
        from ingest.collect import Collector

        return Collector(self.settings, self.cache, stopped)

    def close(self) -> None:
        self.vectors.close()

    @cached_property
    def keywords(self) -> "KeywordIndexes":
        from indexes.keyword_indexes import KeywordIndexes

        return KeywordIndexes(self.cache, self.settings.folder / "keywords")

    @cached_property
    def manual(self) -> Manual:
        return Manual()

    def _ensure_records(self, kind: Kind | None = None) -> None:
        """Waits for a first refresh that is under way, or else reads what is bundled."""
        # The sources that are read last. Know-how needs no other, and so is there at once.
        sources = ("notes",) if kind == "know-how" else ("workflows", "notes")
        if all(map(self.cache.stamp, sources)):
            return
        collector = self.collector()
        with self.reading:
            if kind == "know-how":
                collector.notes()
            elif not all(map(self.cache.stamp, sources)):
                collector.local(Catalog.offline())
        if not self.cache.stamp("notes"):
            raise StoreError(collector.troubles[-1].text)

    def _exact(self) -> "Lookups":
        self._ensure_records()
        return self.lookups()
