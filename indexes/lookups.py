"""Exact answers: which pack has a node, where a model can be had."""

import re
from collections.abc import Sequence
from contextlib import suppress

from ingest.model_files import is_stock_name
from ingest.records import Record
from ingest.shelf import Shelf
from nodewright.graph.files import base_name
from nodewright.install_facts import Download

MAX_NAME_LENGTH = 200


class Lookups:
    """A snapshot of the shelf. It needs no search index."""

    def __init__(self, shelf: Shelf) -> None:
        self.version = shelf.version()
        packs = sorted(shelf.records("packs"), key=lambda pack: (not pack.installed, -pack.stars))
        self._core = {node.id for node in shelf.get("catalog", "nodes") if not node.pack}
        self._packs: dict[str, list[Record]] = {}
        self._patterns: list[tuple[re.Pattern[str], Record]] = []
        for pack in packs:
            for name in pack.nodes:
                self._packs.setdefault(name, []).append(pack)
            if pack.node_pattern:
                with suppress(re.error):
                    self._patterns.append((re.compile(pack.node_pattern), pack))
        files = (*shelf.records("loras"), *shelf.records("models"))
        self._files = {
            file.key: file for file in files if file.url and file.folder and not is_stock_name(file.id)
        }
        self.workflows = {record.id: record for record in shelf.records("workflows")}

    def packs_for(self, node_type: str) -> Sequence[Record]:
        if node_type in self._core:
            return ()
        by_pattern = (pack for pattern, pack in self._patterns if pattern.search(node_type[:MAX_NAME_LENGTH]))
        return self._packs.get(node_type) or list(by_pattern)

    def download_for(self, file_name: str) -> Download | None:
        file = self._files.get(base_name(file_name.strip()).lower())
        return Download(file.url, file.folder, file.size or None) if file else None
