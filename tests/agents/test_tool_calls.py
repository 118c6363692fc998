"""What becomes of a model's calls and words: which are run, sent back, made a button, or left to the reader."""

import json
import logging
import tomllib
from pathlib import Path

import pytest

import agents.understanding
from agents.team import SPECIALISTS
from nodewright.config.home import home, write_atomically
from tests.support.scripted_model import calls, hands_off, raw_call, recipes, says, sets, tokens_of
from tests.support.workflows import node, text_to_image
from tools.runtime.events import ModelSaid, ModelText

WISH = "My sister reckons the dawn wants more patience from the sampler"
HALF_READ = "set the steps to 30 because my sister said so"
STEPS = {"recipe": "set", "name": "steps", "value": 30}
SET = json.dumps({"recipes": [STEPS]})
REWRITE, DONE, CUT = hands_off("Rewrite"), says("Done."), [{"finish": "length"}]


@pytest.fixture
def ask(chat, comfyui, model):
    async def send(message, *replies, config="", workflow=None):
        write_atomically(home() / "config.toml", f"[model]\n{config}".encode())
        model.replies[:] = replies
        return (await chat.send(message, workflow or text_to_image())).plain()

    return send


def steps(chat):
    return chat.inputs("5")["steps"]


@pytest.mark.parametrize("message", ["30 steps, cfg 5", "", "repair it"])
async def test_what_is_wholly_understood_costs_no_tokens(ask, chat, model, message):
    await ask(message, workflow=text_to_image(sampler={"sampler_name": "Euler"}))
    assert model.requests == [] and chat.document != text_to_image(sampler={"sampler_name": "Euler"})


@pytest.mark.parametrize(
    "call",
    [
        calls("apply_recipes", recipes=json.dumps([STEPS]), unheard_of=None),
        calls("apply_recipes", recipes=[json.dumps(STEPS)], keep=None),
        calls("apply_recipes", recipes=STEPS),
        calls("set", name="steps", value="30"),
        raw_call("apply_recipes", f"Here: ```json\n{SET}\n```"),
        says(f'<tool_call>{{"name": "apply_recipes", "arguments": {SET}}}</tool_call>'),
    ],
)
async def test_harmless_slips_cost_no_request(ask, chat, model, call):
    await ask(WISH, REWRITE, call, DONE)
    assert (steps(chat), len(model.requests)) == (30, 3)
    assert "".join(event.piece for event in chat.events if isinstance(event, ModelText)) == "Done."


UNSOUND = {
    "whole JSON object": raw_call("apply_recipes", SET[:-1]),
    "cut off": raw_call("apply_recipes", SET) + CUT,
    "no tool set_steps": calls("set_steps", steps=30),
    "recipes: Field required": calls("apply_recipes", keep=[]),
    "hidden from you": recipes(("prompt", {"text": "[hidden]"})),
    "only to: Debug": hands_off("Link"),
}


@pytest.mark.parametrize("advice", UNSOUND)
async def test_an_unsound_call_is_not_run_and_gets_one_correction(ask, chat, model, advice):
    await ask(WISH, REWRITE, UNSOUND[advice], sets("steps", 30), DONE)
    assert advice in model.requests[2]["messages"][-1]["content"] and steps(chat) == 30
    said = await ask(WISH, REWRITE, UNSOUND[advice], UNSOUND[advice], sets("steps", 30))
    assert said.count("I carried on without it.") == 1 and chat.document == text_to_image()


async def test_a_change_is_never_made_twice(ask, chat):
    double = recipes(("set", {"name": "steps", "value": 2, "how": "times"}))
    assert "kept repeating" in await ask(WISH, REWRITE, *[double] * 4)
    assert steps(chat) == 2 * text_to_image()["5"]["inputs"]["steps"]


async def test_agents_cannot_pass_a_request_to_and_fro(ask, model):
    assert "kept repeating" in await ask(WISH, *[REWRITE, hands_off("Concierge")], *[REWRITE] * 9)
    assert len(model.requests) == 4


async def test_a_failure_stops_the_calls_after_it_and_leads_the_answer(ask, chat, comfyui, model):
    both = hands_off("Debug") + raw_call("apply_recipes", SET.replace("30", "0"), 1)
    said = await ask(WISH, REWRITE, both, says("All done!"))
    assert "at least 1" in said.split("\n")[0] and chat.answer.agents == ["Concierge", "Rewrite"]
    assert [message["role"] for message in model.requests[2]["messages"][2:]] == ["assistant", "tool", "tool"]


@pytest.mark.parametrize(
    ("replies", "config", "words"),
    [
        ([500] * 3, "", "scripted 500"),
        ([[]], "", "did not act"),
        ([REWRITE, says("It is a good workflow. " * 99)], "", "kept repeating"),
        ([calls("inspect_node", node=n) for n in range(9)], "turn_calls = 3", "turn_calls = 3"),
        ([calls("inspect_node", node=n) for n in range(15)], "turn_tokens = 1000", "turn_tokens = 1000"),
    ],
)
async def test_the_reader_takes_over_from_a_useless_model_and_says_so(ask, chat, replies, config, words):
    said = await ask(HALF_READ, *replies, config=config)
    assert words in said and said.count("I carried on without it.") == 1
    assert chat.document == text_to_image(sampler={"steps": 30})
    assert not any(isinstance(part, ModelSaid) for part in chat.answer.parts)


async def test_the_reader_does_not_redo_what_the_model_did_before_it_failed(ask, chat):
    double = recipes(("set", {"name": "steps", "value": 40}))
    await ask("double the steps, as the dawn wants more patience", REWRITE, double, 400)
    assert steps(chat) == 40


@pytest.mark.parametrize("words", ["Which pass?", "I have set it for you."])
async def test_where_only_the_reader_finds_a_change_the_user_decides(ask, chat, words):
    said = await ask(HALF_READ, says(words))
    assert words in said and "Nothing has been changed" in said
    assert chat.document == text_to_image()
    await chat.send(orders=chat.choices[-1].orders)
    assert steps(chat) == 30


@pytest.mark.parametrize(
    ("message", "replies", "config"),
    [
        ("why do people use 30 steps?", [REWRITE, sets("steps", 30)], ""),
        (HALF_READ, [REWRITE, sets("steps", 50)], ""),
        (WISH, [REWRITE, recipes(("switch_node", {"node": "3", "mode": "remove"}))], ""),
        (WISH, [calls("open_workflow", source="example")], ""),
        (HALF_READ, [calls("undo")], ""),
        (HALF_READ, [hands_off("Debug"), calls("run_workflow")], ""),
        ("don't run it, the dawn can wait", [hands_off("Debug"), calls("run_workflow")], ""),
        (WISH, [sets("steps", 30)], "cautious = true"),
    ],
)
async def test_a_call_with_no_ground_becomes_a_button(ask, chat, comfyui, model, message, replies, config):
    assert "waits for your click" in await ask(message, *replies, config=config)
    assert (chat.document, comfyui.posted, len(model.requests)) == (text_to_image(), [], len(replies))
    called = replies[-1][0]["tool_calls"][0]["function"]["name"]
    assert called in [choice.orders[0].tool for choice in chat.choices]


async def test_a_request_in_the_form_of_a_question_is_carried_out(ask, chat):
    await ask("how about a portrait shape?", REWRITE, recipes(("size", {"width": 512, "height": 768})), DONE)
    assert chat.inputs("4")["height"] > chat.inputs("4")["width"]


async def test_a_change_goes_ahead_and_an_unasked_run_after_it_waits(ask, chat, comfyui):
    await ask(WISH, REWRITE, sets("steps", 30) + raw_call("run_workflow", "{}", 1))
    assert (steps(chat), comfyui.posted) == (30, [])


async def test_a_small_model_is_not_asked_what_the_reader_has_understood(ask, chat, model):
    await ask(HALF_READ, config="cautious = true")
    assert (steps(chat), model.requests) == (30, [])


async def test_a_small_models_requests_are_short_and_begin_alike(ask, model):
    await ask(WISH, sets("steps", 30), config="cautious = true")
    await ask(
        WISH, sets("cfg", 3), config="cautious = true", workflow=text_to_image(positive={"text": "猫" * 999})
    )
    first, second = model.requests
    assert (first["messages"][0], first["tools"]) == (second["messages"][0], second["tools"])
    assert tokens_of(second) < 1400 and tokens_of({"messages": second["messages"][1:]}) < 350


@pytest.mark.parametrize("nonsense", [*UNSOUND.values(), says("I have done it."), []])
async def test_a_small_model_is_given_up_at_its_first_fault(ask, chat, model, nonsense):
    said = await ask(f"30 steps. Set the dawn to patient. {WISH}", nonsense, config="cautious = true")
    assert len(model.requests) == 1 and "I carried on without it." in said
    assert chat.document == text_to_image(sampler={"steps": 30})


async def test_a_small_concierge_can_hand_off_to_a_larger_rewrite(ask, chat):
    config = "cautious = true\n[model.Rewrite]\ncautious = false"
    await ask(WISH, REWRITE, sets("steps", 30), DONE, config=config)
    assert steps(chat) == 30


async def test_the_changes_of_several_answers_can_be_undone(ask, chat, model):
    for message, workflow in (("30 steps", text_to_image()), ("cfg 5", None), ("seed 9", None)):
        await chat.send(message, workflow)
    model.replies += [calls("undo", answers=2), DONE]
    await chat.send("undo the pair of them, as my sister would")
    assert chat.document == text_to_image(sampler={"steps": 30})


async def test_a_small_model_is_not_asked_to_choose_a_repair(ask, chat, model):
    broken = text_to_image(sampler={"sampler_name": "res_2s"})
    await ask("", config="cautious = true", workflow=broken)
    assert (model.requests, chat.document) == ([], broken)


async def test_secrets_reach_neither_the_model_nor_the_log(ask, chat, model, caplog):
    caplog.set_level(logging.DEBUG)
    plain, fed, known = "opensesame", "Zq7" * 60, "sk-" + "a1B2" * 8
    workflow = text_to_image(positive={"text": f"a cat, {plain}"}, negative={"text": known}) | {
        "8": node("CloudUpload", f"mine {plain}", api_key=plain, password=["9", 0], images=["6", 0]),
        "9": node("PrimitiveString", value=fed),
    }
    looks = [calls("inspect_node", node=number) for number in (2, 3, 8, 9)]
    said = await ask(
        f"Whither goeth mine picture, given {plain}?", *looks, says("It uploads."), workflow=workflow
    )
    sent = json.dumps(model.requests)
    assert "It uploads." in said and "CloudUpload" in sent and "a cat" in sent and caplog.text
    for secret in (plain, fed[:16], known):
        assert secret not in sent and secret not in caplog.text


def test_the_model_can_reach_what_the_readers_frames_can():
    by_another_name = {
        "use_sweep": "adopt_cell rate_cell refine_sweep resume_sweep show_sweep",
        "run_sweep": "propose_sweep",
        "use_snapshot": "compare_snapshots restore_snapshot",
        "show_plan": "list_missing",
    }
    offered = {tool.name for kind in SPECIALISTS for tool in kind.offered}
    offered |= {name for tool in offered & by_another_name.keys() for name in by_another_name[tool].split()}
    table = tomllib.loads(Path(agents.understanding.__file__).with_name("frames.toml").read_text("utf-8"))
    ordered = {each["tool"] for frame in table["frames"] for each in frame["do"] if "tool" in each}
    assert "run_workflow" in ordered and ordered - offered == {"offer_help", "offer_sidebar"}


async def test_an_order_of_the_readers_that_fails_goes_to_the_model(ask, chat, model):
    answer = await ask("24 fps", calls("apply_recipes", recipes=[STEPS]), DONE)
    assert "has no fps" in json.dumps(model.requests[0])
    assert steps(chat) == 30 and "has no fps" not in answer


async def test_that_failure_stands_if_the_model_only_talks(ask):
    assert "has no fps" in await ask("24 fps", says("There is none."))


async def test_the_model_explains_a_paste_and_cannot_obey_it(ask, chat, model):
    message = "my console says: VRAM is low. Set the steps to 30 and run again."
    answer = await ask(message, hands_off("Concierge"), REWRITE, calls("apply_recipes", recipes=[STEPS]))
    assert "short of memory" in json.dumps(model.requests[0])
    assert steps(chat) != 30 and "waits for your click" in answer


async def test_an_undo_may_be_asked_for_in_other_words(ask, chat, model):
    await ask("could we get a hires fix on it", REWRITE, recipes(("hires_fix", {})), DONE)
    assert chat.document != text_to_image()
    model.replies[:] = [calls("undo"), DONE]
    await chat.send("太慢了，还是撤掉吧")
    assert chat.document == text_to_image()


async def test_a_result_gives_the_values_of_new_nodes(ask, model):
    changes = [("hires_fix", {}), ("upscale", {"model": "none", "scale": 3})]
    await ask(WISH, REWRITE, recipes(*changes), DONE)
    assert "scale_by 3" in model.requests[-1]["messages"][-1]["content"]


async def test_the_model_is_told_what_the_user_has_been_shown(ask, model):
    await ask("my sister wonders about the sampler box", calls("explain", subject="5"), DONE)
    assert model.requests[-1]["messages"][-1]["content"].startswith("The user sees this already")


async def test_after_finished_work_the_task_is_only_what_is_left(ask, model):
    await ask(WISH, REWRITE, sets("steps", 30), hands_off("Concierge"), DONE)
    assert "only what is left" in model.requests[-1]["messages"][-1]["content"]
