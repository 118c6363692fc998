import json

import pytest

from agents.understanding import understand
from nodewright.security.pairing import is_paired
from nodewright.sidebar.copies import NAME
from tests.support import installing
from tests.support.editor import FakeEditor
from tests.support.workflows import catalog
from tools.install.sidebar import SIDEBAR, install_sidebar
from tools.runtime.workbench import Workbench

manager, models = installing.manager, installing.models


@pytest.fixture
def copy(tmp_path):
    return tmp_path / "comfy" / "custom_nodes" / NAME


@pytest.mark.usefixtures("models")
async def test_help_offers_it_until_a_click_has_installed_it(chat, comfyui, copy, monkeypatch):
    monkeypatch.setenv("CHAINLIT_HOST", "0.0.0.0")
    monkeypatch.setenv("CHAINLIT_PORT", "9001")
    await chat.send("help")
    assert str(copy.parent) in (await chat.press(SIDEBAR.label.en)).plain()
    assert not copy.exists()
    assert "Restart ComfyUI" in (await chat.press("Install the sidebar")).plain()
    assert json.loads((copy / "web/address.json").read_bytes())["address"] == "http://127.0.0.1:9001"
    assert (is_paired("ann", comfyui.url), is_paired("bob", comfyui.url)) == (True, False)
    assert chat.labels == []
    await chat.send("help")
    assert SIDEBAR.label.en not in chat.labels


@pytest.mark.usefixtures("models")
async def test_help_inside_the_sidebar_does_not_offer_it(chat):
    chat.editor = FakeEditor()
    await chat.send("help")
    assert chat.labels
    assert SIDEBAR.label.en not in chat.labels


async def test_with_a_manager_one_more_click_restarts_comfyui(chat, manager):
    await chat.send("install the sidebar")
    await chat.press("Install the sidebar")
    assert manager.restarts == 0
    assert (await chat.press("Restart ComfyUI")).plain().startswith("ComfyUI has restarted")
    assert manager.restarts == 1


@pytest.mark.usefixtures("models")
async def test_only_the_users_click_installs(chat, comfyui, copy):
    assert "Only the user" in (await chat.send(orders=[install_sidebar.order(server=comfyui.url)])).plain()
    assert not copy.exists()


async def test_a_comfyui_elsewhere_has_no_button(chat, comfyui):
    await chat.send("help")
    assert SIDEBAR.label.en not in chat.labels
    assert "Copy the folder" in (await chat.send("install the sidebar")).plain()
    assert chat.labels == []


@pytest.mark.parametrize(
    ("words", "is_meant"),
    [
        ("install the sidebar", True),
        ("Please install the Nodewright sidebar in ComfyUI", True),
        ("how do I install the sidebar extension?", True),
        ("add the sidebar to comfyui", True),
        ("uninstall the sidebar", True),
        ("安装侧边栏", True),
        ("帮我把侧边栏插件装上", True),
        ("怎么安装侧边栏？", True),
        ("卸载侧边栏", True),
        ("put this in my comfy sidebar", False),
        ("I want this appear in my comfyui sidebar, transfer it there", False),
        ("add the workflow to the sidebar", False),
        ("把它放到侧边栏", False),
    ],
)
async def test_the_words_need_no_model(services, words, is_meant):
    orders = (await understand(words, Workbench(services, "ann", "chat", catalog(), None))).orders
    assert ([order.tool for order in orders] == ["offer_sidebar"]) == is_meant
