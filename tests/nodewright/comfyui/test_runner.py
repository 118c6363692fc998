"""Runs that are cancelled, or whose server misbehaves."""

import asyncio
import json
from contextlib import aclosing

import httpx
import pytest

from nodewright.comfyui import (
    BadAnswer,
    ComfyUI,
    Executing,
    Finished,
    JobLost,
    Preview,
    Progress,
    Queued,
    Timeouts,
    Unreachable,
)
from tests.support.comfyui_standin import StandIn, plain_prompt, sampling_prompt
from tests.support.comfyui_standin.pictures import preview_message

IMPATIENT = Timeouts(poll=0.02, quiet=0.05, outage=0.1)


async def collect(events):
    return [event async for event in events]


async def eventually(condition):
    async with asyncio.timeout(30):
        while not condition():
            await asyncio.sleep(0.01)


async def held_run(standin, client):
    """A run whose sampler waits after its first step."""
    standin.hold = True
    events = client.run(sampling_prompt(steps=3), previews=False)
    while not isinstance(await anext(events), Progress):
        pass
    return events


async def post_as_editor(standin, prompt):
    async with httpx.AsyncClient(trust_env=False) as http:
        reply = await http.post(f"{standin.url}/prompt", json={"prompt": prompt, "client_id": "editor"})
    return reply.json()["prompt_id"]


def was_interrupted(standin):
    return ("POST", "/interrupt") in standin.requests


async def test_an_undisturbed_job_costs_three_requests(standin):
    async with ComfyUI(standin.url, timeouts=Timeouts(quiet=60)) as client:
        job = (await collect(client.run(plain_prompt())))[-1].job
    assert standin.requests == [("GET", "/ws"), ("POST", "/prompt"), ("GET", f"/history/{job.id}")]


async def test_the_api_key_and_previews_are_sent_only_when_wanted(standin, client, monkeypatch):
    monkeypatch.delenv("COMFY_API_KEY", raising=False)
    await collect(client.run(plain_prompt(), previews=False))
    monkeypatch.setenv("COMFY_API_KEY", "a-key")
    await collect(client.run(plain_prompt()))
    assert [body["extra_data"] for body in standin.posted] == [
        {},
        {"preview_method": "latent2rgb", "api_key_comfy_org": "a-key"},
    ]


async def test_a_dropped_socket_is_opened_again(standin, client):
    events = await held_run(standin, client)
    standin.drop_sockets()
    assert await anext(events) == Executing("5")
    standin.hold = False
    rest = await collect(events)
    assert Progress("5", 3, 3) in rest and rest[-1].job.status == "done"


async def test_a_job_that_ends_while_the_socket_is_down_is_found_in_the_history(standin, client):
    events = await held_run(standin, client)
    standin.answers["/ws"] = (404, b"")
    standin.drop_sockets()
    standin.hold = False
    (finished,) = await collect(events)
    assert finished.job.status == "done" and len(finished.job.outputs) == 1


async def test_a_job_runs_with_no_socket_at_all(standin, client):
    standin.answers["/ws"] = (200, b"a proxy that knows no websockets")
    assert [type(event) for event in await collect(client.run(sampling_prompt()))] == [Queued, Finished]


async def test_a_transport_carries_all_traffic(standin):
    async with ComfyUI(standin.url, transport=httpx.AsyncHTTPTransport(), timeouts=IMPATIENT) as client:
        assert (await collect(client.run(plain_prompt())))[-1].job.status == "done"
    assert ("GET", "/ws") not in standin.requests


@pytest.mark.parametrize(
    ("mishap", "outage", "error", "words"),
    [(StandIn.restart, 60, JobLost, "restarted"), (StandIn.stop, 0.1, Unreachable, "stopped answering")],
)
async def test_a_restart_and_a_crash_are_told_apart(standin, mishap, outage, error, words):
    async with ComfyUI(standin.url, timeouts=Timeouts(poll=0.02, outage=outage)) as client:
        events = await held_run(standin, client)
        mishap(standin)
        with pytest.raises(error, match=words):
            await collect(events)


async def test_lost_contact_leaves_the_job_to_be_followed_later(standin):
    async with ComfyUI(standin.url, timeouts=IMPATIENT) as client:
        events = await held_run(standin, client)
        standin.answers["/queue"] = (200, b"<html>")
        with pytest.raises(BadAnswer):
            await collect(events)
        standin.answers.clear()
        standin.hold = False
        assert (await collect(client.follow(standin.posted[0]["prompt_id"])))[-1].job.status == "done"
    assert ("POST", "/queue") not in standin.requests


async def test_a_busy_server_is_waited_for_while_its_socket_lives(standin):
    async with ComfyUI(standin.url, timeouts=Timeouts(quiet=0.02, outage=0)) as client:
        events = await held_run(standin, client)
        standin.answers["/queue"] = (504, b"")
        rest = asyncio.create_task(collect(events))
        await eventually(lambda: standin.requests.count(("GET", "/queue")) > 3)
        standin.hold = False
        assert (await rest)[-1].job.status == "done"


async def test_a_job_deleted_in_the_editor_ends_as_cancelled(standin, client):
    running = await held_run(standin, client)
    waiting = client.run(plain_prompt())
    await client.cancel((await anext(waiting)).job_id)
    (finished,) = await collect(waiting)
    assert (finished.job.status, finished.job.prompt) == ("cancelled", plain_prompt())
    assert not was_interrupted(standin)
    await running.aclose()


async def test_other_traffic_on_the_socket_is_ignored(standin, client):
    standin.hold = True
    await post_as_editor(standin, sampling_prompt())
    events = client.run(plain_prompt())
    await anext(events)
    foreign = {"type": "progress", "data": {"node": "9", "value": 1, "max": 2, "prompt_id": "theirs"}}
    for message in (foreign, preview_message(1), b"\0", [], {"type": "executing"}, {"type": "x", "data": 1}):
        standin.broadcast(message)
    standin.hold = False
    *news, finished = await collect(events)
    assert news == [Executing("1"), Executing("2"), Executing("3")] and finished.job.status == "done"


async def test_jobs_at_once_each_get_their_own_news(client):
    runs = await asyncio.gather(*(collect(client.run(sampling_prompt(n, steps=n))) for n in range(1, 6)))
    assert [sum(isinstance(event, Preview) for event in run) for run in runs] == [1, 2, 3, 4, 5]
    assert len({await client.download(run[-1].job.outputs[0]) for run in runs}) == 5


async def test_cancelling_the_task_stops_the_job(standin, client):
    task = asyncio.create_task(collect(await held_run(standin, client)))
    await asyncio.sleep(0)
    task.cancel()
    with pytest.raises(asyncio.CancelledError):
        await task
    assert was_interrupted(standin)
    await eventually(lambda: not standin.queued)


async def test_cancelling_again_and_again_still_stops_the_job(standin, client):
    task = asyncio.create_task(collect(await held_run(standin, client)))
    while not task.done():
        await asyncio.sleep(0)
        task.cancel()
    await client.aclose()
    await eventually(lambda: not standin.queued)


async def test_a_job_cancelled_on_its_way_is_taken_back(standin, client):
    standin.hold, standin.delays["/prompt"] = True, 0.3
    task = asyncio.create_task(collect(client.run(sampling_prompt())))
    await eventually(lambda: ("POST", "/prompt") in standin.requests)
    task.cancel()
    await asyncio.wait([task])
    await eventually(lambda: standin.posted and not standin.queued)


async def test_closing_the_client_stops_its_jobs(standin, client):
    events = await held_run(standin, client)
    await client.aclose()
    await eventually(lambda: not standin.queued)
    await events.aclose()


async def test_leaving_when_the_server_is_down_raises_nothing(standin, client, caplog):
    events = await held_run(standin, client)
    standin.stop()
    await events.aclose()
    assert "could not be cancelled" in caplog.text


async def test_following_another_programs_job_never_cancels_it(standin, client):
    standin.hold = True
    job_id = await post_as_editor(standin, sampling_prompt())
    async with aclosing(client.follow(job_id)) as events:
        assert await anext(events) == Queued(job_id)
    assert standin.queued == [job_id] and not was_interrupted(standin)
    standin.hold = False
    assert (await collect(client.follow(job_id)))[-1].job.status == "done"


async def test_leaving_a_followed_job_of_ours_cancels_it(standin, client):
    first = await held_run(standin, client)
    async with ComfyUI(standin.url) as later, aclosing(later.follow(standin.queued[0])) as events:
        await anext(events)
    assert (await collect(first))[-1].job.status == "cancelled"


async def test_a_failure_never_repeats_the_api_key(standin, client):
    prompt = sampling_prompt()
    prompt["5"]["inputs"]["api_key_comfy_org"] = "a-key"
    standin.fail_next("Out of memory", exception_type="torch.OutOfMemoryError", node_type="KSampler")
    failure = (await collect(client.run(prompt)))[-1].job.failure
    assert (failure.node, failure.exception_type) == ("5", "torch.OutOfMemoryError")
    assert (failure.message, failure.inputs["steps"]) == ("Out of memory", 2)
    assert "a-key" not in json.dumps(failure.inputs)


async def test_outputs_of_every_kind_are_found_under_any_key(standin, client):
    standin.shows["SaveImage"] = {
        "images": [{"filename": "a.MP4"}],
        "animated": [True],
        "gifs": [{"filename": "b.webp", "subfolder": None}],
        "audio": [{"filename": "c.flac"}],
        "3d": [{"filename": "d.glb"}, None],
        "text": list("spelt out"),
    }
    job = (await collect(client.run(plain_prompt())))[-1].job
    assert [file.kind for file in job.outputs] == ["video", "image", "audio", "other"]
    assert job.texts == {"3": ("spelt out",)}
