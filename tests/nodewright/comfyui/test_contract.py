"""What the client relies on: run against the stand-in, or against the real ComfyUI at COMFYUI_URL.

A real server needs an SD1.5 checkpoint; COMFYUI_TEST_CHECKPOINT names it if it is not the default."""

import asyncio
import io
import json
import os
import uuid
from contextlib import aclosing

import pytest
from PIL import Image

from nodewright.comfyui import (
    ComfyUI,
    Executing,
    Finished,
    JobLost,
    OutputFile,
    Preview,
    Progress,
    Queued,
    Refused,
    Timeouts,
    find_server,
)
from nodewright.errors import ComfyUIError
from tests.support.comfyui_standin import CHECKPOINT, Fault, StandIn, plain_prompt, sampling_prompt
from tests.support.comfyui_standin.prompts import node

REAL_URL = os.environ.get("COMFYUI_URL")
MODEL = os.environ.get("COMFYUI_TEST_CHECKPOINT", CHECKPOINT)
ENDLESS = 5000
NOT_A_PICTURE = "not_a_picture"


def unreadable_picture(prompt):
    if NOT_A_PICTURE in json.dumps(prompt):
        return Fault("This is no picture.", "PIL.UnidentifiedImageError", "LoadImage")
    return None


@pytest.fixture(params=["real"] if REAL_URL else ["0.29.0", "0.3.64"])
def url(request):
    if REAL_URL:
        yield REAL_URL
        return
    with StandIn(version=request.param, step_seconds=0.02) as server:
        server.fail_when = unreadable_picture
        yield server.url


@pytest.fixture
async def comfy(url):
    async with ComfyUI(url, timeouts=Timeouts(poll=0.05, quiet=0.5, cancel=60)) as client:
        yield client


@pytest.fixture
def fresh():
    """A number that a real server has not seen: it keeps its cache and files between test runs."""
    return uuid.uuid4().int % 2**24 if REAL_URL else 7


async def finish(events):
    *_, last = [event async for event in events]
    return last.job


async def until(kind, events):
    async for event in events:
        if isinstance(event, kind):
            return event
    raise AssertionError(f"no {kind.__name__}")


async def picture_of(comfy, job):
    (file,) = job.outputs
    return Image.open(io.BytesIO(await comfy.download(file)))


async def refusal(comfy, prompt):
    with pytest.raises(Refused) as caught:
        await finish(comfy.run(prompt))
    return caught.value


def png(colour):
    file = io.BytesIO()
    Image.new("RGB", (8, 8), colour).save(file, "PNG")
    return file.getvalue()


async def test_the_server_is_recognised_and_describes_itself(url):
    async with await find_server(url) as comfy:
        stats = await comfy.system_stats()
        assert stats.version[0].isdigit() and stats.torch_version[0].isdigit()
        assert stats.argv[0].endswith("main.py") and stats.devices[0].vram_total > 0
        assert isinstance(await comfy.node_replacements(), dict)


async def test_the_catalog_and_the_folders_list_the_checkpoint(comfy):
    catalog = await comfy.object_info()
    assert MODEL in catalog["CheckpointLoaderSimple"]["input"]["required"]["ckpt_name"][0]
    assert catalog["KSampler"]["input"]["required"]["seed"][1]["max"] == 2**64 - 1
    assert (await comfy.model_folders())["checkpoints"][0].endswith("checkpoints")
    assert {file.name: file.size for file in await comfy.model_files("checkpoints")}[MODEL] > 0
    assert await comfy.model_files("no such folder") == []
    assert await comfy.view_metadata("loras", "absent.safetensors") == {}


async def test_a_run_gives_a_picture_that_carries_its_workflow(comfy, fresh):
    prompt, workflow = plain_prompt(fresh), {"nodes": [], "extra": {"note": "灯塔"}}
    queued, *middle, finished = [event async for event in comfy.run(prompt, workflow=workflow)]
    job = finished.job
    assert queued == Queued(job.id)
    assert middle == [Executing("1"), Executing("2"), Executing("3")]
    assert (job.status, job.failure, job.prompt, job.workflow) == ("done", None, prompt, workflow)
    assert [(file.node, file.type, file.kind) for file in job.outputs] == [("3", "output", "image")]
    picture = await picture_of(comfy, job)
    assert picture.size == (48, 32)
    assert (json.loads(picture.info["prompt"]), json.loads(picture.info["workflow"])) == (prompt, workflow)
    assert await comfy.job(job.id) == await comfy.last_job() == job
    log = await comfy.logs()
    assert "got prompt" in log and "\x1b" not in log


async def test_a_repeat_is_cached_and_still_names_its_picture(comfy, fresh):
    first, second = [await finish(comfy.run(plain_prompt(fresh))) for _ in range(2)]
    assert sorted(second.cached) == ["1", "2", "3"]
    assert second.outputs == first.outputs != ()


async def test_texts_previews_and_subfolders_are_outputs(comfy, fresh):
    prompt = plain_prompt(fresh)
    prompt["3"]["inputs"]["filename_prefix"] = "nodewright 测试/a&b"
    prompt |= {"4": node("PreviewImage", images=["2", 0]), "5": node("PreviewAny", source=f"word {fresh}")}
    job = await finish(comfy.run(prompt))
    assert job.texts == {"5": (f"word {fresh}",)}
    assert {(file.type, file.subfolder) for file in job.outputs} == {
        ("output", "nodewright 测试"),
        ("temp", ""),
    }
    assert [(await comfy.download(file))[1:4] for file in job.outputs] == [b"PNG", b"PNG"]


async def test_sampling_reports_each_step_and_keeps_a_64_bit_seed(comfy, fresh):
    seed = 2**64 - 1 - fresh
    events = [event async for event in comfy.run(sampling_prompt(seed, checkpoint=MODEL))]
    steps = [event for event in events if isinstance(event, Progress) and event.node == "5"]
    assert steps == [Progress("5", 1, 2), Progress("5", 2, 2)]
    preview = next(event for event in events if isinstance(event, Preview))
    assert Image.open(io.BytesIO(preview.content)).get_format_mimetype() == preview.mime
    job = events[-1].job
    picture = await picture_of(comfy, job)
    assert (
        job.prompt["5"]["inputs"]["seed"] == json.loads(picture.info["prompt"])["5"]["inputs"]["seed"] == seed
    )
    assert picture.size == (64, 64) and len(picture.getcolors(64 * 64)) > 100
    assert job.seconds > 0


async def test_a_refusal_lists_every_mistake(comfy):
    prompt = sampling_prompt(steps=0, checkpoint="absent.safetensors")
    del prompt["2"]["inputs"]["text"]
    prompt["6"]["inputs"]["vae"] = ["1", 1]
    refused = await refusal(comfy, prompt)
    assert refused.code == "prompt_outputs_failed_validation"
    assert {(e.node, e.node_type, e.input, e.code, e.value, e.outputs) for e in refused.errors} == {
        ("1", "CheckpointLoaderSimple", "ckpt_name", "value_not_in_list", "absent.safetensors", ("7",)),
        ("2", "CLIPTextEncode", "text", "required_input_missing", None, ("7",)),
        ("5", "KSampler", "steps", "value_smaller_than_min", 0, ("7",)),
        ("6", "VAEDecode", "vae", "return_type_mismatch", None, ("7",)),
    }
    assert "KSampler #5" in refused.text.en and "KSampler #5" in refused.text.zh


async def test_an_unknown_class_is_named_with_its_node(comfy):
    refused = await refusal(comfy, plain_prompt() | {"12:3": node("NotInstalled")})
    assert [(e.node, e.node_type, e.code) for e in refused.errors] == [
        ("12:3", "NotInstalled", "missing_node_type")
    ]


async def test_a_workflow_without_outputs_is_refused(comfy):
    assert (await refusal(comfy, {"1": plain_prompt()["1"]})).code == "prompt_no_outputs"


async def test_an_accepted_workflow_tells_which_outputs_were_dropped(comfy, fresh):
    broken = {"4": node("ImageInvert"), "5": node("PreviewImage", images=["4", 0])}
    queued, *_, finished = [event async for event in comfy.run(plain_prompt(fresh) | broken)]
    assert queued.dropped == ("5",)
    assert [(error.node, error.input) for error in queued.errors] == [("4", "image")]
    assert [file.node for file in finished.job.outputs] == ["3"]


async def test_a_failure_names_its_node_and_exception(comfy):
    name = await comfy.upload_image(f"{NOT_A_PICTURE}.png", b"only words")
    prompt = plain_prompt() | {"1": node("LoadImage", image=name)}
    job = await finish(comfy.run(prompt))
    assert (job.status, job.prompt, job.outputs) == ("failed", prompt, ())
    failure = job.failure
    assert (failure.node, failure.node_type, failure.inputs) == ("1", "LoadImage", {"image": name})
    assert failure.exception_type.endswith("Error") and failure.message and "File" in failure.traceback


async def test_an_upload_never_replaces_another_picture(comfy, fresh):
    name = f"猫 100% {fresh}.png"
    names = [await comfy.upload_image(f"C:\\me\\{name}", png(colour)) for colour in ("red", "red", "blue")]
    assert names == [name, name, f"猫 100% {fresh} (1).png"]
    assert await comfy.download(OutputFile("", name, type="input")) == png("red")
    job = await finish(comfy.run(plain_prompt() | {"1": node("LoadImage", image=names[2])}))
    assert job.status == "done"


async def test_saving_a_workflow_never_replaces_another(comfy, fresh):
    stem = f"nodewright tests/人像 50%25 #{fresh}"
    first = await comfy.save_workflow(stem, b'{"a": 1}')
    await asyncio.sleep(0.05)  # File times are coarse.
    second = await comfy.save_workflow(f"{stem}.json", b'{"a": 2}')
    assert (first, second) == (f"{stem}.json", f"{stem} (2).json")
    assert (await comfy.saved_workflows())[:2] == [second, first]
    assert [await comfy.read_workflow(name) for name in (first, second)] == [b'{"a": 1}', b'{"a": 2}']


async def test_what_is_absent_is_said_to_be(comfy):
    with pytest.raises(ComfyUIError, match="no saved workflow"):
        await comfy.read_workflow("absent.json")
    with pytest.raises(ComfyUIError, match="no longer has the file"):
        await comfy.download(OutputFile("1", "absent.png"))
    unknown = str(uuid.UUID(int=1))
    assert await comfy.job(unknown) is None
    with pytest.raises(JobLost):
        await finish(comfy.follow(unknown))


async def test_leaving_a_running_job_stops_it_and_spares_the_next(comfy, fresh):
    async with aclosing(comfy.run(sampling_prompt(fresh, steps=ENDLESS, checkpoint=MODEL))) as ours:
        job_id = (await anext(ours)).job_id
        await until(Progress, ours)
        theirs = comfy.run(plain_prompt(fresh))
        await anext(theirs)
    assert (await finish(theirs)).status == "done"
    stopped = await comfy.job(job_id)
    assert (stopped.status, stopped.failure) == ("cancelled", None)


async def test_leaving_a_waiting_job_removes_it_and_spares_the_running_one(comfy, fresh):
    theirs = comfy.run(sampling_prompt(fresh, steps=ENDLESS, checkpoint=MODEL))
    their_id = (await anext(theirs)).job_id
    await until(Progress, theirs)
    async with aclosing(comfy.run(plain_prompt(fresh))) as ours:
        job_id = (await anext(ours)).job_id
    with pytest.raises(JobLost):
        await finish(comfy.follow(job_id))
    assert [(await until(Progress, theirs)).value for _ in range(2)] == [2, 3]
    await comfy.cancel(their_id)
    assert (await finish(theirs)).status == "cancelled"


async def test_a_job_is_followed_from_another_client(comfy, url, fresh):
    job_id = str(uuid.uuid4())
    first = comfy.run(sampling_prompt(fresh, steps=ENDLESS, checkpoint=MODEL), job_id=job_id)
    await until(Progress, first)
    async with ComfyUI(url) as later:
        events = later.follow(job_id)
        assert await anext(events) == Queued(job_id)
        assert (await until(Progress, events)).max == ENDLESS
        await later.cancel(job_id)
        job = await finish(events)
        assert job.status == "cancelled"
        assert [event async for event in later.follow(job_id)] == [Finished(job)]
    assert await finish(first) == job


async def test_freeing_memory_empties_the_cache(comfy, fresh):
    await finish(comfy.run(plain_prompt(fresh)))
    await comfy.free_memory()
    # A real server may take one more job before it frees.
    later = [await finish(comfy.run(plain_prompt(fresh))) for _ in range(2)]
    assert () in [job.cached for job in later]
