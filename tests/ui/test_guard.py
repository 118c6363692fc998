import pytest
from starlette.responses import Response
from starlette.testclient import TestClient

from nodewright.config.local_user import LOCAL_USER
from nodewright.security.pairing import pair, unpair
from ui.guard import PAIRING_PATH, STATUS_PATH, Guard

EDITOR = "http://127.0.0.1:8188"


async def app(scope, receive, send):
    kind = "image/png" if scope["path"].endswith(".png") else "text/html"
    await Response(media_type=kind)(scope, receive, send)


@pytest.fixture
def client():
    return TestClient(Guard(app, has_logins=False), "http://127.0.0.1:8765", client=("127.0.0.1", 1))


def ancestors(client, path="/"):
    return client.get(path).headers["content-security-policy"].partition("frame-ancestors ")[2]


def test_only_paired_editors_may_frame_the_chat_and_at_once(client):
    assert ancestors(client) == "'none'"
    pair(LOCAL_USER, EDITOR)
    assert ancestors(client) == ancestors(client, "/thread/1") == f"{EDITOR} http://localhost:8188"
    unpair(LOCAL_USER, EDITOR)
    assert ancestors(client) == "'none'"


@pytest.mark.parametrize("path", [PAIRING_PATH, "/chats/1/a.png"])
def test_nobody_may_frame_the_pairing_page_or_a_file(client, path):
    pair(LOCAL_USER, EDITOR)
    assert ancestors(client, path) == "'none'"


@pytest.mark.parametrize("origin", ["http://[fe80::1]:8188", "http://my_pc:8188"])
def test_an_origin_that_a_policy_cannot_name_is_left_out(client, origin):
    pair(LOCAL_USER, origin)
    assert ancestors(client) == "'none'"


@pytest.mark.parametrize("origin", [EDITOR, "http://foreign.test", "null"])
def test_another_origin_may_only_ask_for_the_status(client, origin):
    pair(LOCAL_USER, EDITOR)
    requests = [
        ("GET", STATUS_PATH),
        ("POST", STATUS_PATH),
        ("POST", PAIRING_PATH),
        ("GET", "/user"),
        ("GET", "/ws/socket.io/"),
    ]
    codes = [client.request(*request, headers={"Origin": origin}).status_code for request in requests]
    assert codes == [200, 403, 403, 403, 403]


def test_the_status_is_not_for_a_rebound_name(client):
    assert client.get(STATUS_PATH, headers={"Host": "foreign.test"}).status_code == 403


def test_the_chat_asks_for_a_thread_of_its_own_and_is_not_kept(client):
    headers = client.get("/").headers
    assert (headers["origin-agent-cluster"], headers["cache-control"]) == ("?1", "no-cache")
