"""Which inputs name files, and the folder in which ComfyUI looks for each."""

from typing import Any

from nodewright.graph.quirks import quirks_of
from nodewright.graph.specs import InputSpec

INPUT_FOLDER = "input"
MODEL_EXTENSIONS = (".safetensors", ".sft", ".ckpt", ".pt", ".pt2", ".pth", ".bin", ".pkl", ".gguf", ".onnx")

_FOLDER_BY_INPUT = {
    "audio_encoder_name": "audio_encoders",
    "ckpt_name": "checkpoints",
    "clip_name": "text_encoders",
    "config_name": "configs",
    "control_net_name": "controlnet",
    "gligen_name": "gligen",
    "hypernetwork_name": "hypernetworks",
    "ipadapter_file": "ipadapter",
    "lora": "loras",
    "lora_name": "loras",
    "photomaker_model_name": "photomaker",
    "style_model_name": "style_models",
    "text_encoder": "text_encoders",
    "unet_name": "diffusion_models",
    "vae_name": "vae",
}

#: An entry of /object_info without this in its JSON lists no folder, unless its quirks say so.
SIGN_OF_FOLDER = rf'_upload"|"(?:{"|".join(_FOLDER_BY_INPUT)})[0-9_]*"\s*:'


def is_model_name(value: Any) -> bool:
    return isinstance(value, str) and value.strip().lower().endswith(MODEL_EXTENSIONS)


def base_name(path: str) -> str:
    """The file's own name, whichever system's separators the path has."""
    return path.replace("\\", "/").rsplit("/", 1)[-1]


def folder_of(node_type: str, spec: InputSpec) -> str | None:
    """The folder that this input lists, where it is known."""
    if spec.options is None or spec.branches:
        return None
    if spec.is_upload:
        return INPUT_FOLDER
    if (folder := quirks_of(node_type).folder) and (
        not spec.options or spec.name == "model_name" or any(map(is_model_name, spec.options))
    ):
        return folder
    name = spec.name.rpartition(".")[2] if spec.row_of else spec.name
    return usual_folder(name)


def usual_folder(input_name: str) -> str | None:
    """The folder that inputs of this name list."""
    return _FOLDER_BY_INPUT.get(input_name.rstrip("0123456789_"))


def lists_files(node_type: str, spec: InputSpec) -> bool:
    """Whether the options of this input depend on what is installed."""
    if spec.options is None or spec.branches:
        return False
    return not spec.options or folder_of(node_type, spec) is not None or any(map(is_model_name, spec.options))
