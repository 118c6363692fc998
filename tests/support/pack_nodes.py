"""Node classes shaped like those of popular packs, and workflows that use them."""

from functools import cache

from nodewright.graph.catalog import Catalog
from nodewright.graph.workflow import Workflow
from tests.support.workflows import FILES, node, object_info, text_to_image

TEXT, INT, FLOAT = ["STRING", {"multiline": True}], ["INT"], ["FLOAT"]
LORAS = [["None", *FILES["loras"]]]
CHECKPOINT, LORA = FILES["checkpoints"][0], FILES["loras"][0]
SIZES = ["width x height (custom)", "512 x 768", "640 x 896"]

_PARTS = {
    "model": "MODEL",
    "clip": "CLIP",
    "vae": "VAE",
    "positive": "CONDITIONING",
    "negative": "CONDITIONING",
}
_SAMPLING = {"seed": INT, "steps": INT, "cfg": FLOAT}
_LOADING = {
    "ckpt_name": [FILES["checkpoints"]],
    "lora_name": LORAS,
    "lora_model_strength": FLOAT,
    "positive": TEXT,
    "negative": TEXT,
    "empty_latent_width": INT,
    "empty_latent_height": INT,
}
_PAIR = {"CONDITIONING+": "CONDITIONING", "CONDITIONING-": "CONDITIONING"}
_SIDES = {"width": "INT", "height": "INT"}
_ROW = {"switch": [["Off", "On"]], "lora_name": LORAS, "model_weight": FLOAT}
_CLASSES = {
    "ToBasicPipe": (_PARTS, {"basic_pipe": "BASIC_PIPE"}),
    "EditBasicPipe": ({"basic_pipe": "BASIC_PIPE", **_PARTS}, {"basic_pipe": "BASIC_PIPE"}),
    "FromBasicPipe": ({"basic_pipe": "BASIC_PIPE"}, _PARTS),
    "Stow": (_PARTS, {"luggage": "LUGGAGE"}),
    "Unstow": ({"luggage": "LUGGAGE"}, _PARTS),
    "PipeSampler": (
        {"basic_pipe": "BASIC_PIPE", **_SAMPLING, "latent_image": "LATENT"},
        {"LATENT": "LATENT"},
    ),
    "FaceDetailerPipe": ({"image": "IMAGE", "basic_pipe": "BASIC_PIPE", **_SAMPLING}, {"image": "IMAGE"}),
    "Efficient Loader": (_LOADING, {"MODEL": "MODEL", **_PAIR, "LATENT": "LATENT", "VAE": "VAE"}),
    "Loader With VAE": (
        {**_LOADING, "vae_name": [["Baked VAE", "other.safetensors"]]},
        {"MODEL": "MODEL", **_PAIR, "LATENT": "LATENT", "VAE": "VAE"},
    ),
    "easy a1111Loader": ({**_LOADING, "resolution": [SIZES]}, {"pipe": "PIPE_LINE"}),
    "easy preSampling": ({"pipe": "PIPE_LINE", **_SAMPLING}, {"pipe": "PIPE_LINE"}),
    "easy kSampler": ({"pipe": "PIPE_LINE"}, {"pipe": "PIPE_LINE", "image": "IMAGE"}),
    "easy globalSeed": ({"value": INT, "action": [["fixed", "randomize"]]}, {}),
    "INTConstant": ({"value": INT}, {"value": "INT"}),
    "Shape": (
        {"width": INT, "height": INT, "aspect_ratio": [SIZES], "swap_dimensions": [["Off", "On"]]},
        _SIDES,
    ),
    "Canvas": ({"dimensions": [SIZES[1:]]}, {"LATENT": "LATENT"}),
    "Text Switch": ({"Input": INT, "text1": TEXT, "text2": TEXT}, {"STRING": "STRING"}),
    "Text Input Switch": ({"text_a": TEXT, "text_b": TEXT, "boolean": ["BOOLEAN"]}, {"STRING": "STRING"}),
    "Any Switch": ({"any_01": "*", "any_02": "*"}, {"*": "*"}),
    "Dice": ({"low": INT, "high": INT}, {"INT": "INT"}),
    "Captioner": ({"image": "IMAGE", "prompt": TEXT}, {"STRING": "STRING"}),
    "LoRA Stack": ({f"{name}_{n}": kind for n in (1, 2) for name, kind in _ROW.items()}, {"s": "LORA_STACK"}),
    "Apply Stack": ({"model": "MODEL", "lora_stack": "LORA_STACK"}, {"MODEL": "MODEL"}),
}


@cache
def pack_catalog():
    info = object_info(controlnet=["control_v11p_sd15_canny.safetensors"])
    for name, (inputs, outputs) in _CLASSES.items():
        info[name] = {
            "input": {"optional": {key: [k] if isinstance(k, str) else k for key, k in inputs.items()}},
            "output": list(outputs.values()),
            "output_name": list(outputs),
            "python_module": "custom_nodes.made_up",
        }
    return Catalog(info)


def with_packs(document):
    return Workflow(document, pack_catalog())


def _loader(kind, **more):
    sizes = {"empty_latent_width": 512, "empty_latent_height": 512}
    files = {"ckpt_name": CHECKPOINT, "lora_name": "None", "lora_model_strength": 1.0}
    return node(kind, positive="a cat", negative="blurry", **files, **sizes, **more)


def unpacked(pack="ToBasicPipe", unpack="FromBasicPipe", wire="basic_pipe"):
    """The sampler takes everything out of a pipe."""
    parts = {"model": ["1", 0], "clip": ["1", 1], "vae": ["1", 2], "positive": ["2", 0], "negative": ["3", 0]}
    document = text_to_image(sampler={"model": ["21", 0], "positive": ["21", 3], "negative": ["21", 4]})
    return document | {"20": node(pack, **parts), "21": node(unpack, **{wire: ["20", 0]})}


def piped():
    """The sampler takes the pipe itself."""
    sampler = node("PipeSampler", basic_pipe=["20", 0], seed=1, steps=20, cfg=7.0, latent_image=["4", 0])
    return {key: each for key, each in unpacked().items() if key != "21"} | {"5": sampler}


def all_in_one():
    wires = {"model": ["1", 0], "positive": ["1", 1], "negative": ["1", 2], "latent_image": ["1", 3]}
    document = text_to_image(sampler=wires) | {"1": _loader("Efficient Loader")}
    document["6"]["inputs"]["vae"] = ["1", 4]
    return {key: each for key, each in document.items() if key not in ("2", "3", "4")}


def pre_sampled():
    return {
        "1": _loader("easy a1111Loader", resolution="512 x 768"),
        "2": node("easy preSampling", pipe=["1", 0], seed=1, steps=20, cfg=7.0),
        "5": node("easy kSampler", pipe=["2", 0]),
        "7": node("SaveImage", images=["5", 1], filename_prefix="a"),
    }
