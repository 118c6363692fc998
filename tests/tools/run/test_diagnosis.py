import json

import pytest

from nodewright.config import limits
from tests.support.workflows import text_to_image
from tools.runtime.events import Diagnosed

FRAME = (
    'Traceback (most recent call last):\n  File "D:\\ui\\custom_nodes\\ComfyUI-KJNodes\\a.py", line 1, in f\n'
)
NO_MODULE = FRAME + "ModuleNotFoundError: No module named 'moondust'"
UNKNOWN = FRAME + "RuntimeError: the moon is in the wrong phase"


@pytest.mark.parametrize(
    ("message", "language"),
    [
        (f"WanVideoWrapper Wan2.2 I2V KSampler Advanced 报错\n{NO_MODULE}", "zh"),
        (f"{NO_MODULE}\n用的是秋叶整合包\nPrompt executed in 1 seconds", "zh"),
        ("What is this?\nOSError: [WinError 126] 找不到指定的模块。 Error loading", "en"),
        (NO_MODULE.replace("ui", "我的软件"), "en"),
        ("一到加载模型页面就显示 Reconnecting，然后再也不动了", "zh"),
    ],
)
async def test_the_answer_is_in_the_language_of_the_users_own_words(chat, message, language):
    answer = await chat.send(message)
    assert answer.language == language
    assert isinstance(answer.parts[0], Diagnosed)


@pytest.mark.parametrize(
    "paste", [NO_MODULE, UNKNOWN, "VAELoaderKJ\nRuntimeError: odd", "got prompt\nKilled"]
)
async def test_a_paste_with_a_workflow_never_passes_the_checks(chat, paste):
    answer = await chat.send(paste, text_to_image())
    assert "passes" not in answer.plain().lower()
    assert chat.document == text_to_image()


async def test_an_unknown_error_offers_a_report_for_the_packs_tracker(chat):
    answer = await chat.send(UNKNOWN)
    assert "kijai/ComfyUI-KJNodes/issues" in answer.plain()
    await chat.press("Write a forum report")
    [(report, _)] = chat.answer.parts[0].files
    assert "wrong phase" in report.path.read_text()


async def test_a_packs_own_message_is_taken_for_an_error(chat):
    answer = await chat.send("My Flux workflow stops at the loader.\nMoonLoader\nPlease use a rounder moon.")
    assert "MoonLoader failed" in answer.plain()


async def test_an_attached_log_is_diagnosed(chat):
    log = ("loaded completely\r\n" * 100_000 + NO_MODULE).encode("utf-16")
    answer = await chat.send(files=[("comfyui.log", log)])
    assert "module moondust" in answer.plain()


async def test_an_attached_error_report_brings_its_workflow(chat):
    report = f"{UNKNOWN}\n## Attached Workflow\n```\n{json.dumps(text_to_image())}\n```"
    answer = await chat.send(files=[("report.txt", report.encode())])
    assert "wrong phase" in answer.plain()
    assert chat.document == text_to_image()


async def test_a_log_beyond_the_limit_is_told_the_limit(chat):
    answer = await chat.send(files=[("comfyui.log", b"x" * (limits.MAX_PASTE_CHARACTERS + 1))])
    assert "24 MB" in answer.plain()


@pytest.mark.parametrize("workflow", [None, text_to_image()])
async def test_a_fault_that_printed_nothing_is_explained_and_changes_nothing(chat, workflow):
    answer = await chat.send("the rows of my Power Lora Loader overlap, and I cannot change them", workflow)
    assert "Nodes 2.0" in answer.plain()
    assert not workflow or chat.document == workflow


@pytest.mark.parametrize(
    "message",
    [
        "moonlib has no attribute wax (I pinned it)",
        "打开界面就报错：月相数据无效，版本 1.2.3",
        'it fails with "the moon is full", version 2.1',
        "missing node type MoonLoader",
    ],
)
async def test_an_errors_wording_is_an_error_report(chat, message):
    assert isinstance((await chat.send(message)).parts[0], Diagnosed)


START = "Total VRAM 16000 MB, total RAM 32000 MB\n"
TROUBLED = (
    f"{START}Installed frontend version 1.2.3 is lower than the recommended version 1.4.0.\n"
    "Cannot import /ui/custom_nodes/Moon module for custom nodes: No module named 'cv2'\n"
    "NVIDIA GeForce RTX 5080 with CUDA capability sm_120 is not compatible with the current PyTorch installation.\n"
)


async def test_a_start_up_log_is_reported_worst_first_and_serves_a_later_health_check(chat):
    chat.settings["comfyui_url"] = "off"
    assert "attach its start-up log" in (await chat.send("Is my install healthy?")).plain()
    for files in ([("comfyui.log", TROUBLED.encode())], []):
        said = (await chat.send("Is my install healthy?", files=files)).plain()
        assert said.index("no kernels") < said.index("Moon failed") < said.index("editor and templates")
        assert "Problem 3 of 3" in said and said.count("restart ComfyUI") == 1


@pytest.mark.parametrize(("build", "said"), [("cu128", "shows no pack that failed"), ("cpu", "CPU-only")])
async def test_a_start_up_log_with_no_exception(chat, build, said):
    log = f"{START}pytorch version: 2.8.0+{build}\n".encode()
    assert said in (await chat.send("Is my install healthy?", files=[("start.txt", log)])).plain()


WARNINGS = [
    "got prompt\nort.py:9: UserWarning: Specified provider 'CUDAExecutionProvider' is not in available provider names.",
    "cuda.py:6: FutureWarning: The pynvml package is deprecated. Please install nvidia-ml-py instead.",
]


@pytest.mark.parametrize("warning", WARNINGS)
@pytest.mark.parametrize(
    ("words", "said"),
    [
        (
            "The download broke off, and now it fails with unexpected EOF, expected 512 more bytes.",
            "incomplete",
        ),
        ("下载到一半断了，之后报错 unexpected EOF, expected 512 more bytes.\n怎么办？", "不完整"),
        ("It stops with KeyError: 'moon'", "moon"),
    ],
)
async def test_a_harmless_warning_yields_to_an_error_in_the_users_words(chat, warning, words, said):
    assert said in (await chat.send(f"{words}\n\n{warning}")).plain()


async def test_a_harmless_warning_alone_is_called_so(chat):
    assert "not a failure" in (await chat.send(f"Is this error bad?\n{WARNINGS[0]}")).plain()
