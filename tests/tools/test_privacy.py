"""What one account brings or makes does not reach another through Nodewright."""

import pytest

from ingest.server import saved_workflows
from nodewright.security import accounts
from tests.support.chatting import Chat
from tests.support.workflows import node, text_to_image
from tools.runtime.workbench import Workbench
from tools.search.lookups import list_files
from tools.workflow.mask import offer_painter

HERS = "holiday_secret.png"


def loading(name):
    return {"1": node("LoadImage", image=name), "2": node("SaveImage", images=["1", 0], filename_prefix="x")}


@pytest.fixture
async def bob(services, chat, comfyui, picture):
    """The second account, once the first has uploaded a picture."""
    for name in ("ann", "bob"):
        accounts.set_password(name, "open sesame")
    await chat.send("", loading("absent.png"), files=[(HERS, picture)])
    assert chat.inputs("1")["image"] == HERS
    return Chat(services, user="bob")


async def test_an_upload_is_no_choice_for_others_even_once_its_chat_is_deleted(services, chat, bob):
    services.store.housekeeping.delete("ann", [chat.name])
    for user, is_offered in ((bob, False), (chat, True)):
        await user.send("", loading("holiday_secrets.png"))
        assert (HERS in str([user.answer.plain(), user.labels, user.document])) is is_offered
        bench = await Workbench.open(services, user.user, user.name)
        assert (HERS in await list_files(bench, folder="input")) is is_offered


async def test_an_upload_of_an_earlier_release_is_hidden_too(chat, bob, comfyui, picture):
    chat.store.save_file("older.png", picture)
    comfyui.add_file("input", "older.png")
    await bob.send("", loading("older1.png"))
    assert "older.png" not in str([bob.answer.plain(), bob.labels, bob.document])


@pytest.mark.parametrize("name", [f"{HERS} [input]", f"./{HERS}", f"./{HERS.upper()}"])
async def test_naming_anothers_file_does_not_load_it(bob, comfyui, name):
    assert "not one of your files" in (await bob.send("run it", loading(name))).plain()
    assert comfyui.posted == []


async def test_a_sweep_does_not_load_it_either(bob, comfyui):
    await bob.send(
        "sweep cfg 5, 7",
        text_to_image()
        | {f"9{k}": v for k, v in loading(f"./{HERS}").items()}
        | {"92": node("PreviewImage", images=["91", 0])},
    )
    assert comfyui.posted == []


async def test_the_mask_painter_does_not_show_it(services, bob, monkeypatch):
    await bob.send("check it", loading(HERS))
    monkeypatch.setattr("tools.workflow.mask.repainted_file", lambda draft: HERS)
    await offer_painter(bench := await Workbench.open(services, "bob", bob.name), None)
    assert bench.parts == []


async def test_two_uploads_of_one_name_stay_apart(services, bob, comfyui, picture):
    await bob.send("run it", loading(HERS), files=[(HERS, picture + b"his")])
    assert comfyui.posted[0]["prompt"]["1"]["inputs"]["image"] == "holiday_secret (1).png"
    assert HERS not in (await Workbench.open(services, "bob", bob.name)).catalog.files["input"]


async def test_a_workflow_sent_to_comfyui_is_neither_listed_nor_indexed(
    services, chat, bob, comfyui, tmp_path
):
    await chat.press("Send to ComfyUI")
    comfyui.add_workflow("shared.json", comfyui.workflows["mine-nodewright.json"])
    for user, names in ((bob, {"shared.json"}), (chat, {"shared.json", "mine-nodewright.json"})):
        await user.send("open a workflow saved in ComfyUI")
        assert set(user.labels) == names
    indexed = await saved_workflows(await services.connection().server(), tmp_path, print, lambda: False)
    assert [record.id for record in indexed] == ["saved/shared.json"]


async def test_of_the_log_only_the_start_up_is_shared(services, bob, comfyui):
    for line in ("Import times for custom nodes:", "Starting server", "got prompt", f"cannot read {HERS}"):
        comfyui.log(line)
    log = (await (await Workbench.open(services, "bob", bob.name)).install()).log
    assert "Import times" in log and HERS not in log


async def test_anothers_last_job_is_not_told_of(chat, bob):
    await chat.send("run it", text_to_image())
    for user, is_told in ((bob, False), (chat, True)):
        assert ("ran last" in (await user.send("check it", text_to_image())).plain()) is is_told


async def test_a_repeat_with_no_seed_is_not_told_to_change_it(chat, bob):
    await chat.send("run it")
    answer = (await chat.send("check it")).plain()
    assert "ran last" in answer and "seed" not in answer
