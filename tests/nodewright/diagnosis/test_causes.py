import io

import pytest
from PIL import Image

from nodewright.comfyui.jobs import Failure
from nodewright.diagnosis import diagnose, diagnose_images, diagnose_log
from nodewright.rules.engine import new_errors
from tests.support.pipelines import (
    checkpoint,
    flow,
    flux,
    separate,
    wan,
    with_clip_of,
    with_controlnet,
    with_lora,
    with_patch,
    with_vae,
)
from tests.support.workflows import node

IN_MODEL = 'File "samplers.py", in sample\nFile "openaimodel.py", in forward'
IN_CONTROLNET = 'File "samplers.py", in sample\nFile "controlnet.py", in get_control'
IN_PACK = 'File "samplers.py", in sample\nFile "C:\\ComfyUI\\custom_nodes\\Face\\hook.py", line 3, in forward'


def matmul(given, wanted, width):
    return f"mat1 and mat2 shapes cannot be multiplied (77x{given} and {wanted}x{width})"


def channels(wanted, given):
    return f"Given groups=1, expected input[1, {given}, 8, 8] to have {wanted} channels, but got {given} channels instead"


def img2img(vae):
    document = checkpoint("mystery", decode={"vae": ["1", 2]}) | {"12": node("LoadImage", image="photo.png")}
    document["4"] = node("VAEEncode", pixels=["12", 0], vae=["11", 0])
    return document | {"11": node("VAELoader", vae_name=f"{vae}.safetensors")}


def controlled(name="guide"):
    return with_controlnet(checkpoint("mystery"), name)


# The workflow, the node that failed, its message and frames; the cause's key and its first fix's safety.
CRASHES = [
    (with_vae(checkpoint("mystery"), "puzzle"), "6", channels(16, 4), "", "wrong-vae/11/vae_name", "likely"),
    (img2img("puzzle"), "5", channels(4, 16), IN_MODEL, "wrong-vae/11/vae_name", "likely"),
    (flux("riddle", vae="puzzle"), "6", channels(4, 16), "", "wrong-vae/11/vae_name", "ask"),
    (
        flux() | {"6": node("VAEDecode", samples=["4", 0], vae=["11", 0])},
        "6",
        channels(16, 4),
        "",
        "unused-sampler/6/samples",
        "likely",
    ),
    (
        wan(vae="puzzle"),
        "6",
        "The size of tensor a (16) must match the size of tensor b (48)",
        "",
        "wrong-vae/11/vae_name",
        "ask",
    ),
    (wan("riddle"), "5", channels(16, 36), "", "wrong-video-model/1/unet_name", "ask"),
    (wan(), "5", channels(36, 32), "", "newer-comfyui/5", None),
    (
        with_clip_of(checkpoint("mystery"), "enigma"),
        "5",
        matmul(2048, 768, 320),
        IN_MODEL,
        "wrong-text-encoder/10/ckpt_name",
        "likely",
    ),
    (
        controlled(),
        "5",
        matmul(2048, 768, 320),
        IN_CONTROLNET,
        "foreign-controlnet/30/control_net_name",
        "ask",
    ),
    (controlled(), "5", matmul(2048, 768, 320), "", "foreign-controlnet/30/control_net_name", "ask"),
    (
        with_clip_of(with_controlnet(checkpoint(), "guide"), "enigma"),
        "5",
        matmul(2048, 768, 320),
        IN_CONTROLNET,
        "wrong-text-encoder/10/ckpt_name",
        "likely",
    ),
    (
        controlled(),
        "5",
        "y is None, did you try using a controlnet for SDXL on SD1?",
        "",
        "foreign-controlnet/30/control_net_name",
        "ask",
    ),
    (
        with_controlnet(flux(), "guide"),
        "5",
        "This Controlnet needs a VAE but none was provided",
        "",
        "controlnet-needs-vae/32/vae",
        "likely",
    ),
    (
        flux("riddle", loader_type="sdxl"),
        "5",
        matmul(2048, 4096, 3072),
        IN_MODEL,
        "wrong-text-encoder/10/type",
        "likely",
    ),
    (
        separate("riddle", ["qwen_3_4b"], "lumina2", "puzzle"),
        "5",
        matmul(2560, 7680, 3072),
        IN_MODEL,
        "wrong-text-encoder/10/type",
        "likely",
    ),
    (
        separate("riddle", ["t5xxl_fp16"], "lumina2", "ae"),
        "5",
        "Given normalized_shape=[2560], expected input with shape [*, 2560], but got input of size[1, 256, 4096]",
        IN_MODEL,
        "wrong-text-encoder/10/clip_name",
        "ask",
    ),
    (
        checkpoint(),
        "3",
        "ERROR: clip input is invalid: None",
        "",
        "incomplete-checkpoint/1/ckpt_name",
        "likely",
    ),
    (
        checkpoint("inkyXL_v2"),
        "6",
        "ERROR: VAE is invalid: None",
        "",
        "incomplete-checkpoint/1/ckpt_name",
        "ask",
    ),
    (
        checkpoint("mystery"),
        "1",
        "Error while deserializing header: HeaderTooLarge",
        "",
        "damaged-file/1/ckpt_name",
        None,
    ),
    (
        flux(),
        "1",
        "shape '[9, 9]' is invalid for input of size 4",
        'File "utils.py", in load_safetensors',
        "damaged-file/1/unet_name",
        "ask",
    ),
    (
        checkpoint("mystery"),
        "1",
        "ERROR: Could not detect model type of: x",
        "",
        "wrong-loader/1/ckpt_name",
        "ask",
    ),
    (
        wan(),
        "10",
        "Error(s) in loading state_dict for Llama2: size mismatch",
        "",
        "newer-comfyui/10/clip_name",
        None,
    ),
    (wan(), "5", "Allocation on device", "", "low-memory/5", "ask"),
    (wan(), "6", "CUDA out of memory.", "", "low-memory/6", "likely"),
    (flux(), "1", "页面文件太小，无法完成操作。 (os error 1455)", "", "low-memory/1", "ask"),
    (
        with_patch(flux(), "PathchSageAttentionKJ", sage_attention="auto"),
        "5",
        "No module named 'sageattention'",
        "",
        "optional-accelerator/20/sage_attention",
        "likely",
    ),
    (
        with_patch(flux(), "TorchCompileModel", backend="inductor"),
        "5",
        "Cannot find a working triton installation",
        "",
        "optional-accelerator/20",
        "likely",
    ),
    (flux(), "5", "No module named 'cv2'", IN_PACK, "missing-module/5", None),
    (
        with_patch(flux(), "FacePatch"),
        "5",
        "forward_orig() got an unexpected keyword argument 'attn_mask'",
        IN_PACK,
        "broken-pack/20",
        "ask",
    ),
    (
        flux("flux1-dev_fp8"),
        "5",
        "Trying to convert Float8_e4m3fn to the MPS backend",
        "",
        "fp8-on-apple/1/unet_name",
        "ask",
    ),
    (
        flux(),
        "2",
        "CUDA error: no kernel image is available for execution",
        "",
        "unsupported-hardware/2",
        None,
    ),
    (img2img("puzzle"), "4", channels(3, 4), "", "alpha-channel/4", "likely"),
    (
        wan(height=360),
        "5",
        "The size of tensor a (45) must match the size of tensor b (44)",
        "",
        "off-grid/4/height",
        "likely",
    ),
    (
        flux(),
        "5",
        "Error(s) in loading state_dict for Resampler: size mismatch for proj_in.weight",
        "",
        "wrong-image-encoder/5",
        None,
    ),
    (flux(), "5", "the moon is in the wrong phase", IN_PACK, "unknown-error/5", None),
]


def failure_in(document, node_id, message, frames):
    return Failure(node_id, document[node_id]["class_type"], "RuntimeError", message, frames)


@pytest.mark.parametrize(
    ("document", "node_id", "message", "frames", "key", "safety"), CRASHES, ids=[c[4] for c in CRASHES]
)
def test_a_crash_is_traced_to_its_cause(document, node_id, message, frames, key, safety):
    broken = flow(document)
    (problem,) = diagnose(failure_in(document, node_id, message, frames), broken)
    assert (problem.key, problem.severity) == (key, "error")
    assert (problem.fixes[0].safety if problem.fixes else None) == safety
    for fix in problem.fixes:
        fixed = broken.apply(fix.edits)
        assert fixed.document != document
        assert new_errors(broken, fixed) == []


@pytest.mark.parametrize(
    ("document", "node_id", "message", "frames"), [c[:4] for c in CRASHES], ids=[c[4] for c in CRASHES]
)
def test_with_no_workflow_or_another_one_there_is_an_explanation_and_no_fix(
    document, node_id, message, frames
):
    failure = failure_in(document, node_id, message, frames)
    for workflow in (None, flow({"1": node("EmptyImage"), "2": node("PreviewImage", images=["1", 0])})):
        (problem,) = diagnose(failure, workflow)
        assert not problem.fixes
        assert (problem.code == "unknown-error") == ("moon" in message)


def test_an_unknown_error_is_quoted_without_its_secrets():
    (problem,) = diagnose(Failure("", "", "OSError", "no luck with api_key=hunter22 in /home/ada/x"))
    assert "no luck" in problem.message.en
    assert "hunter22" not in problem.message.en
    assert "ada" not in problem.message.en


def job_log(*lines):
    return "\n".join(["got prompt", *lines, "Prompt executed in 2 seconds"])


def test_ignored_lora_keys_blame_the_lora_that_is_not_known_to_fit():
    workflow = flow(with_lora(with_lora(checkpoint(), "ink_sd15"), "plain", node_id="21"))
    many, few = (job_log(*["lora key not loaded: a.b"] * count) for count in (300, 2))
    assert [problem.key for problem in diagnose_log(many, workflow)] == ["foreign-lora/21/lora_name"]
    assert diagnose_log(few, workflow) == []
    assert diagnose_log(many + few, workflow) == []


def test_a_missing_embedding_and_nans():
    log = job_log(
        "warning, embedding:ugly does not exist, ignoring",
        "RuntimeWarning: invalid value encountered in cast",
    )
    found = diagnose_log(log, flow(checkpoint(negative={"text": "embedding:ugly"})))
    assert [problem.key for problem in found] == ["ignored-embedding/3/text", "black-image"]


def picture(colour):
    content = io.BytesIO()
    Image.new("RGB", (8, 8), colour).save(content, "PNG")
    return content.getvalue()


def test_black_pictures():
    black, night, workflow = picture("black"), picture((9, 9, 20)), flow(flux())
    assert [problem.code for problem in diagnose_images([black, b"a video"], workflow)] == ["black-image"]
    assert diagnose_images([black, night], workflow) == []
    assert diagnose_images([black[:40]], workflow) == []
