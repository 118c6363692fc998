"""A request to the model as part of a turn: counted, capped, and free of the workflow's secrets."""

import asyncio
import json
import time
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from llama_index.core.base.llms.types import ChatMessage
from pydantic import BaseModel, ValidationError

from agents.loose_json import faults, find_json, forgive
from agents.model import Model
from agents.model_reply import ModelReply
from agents.toolbox import plain_schema
from agents.turn import Turn
from nodewright.errors import ModelError
from nodewright.secrets import hider, redact, secrets_of
from nodewright.text import SPACE, Text
from nodewright.tracing import span, with_trace_id

Shape = TypeVar("Shape", bound=BaseModel)

_ANSWER_AS = "Answer with one JSON object and nothing else. It must fit this JSON Schema:\n{schema}"
_AGAIN = "That cannot be used. {fault} Send the whole JSON object again, and nothing else."

_NO_MODEL = Text("No language model is available.", "当前没有可用的语言模型。")
_GOING_ON = Text("I carried on without it.", "我已在不使用模型的情况下继续。")
_OVER_CAP = Text(
    "The language model did not finish within {limit} ({setting} in config.toml).",
    "语言模型未能在 {limit}内完成任务（config.toml 中的 {setting}）。",
)
_CAPS = {
    "turn_calls": Text("{cap} requests", "{cap} 次请求"),
    "turn_tokens": Text("{cap} tokens", "{cap} 个 token "),
    "turn_seconds": Text("{cap:.0f} s", "{cap:.0f} 秒"),
}
UNUSABLE = Text(
    "The language model's answer could not be used, even after a correction.",
    "语言模型的回答无法使用，纠正之后仍然如此。",
)
CUT_OFF = Text(
    "The language model's answer broke off. If it thinks at length, raise max_tokens in config.toml.",
    "语言模型的回答中断了。如果它需要较长的思考，请调大 config.toml 中的 max_tokens。",
)


async def ask(
    turn: Turn,
    messages: Sequence[ChatMessage],
    tools: Sequence[Mapping[str, Any]] = (),
    *,
    on_text: Callable[[str], None] = lambda piece: None,
    model: Model | None = None,
) -> ModelReply:
    """Asks the present agent's model, unless another of the turn's is given, such as `turn.model.vision()`."""
    if turn.model is None:
        raise ModelError(_NO_MODEL)
    bench, usage, shared, settings = turn.bench, turn.usage, turn.model.shared, turn.model.settings
    spent = {
        "turn_calls": usage.model_calls,
        "turn_tokens": usage.tokens_in + usage.tokens_out,
        "turn_seconds": shared.seconds,
    }
    for setting, amount in spent.items():
        if amount >= getattr(settings, setting):
            raise _over_cap(setting, getattr(settings, setting))
    # A Model lives for one turn, but what its server refuses holds for the next as well.
    shared.dialects = bench.services.memo(Model)
    model = model or turn.model.for_agent(turn.agents[-1] if turn.agents else "")
    hide = hider(secrets_of(bench.workflow.graph)) if bench.has_workflow else redact
    usage.model_calls += 1
    started = time.monotonic()
    try:
        async with asyncio.timeout(settings.turn_seconds - shared.seconds):
            with span("model", model.settings.name) as recorded:
                reply = await model.ask(messages, tools, on_text=on_text, hide=hide)
                recorded.facts |= {
                    "tokens_in": reply.tokens_in,
                    "tokens_out": reply.tokens_out,
                    "output": reply.text,
                }
    except TimeoutError:
        raise _over_cap("turn_seconds", settings.turn_seconds) from None
    finally:
        shared.seconds += time.monotonic() - started
    usage.tokens_in += reply.tokens_in
    usage.tokens_out += reply.tokens_out
    return reply


async def ask_for(
    turn: Turn, schema: type[Shape], system: str, user: str, *, model: Model | None = None
) -> Shape:
    """One focused call for a typed answer, with one correction; else a ModelError.

    In `user`, facts go inside <data> tags, which are shortened if need be, and the request goes last."""
    shape = json.dumps(plain_schema(schema), ensure_ascii=False, separators=(",", ":"))
    messages = [
        ChatMessage(role="system", content=f"{system}\n\n{_ANSWER_AS.format(schema=shape)}"),
        ChatMessage(role="user", content=user),
    ]
    reply = await ask(turn, messages, model=model)
    if isinstance(answer := _read(reply, schema), str):
        messages += [
            ChatMessage(role="assistant", content=_written(reply) or "(nothing)"),
            ChatMessage(role="user", content=_AGAIN.format(fault=answer)),
        ]
        reply = await ask(turn, messages, model=model)
        answer = _read(reply, schema)
    if isinstance(answer, str):
        raise ModelError(CUT_OFF if reply.is_cut_off else UNUSABLE)
    return answer


def give_up(turn: Turn, error: ModelError) -> None:
    """Say, once, why the rest of the turn goes by rules."""
    if turn.model is not None:
        turn.model = None
        turn.bench.say(with_trace_id(Text.join([error.text, _GOING_ON], SPACE)))


def _over_cap(setting: str, cap: float) -> ModelError:
    return ModelError(_OVER_CAP.format(limit=_CAPS[setting].format(cap=cap), setting=setting))


def _written(reply: ModelReply) -> str:
    return reply.calls[-1].written_arguments if reply.calls else reply.text


def _read(reply: ModelReply, schema: type[Shape]) -> Shape | str:
    """The answer, or what is wrong with it. Of several objects the last counts: the others were drafts."""
    found = [piece.value for piece in find_json(_written(reply))]
    if reply.is_cut_off:
        return "It was cut off: be briefer."
    if not found or found[-1] is None:
        return "It holds no whole, valid JSON object."
    plain = plain_schema(schema)
    meant = [answer for value in found if (answer := _unwrapped(value, plain["properties"])) is not None]
    if not meant and found != [{}]:
        return f"Its keys must be: {', '.join(plain['properties'])}."
    try:
        return schema.model_validate(forgive(meant[-1] if meant else {}, plain))
    except ValidationError as error:
        return f"{faults(error)}."


def _unwrapped(value: Any, fields: Mapping[str, Any]) -> Any:
    """Models also send the one list alone, or the answer under a key of their own."""
    if isinstance(value, list):
        lists = [name for name, field in fields.items() if field.get("type") == "array"]
        return {lists[0]: value} if len(lists) == 1 else None
    if not isinstance(value, dict) or ("properties" in value and "properties" not in fields):
        return None
    if value.keys() & fields.keys():
        return value
    inner = [item for item in value.values() if isinstance(item, dict) and item.keys() & fields.keys()]
    return inner[0] if len(inner) == 1 else None
