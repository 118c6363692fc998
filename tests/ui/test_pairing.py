import re
from pathlib import Path

import httpx
import pytest

from nodewright.config.local_user import LOCAL_USER
from nodewright.security import accounts
from nodewright.security.pairing import pair, paired
from tests.support.browser import PATIENCE_SECONDS, running_app
from ui.editor import PROTOCOL
from ui.guard import PAIRING_PATH, STATUS_PATH

EDITOR, PASSWORD = "http://127.0.0.1:8188", "open sesame"


@pytest.fixture(scope="module")
def app(tmp_path_factory):
    folder = tmp_path_factory.mktemp("home")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("NODEWRIGHT_HOME", str(folder))
        for name in ("ann", "bob"):
            accounts.set_password(name, PASSWORD)
    with running_app(folder) as url:
        yield folder, url


@pytest.fixture
def visitor(app, monkeypatch):
    folder, url = app
    monkeypatch.setenv("NODEWRIGHT_HOME", str(folder))
    (folder / "paired.json").unlink(missing_ok=True)
    with httpx.Client(base_url=url, trust_env=False, timeout=PATIENCE_SECONDS) as client:
        yield client


def sign_in(client, name):
    client.post("/login", data={"username": name, "password": PASSWORD}).raise_for_status()


def change(client, origin, wanted):
    return client.post(PAIRING_PATH, json={"origin": origin, "wanted": wanted})


def test_an_editor_learns_only_about_itself(visitor):
    pair(LOCAL_USER, EDITOR)
    own = visitor.get(STATUS_PATH, headers={"Origin": "http://localhost:8188"})
    assert own.json() == {"protocol": PROTOCOL, "login": True, "frame": True}
    foreign = visitor.get(STATUS_PATH, params={"origin": EDITOR}, headers={"Origin": "http://foreign.test"})
    assert (foreign.status_code, foreign.content) == (204, b"")
    # With a star, a browser shows no answer that was asked for with the login.
    assert foreign.headers["access-control-allow-origin"] == "*"


def test_pairing_needs_the_login_and_a_click(visitor):
    assert visitor.get(PAIRING_PATH, params={"origin": EDITOR}).headers["location"].startswith("/login?pair=")
    assert change(visitor, EDITOR, True).status_code == 401
    sign_in(visitor, "ann")
    assert f"<code>{EDITOR}</code>" in visitor.get(PAIRING_PATH, params={"origin": EDITOR}).text
    assert paired(None) == []
    assert change(visitor, EDITOR, True).is_success
    assert (paired("ann"), paired("bob")) == ([EDITOR], [])
    assert 'name="unpair"' in visitor.get(PAIRING_PATH).text
    assert change(visitor, EDITOR, False).is_success
    assert paired(None) == []


def test_one_accounts_editor_is_not_anothers(visitor):
    pair("ann", EDITOR)
    for name, code in (("ann", 200), ("bob", 204)):
        sign_in(visitor, name)
        assert visitor.get(STATUS_PATH, params={"origin": EDITOR}).status_code == code


def test_an_account_cannot_unpair_the_owners(visitor):
    pair(LOCAL_USER, EDITOR)
    sign_in(visitor, "ann")
    assert "Only the owner" in change(visitor, EDITOR, False).json()["detail"]
    assert paired("ann") == [EDITOR]


def test_a_bad_origin_is_named_as_text(visitor):
    sign_in(visitor, "ann")
    page = visitor.get(PAIRING_PATH, params={"origin": "<b>x", "language": "zh"})
    assert (page.status_code, "&lt;b&gt;x 不是" in page.text, "<button" in page.text) == (400, True, False)
    assert change(visitor, "http://*", True).status_code == 400


def test_the_first_screen_of_a_sidebar_speaks_of_the_canvas(visitor):
    pair("ann", EDITOR)
    sign_in(visitor, "ann")
    headings = [visitor.get("/first-screen", params={"editor": editor}).json()[0] for editor in (EDITOR, "")]
    assert ["canvas" in heading for heading in headings] == [True, False]


@pytest.mark.parametrize("path", ["public/bridge.js", "sidebar/web/channel.js"])
def test_all_three_parties_speak_one_protocol(path):
    script = (Path(__file__).parents[2] / path).read_text(encoding="utf-8")
    assert re.findall(r"const PROTOCOL = (\d+)", script) == [str(PROTOCOL)]
