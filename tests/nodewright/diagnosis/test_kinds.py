"""The kinds work on names that no table lists."""

import pytest

from nodewright.comfyui.jobs import Failure
from nodewright.diagnosis import diagnose, diagnose_report
from tests.support.pipelines import flow, flux

PACK = '  File "/ui/custom_nodes/Moon/nodes.py", line 3, in run\n'
CORE = '  File "/ui/main.py", line 1, in <module>\n  File "/ui/server.py", line 2, in <module>\n'
NO_KERNEL = "RuntimeError: CUDA error: no kernel image is available for execution on the device"


def library(name):
    return f'  File "/ui/venv/lib/python3.12/site-packages/{name}/a.py", line 5, in f\n'


def channels(width, wanted, given):
    return f"weight of size [{width}, {wanted}, 3, 3], expected input to have {wanted} channels, but got {given} channels"


@pytest.mark.parametrize(
    ("paste", "code", "said"),
    [
        (
            PACK + "ModuleNotFoundError: No module named 'moon_dust'",
            "missing-module",
            "name for pip may differ",
        ),
        (PACK + "ModuleNotFoundError: No module named 'pytorch3d'", "missing-module", "from its makers"),
        (PACK + "ModuleNotFoundError: No module named 'imghdr'", "missing-module", "Python 3.13 removed"),
        (
            PACK + "ModuleNotFoundError: No module named 'utils.a'; 'utils' is not a package",
            "broken-pack",
            "not a library",
        ),
        (
            CORE + "ModuleNotFoundError: No module named 'alembic'",
            "missing-module",
            "ComfyUI's own requirements",
        ),
        (PACK + "ModuleNotFoundError: No module named 'comfy.ldm.wan'", "newer-comfyui", "older than Moon"),
        (PACK + "ModuleNotFoundError: No module named 'comfy.nodes'", "broken-pack", "is called nodes"),
        (PACK + "ModuleNotFoundError: No module named 'comfy.folder_paths'", "broken-pack", "a mistake in"),
        (PACK + "ModuleNotFoundError: No module named 'comfy.ldm.moon'", "broken-pack", "not a certainty"),
        (
            PACK + "ImportError: cannot import name 'long_gone' from 'comfy.sd'",
            "broken-pack",
            "Moon is outdated",
        ),
        (CORE + "AttributeError: module 'comfy.sd' has no attribute 'VAE'", "newer-comfyui", "half done"),
        (PACK + "AttributeError: module 'torch' has no attribute 'uint64'", "library-version", "version 2.3"),
        (PACK + "AttributeError: module 'numpy' has no attribute 'bool8'", "library-version", '"numpy<2.0"'),
        (
            PACK + "ImportError: cannot import name 'MoonPipe' from 'diffusers'",
            "library-version",
            "-U diffusers",
        ),
        (
            "transformers 5.1\n" + PACK + "ImportError: cannot import name 'Moon' from 'transformers'",
            "library-version",
            '"transformers<5"',
        ),
        (
            library("tide") + "ImportError: cannot import name '_ebb' from 'sea.inner'",
            "library-version",
            "-U tide",
        ),
        (
            library("natten") + "ImportError: DLL load failed while importing _C",
            "binary-mismatch",
            "natten does not load",
        ),
        (
            library("tide") + "ImportError: DLL load failed while importing _x: 找不到指定的模块。",
            "binary-mismatch",
            "--no-deps tide",
        ),
        (
            "Could not run 'torchvision::roi_align' with arguments from the 'CUDA' backend",
            "binary-mismatch",
            "must match torch",
        ),
        (PACK + "ModuleNotFoundError: No module named 'fcntl'", "missing-module", "pip cannot install it"),
        (
            PACK + "AttributeError: module 'sys' has no attribute 'moon'",
            "library-version",
            "version of Python",
        ),
        (
            PACK + '  File "/ui/custom_nodes/Sun/a.py", line 1, in informative_sample\nKeyError: 1',
            "unknown-error",
            "Moon failed",
        ),
        (PACK + "ModuleNotFoundError: No module named 'nodes'", "environment", "outside ComfyUI"),
        (
            CORE + "ModuleNotFoundError: No module named 'comfy.options'",
            "newer-comfyui",
            "uninstall -y comfy",
        ),
        ("ModuleNotFoundError: No module named '/ui/custom_nodes/Moon.tide'", "broken-pack", "submodules"),
        (PACK + "AttributeError: 'ModelPatcher' object has no attribute 'clone'", "newer-comfyui", "older"),
        (
            PACK + "AttributeError: module 'comfy_api.latest' has no attribute 'Moon'",
            "newer-comfyui",
            "older",
        ),
        (
            PACK + "AttributeError: module 'gguf.quants' has no attribute 'moon'",
            "library-version",
            "too old,",
        ),
        (channels(320, 4, 8), "bad-input", "IC-Light"),
        (channels(320, 4, 16), "wrong-vae", "The sampler got"),
        ("KSampler:\n" + channels(16, 3, 512), "bad-input", "RGB"),
        (channels(64, 7, 11), "bad-input", "possibility"),
        (NO_KERNEL + " (at /src/nunchaku/a.cu:2)", "unsupported-hardware", "nunchaku was compiled without"),
        ("Error occurred when executing MoonLoader:\n\n'conv.0.weight'", "wrong-loader", "lacks a weight"),
        (
            "Moon:\n- Failed to convert an input value to a INT value: steps\n- Value not in list: mode: '7' not in []",
            "wrong-value-type",
            "slid out of place",
        ),
        ("RTX 5080\n" + NO_KERNEL, "unsupported-hardware", "CUDA 12.8 or later"),
        ("GTX 1060\n" + NO_KERNEL, "unsupported-hardware", "CUDA 12.6 or earlier"),
        (
            "CUDA capability sm_121 is not compatible with the current PyTorch",
            "unsupported-hardware",
            "12.8 or later",
        ),
        (library("xformers") + NO_KERNEL, "unsupported-hardware", "xformers was compiled without"),
        (
            "Device: mps\n" + PACK + "AssertionError: Torch not compiled with CUDA enabled",
            "unsupported-hardware",
            "will not help",
        ),
        ("AssertionError: Torch not compiled with CUDA enabled", "unsupported-hardware", "CPU-only"),
        (
            library("triton") + "RuntimeError: Failed to find C compiler.",
            "missing-compiler",
            "build-essential",
        ),
        ("RuntimeError: DefaultCPUAllocator: not enough memory", "low-memory", "main memory"),
        (
            "  File \"/ui/execution.py\", line 1, in f\nTypeError: Moon.run() got an unexpected keyword argument 'a'",
            "broken-pack",
            "recreate",
        ),
    ],
)
def test_a_kind_names_cause_and_remedy(paste, code, said):
    (problem,) = diagnose_report(paste)
    assert problem.code == code
    assert said in problem.message.en


def test_a_guess_is_marked_as_one():
    (problem,) = diagnose_report(PACK + "IndexError: list index out of range")
    assert problem.message.en.startswith("This is a possibility")


def test_a_precision_that_the_device_lacks_has_a_button():
    document = flux()
    document["1"]["inputs"]["weight_dtype"] = "fp8_e4m3fn"
    workflow = flow(document)
    (problem,) = diagnose(
        Failure("5", "KSampler", "ValueError", "type fp8e4nv not supported in this architecture"), workflow
    )
    assert workflow.apply(problem.fixes[0].edits).to_api()["1"]["inputs"]["weight_dtype"] == "fp8_e5m2"


@pytest.mark.parametrize(
    "paste",
    [
        PACK + "ModuleNotFoundError: No module named 'stardust'",
        "ImportError: DLL load failed while importing stardust_core: not found",
        PACK + "ImportError: cannot import name 'a' from 'stardust'",
        PACK + "ImportError: cannot import name 'a' from 'stardust' (unknown location)",
        "PackageNotFoundError: No package metadata was found for stardust",
        "ImportError: This node requires more: pip install stardust",
    ],
)
def test_no_command_names_a_package_that_is_only_guessed(paste):
    (problem,) = diagnose_report(paste)
    assert "requirements" in problem.message.en
    assert not any("stardust" in command for step in problem.steps for command in step.commands)


@pytest.mark.parametrize(
    ("paste", "said"),
    [
        (library("stardust") + "ImportError: DLL load failed while importing _a", "--no-deps stardust"),
        (
            PACK + "    from .fast_moon import NODES\nImportError: DLL load failed while importing fast_moon",
            "comes with Moon",
        ),
        ("SSLError: host='huggingface.co' [SSL: CERTIFICATE_VERIFY_FAILED]", "SSL certificate"),
        (PACK + "OSError: [Errno 28] No space left on device", "Moon"),
        (PACK + "ImportError: cannot import name 'a' from 'utils' (/ui/utils/__init__.py)", "namesake"),
    ],
)
def test_the_cause_follows_from_what_the_error_shows(paste, said):
    assert said in diagnose_report(paste)[0].message.en
