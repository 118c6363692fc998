"""A reply of /object_info in a form that is small and opens at once.

Most of a big install's reply is the same few lists of files, repeated in every node that offers them. Here each
list is held once, and an entry stays JSON text until it is asked for."""

import json
import re
import zlib
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, Self

_FORMAT = b"nodewright-catalog-1"
_LONG = 32
#: `{_LIST: 3}` stands for the list on line 3.
_LIST = "\0list"
_WRITTEN_KEY = json.dumps(_LIST)
# Up to a list of words under "options", or first in a key's list. A quote behind a letter always ends a string.
_BEFORE_LIST = re.compile(r'":(?:(?<=\w":)\s*\[|(?<="options":))\s*(?=\[\s*")')
_KEY = re.compile(r'(?:\A\s*\{|(?!\A)\s*,)\s*("(?:[^"\\]|\\.)*")\s*:\s*')
#: Lists that were seen are looked up by so many first characters.
_BEGINNING = 100


class CompactEntries(Mapping[str, Any]):
    """Saved as lines: a checksum, a header, then the lists and the entries. Its lists are shared: do not change them."""

    def __init__(self, saved: bytes) -> None:
        """Raises ValueError unless it is whole."""
        first, _, body = saved.partition(b"\n")
        if first != _first_line(body):
            raise ValueError("damaged")
        header, *self._lines = body.split(b"\n")
        facts = json.loads(header)
        self._header = header
        #: Names the reply that this was made from.
        self.stamp: str = facts["stamp"]
        self.output_types = frozenset[str](facts["output_types"])
        self._line_of: dict[str, int] = facts["line_of"]
        self._parsed: dict[int, Any] = {}
        self._decoder = json.JSONDecoder(object_hook=self._with_list)

    @classmethod
    def from_reply(cls, reply: str | bytes, stamp: str) -> Self:
        if isinstance(reply, bytes):
            reply = reply.decode(json.detect_encoding(reply), "surrogatepass")
        rest, lists = _without_long_lists(reply)
        lines, kinds = {}, set[str]()
        for name, entry, written in _members(rest):
            if _is_entry(entry):
                lines[name] = written.replace("\n", " ")
                kinds |= output_types([entry])
        line_of = {name: line for line, name in enumerate(lines, len(lists))}
        header = {"stamp": stamp, "output_types": sorted(kinds), "line_of": line_of}
        body = "\n".join([json.dumps(header), *lists, *lines.values()]).encode(errors="backslashreplace")
        return cls(_first_line(body) + b"\n" + body)

    def to_bytes(self) -> bytes:
        body = b"\n".join([self._header, *self._lines])
        return _first_line(body) + b"\n" + body

    def mentioning(self, pattern: str) -> set[str]:
        """The entries whose JSON has this pattern outside its long lists. None is parsed."""
        search = re.compile(pattern.encode()).search
        return {name for name, line in self._line_of.items() if search(self._lines[line])}

    def __reduce__(self) -> tuple[Any, ...]:
        """Its decoder can be neither pickled nor copied."""
        return type(self), (self.to_bytes(),)

    def _value(self, line: int) -> Any:
        if line not in self._parsed:
            self._parsed[line] = self._decoder.decode(self._lines[line].decode())
        return self._parsed[line]

    def _with_list(self, found: dict[str, Any]) -> Any:
        return self._value(found[_LIST]) if _LIST in found else found

    def __getitem__(self, name: str) -> Any:
        return self._value(self._line_of[name])

    def __contains__(self, name: object) -> bool:
        return name in self._line_of

    def __iter__(self) -> Iterator[str]:
        return iter(self._line_of)

    def __len__(self) -> int:
        return len(self._line_of)


def _without_long_lists(reply: str) -> tuple[str, list[str]]:
    """The reply with a mark for each long list, and those lists. A repeated one is recognised by its text and
    skipped, which is far quicker than parsing it."""
    kept: list[str] = []
    lists: list[str] = []
    decoder = json.JSONDecoder()
    seen: dict[str, dict[str, int]] = {}
    done = at = 0
    while found := _BEFORE_LIST.search(reply, at):
        start = found.end()
        alike = seen.setdefault(reply[start : start + _BEGINNING], {})
        if not (written := next((text for text in alike if reply.startswith(text, start)), "")):
            options, at = decoder.raw_decode(reply, start)
            if len(options) <= _LONG:
                continue
            alike[written := reply[start:at]] = len(lists)
            lists.append(_without_marks(json.dumps(options)))
        kept += _without_marks(reply[done:start]), json.dumps({_LIST: alike[written]})
        done = at = start + len(written)
    return "".join([*kept, _without_marks(reply[done:])]), lists


def _members(reply: str) -> Iterator[tuple[str, Any, str]]:
    """Each key of an object with its value, parsed and as written. Only one is in memory at a time."""
    at, decoder = 0, json.JSONDecoder()
    while key := _KEY.match(reply, at):
        value, at = decoder.raw_decode(reply, key.end())
        yield json.loads(key[1]), value, reply[key.end() : at]
    if not at or reply[at:].strip() != "}":
        json.loads(reply)  # For its error, if it is not JSON at all.


def _without_marks(written: str) -> str:
    """No key of a pack's may pass for ours."""
    return written.replace(_WRITTEN_KEY, '"list"')


def entries_in(reply: Any) -> dict[str, Any]:
    """Those of a reply's values that describe a node."""
    listed = reply.items() if isinstance(reply, Mapping) else ()
    return {name: each for name, each in listed if _is_entry(each)}


def _is_entry(value: Any) -> bool:
    return isinstance(value, dict) and isinstance(value.get("input"), dict)


def output_types(entries: Iterable[Mapping[str, Any]]) -> frozenset[str]:
    outputs = (entry.get("output") for entry in entries)
    kinds = (kind for listed in outputs if isinstance(listed, list) for kind in listed)
    return frozenset(part for kind in kinds if isinstance(kind, str) for part in kind.split(","))


def _first_line(body: bytes) -> bytes:
    return b"%s %d" % (_FORMAT, zlib.crc32(body))
