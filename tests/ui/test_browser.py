import json
import re

import httpx
import pytest
from playwright.sync_api import expect
from websockets.exceptions import InvalidStatus
from websockets.sync.client import connect

from tests.support.browser import ChatPage, chromium, running_app
from tests.support.comfyui_standin import StandIn
from tests.support.editor_files import text_to_image_with_subgraph
from tests.support.workflows import node, object_info, text_to_image


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture(scope="module")
def server():
    with StandIn(object_info(), step_seconds=0.02) as standin:
        yield standin


@pytest.fixture(scope="module")
def url(browser, server, tmp_path_factory):
    with running_app(tmp_path_factory.mktemp("home"), COMFYUI_URL=server.url) as address:
        yield address


@pytest.fixture
def page(browser, url):
    opened = ChatPage(browser, url)
    yield opened
    opened.context.close()
    assert opened.foreign == []


def saved(tmp_path, document):
    path = tmp_path / "my flow.json"
    path.write_text(json.dumps(document), encoding="utf-8")
    return path


def test_from_a_broken_file_to_a_picture(page, server, tmp_path):
    page.shows(f"ComfyUI 0.29.0 at {server.url}")
    page.shows("No language model")
    healthy = text_to_image_with_subgraph()
    broken = text_to_image_with_subgraph(ckpt_name="D:\\models\\dreamy_v1.safetensors").document()
    cut = next(slot for slot in broken["nodes"][4]["inputs"] if slot["name"] == "positive")
    broken["links"] = [wire for wire in broken["links"] if wire[0] != cut["link"]]
    broken["nodes"][1]["outputs"][0]["links"], cut["link"] = [], None

    page.send("", saved(tmp_path, broken))
    for agent in ("Concierge", "Debug", "Link", "Parameter"):
        expect(page.page.locator(f'[id^="step-{agent}"]').first).to_be_visible()
    page.shows("Repaired 2 problems. It passes the checks.")
    expect(page.page.locator(".nodewright-graph img")).to_be_visible()
    with page.page.expect_download() as download:
        page.page.get_by_text("my flow-nodewright.json").click()
    fixed = json.loads(download.value.path().read_text(encoding="utf-8"))
    assert [each["pos"] for each in fixed["nodes"]] == [each["pos"] for each in broken["nodes"]]

    page.press("Run")
    assert server.posted[-1]["prompt"] == healthy.workflow().to_api()
    assert server.posted[-1]["extra_data"]["extra_pnginfo"]["workflow"] == fixed
    picture = page.page.get_by_role("img", name=re.compile(r"test_\d+_\.png"))
    expect(picture).not_to_have_js_property("naturalWidth", 0)


def test_stop_ends_a_run_that_a_button_began(page, server):
    page.send(json.dumps(text_to_image(sampler={"seed": 2**64 - 1})))
    server.hold = True
    page.button("Run").click()
    expect(page.page.get_by_role("progressbar")).to_have_attribute("aria-valuenow", re.compile(r"\d"))
    page.page.locator("#stop-button").click()
    expect(page.page.get_by_role("progressbar")).to_have_count(0)
    page.send("check it")
    assert server.queued == []
    assert server.posted[-1]["prompt"]["5"]["inputs"]["seed"] == 2**64 - 1
    server.hold = False


def test_markup_in_a_workflow_stays_text(page, tmp_path):
    title = "![x](http://127.0.0.1:1/x.png) <b>bold</b> | [y](z)"
    document = text_to_image() | {"4": node("EmptyLatentImage", title, width=512, height=512, batch_size=0)}
    page.send("", saved(tmp_path, document))
    expect(page.page.locator("table td").first).to_have_text(f"{title} #4 · batch_size")
    expect(page.page.locator("table img, table b")).to_have_count(0)


def test_a_download_address_keeps_its_underscores_and_the_chat_is_listed(page, tmp_path):
    address = "https://example.com/a_b/far_away.safetensors"
    document = text_to_image_with_subgraph(ckpt_name="far_away.safetensors").document()
    link = {"name": "far_away.safetensors", "url": address, "directory": "checkpoints"}
    document["nodes"][0]["properties"]["models"] = [link]
    page.send("check it", saved(tmp_path, document))
    expect(page.page.get_by_role("link", name=address).first).to_have_attribute("href", address)
    thread = page.page.url.rpartition("/")[2]
    expect(page.page.locator(f"#thread-{thread}")).to_be_visible()


def test_a_chinese_browser_gets_chinese(browser, url):
    chinese = ChatPage(browser, url, locale="zh-CN")
    chinese.press("试试一个有问题的示例")
    chinese.shows("已修复 4 个问题。通过检查。")
    chinese.context.close()


@pytest.mark.parametrize(
    "headers", [{"Host": "evil.example"}, {"Origin": "http://evil.example"}, {"Origin": "null"}]
)
def test_foreign_hosts_and_origins_are_refused(url, headers):
    assert httpx.get(url, trust_env=False).status_code == 200
    assert httpx.get(url, headers=headers, trust_env=False).status_code == 403


def test_a_foreign_page_gets_no_socket(url):
    socket_url = f"{url.replace('http', 'ws')}/ws/socket.io/?EIO=4&transport=websocket"
    with connect(socket_url, origin=url, proxy=None) as own:
        assert own.recv().startswith("0{")
    with pytest.raises(InvalidStatus):
        connect(socket_url, origin="http://evil.example", proxy=None)
