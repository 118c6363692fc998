"""The installed extension in ComfyUI's real editor, with the real Nodewright. Only ComfyUI's server is a stand-in."""

import contextlib
import json
import socket
import threading
from pathlib import Path

import pytest
from playwright.sync_api import expect

from nodewright.config.local_user import LOCAL_USER
from nodewright.sidebar.installs import Place, install
from tests.support.browser import PATIENCE_SECONDS, chromium, running_app
from tests.support.comfyui_standin import StandIn
from tests.support.comfyui_standin.frontend import StandInWithEditor
from tests.support.editor_files import text_to_image_with_subgraph
from tests.support.editor_page import OFFLINE, OTHER_SITE, ChatView, EditorPage, linked_chat
from tests.support.scripted_model import ScriptedModel, hands_off, says, sets
from tests.support.workflows import object_info, text_to_image, workflow

SAMPLER = "5"
#: Every window notes what it is sent, before any script of its own can stop that.
LISTEN = "window.heard = []; addEventListener('message', (event) => event.isTrusted && heard.push(event.data), true)"


def document(**changes):
    return workflow(text_to_image(**changes)).to_editor()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with StandInWithEditor(object_info()) as server:
        (packs := tmp_path_factory.mktemp("comfy") / "custom_nodes").mkdir()
        server.root = packs.parent.as_posix()
        yield server


@pytest.fixture(scope="module")
def llm():
    with ScriptedModel() as model:
        yield model


@pytest.fixture(scope="module")
def url(server, llm, tmp_path_factory):
    """Of a Nodewright that has installed the sidebar."""
    home = tmp_path_factory.mktemp("home")
    settings = {"COMFYUI_URL": server.url, "OPENAI_BASE_URL": llm.url, "NODEWRIGHT_MODEL": "qwen3:8b"}
    with running_app(home, NODEWRIGHT_DOWNLOADS="off", **settings) as url:
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("NODEWRIGHT_HOME", str(home))
            install(Place([Path(server.root, "custom_nodes")], server.url), LOCAL_USER, url)
        server.restart()
        yield url


@pytest.fixture(scope="module")
def browser():
    with chromium(*OFFLINE) as browser:
        yield browser


@pytest.fixture
def context(browser, url):
    with browser.new_context(viewport={"width": 1400, "height": 800}, reduced_motion="reduce") as context:
        context.set_default_timeout(PATIENCE_SECONDS * 500)
        context.add_init_script(LISTEN)
        yield context


@pytest.fixture
def editor(context, server):
    editor = EditorPage(context, server.url)
    editor.load(document())
    return editor


@pytest.fixture(scope="module")
def foreign():
    """The address of a page that nobody has paired."""
    with StandIn() as server:
        server.answers["/"] = (200, b"<!doctype html><body>", {"Content-Type": "text/html"})
        yield server.url


@contextlib.contextmanager
def turn_that_sets_30_steps(chat, llm):
    """The turn has read the canvas, and waits for its model until the block ends."""
    is_asked, may_answer = threading.Event(), threading.Event()

    def held(_):
        is_asked.set()
        may_answer.wait(PATIENCE_SECONDS)
        return hands_off("Rewrite")

    llm.replies[:] = [held, sets("steps", 30), says("Done.")]
    with chat.answering():
        chat.begin("My sister reckons it ought to brew a fair bit more")
        assert is_asked.wait(PATIENCE_SECONDS)
        try:
            yield
        finally:
            may_answer.set()


def settings_of(editor):
    return editor.value(SAMPLER, "steps"), editor.value(SAMPLER, "cfg")


def test_a_message_works_on_the_canvas_and_lands_as_one_undo_step(editor, server):
    chat = editor.open_chat()
    # A result's preview resizes its node, which must not become a step of its own.
    server.hold = True  # The editor drops the results of a job that ends before it has noted it.
    editor.run()
    server.hold = False
    editor.until("app.rootGraph.getNodeById(7).imgs?.length")
    editor.edit(SAMPLER, "cfg", 4.5)
    view = "[app.canvas.ds.scale, ...app.canvas.ds.offset, ...app.rootGraph.nodes.flatMap((node) => [...node.pos])]"
    before = editor.workflows(), editor.page.evaluate(view)
    chat.send("double the cfg, and 30 steps")
    assert settings_of(editor) == (30, 9)
    assert (editor.workflows(), editor.page.evaluate(view)) == before
    editor.click_canvas()
    editor.page.keyboard.press("Control+z")
    editor.await_value(SAMPLER, "steps", 20)
    assert settings_of(editor) == (20, 4.5)
    editor.page.keyboard.press("Control+y")
    editor.await_value(SAMPLER, "steps", 30)
    assert settings_of(editor) == (30, 9)


def test_an_edit_made_during_a_turn_survives(editor, llm):
    with turn_that_sets_30_steps(editor.open_chat(), llm):
        editor.edit(SAMPLER, "cfg", 4.5)
    assert settings_of(editor) == (30, 4.5)


def test_an_edit_of_the_same_value_is_asked_about(editor, llm):
    with turn_that_sets_30_steps(chat := editor.open_chat(), llm):
        editor.edit(SAMPLER, "steps", 12)
        editor.edit(SAMPLER, "cfg", 4.5)
    chat.shows("you changed this too")
    assert settings_of(editor) == (12, 4.5)
    chat.press("Use Nodewright's there")
    assert settings_of(editor) == (30, 4.5)


def test_a_tab_that_was_opened_during_a_turn_is_not_touched(editor, llm):
    with turn_that_sets_30_steps(chat := editor.open_chat(), llm):
        editor.load(document(sampler={"cfg": 2.0}), "other")
    assert (editor.workflows()[1], settings_of(editor)) == ("other", (20, 2))
    with chat.answering():
        chat.page.get_by_role("button", name="Apply it to mine").click()
    assert (editor.workflows()[1], settings_of(editor)) == ("mine", (30, 7))


def test_a_nodes_link_selects_it_and_brings_it_into_view_inside_a_subgraph(context, server):
    editor = EditorPage(context, server.url)
    editor.load(text_to_image_with_subgraph().document())
    (chat := editor.open_chat()).send("cfg 5")
    chat.page.get_by_role("link", name="KSampler").last.click()
    editor.until("app.canvas.visible_nodes.some((node) => node.type === 'KSampler' && node.selected)")
    assert editor.page.evaluate("app.canvas.graph.name") == "Render"


def test_the_tab_counts_problems_as_the_user_works(editor):
    editor.edit(SAMPLER, "sampler_name", "gone")
    expect(editor.tab).to_contain_text("1")
    editor.edit(SAMPLER, "sampler_name", "euler")
    expect(editor.tab).not_to_contain_text("1")


def test_a_refused_run_offers_a_fix(editor):
    editor.edit("1", "ckpt_name", "dreamy_v1.safetensors")
    assert not editor.run()
    editor.page.get_by_role("button", name="Fix with Nodewright").click()
    editor.await_value("1", "ckpt_name", "sd15/dreamy_v1.safetensors")
    expect(editor.chat().page.locator(".nodewright-footnote")).to_be_visible()


def test_a_crashed_run_and_a_missing_node_offer_a_fix(editor, server):
    offer = editor.page.get_by_role("button", name="Fix with Nodewright")
    server.fail_next("The sampler fell over", node_type="KSampler")
    editor.run()
    offer.click()
    editor.chat().shows("The sampler fell over")
    expect(offer).to_be_hidden()
    lacking = document()
    next(node for node in lacking["nodes"] if node["type"] == "VAEDecode")["type"] = "NobodysDecoder"
    editor.load(lacking, "lacking")
    expect(offer).to_be_visible()


def test_the_first_screen_names_the_sidebar_while_comfyui_lacks_it(
    context, url, server, tmp_path, monkeypatch
):
    (page := context.new_page()).goto(url)
    expect(greeting := page.locator("#nodewright-greeting")).to_contain_text(server.url)
    expect(greeting).not_to_contain_text("install the sidebar")
    (tmp_path / "custom_nodes").mkdir()
    monkeypatch.setattr(server, "root", tmp_path.as_posix())
    page.reload()
    expect(greeting).to_contain_text("install the sidebar")


def claim(origin):
    """The window name by which an editor says who it is."""
    return "nodewright " + json.dumps({"origin": origin, "look": {"dark": True, "language": "en"}})


def post(sender, target, receiver, *messages):
    """Post from one page to the window that `target` names there, and last `target` itself, which is awaited."""
    messages = [*({"nodewright": 1, **each} for each in messages), target]
    sender.evaluate(f"(messages) => messages.forEach((each) => {target}.postMessage(each, '*'))", messages)
    receiver.wait_for_function("(last) => heard.includes(last)", arg=target, polling=100)


def popup(page, address, name=""):
    with page.expect_popup() as opened:
        page.evaluate("([address, name]) => { window.other = open(address, name) }", [address, name])
    opened.value.wait_for_load_state()
    return opened.value


def test_a_foreign_page_cannot_frame_the_chat(context, url, server, foreign):
    (page := context.new_page()).goto(foreign)
    with page.expect_console_message(lambda message: "frame-ancestors" in message.text):
        page.set_content(f"<iframe src='{url}' name='{claim(server.url)}'></iframe>")
    assert (page.frames[1].url.startswith("chrome-error"), page.evaluate("heard")) == (True, [])


@pytest.mark.parametrize("is_posing", [False, True])
def test_a_foreign_opener_is_neither_heard_nor_told(context, url, server, foreign, is_posing):
    sent = []
    context.on("request", lambda request: sent.append(request.post_data or ""))
    context.on(
        "page", lambda page: page.on("websocket", lambda ws: ws.on("framesent", lambda f: sent.append(f)))
    )
    (page := context.new_page()).goto(foreign)
    chat = ChatView(popup(page, url, claim(server.url) if is_posing else ""))
    post(
        page, "other", chat.page, {"type": "hello", "origin": server.url}, {"type": "request", "verb": "fix"}
    )
    chat.send("help")
    post(chat.page, "opener", page)
    assert page.evaluate("heard") == ["opener"]
    traffic = str(sent)
    assert ("client_message" in traffic, "hello" in traffic, "verb" in traffic) == (True, False, False)


def test_the_editor_hears_only_its_own_chat(editor, url, foreign):
    chat, before = editor.open_chat(), editor.workflows()
    # A page misses a message that comes while Playwright takes hold of its pop-up.
    editor.until("heard.some((message) => message?.type === 'connected')")
    stranger = popup(editor.page, foreign)
    # It has the chat's origin, but the editor did not open it.
    twin = popup(stranger, f"{url}/sidebar/pair")
    opening = {"type": "open", "id": "2", "name": "planted", "document": document()}
    for sender, target in ((stranger, "opener"), (twin, "opener.opener")):
        post(sender, target, editor.page, {"type": "read", "id": "1"}, opening)
    editor.page.bring_to_front()
    chat.send("30 steps")
    assert (editor.workflows(), editor.value(SAMPLER, "steps")) == (before, 30)
    assert stranger.evaluate("heard") == twin.evaluate("heard") == []


def test_with_nodewright_stopped_the_tab_says_so_and_the_editor_works(context, server, monkeypatch):
    errors = []
    context.on("weberror", lambda each: errors.append(each.error.stack or ""))
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = f"http://127.0.0.1:{closed.getsockname()[1]}"
        monkeypatch.setitem(server.settings, "Nodewright.Address", address)
        editor = EditorPage(context, server.url)
        editor.load(document())
        editor.tab.click()
        expect(editor.notice).to_contain_text(f"Nodewright is not running at {address}")
        assert editor.run()
    assert [stack for stack in errors if "/extensions/nodewright" in stack] == []


@pytest.mark.parametrize(("protocol", "words"), [(0, "nodewright sidebar install"), (2, "Update Nodewright")])
def test_a_sidebar_of_another_protocol_says_what_to_update(context, server, protocol, words):
    def changed(route):
        route.fulfill(
            response=(real := route.fetch()),
            body=real.text().replace("PROTOCOL = 1", f"PROTOCOL = {protocol}"),
        )

    context.route("**/extensions/*/channel.js", changed)
    editor = EditorPage(context, server.url)
    editor.tab.click()
    expect(editor.notice).to_contain_text(words)
    expect(editor.page.locator("#nodewright-chat iframe")).to_have_count(0)


def test_another_site_pairs_signs_in_and_works_through_a_window(context, server, tmp_path, monkeypatch):
    password = "a long password"
    settings = {"COMFYUI_URL": server.url, "NODEWRIGHT_DOWNLOADS": "off", "NODEWRIGHT_PASSWORD": password}
    with running_app(tmp_path / "shared", **settings) as url:
        monkeypatch.setitem(server.settings, "Nodewright.Address", url)
        editor = EditorPage(context, server.url.replace("127.0.0.1", OTHER_SITE))
        editor.load(document())
        editor.tab.click()
        with context.expect_page() as opened:
            editor.notice.get_by_role("button", name="Pair", exact=True).click()
        (pairing := opened.value).locator("#email").fill("local")
        pairing.locator("#password").fill(password)
        pairing.keyboard.press("Enter")
        expect(pairing.locator("code")).to_contain_text(OTHER_SITE)
        pairing.get_by_role("button", name="Pair", exact=True).click()
        with context.expect_page() as opened:
            editor.notice.get_by_role("button", name="Open in a window").click()
        linked_chat(opened.value).send("30 steps")
        assert editor.value(SAMPLER, "steps") == 30
