"""Dropped pictures, the way back from them, and what is sent to ComfyUI."""

import json

import pytest
from PIL import Image

from nodewright.graph.workflow import Workflow
from tests.support.comfyui_standin.pictures import as_png
from tests.support.editor_files import text_to_image_with_subgraph
from tests.support.workflows import catalog, node, text_to_image
from tools.workflow.undo import change_lines


async def test_undo_takes_back_a_picture_that_replaced_the_workflow(chat, comfyui):
    await chat.send("set steps to 33", text_to_image())
    mine, other = chat.document, text_to_image(sampler={"steps": 7})
    png = as_png(Image.new("RGB", (8, 8)), {"prompt": other})
    dropped = await chat.send(files=[("other.png", png)])
    assert chat.document == other
    assert "nothing to undo" in (await chat.send("restore the original")).plain()
    undone = await chat.send("undo")
    assert chat.document == mine and not chat.report.changes
    assert "in place of mine.json" in dropped.plain() and "Back at mine.json" in undone.plain()
    await chat.press("Undo")
    assert chat.document == text_to_image()


@pytest.mark.parametrize("named", ["cat.png", "absent.png"])
async def test_an_uploaded_picture_is_acknowledged(chat, comfyui, picture, named):
    await chat.send("", {"1": node("LoadImage", image=named), "2": node("PreviewImage", images=["1", 0])})
    assert "Uploaded cat.png to ComfyUI" in (await chat.send(files=[("cat.png", picture)])).plain()


@pytest.mark.parametrize(
    ("then", "own_seed"), [("", None), ("set the width to 640", None), ("set the seed to 5", 5)]
)
async def test_the_seed_sent_to_comfyui_is_that_of_the_picture_shown(chat, comfyui, then, own_seed):
    def seed(prompt):
        return next(each["inputs"]["seed"] for each in prompt.values() if "seed" in each["inputs"])

    document = json.dumps(text_to_image_with_subgraph().document()).replace('"fixed"', '"randomize"')
    await chat.send("run it", json.loads(document))
    await chat.press("Run again")
    first, shown = (seed(posted["prompt"]) for posted in comfyui.posted)
    assert first != shown
    if then:
        await chat.send(then)
    await chat.send("send it to ComfyUI")
    [sent] = comfyui.workflows.values()
    assert seed(Workflow(json.loads(sent), catalog()).to_api()) == (own_seed or shown)


def test_a_long_list_of_changes_says_that_there_are_more():
    more = {str(n): node("EmptyLatentImage", width=64, height=64, batch_size=1) for n in range(20, 28)}
    lines = change_lines(*(Workflow(text_to_image() | each, catalog()) for each in ({}, more)))
    assert "width 64" in lines[0].en and lines[-1].en == "… and 2 more changes"
