"""The two promises, held against files that each release wrote. Those files never change.

RELEASE-interface.txt is its tests/interface.txt, and RELEASE-tools.txt has the tools, with their arguments,
that its stored buttons can call. RELEASE-data.zip is a data folder made in its own chat, in a browser:
a repair with a run and a named snapshot, a rated and exported sweep, and an open question in Chinese.
"""

import copy
import json
import pickle
import shutil
from pathlib import Path

import pytest
from playwright.sync_api import expect
from sqlalchemy import select

from agents.llm.settings import model_settings
from agents.team import SPECIALISTS
from cli.main import main
from nodewright import Catalog, InputError, check, load
from nodewright.config.home import home
from nodewright.config.local_user import LOCAL_USER
from nodewright.genlab.archive import import_sweep
from nodewright.security import accounts
from nodewright.store import schema
from nodewright.store.experiments import Experiments
from tests.support.browser import ChatPage, chromium, running_app
from tests.support.chatting import Chat
from tests.support.workflows import catalog, text_to_image
from tools.runtime.services import Services
from ui import buttons

HERE = Path(__file__).parent
REPAIR, SWEEP, QUESTION = "flow.json · fix it and run", "sweep.json · try cfg 4 and 8", "旧的.json · 修复它"


@pytest.fixture(params=["dac20d9"])
def release(request):
    shutil.unpack_archive(HERE / f"{request.param}-data.zip", home())
    return request.param


@pytest.fixture
async def opened(release):
    async with Services() as services:
        yield services


def lines(path):
    return path.read_text(encoding="utf-8").splitlines()


def chat_titled(services, title):
    [found] = [chat for chat in services.store.chats(LOCAL_USER) if chat.title == title]
    return Chat(services, user=LOCAL_USER, name=found.id)


async def press(chat, label):
    """The stored button with that label."""
    with chat.services.store._database.reading() as connection:
        rows = connection.execute(select(schema.buttons).where(schema.buttons.c.chat_id == chat.name))
        [token] = [row.token for row in rows if row.meaning["label"].startswith(label)]
    label, orders = buttons.press(chat.store, token)
    return await chat.send(label, orders=orders)


def test_each_line_of_its_interface_is_still_pinned(release):
    assert set(lines(HERE / f"{release}-interface.txt")) <= set(lines(HERE.parent / "interface.txt"))


def test_each_tool_of_its_buttons_still_takes_its_arguments(release):
    tools = {tool.name: tool for kind in SPECIALISTS for tool in (*kind.offered, *kind.reserved)}
    for name, *arguments in map(str.split, lines(HERE / f"{release}-tools.txt")):
        assert set(arguments) <= set(tools[name].arguments.model_fields), name


def test_its_settings_and_accounts_hold(opened):
    usual = model_settings(opened.settings(LOCAL_USER))
    rewrite = usual.agents["Rewrite"]
    assert (usual.base_url, usual.name, usual.api_key) == (
        "https://models.example/v1",
        "qwen3:8b",
        "made-up-key",
    )
    assert (usual.context_tokens, rewrite.context_tokens) == (5000, 12000)
    assert accounts.is_valid("小雨", "correct horse")
    assert not accounts.is_valid("小雨", "another horse")


def test_its_traces_are_listed(release, capsys):
    assert main(["trace", "--list"]) == 0
    assert "name this version 柔光" in capsys.readouterr().out


async def test_a_repair_goes_on_from_its_buttons(opened, comfyui):
    chat = chat_titled(opened, REPAIR)
    assert [(each.id, each.name) for each in chat.store.snapshots()] == [(1, None), (2, None), (3, "柔光")]
    await press(chat, "Undo")
    assert chat.inputs("5")["steps"] == 20
    await press(chat, "Reproduce")
    assert comfyui.posted[0]["prompt"] == chat.store.run(1).prompt


async def test_an_open_question_can_be_answered(opened, comfyui):
    chat = chat_titled(opened, QUESTION)
    await press(chat, "改用 “sd15/dreamy")
    assert chat.inputs("1")["ckpt_name"] == "sd15/dreamy_v1.safetensors"


async def test_its_limit_for_sweeps_holds(opened, comfyui):
    chat = chat_titled(opened, SWEEP)
    await chat.send("try cfg 1, 2, 3, 4, 5, 6, 7, 8")
    assert comfyui.posted == []
    assert any(order.consented for choice in chat.choices for order in choice.orders)


def test_its_exported_sweep_imports_whole(opened):
    [archive] = (home() / "files").glob("*/*.zip")
    theirs = opened.store.chat("小雨", "new")
    imported = Experiments(theirs).get(import_sweep(theirs, archive))
    original = Experiments(chat_titled(opened, SWEEP).store).get(1)
    assert imported.plan["axes"] == original.plan["axes"]
    assert {run.prompt["5"]["inputs"]["cfg"] for run in imported.runs.values()} == {4, 8}
    assert [each.value for each in imported.judgements if each.measure == "rating"] == [4]
    assert all(theirs.file(run.outputs[0]["file"]).path.is_file() for run in imported.runs.values())


def test_its_chats_resume_in_the_browser(release, comfyui):
    accounts.remove("小雨")
    with running_app(home(), COMFYUI_URL=comfyui.url) as url, chromium() as browser:
        chat = ChatPage(browser, url)
        chat.page.get_by_role("link", name=REPAIR).click()
        chat.shows("Repaired 1 problem.")
        assert chat.page.locator('img[src^="/chats/"]').evaluate("i => i.decode().then(() => i.naturalWidth)")
        chat.page.get_by_role("link", name=SWEEP).click()
        expect(chat.page.locator(".nodewright-sweep [data-status=done] img")).to_have_count(2)
        chat.press("Report and CSV")
    assert "Traceback" not in (home() / "app.log").read_text(encoding="utf-8")


def test_a_catalog_can_still_be_remembered():
    catalog().remember()
    remembered = Catalog.offline()
    assert (remembered.source, remembered.files) == ("remembered", catalog().files)


def test_a_servers_catalog_is_still_plain_data():
    reply = catalog().object_info
    live = Catalog.from_reply(json.dumps(reply).encode())
    problems = check(workflow := load(text_to_image(sampler={"steps": 0}), catalog=live))
    for again in (copy.deepcopy, lambda thing: pickle.loads(pickle.dumps(thing))):
        assert check(again(workflow)) == again(problems) == problems != []
    assert json.loads(json.dumps(live.object_info)) == live.object_info | {} == reply
    live.object_info["Twin"] = reply["SaveImage"]
    assert live["Twin"].is_output


def test_a_text_still_reads_as_a_pair():
    with pytest.raises(InputError) as caught:
        load(b"")
    en, zh = text = caught.value.text
    assert (text[0], text[-1], text[:], len(text)) == (en, zh, (text.en, text.zh), 2)
    assert text._asdict() == {"en": en, "zh": zh} and en != zh
