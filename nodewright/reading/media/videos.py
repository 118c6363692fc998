"""Text tags of MP4 and QuickTime files, and of WebM and Matroska files."""

from collections.abc import Iterator

from nodewright.errors import InputError
from nodewright.reading.media.source import DAMAGED, WANTED, Source, Tags, name_of, text_of

# A part's kind, and where its content starts and ends.
Parts = Iterator[tuple[bytes, int, int]]

_MP4_NAMES = {b"\xa9cmt": "comment", b"\xa9des": "description", b"desc": "description"}
_SEGMENT, _TAGS, _TAG, _SIMPLE_TAG = b"\x18\x53\x80\x67", b"\x12\x54\xc3\x67", b"\x73\x73", b"\x67\xc8"
_TAG_NAME, _TAG_STRING = b"\x45\xa3", b"\x44\x87"


def mp4_tags(source: Source) -> Tags:
    for kind, start, end in _boxes(source, 0, source.size):
        if kind == b"moov":
            for inner, first, last in _boxes(source, start, end):
                if inner == b"udta":
                    yield from _user_data(source, first, last)
                elif inner == b"meta":
                    yield from _listed_items(source, first, last)
            return


def _boxes(source: Source, position: int, end: int) -> Parts:
    while position + 8 <= end:
        size, kind = source.unpack(position, ">I4s")
        header = 8
        if size == 1:
            (size,), header = source.unpack(position + 8, ">Q"), 16
        size = size or end - position
        if size < header or position + size > end:
            raise InputError(DAMAGED)
        yield kind, position + header, position + size
        position += size


def _user_data(source: Source, start: int, end: int) -> Tags:
    for kind, first, last in _boxes(source, start, end):
        if kind == b"meta":
            yield from _listed_items(source, first, last)
        elif kind in _MP4_NAMES:  # QuickTime: a length and a language, then the text
            yield _MP4_NAMES[kind], text_of(source.read(first, last - first)[4:])


def _listed_items(source: Source, start: int, end: int) -> Tags:
    has_version = source.read(start, 4) == bytes(4)  # MP4 has one here, QuickTime has none
    boxes = {kind: (first, last) for kind, first, last in _boxes(source, start + 4 * has_version, end)}
    names = dict(_MP4_NAMES)
    if b"keys" in boxes:
        first, last = boxes[b"keys"]
        for number, (_, key, key_end) in enumerate(_boxes(source, first + 8, last), start=1):
            names[number.to_bytes(4)] = name_of(source.read(key, key_end - key))
    for kind, first, last in _boxes(source, *boxes.get(b"ilst", (0, 0))):
        if names.get(kind) in WANTED:
            for inner, value, value_end in _boxes(source, first, last):
                if inner == b"data":
                    yield names[kind], text_of(source.read(value, value_end - value)[8:])


def matroska_tags(source: Source) -> Tags:
    name = ""
    for kind, start, end in _elements(source):
        if kind == _TAG_NAME:
            name = name_of(source.read(start, end - start))
        elif kind == _TAG_STRING and name in WANTED:
            yield name, text_of(source.read(start, end - start))


def _elements(source: Source) -> Parts:
    """Every element, stepping into those that lead to tags and those of unknown size (live streams)."""
    position = 0
    while position < source.size:
        header = source.read(position, min(12, source.size - position))
        kind = _variable_number(header)
        coded_size = _variable_number(header[len(kind) :])
        unknown = (1 << 7 * len(coded_size)) - 1
        size = int.from_bytes(coded_size) & unknown
        position += len(kind) + len(coded_size)
        if kind not in (_SEGMENT, _TAGS, _TAG, _SIMPLE_TAG) and size != unknown:
            yield kind, position, position + size
            position += size
    if position > source.size:
        raise InputError(DAMAGED)


def _variable_number(content: bytes) -> bytes:
    """The leading zero bits of the first byte tell how many more follow."""
    length = 9 - int.from_bytes(content[:1]).bit_length()
    if length > min(8, len(content)):
        raise InputError(DAMAGED)
    return content[:length]
