"""Release dac20d9 served every account as `local`, so its handles are all stored under that user."""

import json

import pytest
from mcp.shared.memory import create_connected_server_and_client_session

from mcp_server.server import build_server
from nodewright.config.local_user import LOCAL_USER
from nodewright.security import accounts
from nodewright.security.logins import Login
from nodewright.store.experiments import Experiments
from tests.support.chatting import Chat
from tests.support.workflows import text_to_image

CHAT, HANDLE = "mcp-0123456789ab", "wf-0123456789ab"
OFFER = [{"tool": "run_workflow", "arguments": {}, "consented": False}]


@pytest.fixture
def call(services, monkeypatch):
    """Calls a tool as an account. Gives the result, or the words of a refusal."""

    async def call(user, tool, *, as_local=False, **arguments):
        monkeypatch.setattr("mcp_server.chats._login", lambda: Login.now(user))
        server = build_server(services, as_local=as_local)
        async with create_connected_server_and_client_session(server) as session:
            result = await session.call_tool(tool, arguments)
        return result.content[0].text if result.isError else result.structuredContent

    for name in (LOCAL_USER, "ann", "bob"):
        accounts.set_password(name, "open sesame")
    return call


async def test_its_handles_open_whole_for_whoever_has_them(services, comfyui, call):
    earlier = Chat(services, user=LOCAL_USER, name=CHAT)
    await earlier.send("set steps to 2", text_to_image(latent={"width": 64, "height": 64}))
    await earlier.send("try cfg 1, 2")
    earlier.store.set_state("mcp_offers", {"1234abcd": OFFER})

    assert "It ran" in (await call("ann", "accept", workflow=f"{HANDLE}-2", offer="1234abcd"))["message"]
    hers = services.store.chat("ann", CHAT)
    assert len(Experiments(hers).get(1).runs) == 2 and hers.file(1).path.is_file()
    for user in ("ann", "bob", LOCAL_USER):
        opened = [await call(user, "convert", workflow=f"{HANDLE}-{number}") for number in (1, 2)]
        assert [each["document"]["5"]["inputs"]["steps"] for each in opened] == [20, 2]
    later = (await call("ann", "rewrite", workflow=f"{HANDLE}-2", request="33 steps"))["workflow"]
    assert "There is no workflow" in await call("bob", "check", workflow=later)


@pytest.mark.parametrize("maker", [LOCAL_USER, "ann"])
async def test_new_handles_and_paths_are_shared_only_where_the_owner_says_so(call, tmp_path, maker):
    (path := tmp_path / "a.json").write_text(json.dumps(text_to_image()), encoding="utf-8")
    private = (await call(maker, "check", workflow=json.dumps(text_to_image())))["workflow"]
    assert "There is no workflow" in await call("bob", "check", workflow=private)
    assert "--as-local" in await call("bob", "check", workflow=str(path))

    shared = (await call(maker, "check", as_local=True, workflow=str(path)))["workflow"]
    assert (await call("bob", "convert", as_local=True, workflow=shared))["document"] == text_to_image()
