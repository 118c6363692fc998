"""Rewrite with a model: reading a request into steps, drafts, the critic, and plans."""

import json
import threading

import pytest

from agents.context_budget import request_tokens
from ingest.templates import official_templates
from tests.support.editor_files import text_to_image_with_subgraph
from tests.support.knowledge import install_small_world
from tests.support.scripted_model import calls, hands_off, says
from tests.support.workflows import text_to_image, workflow
from tools.plans import Plan

WISH = "My sister reckons it ought to look like a film negative"
INVERT = [
    {"op": "set", "node": "7", "inputs": {"images": {"source": "flip"}}},
    {"op": "add", "id": "flip", "type": "ImageInvert", "inputs": {"image": {"source": "#6"}}},
]
DANGLING = INVERT[1:]


def answers(**fields):
    return says(json.dumps(fields))


def custom(wish, **more):
    return {"do": "custom", "wish": wish, **more}


def reads(*steps):
    return [hands_off("Rewrite"), answers(steps=steps)]


def drafts(edits):
    return answers(edits=edits, why="As asked")


APPROVES = answers(faults=[])


@pytest.fixture(autouse=True)
def small_world(tmp_path, monkeypatch):
    install_small_world(tmp_path, monkeypatch)


def states(answer):
    return [step.state for part in answer.parts if isinstance(part, Plan) for step in part.steps]


def saved_from(chat):
    graph = workflow(chat.document).graph
    return graph.source(graph.output_nodes[0], "images").type


async def test_other_wording_becomes_recipes(chat, comfyui, model):
    model.replies += reads({"do": "recipe", "recipe": {"recipe": "set", "name": "steps", "value": 35}})
    answer = await chat.send(WISH, text_to_image())
    assert (chat.inputs("5")["steps"], answer.usage.model_calls) == (35, 2)


async def test_the_facts_are_gathered_for_one_focused_call(chat, comfyui, model):
    model.replies += [*reads(custom("Invert the colours", nodes=["ImageInvert"])), drafts(INVERT), APPROVES]
    await chat.send(WISH, text_to_image())
    asked = model.requests[2]["messages"][-1]["content"]
    assert "ImageInvert(image:IMAGE) -> IMAGE" in asked
    assert asked.endswith("Invert the colours")
    assert (saved_from(chat), chat.report.has_errors) == ("ImageInvert", False)


async def test_a_draft_lands_in_a_subgraph_file_with_its_layout(chat, comfyui, model):
    document = text_to_image_with_subgraph().document()
    edits = json.loads(json.dumps(INVERT).replace('"7"', '"8"').replace("#6", "7:6"))
    model.replies += [*reads(custom("Invert")), drafts(edits), APPROVES]
    await chat.send(WISH, document)
    assert saved_from(chat) == "ImageInvert"
    assert [node["pos"] for node in chat.document["nodes"]] == [node["pos"] for node in document["nodes"]]


async def test_the_rules_and_then_the_critic_send_it_back_with_reasons(chat, comfyui, model):
    returned = [drafts(DANGLING), drafts(INVERT), answers(faults=["Too timid"]), drafts(INVERT), APPROVES]
    model.replies += [*reads(custom("Invert")), *returned]
    await chat.send(WISH, text_to_image())
    assert "Nothing that is saved or shown depends on" in str(model.requests[3])
    assert "Too timid" in str(model.requests[5])
    assert saved_from(chat) == "ImageInvert"


async def test_after_two_returns_the_user_gets_the_draft_and_its_faults(chat, comfyui, model):
    model.replies += [*reads(custom("Invert")), *[drafts(DANGLING)] * 3]
    answer = await chat.send(WISH, text_to_image())
    assert (answer.usage.model_calls, chat.document) == (5, text_to_image())
    assert "still wrong" in answer.plain()
    await chat.press("Use the draft anyway")
    assert len(chat.document) == len(text_to_image()) + 1


async def test_debug_takes_over_what_its_rules_can_mend(chat, comfyui, model):
    sloppy = [INVERT[0], {**INVERT[1], "type": "ImageScaleBy"}]
    sloppy[1]["inputs"] = {**sloppy[1]["inputs"], "upscale_method": "Lanczos"}
    model.replies += [*reads(custom("Enlarge")), drafts(sloppy), APPROVES]
    answer = await chat.send(WISH, text_to_image())
    assert (answer.agents[-2:], chat.inputs("8")["upscale_method"]) == (["Parameter", "Debug"], "lanczos")


@pytest.mark.parametrize("value", ["(secret)", "[hidden]", "a new prompt"])
async def test_a_draft_cannot_break_a_lock_or_write_back_a_mask(chat, comfyui, model, value):
    await chat.send("lock node 2" if "new" in value else "check it", text_to_image())
    model.replies += [
        *reads(custom("Reword")),
        *[drafts([{"op": "set", "node": "2", "inputs": {"text": value}}])] * 3,
    ]
    await chat.send(WISH)
    assert chat.document == text_to_image()
    assert "Use the draft anyway" not in chat.labels


async def test_independent_steps_are_drafted_side_by_side(chat, comfyui, model):
    both_asked = threading.Barrier(2, timeout=60)
    rename = [{"op": "set", "node": "2", "inputs": {"text": "a fox"}}]

    def reply(request):
        if "check a change" in request["messages"][0]["content"]:
            return APPROVES
        both_asked.wait()
        return drafts(INVERT if request["messages"][-1]["content"].endswith("Invert") else rename)

    model.replies += [*reads(custom("Invert"), custom("Reword"), {"do": "run"}), *[reply] * 4]
    answer = await chat.send(WISH, text_to_image())
    assert states(answer) == ["done"] * 3
    assert (saved_from(chat), comfyui.posted[0]["prompt"]["2"]["inputs"]["text"]) == ("ImageInvert", "a fox")


async def test_a_failed_step_sinks_only_what_needs_it_and_a_retry_starts_there(chat, comfyui):
    answer = await chat.send("add the clay LoRA, add a hires fix, then run three seeds", text_to_image())
    assert (states(answer), comfyui.posted) == (["failed", "done", "held"], [])
    comfyui.add_file("loras", "sd15_clay.safetensors")
    answer = await chat.press("Retry from step 1")
    graph = workflow(chat.document).graph
    assert (states(answer), len(comfyui.posted)) == (["done", "done"], 3)
    assert (len(graph.of_type("KSampler")), len(graph.of_type("LoraLoader"))) == (2, 1)


@pytest.fixture(scope="module")
def largest_template():
    documents = (template.document() for template in official_templates())
    return max(documents, key=lambda document: len(workflow(document).graph.nodes))


async def test_no_request_about_the_largest_template_exceeds_6000_tokens(
    largest_template, chat, comfyui, model
):
    node = next(node for node in workflow(largest_template).graph if "filename_prefix" in dict(node.values()))
    rename = [{"op": "set", "node": node.id, "inputs": {"filename_prefix": "renamed"}}]
    looking = [calls("describe_workflow"), hands_off("Rewrite")]
    model.replies += [
        *looking,
        answers(steps=[custom("Upscale and sharpen the video")]),
        drafts(rename),
        APPROVES,
    ]
    await chat.send(WISH, largest_template)
    assert len(model.requests) == 5
    assert max(map(request_tokens, model.requests)) <= 6000
