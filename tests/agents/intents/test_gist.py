import pytest

from agents.intents import understand, with_guesses
from tests.support.knowledge import install_small_world
from tests.support.scripted_model import says
from tests.support.workflows import text_to_image
from tools.workbench import Workbench

GUESSES = {
    "just tell me what the problem is, I'll fix it myself": [("check_workflow", {})],
    "I pulled a wire out and it dies halfway": [("repair_workflow", {})],
    "go ahead and queue this up": [("repair_workflow", {}), ("run_workflow", {})],
    "哎呀改错了，给我改回来": [("undo", {})],
    "push it over to comfy": [("send_to_comfyui", {})],
    "what do people plug VAEDecode into": [("continue_after", {"node": "6"})],
    "空Latent那个节点是干嘛的": [("explain", {"subject": "4"})],
    "把没装的插件都装上": [("list_missing", {})],
    "I loved run 4, can you reproduce it exactly?": [("reproduce_run", {"run": 4})],
    "give me 6 different seeds to pick from": [("run_sweep", {"axes": [{"input": "seed", "count": 6}]})],
}
NO_GUESS = [
    "fix the hands",
    "don't queue it yet",
    "render her winking at the camera",
    "never undo that",
    "how do I save in comfy",
]


@pytest.fixture
async def orders(services, comfyui, tmp_path, monkeypatch):
    install_small_world(tmp_path, monkeypatch)
    bench = await Workbench.open(services, "ann", "chat")
    await bench.adopt(text_to_image(), "mine.json")

    async def read(message):
        understood = await with_guesses(await understand(message, bench), message, bench)
        return [(order.tool, dict(order.arguments)) for order in understood.orders]

    return read


async def test_free_words_reach_their_tool(orders):
    assert {message: await orders(message) for message in GUESSES} == GUESSES


async def test_nothing_is_done_on_a_doubtful_guess(orders):
    for message in NO_GUESS:
        assert {tool for tool, given in await orders(message) if given.get("recipes") != []} <= {"advise"}, (
            message
        )


async def test_a_model_is_asked_before_anything_is_guessed(chat, comfyui, model):
    model.replies.append(says("Not yet."))
    await chat.send("go ahead and queue this up", text_to_image())
    assert (len(model.requests), comfyui.posted) == (1, [])
