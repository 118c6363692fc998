"""Opens the embedder and the vectors when they are first wanted. A search goes on without them if it must."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib import import_module
from typing import TYPE_CHECKING

from ingest.records import Kind
from ingest.settings import KnowledgeSettings
from nodewright.errors import ModelError, StoreError
from nodewright.text import msg

if TYPE_CHECKING:
    from indexes.embedders import Embedder
    from indexes.query import Query
    from indexes.ranking import Corpus, Mask
    from indexes.vectors import Vectors

# After the vectors have failed a search, the next ones do not wait for them to fail again.
RETRY_SECONDS = 30

_NOT_LOADED = msg(
    "A library for searching by meaning cannot be loaded ({cause}). Search uses keywords only. On Windows, "
    "installing Microsoft's Visual C++ Redistributable usually mends this."
)


@contextmanager
def _native_libraries() -> Iterator[None]:
    try:
        yield
    except (ImportError, OSError) as error:
        raise ModelError(_NOT_LOADED.format(cause=str(error)[:200])) from error


class VectorSearch:
    def __init__(self, settings: KnowledgeSettings, embedder: "Embedder | None" = None) -> None:
        #: If false, a search goes by keywords while the embedder and Chroma load, which takes seconds.
        self.is_awaited = True
        self._settings = settings
        self._embedder = embedder
        self._opening = threading.Lock()
        self._vectors: Vectors | None = None
        self._failed_at = float("-inf")

    def embedder(self) -> "Embedder":
        """Raises ModelError if it has not been downloaded."""
        with self._opening:
            return self._loaded_embedder(download=False)

    def open(self, *, download: bool = False) -> "Vectors":
        """Raises ModelError where there is no embedder."""
        with self._opening:
            if self._vectors is None:
                with _native_libraries():
                    from indexes.vectors import Vectors

                    import_module("chromadb_rust_bindings")  # Chroma would load it only at its first use.
                self._vectors = Vectors(self._settings, self._loaded_embedder(download=download))
            return self._vectors

    def close(self) -> None:
        if self._vectors:
            self._vectors.close()

    def similarities(
        self, kind: Kind, request: "Query", corpus: "Corpus", allowed: "Mask"
    ) -> dict[str, float]:
        """Empty until this kind's vectors are built, and whenever they cannot be had at once."""
        is_resting = time.monotonic() - self._failed_at < RETRY_SECONDS
        is_loading = self._opening.locked() and self._vectors is None
        if is_resting or is_loading or not self._settings.built_mark(kind).is_file():
            return {}

        def nearest() -> dict[str, float]:
            with suppress(ModelError, StoreError):
                return self.open().nearest(kind, request, corpus.keys(allowed))
            self._failed_at = time.monotonic()
            return {}

        if self._vectors or self.is_awaited:
            return nearest()
        threading.Thread(target=nearest, name="vectors").start()
        return {}

    def _loaded_embedder(self, *, download: bool) -> "Embedder":
        if self._embedder is None:
            with _native_libraries():
                from indexes.embedders import make_embedder

                self._embedder = make_embedder(self._settings, download=download)
        return self._embedder
