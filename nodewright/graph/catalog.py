"""The nodes and files that one ComfyUI has: a reply of /object_info, parsed node by node on demand."""

import gzip
import json
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence, Set
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from nodewright.charsets import decode
from nodewright.config.home import home, write_atomically
from nodewright.errors import InputError
from nodewright.graph.compact_catalog import CompactEntries, entries_in, output_types
from nodewright.graph.files import SIGN_OF_FOLDER, folder_of
from nodewright.graph.quirks import quirks_of
from nodewright.graph.specs import NodeSpec, every_input, parse_node
from nodewright.text import msg

BUNDLED = Path(__file__).parent.parent / "data" / "core_nodes.json.gz"
_REMEMBERED, _REMEMBERED_BY_FIRST_RELEASE = "last_catalog.compact", "last_catalog.json"
_LAST_BIG_FILE = "catalog_file.compact"
# A smaller file is parsed in a few hundredths of a second.
_BIG_FILE_BYTES = 5_000_000

#: `live`: a server's reply, or a file that stands for one. `remembered`: the last such reply, maybe stale.
Source = Literal["live", "remembered", "bundled"]

_UNREADABLE = msg("Cannot read the catalog {path}: {cause}")
_NOT_A_CATALOG = msg("This is not a node catalog. It should be ComfyUI's reply to /object_info.")


class Catalog(Mapping[str, NodeSpec]):
    def __init__(self, object_info: Mapping[str, Any], *, source: Source = "live") -> None:
        is_compact = isinstance(object_info, CompactEntries)
        #: Each class's part of the reply. A compact one is parsed when it is asked for.
        self.entries: Mapping[str, Any] = object_info if is_compact else entries_in(object_info)
        if not self.entries:
            raise InputError(_NOT_A_CATALOG)
        self.source = source
        self._specs: dict[str, NodeSpec] = {}

    @classmethod
    def load(cls, path: str | Path, *, source: Source = "live") -> "Catalog":
        try:
            return cls(_read_file(Path(path)), source=source)
        except (OSError, EOFError, ValueError, RecursionError, InputError) as error:
            cause = getattr(error, "strerror", None) or error
            raise InputError(_UNREADABLE.format(path=path, cause=cause)) from error

    @classmethod
    def from_reply(cls, reply: bytes, previous: "Catalog | None" = None) -> "Catalog":
        """A server's, which is remembered for when it is off. `previous` is given back if nothing has changed."""
        stamp = _stamp_of(reply)
        if previous and previous.source == "live" and previous.stamp == stamp:
            return previous
        return cls(_compacted(home() / _REMEMBERED, stamp, lambda: reply))

    @classmethod
    def bundled(cls) -> "Catalog":
        """ComfyUI's core nodes, with no files."""
        return cls.load(BUNDLED, source="bundled")

    @classmethod
    def offline(cls) -> "Catalog":
        """The last catalog seen, else the bundled one."""
        if entries := _saved(home() / _REMEMBERED):
            return cls(entries, source="remembered")
        try:
            return cls.load(home() / _REMEMBERED_BY_FIRST_RELEASE, source="remembered")
        except InputError:
            return cls.bundled()

    @cached_property
    def object_info(self) -> dict[str, Any]:
        """The whole reply, for other programs. It parses every entry, which `entries` does not."""
        self.entries = self.entries if isinstance(self.entries, dict) else dict(self.entries)
        return self.entries

    def remember(self) -> None:
        """Keep it for when the server is off."""
        write_atomically(home() / _REMEMBERED, self.compact().to_bytes())

    def with_nodes(self, specs: Sequence[NodeSpec]) -> "Catalog":
        """A copy that also has these classes, as if their pack were installed."""
        wider = Catalog({**self.entries, **{spec.name: {"input": {}} for spec in specs}}, source=self.source)
        wider._specs = self._specs | {spec.name: spec for spec in specs}
        return wider

    def without_options(self, names: Set[str]) -> "Catalog":
        """A copy in which no input offers these files."""
        # By identity, so that a list which many nodes share is pruned once and stays shared.
        done: dict[int, list[Any]] = {}

        def pruned(value: Any) -> Any:
            if isinstance(value, dict):
                return {key: pruned(item) for key, item in value.items()}
            if isinstance(value, list) and id(value) not in done:
                done[id(value)] = [
                    pruned(item) for item in value if not (isinstance(item, str) and item in names)
                ]
            return done[id(value)] if isinstance(value, list) else value

        inputs = ((name, entry, pruned(entry["input"])) for name, entry in self.entries.items())
        changed = {name: entry | {"input": kept} for name, entry, kept in inputs if kept != entry["input"]}
        return Catalog({**self.entries, **changed}, source=self.source)

    @cached_property
    def listed_names(self) -> frozenset[str]:
        """Every word in any input's list, also where a pack does not say that it lists files."""
        return frozenset(_listed({name: entry["input"] for name, entry in self.entries.items()}, set()))

    def compact(self) -> CompactEntries:
        if isinstance(self.entries, CompactEntries):
            return self.entries
        return CompactEntries.from_reply(json.dumps(self.entries), self.stamp)

    @cached_property
    def stamp(self) -> str:
        """Changes with anything in it."""
        info = self.entries
        return info.stamp if isinstance(info, CompactEntries) else _stamp_of(json.dumps(info).encode())

    @property
    def knows_install(self) -> bool:
        """Whether a node or file that it lacks can be called missing."""
        return self.source != "bundled"

    @cached_property
    def files(self) -> Mapping[str, tuple[str, ...]]:
        """The installed files by ComfyUI's folder name (`checkpoints`, `loras`, `input`, ...)."""
        found: dict[str, dict[str, None]] = {}
        listed_by_core: set[str] = set()
        # A pack's name for an input may mislead, so it cannot move a file that a core loader lists.
        for (folder, options), node in self._file_lists.items():
            names = [name for name in options if isinstance(name, str) and "." in name]
            if node.is_core:
                listed_by_core.update(names)
            else:
                names = [name for name in names if name not in listed_by_core]
            if options:
                found.setdefault(folder, {}).update(dict.fromkeys(names))
        return {folder: tuple(names) for folder, names in found.items()}

    @cached_property
    def loaders(self) -> frozenset[str]:
        """A class for each folder, whose entry changes when a file there comes or goes."""
        return frozenset(
            {folder: node.name for (folder, _), node in reversed(self._file_lists.items())}.values()
        )

    @cached_property
    def _file_lists(self) -> dict[tuple[str, tuple[Any, ...]], NodeSpec]:
        """Each folder and list of options, with the first node that has it. Core nodes come first."""
        found: dict[tuple[str, tuple[Any, ...]], NodeSpec] = {}
        for node in sorted(self._possible_loaders(), key=lambda node: not node.is_core):
            for spec in every_input(node.inputs.values()):
                if folder := folder_of(node.name, spec):
                    found.setdefault((folder, spec.options or ()), node)
        return found

    def _possible_loaders(self) -> Iterator[NodeSpec]:
        """Few nodes list files, and parsing all of a big install's takes most of a second."""
        info = self.entries
        likely = info.mentioning(SIGN_OF_FOLDER) if isinstance(info, CompactEntries) else info
        for name in self:
            if name in likely or (quirks := quirks_of(name)).folder or quirks.input_settings:
                yield self[name]

    @cached_property
    def _output_types(self) -> frozenset[str]:
        info = self.entries
        return info.output_types if isinstance(info, CompactEntries) else output_types(info.values())

    def __getitem__(self, name: str) -> NodeSpec:
        if name not in self._specs:
            self._specs[name] = parse_node(name, self.entries[name], self._output_types)
        return self._specs[name]

    def __contains__(self, name: object) -> bool:
        return name in self.entries

    def __iter__(self) -> Iterator[str]:
        return iter(self.entries)

    def __len__(self) -> int:
        return len(self.entries)

    # Identity, not Mapping's comparison of contents: a catalog is a key for what is derived from it.
    __eq__ = object.__eq__
    __hash__ = object.__hash__


def passing_catalog(reply: bytes) -> Catalog:
    """A server's that is not to be remembered, such as a further one of a sweep."""
    return Catalog(CompactEntries.from_reply(reply, _stamp_of(reply)))


def _listed(value: Any, seen: set[int]) -> Iterator[str]:
    seen.add(id(value))
    for item in value.values() if isinstance(value, dict) else value:
        if isinstance(item, dict | list) and id(item) not in seen:
            yield from _listed(item, seen)
        elif isinstance(item, str) and isinstance(value, list):
            yield item


def _read_file(path: Path) -> Any:
    status = path.stat()
    if status.st_size < _BIG_FILE_BYTES:
        return json.loads(_text(path.read_bytes()))
    stamp = ascii(
        (str(path.absolute()), status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
    )
    return _compacted(home() / _LAST_BIG_FILE, stamp, lambda: _text(path.read_bytes()))


def _text(content: bytes) -> str | bytes:
    return gzip.decompress(content) if content.startswith(b"\x1f\x8b") else decode(content)


def _compacted(cache: Path, stamp: str, reply: Callable[[], str | bytes]) -> CompactEntries:
    """From the cache if that has this stamp, else from the reply, and then cached."""
    if (entries := _saved(cache)) and entries.stamp == stamp:
        return entries
    entries = CompactEntries.from_reply(reply(), stamp)
    if entries:
        # A full disk must not stop a check.
        with suppress(OSError):
            write_atomically(cache, entries.to_bytes())
    return entries


def _saved(path: Path) -> CompactEntries | None:
    try:
        return CompactEntries(path.read_bytes())
    except (OSError, ValueError):
        return None


def _stamp_of(reply: bytes) -> str:
    return f"{len(reply)}-{zlib.crc32(reply)}"
