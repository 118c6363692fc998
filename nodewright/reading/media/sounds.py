"""Text tags of FLAC, Ogg (Opus and Vorbis) and MP3 files."""

import struct

from nodewright.errors import InputError
from nodewright.reading.media.source import DAMAGED, Source, Tags, name_of, text_of

_FLAC_COMMENTS, _FLAC_LAST = 4, 0x80
_OGG_FULL_SEGMENT = 255
_ID3_ENCODINGS = {b"\0": "latin-1", b"\1": "utf-16", b"\2": "utf-16-be", b"\3": "utf-8"}
_ID3_EXTENDED_HEADER = 0x40


def flac_tags(source: Source) -> Tags:
    position, flags = 4, 0
    while not flags & _FLAC_LAST:
        flags, size = source.unpack(position, "B3s")
        length = int.from_bytes(size)
        if flags & ~_FLAC_LAST == _FLAC_COMMENTS:
            yield from _vorbis_comments(source, source.read(position + 4, length))
        position += 4 + length


def ogg_tags(source: Source) -> Tags:
    packet = _second_packet(source)
    for signature in (b"OpusTags", b"\3vorbis"):
        if packet.startswith(signature):
            yield from _vorbis_comments(source, packet[len(signature) :])


def _second_packet(source: Source) -> bytes:
    """The first packet has a page to itself. The second runs on until a segment that is not full."""
    position, pages = 0, list[bytes]()
    while True:
        sizes = source.read(position + 27, source.unpack(position + 26, "B")[0])
        start = position + 27 + len(sizes)
        if position:
            pages.append(source.read(start, sum(sizes)))
            if min(sizes, default=0) < _OGG_FULL_SEGMENT:
                return b"".join(pages)
        position = start + sum(sizes)


def _vorbis_comments(source: Source, block: bytes) -> Tags:
    position = 4 + struct.unpack_from("<I", block)[0]  # after the encoder's name
    (count,) = struct.unpack_from("<I", block, position)
    position += 4
    for _ in range(count):
        source.spend(0)
        (length,) = struct.unpack_from("<I", block, position)
        position += 4 + length
        if position > len(block):
            raise InputError(DAMAGED)
        name, _, value = block[position - length : position].partition(b"=")
        yield name_of(name), text_of(value)


def id3_tags(source: Source) -> Tags:
    version, flags, size = source.unpack(3, "BxB4s")
    position, end = 10, 10 + _seven_bits(size)
    length_of = _seven_bits if version == 4 else int.from_bytes
    if flags & _ID3_EXTENDED_HEADER:
        position += length_of(source.read(position, 4)) + (0 if version == 4 else 4)
    while version > 2 and position + 10 <= end:
        kind, size = source.unpack(position, "4s4s2x")
        if not kind.isalnum():  # padding
            return
        if kind == b"TXXX":
            body = source.read(position + 10, length_of(size))
            name, _, text = body[1:].decode(_ID3_ENCODINGS.get(body[:1], "utf-8"), "replace").partition("\0")
            yield name.lower(), text.strip("\0\ufeff")
        position += 10 + length_of(size)


def _seven_bits(size: bytes) -> int:
    return sum((byte & 0x7F) << 7 * place for place, byte in enumerate(reversed(size)))
