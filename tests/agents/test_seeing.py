import base64
import io
import json
import re

import pytest
from PIL import Image

from tests.support.scripted_model import says
from tests.support.workflows import text_to_image

WISH = "the hands look odd to my grandmother, what would she think"


def pictures_sent(model):
    found = re.findall(r"data:image/jpeg;base64,([^\"]+)", json.dumps(model.requests))
    return [base64.b64decode(each) for each in found]


@pytest.fixture
def photo():
    content = io.BytesIO()
    Image.new("RGB", (2000, 1000), "teal").save(content, "JPEG", comment="my private prompt")
    return "photo.jpg", content.getvalue()


async def test_a_local_model_sees_the_last_result(comfyui, model, chat, monkeypatch):
    monkeypatch.setenv("NODEWRIGHT_VISION_MODEL", "eyes")
    await chat.send("run it", text_to_image())
    model.replies += [says("Six fingers."), says("She would count them.")]
    await chat.send(WISH)
    assert len(pictures_sent(model)) == 1
    assert "Six fingers." in json.dumps(model.requests[-1])


@pytest.mark.parametrize(("button", "count"), [("Send pictures to ollama.com", 1), ("Do not send", 0)])
async def test_a_picture_leaves_only_after_a_click_small_and_bare(
    comfyui, model, chat, monkeypatch, photo, button, count
):
    monkeypatch.setenv("NODEWRIGHT_VISION_MODEL", "eyes:cloud")
    await chat.send("check it", text_to_image())
    await chat.send(WISH, files=[photo])
    assert model.requests == []
    model.replies += [says("Six fingers.")] * count + [says("She would count them.")]
    answer = await chat.press(button)
    assert "She would count them." in answer.plain()
    assert WISH in json.dumps(model.requests[-1])
    sent = pictures_sent(model)
    assert [(Image.open(io.BytesIO(each)).size, b"private" in each) for each in sent] == [
        ((768, 384), False)
    ] * count
