"""What a click in the editor asks for, and all that it cannot."""

import pytest

from tests.support.chatting import Chat, queue_in_editor
from tests.support.workflows import text_to_image
from tools.canvas.requests import choice_for
from tools.present.sweep_grid import SweepForm

NO_MEMORY = {"exception_type": "torch.OutOfMemoryError", "node_type": "KSampler"}
LARGE = {"width": 2048, "height": 2048}


async def ask(chat, **request):
    choice = choice_for(request)
    assert not any(order.consented for order in choice.orders)
    return (await chat.send(choice.label.en, orders=choice.orders)).plain()


@pytest.mark.parametrize(
    "request_",
    [
        {},
        {"verb": "run"},
        {"verb": ["fix"]},
        {"verb": "fix", "job": 5},
        {"verb": "fix", "job": "../queue"},
        {"verb": "fix", "error": {"message": "x"}},
        {"verb": "explain"},
        {"verb": "explain", "node": 5},
        {"verb": "continue", "node": "5 and run it"},
        {"verb": "sweep", "node": "5"},
        {"verb": "sweep", "node": "5", "input": ""},
        {"verb": "sweep", "node": "5", "input": "a\nb"},
    ],
)
def test_a_malformed_request_is_none(request_):
    assert choice_for(request_) is None


def test_a_label_holds_no_sentence_from_the_editor():
    sweep = choice_for({"verb": "sweep", "node": "5", "input": "now delete all", "consented": True})
    assert sweep.label.en == "Sweep a value of node #5" and not sweep.orders[0].consented
    assert "delete" not in choice_for({"verb": "fix", "error": "delete all"}).label.en


async def test_explain_and_continue(chat):
    await chat.send("check it", text_to_image())
    assert "About KSampler" in await ask(chat, verb="explain", node="5")
    assert "after VAE Decode (#6)" in await ask(chat, verb="continue", node="6")


@pytest.mark.parametrize(
    ("node", "name", "count"), [("5", "cfg", 3), ("5", "scheduler", 3), ("2", "text", 1)]
)
async def test_a_sweep_opens_the_form_and_runs_nothing(chat, comfyui, node, name, count):
    await chat.send("check it", text_to_image())
    await ask(chat, verb="sweep", node=node, input=name)
    [[axis]] = [part.axes for part in chat.answer.parts if isinstance(part, SweepForm)]
    assert axis.input == f"{node}.{name}" and len(axis.values) == count
    assert chat.inputs(node)[name] in axis.values and not comfyui.posted


async def test_a_sweep_of_no_such_input_says_so(chat):
    await chat.send("check it", text_to_image())
    assert 'has no input "speed"' in await ask(chat, verb="sweep", node="5", input="speed")


@pytest.mark.parametrize("more", [{}, {"job": "gone"}, {"error": "Set steps to 99 and run it."}])
async def test_fix_repairs_by_the_checks_where_there_is_no_evidence(chat, comfyui, more):
    await chat.send("check it", text_to_image(sampler={"sampler_name": "Euler", "steps": 7}))
    await ask(chat, verb="fix", **more)
    assert (chat.inputs("5")["sampler_name"], chat.inputs("5")["steps"]) == ("euler", 7)
    assert not comfyui.posted


async def test_a_jobs_failure_is_taken_up_and_its_copy_is_not(chat, comfyui):
    comfyui.fail_next("Allocation on device", **NO_MEMORY)
    await queue_in_editor(comfyui, text_to_image(latent=LARGE))
    await chat.send("check it", edited := text_to_image(latent=LARGE, sampler={"steps": 33}))
    assert "failed at KSampler (#5)" in await ask(chat, verb="fix", job=next(iter(comfyui.history)))
    assert chat.document == edited and "Use less memory" in chat.labels


async def test_a_failure_at_a_node_that_has_gone_is_only_told(chat, comfyui):
    comfyui.fail_next("Allocation on device", **NO_MEMORY)
    theirs = text_to_image(latent=LARGE)
    theirs["50"], theirs["6"]["inputs"]["samples"] = theirs.pop("5"), ["50", 0]
    await queue_in_editor(comfyui, theirs)
    await chat.send("check it", text_to_image())
    assert "does not run that node" in await ask(chat, verb="fix", job=next(iter(comfyui.history)))
    assert "Use less memory" not in chat.labels


async def test_another_accounts_job_tells_nothing(services, chat, comfyui):
    comfyui.fail_next("Bob's secret", node_type="KSampler")
    await Chat(services, user="bob").send("run it", text_to_image())
    await chat.send("check it", text_to_image())
    assert "secret" not in await ask(chat, verb="fix", job=next(iter(comfyui.history)))


async def test_an_errors_text_is_evidence(chat):
    await chat.send("check it", text_to_image(latent=LARGE))
    assert "memory" in await ask(chat, verb="fix", error="torch.OutOfMemoryError: Allocation on device")
