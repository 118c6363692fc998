import json

import pytest

from tools.runtime.editor import EditorError
from ui.editor import EditorLink


class Page:
    """A tab whose editor gives one reply to everything."""

    def __init__(self, **reply):
        self.reply, self.link = reply, EditorLink(self, "http://127.0.0.1:1", "en")

    async def emit(self, _event, message):
        self.sent = json.loads(json.dumps(message, allow_nan=False))
        self.link.take_reply({"id": message["id"], **self.reply})


async def test_a_file_is_sent_as_a_browser_and_an_old_editor_can_read_it():
    page = Page(result={"tab": "a", "document": {}})
    document = {"nodes": [{"widgets_values": [float("nan")]}], "links": [None, [1, 2, 0, 3, 0, "X"]]}
    assert (await page.link.open("x", document)).tab == "a"
    assert page.sent["document"] == {"nodes": [{"widgets_values": [None]}], "links": [[1, 2, 0, 3, 0, "X"]]}


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        ({"error": "still loading"}, "could not do that: still loading"),
        ({"result": {"tab": "a", "document": 5}}, "no workflow"),
        ({"result": None}, "no workflow"),
        ({"id": "another question's"}, "did not answer"),
    ],
)
async def test_a_reply_of_no_use_is_an_error_that_says_why(reply, words, monkeypatch):
    monkeypatch.setattr("ui.editor._PATIENCE_SECONDS", 0.01)
    page = Page(**reply)
    with pytest.raises(EditorError, match=words):
        await page.link.read()
