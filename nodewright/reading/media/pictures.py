"""Text tags of PNG, WebP, JPEG and OpenEXR files."""

import io
import re

from nodewright.errors import InputError
from nodewright.reading.media.source import DAMAGED, WANTED, Source, Tags, name_of, text_of

# ComfyUI's animated PNGs keep their text in a chunk of its own.
_PNG_TEXT_CHUNKS = (b"tEXt", b"zTXt", b"iTXt", b"comf")
_EXIF_HEADER = b"Exif\0\0"
_EXIF_FOLDER, _USER_COMMENT = 0x8769, 0x9286
_EXIF_TEXT_TYPES = (1, 2, 7)
_LABEL = re.compile(r"(workflow|prompt|parameters):", re.IGNORECASE)
_JPEG_APP1, _JPEG_COMMENT, _JPEG_SCAN, _JPEG_END = 0xE1, 0xFE, 0xDA, 0xD9
_EXR_LONGEST_NAMES = 512


def png_tags(source: Source) -> Tags:
    position, kind = 8, b""
    while kind != b"IEND":
        length, kind = source.unpack(position, ">I4s")
        if kind in _PNG_TEXT_CHUNKS:
            keyword = source.read(position + 8, min(length, 80)).partition(b"\0")[0]
            if (name := name_of(keyword)) in WANTED:
                body = source.read(position + 8, length)[len(keyword) + 1 :]
                yield name, text_of(_png_text(source, kind, body))
        elif kind == b"eXIf":
            yield from _exif_tags(source, source.read(position + 8, length))
        position += length + 12


def _png_text(source: Source, kind: bytes, body: bytes) -> bytes:
    if kind == b"zTXt":
        return source.inflate(body[1:])
    if kind == b"iTXt":
        text = body[2:].split(b"\0", 2)[-1]  # after the language and the translated keyword
        return source.inflate(text) if body.startswith(b"\1") else text
    return body


def webp_tags(source: Source) -> Tags:
    position, end = 12, source.unpack(4, "<I")[0] + 8
    while position + 8 <= end:
        kind, length = source.unpack(position, "<4sI")
        if kind == b"EXIF":
            yield from _exif_tags(source, source.read(position + 8, length))
        position += 8 + length + length % 2
    if end > source.size + 1:
        raise InputError(DAMAGED)


def jpeg_tags(source: Source) -> Tags:
    position = 2
    while True:
        lead, marker = source.unpack(position, "BB")
        if lead != 0xFF or marker in (_JPEG_SCAN, _JPEG_END):
            return
        if marker == 0xFF:  # padding
            position += 1
            continue
        (length,) = source.unpack(position + 2, ">H")
        if marker == _JPEG_COMMENT:
            yield _labelled(text_of(source.read(position + 4, length - 2)))
        elif marker == _JPEG_APP1 and (body := source.read(position + 4, length - 2))[:6] == _EXIF_HEADER:
            yield from _exif_tags(source, body)
        position += 2 + length


def exr_tags(source: Source) -> Tags:
    position = 8
    while source.read(position, 1) != b"\0":
        names = source.read(position, min(_EXR_LONGEST_NAMES, source.size - position))
        name, _, rest = names.partition(b"\0")
        position += len(name) + len(rest.partition(b"\0")[0]) + 2
        (length,) = source.unpack(position, "<I")
        if name_of(name) in WANTED:
            yield name_of(name), text_of(source.read(position + 4, length))
        position += 4 + length


def _exif_tags(source: Source, block: bytes) -> Tags:
    """Cameras and editors leave broken EXIF in sound pictures, so damage here only ends the search."""
    block = block.removeprefix(_EXIF_HEADER)
    exif, order = Source(io.BytesIO(block)), "<" if block.startswith(b"II") else ">"
    folders = [exif.unpack(4, order + "I")[0]] if len(block) >= 8 else []
    for folder in folders:
        count = exif.unpack(folder, order + "H")[0] if folder + 2 <= exif.size else 0
        for entry in range(folder + 2, min(folder + 2 + 12 * count, exif.size - 11), 12):
            tag, kind, length, start = exif.unpack(entry, order + "HHII")
            is_text = kind in _EXIF_TEXT_TYPES and length > 4
            source.spend(min(length, exif.size) if is_text else 0)
            if tag == _EXIF_FOLDER and len(folders) == 1:
                folders.append(start)
            elif is_text:
                value = block[start : start + length]
                if tag == _USER_COMMENT:
                    yield _labelled(_user_comment(value))
                elif kind == 2:
                    yield _labelled(text_of(value), otherwise="description")


def _user_comment(value: bytes) -> str:
    code, body = value[:8], value[8:]
    if code == b"UNICODE\0":
        # Writers disagree on the byte order. Spaces, digits and commas give it away.
        big_endian = body[::2].count(0) >= body[1::2].count(0)
        return body.decode("utf-16-be" if big_endian else "utf-16-le", "replace").strip("\0\ufeff")
    return text_of(body if code in (b"ASCII\0\0\0", bytes(8)) else value)


def _labelled(text: str, *, otherwise: str = "comment") -> tuple[str, str]:
    """ComfyUI writes `workflow:{...}` into whichever EXIF field is next."""
    label = _LABEL.match(text)
    return (label[1].lower(), text[label.end() :]) if label else (otherwise, text)
