import pytest

from nodewright.graph.workflow import Workflow
from nodewright.recipes import Supplies, apply_recipe
from nodewright.rules.engine import find_errors
from tests.support.editor_files import text_to_image_with_subgraph
from tests.support.workflows import catalog_with, node, text_to_image

STEMS = {
    "checkpoints": "sd15/dreamy_v1 sdxl_base_1.0",
    "diffusion_models": "flux1-dev z_image_turbo wan2.2_t2v_high_noise_14B wan2.2_t2v_low_noise_14B wan2.1_t2v_1.3B",
    "text_encoders": "clip_l t5xxl_fp16 umt5_xxl_fp16",
    "vae": "ae wan_2.1_vae",
    "loras": (
        "sd15_ink_style sd15_clay sdxl_neon lcm_lora_sd15 wan2.2_t2v_lightx2v_4steps_high_noise "
        "wan2.2_t2v_lightx2v_4steps_low_noise"
    ),
    "controlnet": "control_v11p_sd15_canny flux_depth_controlnet",
    "upscale_models": "RealESRGAN_x4plus",
    "style_models": "flux1-redux-dev",
    "clip_vision": "sigclip_vision_patch14_384",
}


@pytest.fixture(scope="session")
def installed():
    files = {folder: [f"{stem}.safetensors" for stem in stems.split()] for folder, stems in STEMS.items()}
    return catalog_with(**files, input=["photo.png", "photo_mask.png"])


@pytest.fixture(params=["api", "subgraph"])
def sd15(request, installed):
    if request.param == "api":
        return Workflow(text_to_image(), installed)
    return text_to_image_with_subgraph(installed).workflow()


@pytest.fixture
def flux(installed):
    """With a guider that has no negative."""
    document = text_to_image() | {
        "1": node("UNETLoader", unet_name="flux1-dev.safetensors", weight_dtype="default"),
        "8": node(
            "DualCLIPLoader",
            clip_name1="clip_l.safetensors",
            clip_name2="t5xxl_fp16.safetensors",
            type="flux",
        ),
        "9": node("VAELoader", vae_name="ae.safetensors"),
        "2": node("CLIPTextEncode", text="a lighthouse at dawn", clip=["8", 0]),
        "3": node("BasicGuider", model=["1", 0], conditioning=["2", 0]),
        "10": node("RandomNoise", noise_seed=7),
        "11": node("KSamplerSelect", sampler_name="euler"),
        "12": node("BasicScheduler", model=["1", 0], scheduler="simple", steps=20, denoise=1.0),
        "5": node(
            "SamplerCustomAdvanced",
            noise=["10", 0],
            guider=["3", 0],
            sampler=["11", 0],
            sigmas=["12", 0],
            latent_image=["4", 0],
        ),
        "6": node("VAEDecode", samples=["5", 0], vae=["9", 0]),
    }
    return Workflow(document, installed)


@pytest.fixture
def wan(installed):
    """Two models that share the steps."""
    shared = {
        "positive": ["2", 0],
        "negative": ["3", 0],
        "noise_seed": 7,
        "steps": 20,
        "cfg": 3.5,
        "sampler_name": "euler",
        "scheduler": "simple",
    }
    first = {
        "add_noise": "enable",
        "start_at_step": 0,
        "end_at_step": 10,
        "return_with_leftover_noise": "enable",
    }
    second = {
        "add_noise": "disable",
        "start_at_step": 10,
        "end_at_step": 10000,
        "return_with_leftover_noise": "disable",
    }
    document = text_to_image(positive={"clip": ["8", 0]}, negative={"clip": ["8", 0]}) | {
        "1": node("UNETLoader", unet_name="wan2.2_t2v_high_noise_14B.safetensors", weight_dtype="default"),
        "10": node("UNETLoader", unet_name="wan2.2_t2v_low_noise_14B.safetensors", weight_dtype="default"),
        "8": node("CLIPLoader", clip_name="umt5_xxl_fp16.safetensors", type="wan"),
        "9": node("VAELoader", vae_name="wan_2.1_vae.safetensors"),
        "4": node("EmptyHunyuanLatentVideo", width=832, height=480, length=81, batch_size=1),
        "5": node("KSamplerAdvanced", model=["1", 0], latent_image=["4", 0], **shared, **first),
        "11": node("KSamplerAdvanced", model=["10", 0], latent_image=["5", 0], **shared, **second),
        "6": node("VAEDecode", samples=["11", 0], vae=["9", 0]),
    }
    return Workflow(document, installed)


@pytest.fixture
def cook():
    """The graph after some recipes, which must pass the checks."""

    def cooked(workflow, *recipes, **supplies):
        for recipe in recipes:
            workflow = apply_recipe(recipe, workflow, Supplies(**supplies)).workflow
        assert find_errors(workflow) == []
        return workflow.graph

    return cooked
