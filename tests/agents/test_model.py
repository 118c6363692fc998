import asyncio
import contextlib
import gc
import json
import sys
import time
from dataclasses import replace

import pytest
from llama_index.core.base.llms.types import ChatMessage, ImageBlock, TextBlock

from agents.context_budget import request_tokens
from agents.model import Model
from agents.model_settings import ModelSettings
from agents.toolbox import tool_schema
from nodewright.errors import ModelError
from tests.support.scripted_model import ScriptedModel, calls, rejects, says, slowly, streams
from tools.checking import inspect_node

HELLO = [ChatMessage(role="user", content="Hello")]
TOOLS = [tool_schema(inspect_node)]


@pytest.fixture
async def client(model):
    async with contextlib.AsyncExitStack() as stack:

        def make(*replies, **settings):
            model.replies += replies
            made = Model(ModelSettings(model.url, "any:1b", **settings))
            stack.push_async_callback(made.aclose)
            return made

        yield make


def delta(content):
    return {"choices": [{"delta": {"content": content}}]}


async def test_words_stream_and_tokens_are_counted(client, model):
    shown = []
    asker = client(says("你好, this is a reply."), api_key="k3y", temperature=0.5, max_tokens=77)
    reply = await asker.ask(HELLO, TOOLS, on_text=shown.append)
    assert len(shown) > 1 and "".join(shown) == reply.text == "你好, this is a reply."
    assert (reply.tokens_in, reply.tokens_out, reply.is_cut_off) == (100, 10, False)
    assert {"model": "any:1b", "temperature": 0.5, "max_tokens": 77}.items() <= model.requests[0].items()
    assert "Bearer k3y" in model.headers[0].values()


async def test_tokens_are_estimated_where_none_are_reported(client, model):
    reply = await client(streams(delta("One\u2028two"))).ask(HELLO, TOOLS)
    assert reply.text == "One\u2028two"
    assert reply.tokens_in == request_tokens(model.requests[0]) and reply.tokens_out >= 2


async def test_a_server_that_ignores_streaming(client, model):
    call = {"id": "a", "function": {"name": "inspect_node", "arguments": '{"node": "5"}'}}
    whole = {"choices": [{"message": {"content": "Hi", "tool_calls": [call]}}]}
    reply = await client((200, {}, json.dumps(whole, indent=2))).ask(HELLO, TOOLS)
    assert (reply.text, reply.calls[0].arguments, reply.is_cut_off) == ("Hi", {"node": "5"}, False)
    assert len(model.requests) == 1


@pytest.mark.parametrize(
    ("refusal", "option"),
    [
        (rejects("Extra inputs are not permitted: stream_options", 422), "stream_options"),
        (rejects("Unsupported value: 'temperature' does not support 0.1"), "temperature"),
        (rejects("'max_tokens' is not supported. Use 'max_completion_tokens' instead."), "max_tokens"),
        (rejects("Your organization must be verified to stream this model"), "stream"),
        (rejects("gemma does not support tools"), "tools"),
        (rejects("tools param requires --jinja flag", 500), "tools"),
    ],
)
async def test_a_refused_option_is_dropped_for_good(client, model, refusal, option):
    asker = client(*[lambda request: refusal if option in request else says("Hi")] * 6)
    assert (await asker.ask(HELLO, TOOLS)).text == "Hi"
    before = len(model.requests)
    await asker.ask(HELLO, TOOLS)
    [request] = model.requests[before:]
    assert ("max_completion_tokens" in request) == (option == "max_tokens")
    assert ("inspect_node" in request["messages"][0]["content"]) == (option == "tools")


async def test_a_smaller_context_than_the_budget_is_learned(client, model):
    facts = ChatMessage(role="user", content=f"<data>{'many words ' * 9000}</data>\n\nHello")
    await client(rejects("request exceeds the available context size"), says("Hi")).ask([facts])
    first, second = map(request_tokens, model.requests)
    assert second < 4300 < first <= 6000


async def test_it_retries_twice_and_waits_as_told(client, model):
    started = time.monotonic()
    assert (await client((429, {"Retry-After": "1"}, "{}"), 503, says("Hi")).ask(HELLO)).text == "Hi"
    assert time.monotonic() - started >= 1
    with pytest.raises(ModelError, match="scripted 500"):
        await client(500, 500, 500, says("Hi")).ask(HELLO)
    assert len(model.requests) == 6


@pytest.mark.parametrize(
    ("reply", "words"),
    [
        (401, "refused the API key"),
        (404, "does not know the model any:1b"),
        (rejects("odd-key is banned", 403), r"failed: \[hidden\] is banned"),
        ((200, {}, "<html>Welcome</html>"), "does not answer like"),
        ((200, {}, '{"status": "fine"}'), "does not answer like"),
        ((200, {}, ""), "does not answer like"),
        (streams({"choices": "none"}), "does not answer like"),
        (streams(delta("Hi"), {"error": {"message": "out of memory"}}), "failed: out of memory"),
    ],
)
async def test_failures_are_explained(client, reply, words):
    with pytest.raises(ModelError, match=words):
        await client(reply, api_key="odd-key").ask(HELLO)


async def test_a_server_that_has_stopped():
    with ScriptedModel() as stopped:
        settings = ModelSettings(stopped.url, "any")
    async with contextlib.aclosing(Model(settings)) as asker:
        with pytest.raises(ModelError, match="cannot be reached"):
            await asker.ask(HELLO)


async def test_only_silence_is_a_timeout(client, model):
    asker = client(slowly(says("word " * 50), 0.1), timeout_seconds=3)
    assert len((await asker.ask(HELLO)).text.split()) == 50
    with pytest.raises(ModelError, match="was silent"):
        await client(slowly(says("late"), 5), timeout_seconds=0.3).ask(HELLO)


@pytest.mark.parametrize(
    "reply",
    [
        [*calls("inspect_node", node="5"), {"finish": "length"}],
        streams(delta("Hi"), done=False),
        says("la " * 999),
    ],
    ids=["limit", "broken off", "limit ignored"],
)
async def test_a_reply_that_did_not_end_is_marked(client, reply):
    answer = await client(reply, max_tokens=16).ask(HELLO, TOOLS)
    assert answer.is_cut_off and len(answer.text) < 200


async def test_untagged_thinking_is_held_back_once_it_has_been_seen(client):
    asker, shown = client(*[says("Let me ponder.</think>Yes.")] * 2), []
    assert (await asker.ask(HELLO)).text == "Yes."
    await asker.ask(HELLO, on_text=shown.append)
    assert "".join(shown) == "Yes."


async def test_stopping_a_request_is_not_taken_for_a_failure(client):
    heard = asyncio.Event()
    asking = asyncio.create_task(
        client(slowly(says("word " * 99), 0.1)).ask(HELLO, on_text=lambda _: heard.set())
    )
    await heard.wait()
    asking.cancel()
    with pytest.raises(asyncio.CancelledError):
        await asking


@pytest.mark.parametrize("words", ["Hi", "la " * 999], ids=["ended", "abandoned"])
async def test_no_stream_is_left_to_the_garbage_collector(client, words):
    hooks, left = sys.get_asyncgen_hooks(), []
    sys.set_asyncgen_hooks(
        hooks.firstiter, lambda it: (left.append(it.ag_code.co_filename), hooks.finalizer(it))
    )
    try:
        await client(slowly(says(words), 0.01), max_tokens=16).ask(HELLO)
        await asyncio.sleep(0.05)
        gc.collect()
    finally:
        sys.set_asyncgen_hooks(*hooks)
    assert not [file for file in left if "httpx" in file or "httpcore" in file]


async def test_models_for_single_agents_and_for_pictures(client, model, picture):
    plain = client()
    assert plain.vision() is None and plain.for_agent("Lab") is plain
    own = {"Lab": replace(plain.settings, name="big")}
    asker = client(says("a"), says("b"), vision_model="eye", agents=own)
    await asker.for_agent("Lab").ask(HELLO)
    await asker.vision().ask([ChatMessage(blocks=[TextBlock(text="What?"), ImageBlock(image=picture * 500)])])
    assert [request["model"] for request in model.requests] == ["big", "eye"]
    assert model.requests[1]["messages"][0]["content"][1]["image_url"]["url"].startswith("data:image/png")
