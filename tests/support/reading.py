"""Two small workflows full of what readers get wrong, and pictures to carry them."""

import io
import struct
import zlib

from PIL import Image

EDITOR = {
    "last_node_id": 1,
    "last_link_id": 0,
    "nodes": [
        {
            "id": 1,
            "type": "KSampler",
            "title": "采样器 café 🎨",
            "pos": [10, 20.5],
            "widgets_values": [2**64 - 1, "fixed", 'a {b|c}, ] "d" \\ // e'],
        }
    ],
    "links": [],
    "version": 0.4,
}
API = {
    "3": {"inputs": {"seed": 2**64 - 1, "positive": ["6", 0]}, "class_type": "KSampler"},
    "6": {"inputs": {"text": "一只猫, NaN, } /* x */"}, "class_type": "CLIPTextEncode"},
}


def picture(kind, **options):
    file = io.BytesIO()
    Image.new("RGB", (8, 8)).save(file, kind, **options)
    return file.getvalue()


def png_with(*chunks):
    """The chunks, each a kind and a body, come after the pixels."""
    plain = picture("PNG")
    added = b"".join(
        struct.pack(">I", len(body)) + kind + body + struct.pack(">I", zlib.crc32(kind + body))
        for kind, body in chunks
    )
    return plain[:-12] + added + plain[-12:]
