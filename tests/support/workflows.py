"""A catalog and workflows for tests: ComfyUI's core nodes, with a few made-up files installed."""

import copy
from functools import cache

from nodewright.graph.catalog import Catalog
from nodewright.graph.files import folder_of
from nodewright.graph.workflow import Workflow

FILES = {
    "checkpoints": ["sd15/dreamy_v1.safetensors", "sdxl_base_1.0.safetensors"],
    "loras": ["sd15_ink_style.safetensors"],
    "vae": ["vae-ft-mse-840000-ema-pruned.safetensors"],
    "input": ["photo.png"],
}


def object_info(**files):
    """The core nodes, listing FILES except in the folders given."""
    bundled = _bundled()
    info = copy.deepcopy(bundled.object_info)
    for name, node in bundled.items():
        for spec in node.inputs.values():
            if names := (FILES | files).get(folder_of(name, spec)):
                declared = info[name]["input"]["required" if spec.required else "optional"][spec.name]
                (declared[0] if spec.plain_list else declared[1]["options"])[:0] = names
    return info


@cache
def _bundled():
    return Catalog.bundled()


@cache
def catalog():
    return Catalog(object_info())


def catalog_with(**files):
    return Catalog(object_info(**files))


def node(class_type, title=None, **inputs):
    return {"class_type": class_type, "inputs": inputs, **({"_meta": {"title": title}} if title else {})}


def text_to_image(**changes):
    """A healthy API-format workflow. `sampler={"steps": 0}` changes inputs; a value of ... removes one."""
    document = {
        "1": node("CheckpointLoaderSimple", ckpt_name="sd15/dreamy_v1.safetensors"),
        "2": node("CLIPTextEncode", text="a lighthouse at dawn", clip=["1", 1]),
        "3": node("CLIPTextEncode", text="blurry, watermark", clip=["1", 1]),
        "4": node("EmptyLatentImage", width=512, height=512, batch_size=1),
        "5": node(
            "KSampler",
            model=["1", 0],
            seed=7,
            steps=20,
            cfg=7.0,
            sampler_name="euler",
            scheduler="normal",
            positive=["2", 0],
            negative=["3", 0],
            latent_image=["4", 0],
            denoise=1.0,
        ),
        "6": node("VAEDecode", samples=["5", 0], vae=["1", 2]),
        "7": node("SaveImage", images=["6", 0], filename_prefix="test"),
    }
    roles = ["loader", "positive", "negative", "latent", "sampler", "decode", "save"]
    for role, inputs in changes.items():
        entry = document[str(roles.index(role) + 1)]
        entry["inputs"] = {
            name: value for name, value in (entry["inputs"] | inputs).items() if value is not ...
        }
    return document


def workflow(document=None, **files):
    return Workflow(
        text_to_image() if document is None else document, catalog_with(**files) if files else catalog()
    )
