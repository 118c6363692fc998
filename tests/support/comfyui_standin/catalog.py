"""The stand-in's default catalog, and finding the file lists in any catalog."""

CHECKPOINT = "sd15_random.safetensors"

FOLDER_OF_INPUT = {
    "ckpt_name": "checkpoints",
    "lora_name": "loras",
    "vae_name": "vae",
    "control_net_name": "controlnet",
    "unet_name": "diffusion_models",
    "clip_name": "text_encoders",
    "clip_name1": "text_encoders",
    "clip_name2": "text_encoders",
    ("UpscaleModelLoader", "model_name"): "upscale_models",
    ("CLIPVisionLoader", "clip_name"): "clip_vision",
    ("LoadImage", "image"): "input",
    ("LoadImageMask", "image"): "input",
}


def options_of(spec):
    """A combo's own list of options, or None for another kind of input."""
    if isinstance(spec[0], list):
        return spec[0]
    return spec[1].setdefault("options", []) if spec[0] == "COMBO" and len(spec) > 1 else None


def file_lists(catalog, folder):
    """The option lists that show `folder`. Appending to them changes the catalog."""
    for class_type, info in catalog.items():
        for name, spec in info["input"].get("required", {}).items():
            shows = FOLDER_OF_INPUT.get((class_type, name), FOLDER_OF_INPUT.get(name))
            if shows == folder and (options := options_of(spec)) is not None:
                yield options


def _number(kind, default, low, high, **more):
    return [kind, {"default": default, "min": low, "max": high, **more}]


def _describe(name, outputs, inputs):
    required = {key: [spec] if isinstance(spec, str) else spec for key, spec in inputs.items()}
    return {
        "input": {"required": required},
        "input_order": {"required": list(required)},
        "output": outputs,
        "output_is_list": [False] * len(outputs),
        "output_name": outputs,
        "name": name,
        "display_name": name,
        "description": "",
        "python_module": "nodes",
        "category": "stand-in",
        "output_node": not outputs,
    }


def small_catalog():
    """An /object_info with the usual SD1.5 and picture nodes."""
    size = {side: _number("INT", 512, 1, 16384) for side in ("width", "height")}
    batch = {**size, "batch_size": _number("INT", 1, 1, 4096)}
    strength = _number("FLOAT", 1.0, -100.0, 100.0)
    sampler = {
        "model": "MODEL",
        "seed": _number("INT", 0, 0, 2**64 - 1, control_after_generate=True),
        "steps": _number("INT", 20, 1, 10000),
        "cfg": _number("FLOAT", 8.0, 0.0, 100.0),
        "sampler_name": [["euler", "euler_ancestral", "heun", "dpmpp_2m", "ddim"]],
        "scheduler": [["simple", "normal", "karras"]],
        "positive": "CONDITIONING",
        "negative": "CONDITIONING",
        "latent_image": "LATENT",
        "denoise": _number("FLOAT", 1.0, 0.0, 1.0),
    }
    lora = {"lora_name": [["sd15_lora_random.safetensors"]], "strength_model": strength}
    scale = {"upscale_method": [["nearest-exact", "bilinear", "bicubic", "lanczos"]], **size}
    classes = {
        "CheckpointLoaderSimple": (["MODEL", "CLIP", "VAE"], {"ckpt_name": [[CHECKPOINT]]}),
        "LoraLoader": (
            ["MODEL", "CLIP"],
            {"model": "MODEL", "clip": "CLIP", **lora, "strength_clip": strength},
        ),
        "VAELoader": (["VAE"], {"vae_name": [["vae_4ch_random.safetensors"]]}),
        "CLIPTextEncode": (["CONDITIONING"], {"text": ["STRING", {"multiline": True}], "clip": "CLIP"}),
        "EmptyLatentImage": (["LATENT"], batch),
        "KSampler": (["LATENT"], sampler),
        "VAEDecode": (["IMAGE"], {"samples": "LATENT", "vae": "VAE"}),
        "VAEEncode": (["LATENT"], {"pixels": "IMAGE", "vae": "VAE"}),
        "EmptyImage": (["IMAGE"], {**batch, "color": _number("INT", 0, 0, 0xFFFFFF)}),
        "LoadImage": (["IMAGE", "MASK"], {"image": [["example.png"], {"image_upload": True}]}),
        "ImageInvert": (["IMAGE"], {"image": "IMAGE"}),
        "ImageScale": (["IMAGE"], {"image": "IMAGE", **scale, "crop": [["disabled", "center"]]}),
        "SaveImage": ([], {"images": "IMAGE", "filename_prefix": ["STRING", {"default": "ComfyUI"}]}),
        "PreviewImage": ([], {"images": "IMAGE"}),
        "PreviewAny": ([], {"source": ["*", {}]}),
    }
    return {name: _describe(name, *parts) for name, parts in classes.items()}
