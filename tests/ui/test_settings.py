from unittest.mock import AsyncMock, Mock

import pytest

from nodewright.config.home import home
from nodewright.config.local_user import LOCAL_USER
from tests.support.chatting import Chat
from tests.support.workflows import text_to_image
from ui import settings, welcome


@pytest.fixture
def panel(services, monkeypatch):
    """Saves the panel with these fields changed, and gives what it then shows."""
    shown = {}

    async def send(self):
        shown.update(self.settings())

    monkeypatch.setattr("chainlit.ChatSettings.send", send)

    async def change(**fields):
        await settings.save_settings(services, LOCAL_USER, "chat", shown | fields)
        await settings.send_panel(services, LOCAL_USER, "en")
        return dict(shown)

    return change


@pytest.mark.parametrize(
    "fields",
    [
        {"comfyui_url": "http://one", "comfyui_token": "s3cret"},
        {"comfyui_url": "one/?token=s3cret"},
        {"comfyui_url": "http://ann:s3cret@one"},
    ],
)
async def test_a_secret_is_not_shown_again_and_stays_with_its_server(services, panel, fields):
    assert "s3cret" not in str(await panel(**fields))
    shown = await panel(comfyui_user="Ann")
    assert "s3cret" in services.settings(LOCAL_USER)["comfyui_url"] and shown["comfyui_user"] == "Ann"
    await panel(comfyui_url=shown["comfyui_url"].replace("one", "two"))
    assert "s3cret" not in str(services.settings(LOCAL_USER))


async def test_the_chat_tells_of_the_login_and_works_once_it_is_given(services, panel, comfyui, chat):
    comfyui.login = "Bearer s3cret"
    assert "asks for a login" in await welcome.status(services, LOCAL_USER, "en")
    assert "asks for a login" in str((await chat.send("run it", text_to_image())).parts)
    await panel(comfyui_token="s3cret")
    owner = Chat(services, user=LOCAL_USER, **services.settings(LOCAL_USER))
    await owner.send("run it", text_to_image())
    assert len(comfyui.posted) == 1
    assert "s3cret" not in str([owner.events, comfyui.posted])
    traces = [path.read_bytes() for path in (home() / "traces").iterdir()]
    assert traces and not any(b"s3cret" in trace for trace in traces)


@pytest.mark.parametrize(
    "change",
    [{"base_url": "http://one:1/v1/"}, {"base_url": "ONE:1"}, {"model": "other"}, {"language": "zh"}],
)
async def test_the_key_outlasts_another_spelling_and_other_fields(services, panel, change):
    assert "s3cret" not in str(await panel(base_url="http://one:1/v1", api_key="s3cret"))
    await panel(**change)
    assert services.settings(LOCAL_USER)["api_key"] == "s3cret"


async def test_the_key_is_kept_from_another_server_and_returns_with_its_own(services, panel):
    await panel(base_url="http://one:1", api_key="s3cret")
    for change, key in [
        ({"base_url": "http://two:1"}, ""),
        ({"base_url": "http://one:1"}, "s3cret"),
        ({"api_key": ""}, ""),
        ({"base_url": "http://two:1"}, ""),
        ({"base_url": "http://one:1"}, ""),
    ]:
        await panel(**change)
        assert services.settings(LOCAL_USER)["api_key"] == key


async def test_saving_names_a_comfyui_that_does_not_answer(services, panel, comfyui, monkeypatch):
    monkeypatch.setattr("chainlit.Message", message := Mock(return_value=AsyncMock()))
    comfyui.stop()
    await panel(comfyui_url=comfyui.url)
    await settings.confirm(services, LOCAL_USER, "en", [])
    assert "No ComfyUI answers at" in message.call_args.args[0]
