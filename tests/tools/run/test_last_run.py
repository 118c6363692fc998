"""Whose job "my last run" is, and what is said of how it ended."""

import asyncio
import contextlib
import re

import pytest

from agents.team import run_turn
from tests.support.chatting import Chat, queue_in_editor
from tests.support.workflows import text_to_image, workflow
from tools.run.last_run import is_run_of
from tools.runtime.events import Working

DEBUG = "Debug my last run"
THEIRS = text_to_image(sampler={"steps": 7})


async def test_it_passes_over_trials_and_other_accounts_runs(services, chat, comfyui):
    await queue_in_editor(comfyui, THEIRS)
    await chat.send("trial run", text_to_image())
    bob = Chat(services, user="bob")
    for seed in range(11):
        await bob.send("run it", text_to_image(sampler={"seed": seed}))
    said = (await chat.send(DEBUG)).plain()
    assert chat.document == THEIRS
    assert re.search(r"queued in ComfyUI \(ended \d{4}-\d\d-\d\d \d\d:\d\d, 7 nodes, \S+safetensors\)", said)
    assert "started from Nodewright" in (await bob.send(DEBUG)).plain()


async def test_a_sweeps_cell_is_not_a_run(chat, comfyui):
    await chat.send("sweep cfg 5, 7", text_to_image())
    assert comfyui.history
    assert "no finished job of yours" in (await chat.send(DEBUG)).plain()


@pytest.mark.parametrize(("button", "saved"), [("Save mine", 1), ("Open the run", 0)])
async def test_unsaved_work_is_replaced_only_after_a_click(chat, comfyui, button, saved):
    await queue_in_editor(comfyui, THEIRS)
    await chat.send("set steps to 33", text_to_image())
    assert "not saved" in (await chat.send(DEBUG)).plain()
    assert chat.inputs("5")["steps"] == 33
    await chat.press(button)
    assert chat.document == THEIRS and len(comfyui.workflows) == saved


async def test_this_chats_own_run_needs_no_question(chat, comfyui):
    await chat.send("set steps to 3 and run it", text_to_image())
    snapshot = chat.store.current().id
    assert "finished without an error" in (await chat.send(DEBUG)).plain()
    assert chat.store.current().id == snapshot


async def test_an_interrupted_job_is_called_so(chat, comfyui):
    comfyui.hold = True
    await queue_in_editor(comfyui, THEIRS, interrupt=True)
    said = (await chat.send(DEBUG)).plain()
    assert "was interrupted" in said and "without an error" not in said


async def test_lack_of_memory_gets_buttons_and_no_claim_of_a_repair(chat, comfyui, model):
    comfyui.fail_next("Allocation on device", exception_type="torch.OutOfMemoryError", node_type="KSampler")
    await queue_in_editor(comfyui, large := text_to_image(latent={"width": 2048, "height": 2048}))
    answer = await chat.send(DEBUG)
    assert chat.document == large and answer.usage.model_calls == 0
    assert "Use less memory" in chat.labels
    said = (
        await chat.press(next(label for label in chat.labels if "1024" in label or "512" in label))
    ).plain()
    assert chat.inputs("4")["width"] < 2048 and len(comfyui.posted) == 1
    assert "Only a full run" in said and "Repaired" not in said


async def test_a_comfyui_that_has_gone_since_is_said_to_have(chat, comfyui, monkeypatch):
    monkeypatch.setattr("tools.runtime.services._LOOK_AGAIN_SECONDS", 0)
    await chat.send("hello")
    comfyui.stop()
    said = (await chat.send(DEBUG)).plain()
    comfyui.start()
    assert "last answered at" in said and "cause is not known" in said


async def test_a_job_lost_in_a_restart_is_remembered_in_the_next_chat(services, chat, comfyui):
    comfyui.hold = True
    async with contextlib.aclosing(run_turn(services, chat.request("run it", text_to_image()))) as events:
        async for event in events:
            if comfyui.hold and isinstance(event, Working) and event.fraction:
                await asyncio.to_thread(comfyui.restart)
                comfyui.hold = False
    later = await Chat(services, name="next").send(DEBUG)
    for said in (event.plain(), later.plain()):
        assert re.search("mine.json was lost at .* reported was KSampler", said)
    assert "passes" not in event.plain()
    assert "was lost" not in (await Chat(services, user="bob").send(DEBUG)).plain()


@pytest.mark.parametrize(
    ("file_id", "sampler", "expected"),
    [("a", {"steps": 3}, True), ("b", {"steps": 3}, False), ("b", {"seed": 3}, True)],
)
def test_the_files_id_tells_a_later_edit_from_a_like_workflow(file_id, sampler, expected):
    ran = workflow(workflow().to_editor() | {"id": "a"})
    now = workflow(workflow(text_to_image(sampler=sampler)).to_editor() | {"id": file_id})
    assert is_run_of(now, ran) == expected
