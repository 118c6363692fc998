"""Sweeps that go wrong, are stopped, or are come back to."""

import asyncio
from dataclasses import replace

import pytest

from nodewright.genlab.sweep import Sweep
from nodewright.graph.workflow import Workflow
from nodewright.store.experiments import Experiments
from tests.support.chatting import Chat
from tests.support.comfyui_standin import Fault
from tests.support.workflows import catalog, node, text_to_image
from tests.tools.sweep.test_sweeps import SMALL, part, sent, submit
from tools.present.sweep_grid import Grid, SweepForm
from tools.runtime.events import Files, Interim
from tools.runtime.orders import Order

INK = "sd15_ink_style.safetensors"
WITH_LORA = {
    **text_to_image(latent={"width": 64, "height": 64}, sampler={"steps": 2, "model": ["8", 0]}),
    "8": node("LoraLoaderModelOnly", model=["1", 0], lora_name=INK, strength_model=1),
}


async def exported(chat):
    await chat.send("export the sweep")
    return "sweep.zip", part(chat, Files).files[0][0].path.read_bytes()


async def test_an_export_keeps_its_failed_cells_and_is_imported_in_one_message(chat, comfyui, services):
    axes = [{"input": "lora", "values": [INK, "absent.safetensors"]}, {"input": "cfg", "values": [1, 7]}]
    crash = Fault("CUDA out of memory. Tried to allocate 2.00 GiB", "torch.OutOfMemoryError", "KSampler")
    comfyui.fail_when = lambda prompt: crash if prompt["5"]["inputs"]["cfg"] == 7 else None
    await chat.send("", WITH_LORA)
    await chat.send(orders=[Order("run_sweep", {"axes": axes})])
    ours = [(cell.status, cell.why and cell.why.to_json()) for cell in part(chat, Grid).sweep.cells]
    colleague = Chat(services, user="bo")
    await colleague.send("import the sweep", files=[await exported(chat)])
    theirs = [(cell.status, cell.why and cell.why.to_json()) for cell in part(colleague, Grid).sweep.cells]
    assert theirs == ours and [status for status, _ in theirs] == ["done", *["failed"] * 3]


async def test_an_export_attached_without_words_is_offered_for_import(chat, comfyui, services):
    await chat.send("try cfg 1, 2", SMALL)
    colleague = Chat(services, user="bo")
    await colleague.send(files=[await exported(chat)])
    assert "2 of 2 cells done" in (await colleague.press("Import")).plain()


async def test_an_old_form_starts_nothing_on_a_changed_workflow(chat, comfyui):
    await chat.send("sweep", SMALL)
    form = chat.answer
    await chat.send("set steps to 3")
    chat.events = [form]
    await submit(chat)
    assert (comfyui.posted, Experiments(chat.store).ids()) == ([], [])
    await submit(chat)
    assert len(part(chat, Grid).sweep.having("done")) == len(comfyui.posted) > 0


async def test_an_old_form_comes_anew_with_the_entries_that_still_fit(chat, comfyui):
    await chat.send("sweep", WITH_LORA)
    [order] = part(chat, SweepForm).submit.orders
    await chat.send("", SMALL)
    axes = [{"input": "8.strength_model", "values": ["0.5", "1"]}, {"input": "5.cfg", "values": ["2", "3"]}]
    await chat.send(orders=[replace(order, arguments={"axes": axes})])
    assert [(axis.input, axis.values) for axis in part(chat, SweepForm).axes] == [("5.cfg", ["2", "3"])]


async def test_any_other_old_button_brings_those_of_the_present_version(chat, comfyui):
    await chat.send("", SMALL)
    await chat.send("set steps to 3")
    await chat.send(orders=[Order("run_workflow", snapshot=1)])
    assert "Run" in chat.labels and comfyui.posted == []


async def test_cells_that_fail_by_their_value_are_explained_once_under_the_grid(chat, comfyui):
    def fault(prompt):
        radius = prompt["2"]["inputs"]["blur_radius"]
        words = "Argument #4: Padding size should be less than the corresponding input dimension, but got: "
        words += f"padding ({radius}, {radius}) at dimension 3 of input [1, 3, 16, 16]"
        return Fault(words, "RuntimeError", "ImageBlur") if radius > 15 else None

    comfyui.fail_when = fault
    tiny = {
        "1": node("EmptyImage", width=16, height=16, batch_size=1, color=0),
        "2": node("ImageBlur", image=["1", 0], blur_radius=3, sigma=1.0),
        "4": node("SaveImage", images=["2", 0], filename_prefix="tiny"),
    }
    answer = (await chat.send("try blur_radius 1, 20, 30", tiny)).plain()
    assert "too small" in answer and "git pull" not in answer
    assert [names.en for names, _ in part(chat, Grid).failures()] == ["#2, #3"]


@pytest.mark.parametrize(("button", "values"), [("0.5", [0.5, 2]), ("0, 5", [0, 2, 5])])
async def test_a_comma_that_may_be_a_decimal_point_is_asked_about(chat, comfyui, button, values):
    await chat.send("sweep", SMALL)
    [order] = part(chat, SweepForm).submit.orders
    axes = [{"input": "cfg", "values": ["0,5", "2"]}, {"input": "steps", "values": ["1,2"]}]
    await chat.send(orders=[replace(order, arguments={"axes": axes})])
    assert comfyui.posted == []
    await chat.press(button)
    assert (sorted(set(sent(comfyui, "cfg"))), set(sent(comfyui, "steps"))) == (values, {1, 2})


@pytest.mark.parametrize(
    ("words", "button", "name", "values"),
    [
        ("try cfg 4,5", "4.5", "cfg", [4.5]),
        ("try cfg 4,5", "4, 5", "cfg", [4, 5]),
        ("sweep denoise 0,8", "0.8", "denoise", [0.8]),
        ("try steps 2,5", None, "steps", [2, 5]),
    ],
)
async def test_a_lone_pair_is_asked_about_where_it_looks_like_a_decimal(
    chat, comfyui, words, button, name, values
):
    await chat.send(words, SMALL)
    if button:
        assert comfyui.posted == []
        await chat.press(button)
    assert sorted(sent(comfyui, name)) == values


async def test_two_loras_at_two_strengths_are_a_grid(chat, comfyui):
    names = ["A.safetensors", "B.safetensors"]
    comfyui.object_info["LoraLoaderModelOnly"]["input"]["required"]["lora_name"][0] = [INK, *names]
    await chat.send("try loras A and B at strength 0.5 and 1", WITH_LORA)
    cells = zip(sent(comfyui, "lora_name", "8"), sent(comfyui, "strength_model", "8"), strict=True)
    assert sorted(cells) == [(name, strength) for name in names for strength in (0.5, 1)]


@pytest.mark.parametrize("is_editors", [False, True])
@pytest.mark.parametrize("edit_at", [0, 1])
async def test_a_lora_is_adopted_after_none_was(chat, comfyui, is_editors, edit_at):
    await chat.send(
        "compare loras none and ink", Workflow(WITH_LORA, catalog()).to_editor() if is_editors else WITH_LORA
    )
    messages = ["adopt cell 1", "adopt cell 2"]
    messages.insert(edit_at, "set cfg to 3")
    for message in messages:
        answer = await chat.send(message)
    assert chat.inputs("8")["lora_name"] == INK
    # The API format cannot keep a bypassed node, so only there is later work left behind.
    is_left = edit_at and not is_editors
    assert (chat.inputs("5")["cfg"], "went back" in part(chat, Files).words.en) == (
        7 if is_left else 3,
        is_left,
    )
    assert "Adopted cell 2" in answer.plain()


async def test_adopting_adds_no_run_and_reproduce_means_that_cell(chat, comfyui):
    await chat.send("try cfg 7, 8, 9", SMALL)
    await chat.send("adopt cell 2")
    assert len(chat.store.latest_runs(10)) == 3
    await chat.send("reproduce")
    await chat.send("set cfg to 4 and run it")
    await chat.send("reproduce")
    assert sent(comfyui, "cfg")[3:] == [8, 4, 4]


async def stopped(chat, comfyui, *message):
    comfyui.hold = True
    turn = asyncio.create_task(chat.send(*message))
    async with asyncio.timeout(60):
        while len(comfyui.queued) < 2:
            await asyncio.sleep(0.01)
        turn.cancel()
        while comfyui.queued:
            await asyncio.sleep(0.01)
    comfyui.hold = False


@pytest.mark.parametrize("words", ["resume the sweep", "resume"])
async def test_resume_means_the_sweep_that_was_stopped(chat, comfyui, words):
    await stopped(chat, comfyui, "try cfg 1, 2", SMALL)
    await chat.send("try cfg 3, 4")
    await chat.send("try 25 seeds")
    await chat.send(words)
    assert len(Sweep.load(chat.store, 1).having("done")) == 2


async def test_resume_asks_which_of_two_stopped_sweeps(chat, comfyui):
    await stopped(chat, comfyui, "try cfg 1, 2", SMALL)
    await stopped(chat, comfyui, "try steps 3, 4")
    await chat.send("resume the sweep")
    await chat.press("Sweep 1")
    assert [len(Sweep.load(chat.store, id).having("done")) for id in (1, 2)] == [2, 0]


async def test_a_tiny_run_that_loaded_the_model_gives_no_estimate(chat, comfyui):
    await chat.send("", text_to_image())
    for _ in range(2):
        facts = {"seeds": {}, "job_id": "a", "outputs": [], "error": None, "environment": {}}
        chat.store.add_run(
            snapshot_id=None, prompt=SMALL, server=comfyui.url, status="done", seconds=20, **facts
        )
    answer = await chat.send("try cfg 1, 2")
    first = next((event.part.outlook.en for event in chat.events if isinstance(event, Interim)), "")
    assert "Time:" not in first + answer.plain() and "2 of 2 cells done" in answer.plain()
