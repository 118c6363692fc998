import contextlib
import io
import json
import time
import uuid

import httpx
import pytest
from playwright.sync_api import expect
from websockets.sync.client import connect

from cli.main import main
from nodewright.config.home import home
from nodewright.security import accounts
from nodewright.store import Store
from tests.support.browser import chromium, running_app
from tests.support.comfyui_standin import StandIn
from tests.support.workflows import object_info, text_to_image


def test_listening_beyond_loopback_needs_a_password(capsys):
    for command in ("chat", "mcp"):
        assert (
            main([command, "--host", "0.0.0.0", *(["--transport", "http"] if command == "mcp" else [])]) == 2
        )
        assert "needs a password" in capsys.readouterr().err


def test_accounts_keep_no_password(monkeypatch, capsys):
    for password, status in (("short\n", 2), ("open sesame\n", 0)):
        monkeypatch.setattr("sys.stdin", io.StringIO(password))
        assert main(["users", "add", "ann"]) == status
    assert "sesame" not in (home() / "accounts.json").read_text(encoding="utf-8")
    assert [
        accounts.is_valid(*attempt) for attempt in (("ann", "open sesame"), ("ann", "open"), ("bob", ""))
    ] == [True, False, False]
    assert main(["users", "remove", "ann"]) == 0
    assert not accounts.has_accounts()


PASSWORD = "open sesame"


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NODEWRIGHT_HOME", str(folder))
        accounts.set_password("bob", PASSWORD)
        with Store.open() as store:
            store.chat("ann", "hers").save_file("secret.png", b"her picture")
    with StandIn(object_info()) as server, running_app(folder, COMFYUI_URL=server.url) as url:
        yield folder, url, server


@pytest.fixture
def url(app, monkeypatch):
    monkeypatch.setenv("NODEWRIGHT_HOME", str(app[0]))
    accounts.set_password("ann", PASSWORD)
    return app[1]


@contextlib.contextmanager
def signed_in(url, name, password=PASSWORD):
    """A client that keeps its cookie whatever the server says."""
    cookies = httpx.post(
        f"{url}/login", data={"username": name, "password": password}, trust_env=False, timeout=60
    ).cookies
    headers = {"Cookie": "; ".join(f"{key}={value}" for key, value in cookies.items())}
    with httpx.Client(base_url=url, headers=headers, trust_env=False, timeout=60) as client:
        yield client


@contextlib.contextmanager
def socket_of(client, **more):
    """Gives the socket, and whether Socket.IO let it in."""
    address = f"ws://{client.base_url.netloc.decode()}/ws/socket.io/?EIO=4&transport=websocket"
    with connect(address, additional_headers={"Cookie": client.headers["Cookie"]}, proxy=None) as socket:
        socket.recv(60)
        socket.send("40" + json.dumps({"sessionId": str(uuid.uuid4()), "clientType": "webapp", **more}))
        yield socket, socket.recv(60).startswith("40")


def read_until(socket, is_awaited):
    deadline = time.monotonic() + 120  # Pings would keep it going for ever.
    while not is_awaited(packet := socket.recv(60)):
        if packet == "2":
            socket.send("3")
        assert "It ran" not in packet and time.monotonic() < deadline


def test_users_log_in_and_cannot_read_one_anothers_chats(url):
    def fetch(name, password):
        with signed_in(url, name, password) as client:
            return client.get("/chats/hers/files/1").status_code, client.get(
                "/project/thread/hers"
            ).is_success

    assert fetch("ann", PASSWORD)[0] == 200
    assert fetch("bob", PASSWORD) == (404, False)
    assert fetch("ann", "a guess") == (401, False)


def test_anothers_chat_is_not_found_like_one_that_does_not_exist(url):
    with signed_in(url, "bob") as bob, socket_of(bob, threadId="hers") as (socket, is_let_in):
        assert is_let_in
        socket.send('42["connection_successful"]')
        read_until(socket, lambda packet: "Thread not found" in packet)
    with Store.open() as store:
        assert store.find_chat("hers")[0] == "ann"


@pytest.mark.parametrize("ending", ["remove", "new password", "sign out"])
def test_an_ended_login_ends_its_requests_its_socket_and_its_run(app, url, ending):
    server = app[2]
    server.hold = True
    with signed_in(url, "ann") as ann, signed_in(url, "ann") as elsewhere, socket_of(ann) as (socket, _):
        words = f"run it\n{json.dumps(text_to_image())}"
        message = {
            "id": str(uuid.uuid4()),
            "name": "ann",
            "type": "user_message",
            "output": words,
            "createdAt": "",
        }
        socket.send('42["connection_successful"]')
        socket.send("42" + json.dumps(["client_message", {"message": message}]))
        read_until(socket, lambda _: server.queued)
        if ending == "remove":
            accounts.remove("ann")
        elif ending == "new password":
            accounts.set_password("ann", "another password")
        else:
            ann.post("/logout")

        bearer = {"Cookie": "", "Authorization": f"Bearer {ann.headers['Cookie'].partition('=')[2]}"}
        for path in ("/user", "/chats/hers/files/1", "/first-screen"):
            assert ann.get(path).status_code == ann.get(path, headers=bearer).status_code == 401
        assert elsewhere.get("/user").is_success is (ending == "sign out")
        read_until(socket, lambda packet: '"reload"' in packet)
        with socket_of(ann) as (_, is_let_in):
            assert not is_let_in
        deadline = time.monotonic() + 60
        while server.queued:
            assert time.monotonic() < deadline
            time.sleep(0.05)


def test_the_page_says_why_a_login_failed_and_returns_when_one_ends(url):
    with chromium() as browser:
        page = browser.new_page(locale="zh-CN")
        page.set_default_timeout(60_000)
        page.goto(url)
        page.locator("#email").fill("ann")
        page.locator("#password").fill("a guess")
        page.keyboard.press("Enter")
        expect(page.get_by_text("用户名或密码不正确。")).to_be_visible()
        assert "credentialssignin" not in page.content().lower()
        page.locator("#password").fill(PASSWORD)
        page.keyboard.press("Enter")
        expect(page.locator("#upload-button")).to_be_enabled()
        accounts.remove("ann")
        expect(page.locator("#password")).to_be_visible()
