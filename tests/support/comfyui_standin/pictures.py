"""Pictures that depend on a prompt and on nothing else."""

import hashlib
import io
import json
import random

from PIL import Image
from PIL.PngImagePlugin import PngInfo

from tests.support.comfyui_standin.validation import is_link, upstream

LONGEST_SIDE = 1024
USUAL_SIDE = 64


def fingerprints(prompt, order):
    """For each node, a digest of all that decides its result. Ids and titles do not."""
    found = {}
    for node_id in order:
        node = prompt[node_id]
        inputs = {k: [found[v[0]], v[1]] if is_link(v) else v for k, v in node.get("inputs", {}).items()}
        described = json.dumps([node["class_type"], inputs], sort_keys=True)
        found[node_id] = hashlib.sha256(described.encode()).hexdigest()
    return found


def nearest_number(prompt, node_id, name, default):
    values = (prompt[n].get("inputs", {}).get(name) for n in reversed(upstream(prompt, node_id)))
    return next((value for value in values if isinstance(value, int) and value > 0), default)


def paint(prompt, node_id, index):
    """Soft patches of colour, for the picture that reaches the output `node_id`."""
    order = upstream(prompt, node_id)
    sources = fingerprints(prompt, order[:-1])
    pixels = random.Random(f"{sorted(sources.values())} {index}").randbytes(6 * 6 * 3)
    size = [min(nearest_number(prompt, node_id, s, USUAL_SIDE), LONGEST_SIDE) for s in ("width", "height")]
    return Image.frombytes("RGB", (6, 6), pixels).resize(size, Image.Resampling.BICUBIC)


def as_png(picture, embedded):
    notes, file = PngInfo(), io.BytesIO()
    for key, value in embedded.items():
        notes.add_text(key, json.dumps(value))
    picture.save(file, "PNG", pnginfo=notes, compress_level=1)
    return file.getvalue()


def preview_message(step):
    file = io.BytesIO()
    Image.new("RGB", (16, 16), (step * 40 % 256, 90, 160)).save(file, "JPEG")
    return (1).to_bytes(4) * 2 + file.getvalue()
