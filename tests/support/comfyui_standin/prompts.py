"""Two prompts that run on the stand-in and on a real ComfyUI alike."""

from tests.support.comfyui_standin.catalog import CHECKPOINT


def node(class_type, **inputs):
    return {"class_type": class_type, "inputs": inputs}


def plain_prompt(color=255):
    """Needs no model."""
    return {
        "1": node("EmptyImage", width=48, height=32, batch_size=1, color=color),
        "2": node("ImageInvert", image=["1", 0]),
        "3": node("SaveImage", images=["2", 0], filename_prefix="nodewright_test"),
    }


def sampling_prompt(seed=1, *, steps=2, checkpoint=CHECKPOINT):
    sampling = {"cfg": 7.0, "sampler_name": "euler", "scheduler": "normal", "denoise": 1.0}
    links = {"model": ["1", 0], "positive": ["2", 0], "negative": ["3", 0], "latent_image": ["4", 0]}
    return {
        "1": node("CheckpointLoaderSimple", ckpt_name=checkpoint),
        "2": node("CLIPTextEncode", text="a lighthouse", clip=["1", 1]),
        "3": node("CLIPTextEncode", text="", clip=["1", 1]),
        "4": node("EmptyLatentImage", width=64, height=64, batch_size=1),
        "5": node("KSampler", seed=seed, steps=steps, **sampling, **links),
        "6": node("VAEDecode", samples=["5", 0], vae=["1", 2]),
        "7": node("SaveImage", images=["6", 0], filename_prefix="nodewright_test"),
    }
