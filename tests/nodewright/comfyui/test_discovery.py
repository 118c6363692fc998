import socket

import pytest

from nodewright.comfyui import Progress, find_server
from tests.support.comfyui_standin import StandIn, sampling_prompt


@pytest.fixture(autouse=True)
def no_named_server(monkeypatch):
    monkeypatch.delenv("COMFYUI_URL", raising=False)


@pytest.fixture
def closed():
    """An address of ours where nothing listens."""
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{reserved.getsockname()[1]}"


@pytest.fixture
def other():
    with StandIn() as server:
        yield server


async def found(*named, candidates=()):
    if server := await find_server(*named, candidates=candidates):
        await server.aclose()
    return server and server.url


async def test_the_argument_comes_before_the_variable_and_that_before_guesses(standin, other, monkeypatch):
    monkeypatch.setenv("COMFYUI_URL", other.url.removeprefix("http://") + "/")
    assert await found(standin.url) == standin.url
    assert await found(candidates=[standin.url]) == other.url


async def test_a_named_server_that_is_down_is_not_swapped_for_another(standin, closed):
    assert await found(closed, candidates=[standin.url]) is None


async def test_the_first_candidate_wins_even_if_it_is_slower(standin, other):
    standin.delays["/"] = 0.1
    assert await found(candidates=[standin.url, other.url]) == standin.url


async def test_closed_ports_and_other_programs_are_passed_over(standin, other, closed):
    other.answers["/"] = (200, b'{"system": {"os": "linux"}, "devices": []}')
    assert await found(candidates=[closed, other.url, standin.url]) == standin.url
    assert await found(candidates=[closed, other.url]) is None


async def test_a_server_under_a_path_is_reached_and_the_system_proxy_is_not(other, monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy", "ws_proxy"):
        monkeypatch.setenv(name, other.url)
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    with StandIn(prefix="/studio/comfy") as server:
        async with await find_server(server.url + "/") as comfy:
            assert Progress("5", 2, 2) in [event async for event in comfy.run(sampling_prompt())]
    assert other.requests == []
