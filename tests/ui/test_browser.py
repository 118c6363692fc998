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
def page(browser, url, server):
    opened = ChatPage(browser, url)
    yield opened
    opened.context.close()
    server.hold = False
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
    expect(page.page.locator("#chat-input")).to_be_empty()
    server.hold = True
    page.button("Run").click()
    expect(page.page.get_by_role("progressbar")).to_have_attribute("aria-valuenow", re.compile(r"\d"))
    page.page.locator("#stop-button").click()
    expect(page.page.get_by_role("progressbar")).to_have_count(0)
    page.shows("Stopped.")
    expect(page.page.locator(".nodewright-footnote")).to_have_count(2)
    page.send("check it")
    assert server.queued == []
    assert server.posted[-1]["prompt"]["5"]["inputs"]["seed"] == 2**64 - 1
    server.hold = False


WATCH_SOCKETS = """
window.transports = ["websocket"];
window.sockets = [];
window.WebSocket = class extends WebSocket {
  constructor(...all) { super(...all); sockets.push(this); }
};
"""
DROP = """text => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], "dropped.json"));
  const event = new DragEvent("drop", {dataTransfer, bubbles: true, cancelable: true});
  document.querySelector("#message-composer").dispatchEvent(event);
}"""


def test_a_slow_first_visit_has_the_settings_and_keeps_an_early_file(page, url):
    tab, held = page.page, []
    tab.add_init_script(WATCH_SOCKETS)
    tab.route("**/project/settings*", lambda route: (tab.wait_for_timeout(700), route.continue_()))
    tab.route_web_socket("**/ws/**", held.append)
    tab.goto(url)
    expect(tab.locator("#upload-button-loading")).to_be_visible()
    tab.evaluate(DROP, json.dumps(text_to_image()))
    while not held:
        tab.wait_for_timeout(50)
    held[0].connect_to_server()
    expect(tab.locator("#chat-settings-open-modal")).to_be_enabled()
    with page.answering():
        tab.locator("#chat-submit").click()
    page.shows("dropped-nodewright.json")
    assert len(held) == 1


def test_a_file_left_over_from_another_chat_is_not_dropped_in_silence(page, tmp_path):
    page.send("hello")
    with page.page.expect_response("**/project/file?*"):
        page.page.locator("#upload-button-input").set_input_files(saved(tmp_path, text_to_image()))
    with page.page.expect_request("**/ws/socket.io/?*transport=polling*"):
        page.page.locator("#new-chat-button").click()
    expect(page.page.locator("#chat-settings-open-modal")).to_be_enabled()
    page.page.locator("#chat-submit").click()
    page.shows("An attachment did not arrive")


def test_stop_and_the_answer_outlast_a_reconnect(page, server):
    def reconnect():
        before = tab.evaluate("sockets.length")
        tab.evaluate("sockets.at(-1).close()")
        return lambda: tab.wait_for_function(f"sockets[{before}]?.readyState === 1")

    tab = page.page
    tab.add_init_script(WATCH_SOCKETS)
    tab.reload()
    page.send(json.dumps(text_to_image(sampler={"seed": 11})))
    server.hold = True
    page.button("Run").click()
    expect(tab.get_by_role("progressbar")).to_have_attribute("aria-valuenow", re.compile(r"\d"))
    reconnect()()
    tab.wait_for_timeout(1000)  # For Chainlit to clear the busy state, as it does on every connection.
    tab.locator("#stop-button").click()
    expect(tab.get_by_role("progressbar")).to_have_count(0)
    assert server.queued == []

    page.button("Run").click()
    expect(tab.get_by_role("progressbar")).to_have_attribute("aria-valuenow", re.compile(r"\d"))
    reconnect()
    server.hold = False
    page.shows("It ran in")
    expect(page.button("Reproduce")).to_be_enabled()
    expect(tab.get_by_role("button", name="Reproduce")).to_have_count(1)


def test_a_run_stays_in_sight_after_a_reload_and_a_cut_and_stop_reports_its_changes(page, server):
    tab = page.page
    tab.add_init_script(WATCH_SOCKETS)
    page.send(json.dumps(text_to_image(sampler={"seed": 12})))
    server.hold = True
    tab.locator("#chat-input").fill("set steps to 33, then run it")
    tab.locator("#chat-submit").click()
    expect(tab.get_by_role("progressbar")).to_have_attribute("aria-valuenow", re.compile(r"\d"))
    tab.reload()
    for is_cut in (False, True):
        if is_cut:
            before = tab.evaluate("sockets.length")
            tab.evaluate("sockets.at(-1).close()")
            tab.wait_for_function(f"sockets[{before}]?.readyState === 1")
            tab.wait_for_timeout(2000)  # For Chainlit to send the stored chat, which lacks the run.
        expect(tab.get_by_role("progressbar")).to_have_attribute("aria-valuenow", re.compile(r"\d"))
        expect(tab.locator('[id^="step-Rewrite"]')).to_have_count(1)
    tab.locator("#stop-button").click()
    page.shows("Stopped. The changes")
    expect(tab.get_by_role("cell", name="33", exact=True)).to_have_count(1)
    expect(tab.get_by_role("progressbar")).to_have_count(0)
    expect(tab.get_by_role("button", name="Undo", exact=True)).to_have_count(1)


def test_buttons_look_live_and_wrap(page):
    page.send(json.dumps(text_to_image()))
    look = "each => [getComputedStyle(each).whiteSpace, getComputedStyle(each).color]"
    assert page.button("Run").evaluate(look) == page.page.locator("body").evaluate(look)


def test_previews_are_set_apart(page):
    tab = page.page
    page.send(json.dumps(text_to_image(sampler={"seed": 14}) | {"9": node("PreviewImage", images=["6", 0])}))
    page.press("Run")
    expect(tab.locator(".nodewright-previews img")).to_have_attribute("alt", re.compile("temp"))
    expect(tab.locator(".nodewright-previews img")).not_to_have_js_property("naturalWidth", 0)
    expect(tab.locator("img.inline-image")).to_have_attribute("alt", re.compile("test_"))


def test_the_settings_are_explained(page):
    page.page.locator("#chat-settings-open-modal").click()
    page.shows("Where workflows are checked and run")


def test_a_failed_save_keeps_what_was_typed(page):
    tab, typed = page.page, {"base_url": "not an address", "model": "qwen3:8b", "api_key": "s3cret"}
    tab.locator("#chat-input").fill("half a thought")
    tab.locator("#chat-settings-open-modal").click()
    for name, value in typed.items():
        tab.locator(f"#{name}").fill(value)
    tab.get_by_role("button", name="Confirm").click()
    expect(tab.locator(".ai-message")).to_be_visible()
    expect(tab.locator("#chat-input")).to_have_value("half a thought")
    tab.locator("#chat-settings-open-modal").click()
    for name, value in typed.items():
        expect(tab.locator(f"#{name}")).to_have_value(value)
    page.shows("Nothing was saved")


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
