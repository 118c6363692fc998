import httpx
import pytest

from nodewright.config.home import home
from nodewright.store.database import DamagedStore
from nodewright.store.recovery import open_or_begin_anew
from tests.support.browser import running_app

RUBBISH = b"not a database" * 100


def test_a_damaged_history_is_kept_and_a_new_one_begun():
    home().mkdir()
    for kept in ("nodewright-damaged.db", "nodewright-damaged (1).db"):
        (home() / "nodewright.db").write_bytes(RUBBISH)
        store, notice = open_or_begin_anew()
        with store:
            assert store.chats("local") == []
        assert ((home() / kept).read_bytes(), kept in notice.en) == (RUBBISH, True)


def test_a_database_that_the_user_named_stays_where_it_is(tmp_path, monkeypatch):
    (named := tmp_path / "team.db").write_bytes(RUBBISH)
    monkeypatch.setenv("NODEWRIGHT_DATABASE_URL", f"sqlite:///{named}")
    with pytest.raises(DamagedStore):
        open_or_begin_anew()
    assert named.read_bytes() == RUBBISH


def test_the_chat_starts_on_a_damaged_history_and_says_where_that_is_kept():
    home().mkdir()
    (home() / "nodewright.db").write_bytes(RUBBISH)
    with running_app(home()) as url, httpx.Client(base_url=url, trust_env=False, timeout=60) as client:
        client.post("/auth/header")
        heading = client.get("/first-screen").json()[0]
    assert "was damaged" in heading and str(home() / "nodewright-damaged.db") in heading
