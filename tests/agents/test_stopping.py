"""A turn that the user stops says so, and reports what it had changed."""

import asyncio
from dataclasses import replace

import pytest

from agents.team import run_turn
from tests.support.chatting import Chat
from tests.support.editor import FakeEditor
from tests.support.workflows import text_to_image
from tests.tools.sweep.test_sweeps import part
from tools.present.steps import TaskList
from tools.runtime.events import Working


@pytest.fixture(autouse=True)
def endless_runs(comfyui):
    comfyui.hold = True


async def stopped(chat, *message, **more):
    """The answer to a message whose run is stopped."""
    stop, chat.events = asyncio.Event(), []
    async for event in run_turn(chat.services, replace(chat.request(*message, **more), stop=stop)):
        chat.events.append(event)
        if isinstance(event, Working) and event.fraction:
            stop.set()
    return chat.answer.plain()


async def test_its_changes_are_reported_and_can_be_undone(chat, comfyui):
    await chat.send("", text_to_image())
    answer = await stopped(chat, "set steps to 30, then run it")
    assert answer.startswith("Stopped. The changes") and "20 -> 30" in answer
    assert [step.state for step in part(chat, TaskList).steps] == ["done", "stopped"]
    assert comfyui.queued == []
    await chat.press("Undo")
    assert chat.inputs("5")["steps"] == 20


async def test_a_plans_substitution_is_reported(chat):
    await chat.send("make it run here", text_to_image(loader={"ckpt_name": "other_sd15_v9.safetensors"}))
    [approval] = [choice for choice in chat.choices if choice.label.en == "Approve and run"]
    await stopped(chat, approval.label.en, orders=approval.orders)
    assert [change.input for change, _ in chat.report.rows] == ["ckpt_name"]
    assert "Approve and run" not in chat.labels


async def test_with_no_change_it_claims_none(chat):
    await chat.send("", text_to_image())
    assert (await stopped(chat, "run it")).splitlines()[0] == "Stopped."


async def test_its_changes_land_on_the_canvas(services, comfyui):
    editor = FakeEditor(text_to_image(), origin=comfyui.url)
    await stopped(Chat(services, editor=editor), "set steps to 30, then run it")
    assert (editor.graph.nodes["5"].inputs["steps"], editor.marks) == (30, ["5"])


async def test_one_that_waits_for_another_is_stopped_too(chat):
    (stop := asyncio.Event()).set()
    async with chat.services.chat_lock(chat.user, chat.name):
        [answer] = [e async for e in run_turn(chat.services, replace(chat.request("run it"), stop=stop))]
    assert answer.plain() == "Stopped."
