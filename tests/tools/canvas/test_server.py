from nodewright.config.local_user import LOCAL_USER
from nodewright.security.pairing import pair
from tests.support.chatting import Chat
from tests.support.editor import FakeEditor
from tests.support.workflows import text_to_image
from tools.canvas.server import with_editors_server

EDITOR = "http://studio.test:8190"


def test_the_owners_editor_is_the_server_unless_one_is_named(monkeypatch):
    pair(LOCAL_USER, EDITOR)
    assert with_editors_server({}, EDITOR) == {}
    monkeypatch.delenv("COMFYUI_URL")
    assert with_editors_server({}, EDITOR) == {"comfyui_url": EDITOR}
    assert with_editors_server({"comfyui_url": "off"}, EDITOR) == {"comfyui_url": "off"}


def test_another_account_cannot_choose_a_server_by_pairing_it(monkeypatch):
    monkeypatch.delenv("COMFYUI_URL")
    pair("bob", EDITOR)
    assert with_editors_server({}, EDITOR) == {}


async def test_a_chat_is_told_once_that_its_editor_is_elsewhere(services, comfyui):
    chat = Chat(services, editor=FakeEditor(text_to_image(), origin=EDITOR))
    told = [EDITOR in (await chat.send("check it")).plain() for _ in range(2)]
    assert told == [True, False]


async def test_localhost_is_the_same_server(services, comfyui):
    editor = FakeEditor(text_to_image(), origin=comfyui.url.replace("127.0.0.1", "localhost"))
    assert "This editor is at" not in (await Chat(services, editor=editor).send("check it")).plain()
