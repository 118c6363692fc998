import contextlib
import json
import logging
from typing import Literal

import pytest
from pydantic import BaseModel, Field

from agents.asking import ask_for, give_up
from agents.base import Outcome
from agents.consulting import Consultation
from agents.context_budget import request_tokens
from agents.model import Model
from agents.model_settings import model_settings
from agents.toolbox import plain_schema
from agents.turn import Turn
from nodewright.errors import ModelError, NodewrightError
from nodewright.home import home, write_atomically
from tests.support.scripted_model import calls, hands_off, raw_call, rejects, says, slowly
from tests.support.workflows import node, text_to_image
from tools.checking import describe_workflow, inspect_node, list_options
from tools.editing import correct_values
from tools.events import ModelText
from tools.keeping import undo
from tools.workbench import Workbench

TOOLS = {tool.name: tool for tool in (describe_workflow, inspect_node, list_options, correct_values, undo)}
STEPS = {"node": "5", "input": "steps", "value": 30}
SET = json.dumps({"settings": [STEPS], "why": "asked"})
CUT = [{"finish": "length"}]


class Desk:
    """One agent with real tools on a real workflow."""

    def __init__(self, services, model, stack):
        self.services, self.server, self.stack = services, model, stack

    async def begin(self, *replies, config="", workflow=None):
        write_atomically(home() / "config.toml", f"[model]\n{config}".encode())
        self.server.replies += replies
        self.bench, self.events, self.ran = await Workbench.open(self.services, "ann", "chat"), [], []
        await self.bench.adopt(workflow or text_to_image(), "mine.json")
        self.bench.emit = self.events.append
        model = await self.stack.enter_async_context(contextlib.aclosing(Model(model_settings())))
        self.turn = Turn(self.bench, "Do my bidding.", model=model, agents=["Rewrite"], is_open=True)
        return self.turn

    async def consult(self, *replies, facts="", **options):
        turn = await self.begin(*replies, **options)
        consultation = Consultation(turn, list(TOOLS.values()), {"Debug": "runs."}, self._call, to_user=True)
        return await consultation.run("You are Rewrite.", "Change it.", facts, bool)

    async def _call(self, order):
        self.ran.append(order.tool)
        try:
            return Outcome(str(await TOOLS[order.tool](self.bench, **order.arguments)))
        except NodewrightError as error:
            return Outcome(str(error), error)

    @property
    def steps(self):
        return self.bench.workflow.graph.nodes["5"].inputs["steps"]

    @property
    def said(self):
        return " ".join(part.plain().en for part in self.bench.parts)


@pytest.fixture
async def desk(services, model):
    async with contextlib.AsyncExitStack() as stack:
        yield Desk(services, model, stack)


@pytest.mark.parametrize(
    "call",
    [
        calls("correct_values", settings=[{**STEPS, "node": 5, "value": "30"}], why="asked"),
        calls("correct_values", settings=json.dumps([STEPS]), why="asked", unheard_of=None),
        calls("correct_values", settings=[json.dumps(STEPS)], why="asked"),
        calls("correct_values", settings=STEPS, why="asked"),
        raw_call("correct_values", f"Here: ```json\n{SET}\n```"),
        says(f'<tool_call>{{"name": "correct_values", "arguments": {SET}}}</tool_call>'),
    ],
)
async def test_harmless_slips_cost_no_request(desk, call):
    await desk.consult(call, says("Done."))
    assert (desk.steps, desk.said, desk.turn.usage.model_calls, desk.turn.is_open) == (30, "Done.", 2, False)
    assert "".join(event.piece for event in desk.events if isinstance(event, ModelText)) == "Done."


async def test_null_stands_for_a_default(desk):
    await desk.consult(calls("list_options", node=5, input="scheduler", containing=None), says("Many."))
    assert "karras" in desk.server.requests[1]["messages"][-1]["content"]


UNSOUND = {
    "whole JSON object": raw_call("correct_values", SET[:-1]),
    "cut off": raw_call("correct_values", SET) + CUT,
    "no tool set_steps": calls("set_steps", steps=30),
    "settings: Field required": calls("correct_values", why="asked"),
    "ctx: Extra inputs": calls("undo", ctx=1),
    "hidden from you": calls(
        "correct_values", settings=[{"node": 2, "input": "text", "value": "[hidden]"}], why=""
    ),
    "only to: Debug": hands_off("Lab"),
}


@pytest.mark.parametrize("advice", UNSOUND)
async def test_an_unsound_call_is_not_run_and_gets_one_correction(desk, advice):
    await desk.consult(UNSOUND[advice], raw_call("correct_values", SET), says("Done."))
    assert advice in desk.server.requests[1]["messages"][-1]["content"]
    assert (desk.ran, desk.steps) == (["correct_values"], 30)
    await desk.consult(UNSOUND[advice], UNSOUND[advice], raw_call("correct_values", SET))
    assert (desk.ran, desk.turn.model, desk.turn.is_open) == ([], None, True)
    assert desk.said.count("I carried on without it.") == 1


async def test_a_call_is_not_repeated_even_when_it_changed_the_workflow(desk):
    await desk.consult(raw_call("correct_values", SET), *[calls("undo")] * 5)
    assert desk.ran == ["correct_values", "undo"] and "kept repeating" in desk.said


async def test_a_look_may_be_repeated_after_a_change(desk):
    look = calls("inspect_node", node=5)
    await desk.consult(look, raw_call("correct_values", SET), look, says("Done."))
    assert desk.ran == ["inspect_node", "correct_values", "inspect_node"]


async def test_a_handoff_waits_for_the_calls_beside_it(desk):
    handoff = await desk.consult(hands_off("debug") + raw_call("correct_values", SET, 1))
    assert (handoff.agent, desk.steps) == ("Debug", 30)
    failing = raw_call("correct_values", SET.replace('"5"', '"99"'), 1)
    assert await desk.consult(hands_off("Debug") + failing, says("There is no such node.")) is None


@pytest.mark.parametrize(
    ("replies", "config", "words"),
    [
        ([[]], "", "empty answer"),
        ([says("<think>hm, hm") + CUT], "", "raise max_tokens"),
        ([says("It is a good workflow. " * 9) + CUT], "", "kept repeating"),
        ([calls("inspect_node", node=n) for n in range(9)], "turn_calls = 3", "within 3 requests"),
        ([calls("inspect_node", node=n) for n in range(15)], "turn_tokens = 1000", "within 1000 tokens"),
        ([slowly(says("on and " * 99), 0.1)], "turn_seconds = 1", "within 1 s"),
    ],
)
async def test_a_useless_model_is_given_up(desk, replies, config, words):
    await desk.consult(*replies, config=config)
    give_up(desk.turn, ModelError(desk.bench.parts[0].plain()))
    assert desk.said.count(words) == 1 and desk.turn.model is None and desk.turn.is_open


async def test_a_server_without_tools_is_remembered_in_the_next_turn(desk):
    written = says(f'```json\n{{"name": "correct_values", "arguments": {SET}}}\n```')
    await desk.consult(rejects("gemma does not support tools"), written, says("Done."))
    messages = desk.server.requests[-1]["messages"]
    assert desk.steps == 30 and [m["role"] for m in messages] == ["system", "user", "assistant", "user"]
    assert "correct_values" in messages[0]["content"] and "<tool_response>" in messages[3]["content"]
    await desk.consult(says("Hi."))
    assert ["tools" in request for request in desk.server.requests] == [True, False, False, False]


@pytest.mark.parametrize("refusal", [[], [rejects("does not support tools")]])
async def test_every_request_keeps_to_the_agents_budget(desk, refusal):
    workflow = text_to_image() | {str(n): node("CLIPTextEncode", text="一只猫" * 600) for n in range(10, 16)}
    looks = [calls("inspect_node", node=n) for n in range(10, 16)]
    config = "[model.Rewrite]\ncontext_tokens = 3000"
    await desk.consult(
        *refusal, *looks, says("Cats."), facts="事实\n" * 9000, workflow=workflow, config=config
    )
    assert desk.said == "Cats."
    for request in desk.server.requests:
        assert request_tokens(request) <= 3000 and request["messages"][1]["content"].endswith(
            "Do my bidding."
        )


async def test_secrets_reach_neither_the_model_nor_the_log(chat, desk, model, caplog):
    caplog.set_level(logging.DEBUG)
    plain, fed, known = "opensesame", "Zq7" * 60, "sk-" + "a1B2" * 8
    workflow = text_to_image(positive={"text": f"a cat, {plain}"}, negative={"text": known}) | {
        "8": node("CloudUpload", f"mine {plain}", api_key=plain, password=["9", 0], images=["6", 0]),
        "9": node("PrimitiveString", value=fed),
    }
    looks = [calls("inspect_node", node=number) for number in (2, 3, 8, 9)]
    await desk.consult(*looks, says("Seen."), workflow=workflow)
    assert desk.ran == ["inspect_node"] * 4
    model.replies += [calls("describe_workflow"), says("It uploads.")]
    answer = await chat.send(f"Whither goeth mine picture, given {plain}?", workflow)
    sent = json.dumps(model.requests)
    assert "It uploads." in answer.plain() and "CloudUpload" in sent and "a cat" in sent and caplog.text
    for secret in (plain, fed[:16], known):
        assert secret not in sent and secret not in caplog.text
    assert chat.document == workflow


async def test_rules_carry_on_when_the_model_is_down(chat, model):
    model.replies += [500] * 9
    answer = await chat.send(
        "Prithee gaze upon yon contraption", text_to_image(sampler={"sampler_name": "Euler"})
    )
    assert answer.plain().count("I carried on without it.") == 1 and len(model.requests) == 3
    assert chat.inputs("5")["sampler_name"] == "euler"


async def test_only_the_user_puts_their_workflow_aside(chat, model):
    model.replies += [calls("open_workflow", source="example")]
    await chat.send("Prithee gaze upon yon contraption", text_to_image())
    assert chat.document == text_to_image() and len(model.requests) == 1
    await chat.press("Open the other workflow")
    assert chat.document != text_to_image()


class Add(BaseModel):
    op: Literal["add"]
    title: str = "new"


class Remove(BaseModel):
    op: Literal["remove"]
    node: int


class Plan(BaseModel):
    edits: list[Add | Remove] = Field(default_factory=list)
    fallback: "Plan | None" = None


PLAN = '{"edits": [{"op": "add", "title": null}, {"op": "remove", "node": "4"}]}'


@pytest.mark.parametrize(
    "reply",
    [
        says(PLAN),
        says(f'<think>{{"edits": []}}</think>Sure {{user}}!\n```json\n{PLAN}\n```\nEnjoy.'),
        says(f'First {{"edits": []}}, but better: {PLAN}'),
        says(f'{{"plan": {PLAN}}}'),
        says(json.dumps(json.loads(PLAN)["edits"])),
        raw_call("answer", PLAN),
    ],
)
async def test_a_typed_answer_is_recovered(desk, reply):
    turn = await desk.begin(reply)
    plan = await ask_for(turn, Plan, "Plan.", "Go.")
    assert plan.edits == [Add(op="add"), Remove(op="remove", node=4)]
    assert (turn.usage.model_calls, turn.usage.tokens_in) == (1, 100)
    assert '"title":{"default":"new"' in desk.server.requests[0]["messages"][0]["content"]


@pytest.mark.parametrize(
    "reply",
    [
        says("I would add a node."),
        says(PLAN[:-2]),
        says(PLAN) + CUT,
        says('{"edits": [{"op": "explode"}]}'),
        says('{"steps": []}'),
        says(json.dumps(plain_schema(Plan))),
    ],
)
async def test_a_typed_answer_gets_one_correction(desk, reply):
    turn = await desk.begin(reply, says(PLAN), reply, reply, says(PLAN))
    assert len((await ask_for(turn, Plan, "Plan.", "Go.")).edits) == 2
    with pytest.raises(ModelError):
        await ask_for(turn, Plan, "Plan.", "Go.")
    assert turn.usage.model_calls == 4
