import json

import pytest
from playwright.sync_api import expect

from tests.support.browser import ChatPage, chromium, running_app
from tests.support.comfyui_standin import StandIn
from tests.support.workflows import node, object_info, text_to_image

WANTED = "juggernautXL_v9.safetensors"


@pytest.fixture
def server():
    with StandIn(object_info()) as standin:
        yield standin


@pytest.fixture
def page(server, tmp_path):
    with chromium() as browser, running_app(tmp_path / "home", COMFYUI_URL=server.url) as url:
        yield ChatPage(browser, url)


def test_lines_are_changed_and_one_click_runs_it(page, server):
    document = text_to_image(loader={"ckpt_name": WANTED}, positive={"text": ["8", 0]}) | {
        "8": node("Text Multiline", text="a fox"),
        "9": node("LoadImage", image="<b>theirs.png"),
        "10": node("PreviewImage", images=["9", 0]),
    }
    page.send(json.dumps(document))
    card = page.page.locator(".nodewright-plan-card")
    total = card.get_by_role("status")
    expect(total).to_have_text("Left for you before it can run: <b>theirs.png.")
    with page.page.expect_file_chooser():
        page.button("Choose a file…").click()

    card.get_by_label(WANTED).select_option(label="Download it yourself")
    expect(total).to_contain_text(WANTED)
    card.get_by_label(WANTED).select_option(index=0)
    expect(total).not_to_contain_text(WANTED)
    card.get_by_label("theirs.png").select_option(label='Use "photo.png"')
    expect(total).to_have_text("Nothing to download or install.")
    assert server.posted == []
    page.page.reload()
    expect(total).to_have_text("Nothing to download or install.")

    page.press("Approve and run")
    page.shows("It ran on your ComfyUI.")
    ran = server.posted[-1]["prompt"]
    assert (ran["1"]["inputs"]["ckpt_name"], ran["9"]["inputs"]["image"]) == (
        "sdxl_base_1.0.safetensors",
        "photo.png",
    )
    expect(page.button("Approve and run")).to_be_disabled()
    page.page.reload()
    expect(page.button("Approve and run")).to_be_disabled()
