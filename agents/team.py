"""The AgentWorkflow of all specialists, and one turn of it from a message to an answer."""

import asyncio
import contextlib
import logging
import time
from collections.abc import AsyncGenerator, Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from llama_index.core.agent.workflow import AgentWorkflow
from llama_index.core.memory import ChatMemoryBuffer
from llama_index.core.prompts import PromptTemplate
from llama_index.core.workflow import Context
from workflows.errors import WorkflowCancelledByUser

from agents.base import ForwardedEvent, Specialist
from agents.bugfix import Bugfix
from agents.concierge import Concierge
from agents.debug import Debug
from agents.lab import Lab
from agents.language import answer_language, chosen_language
from agents.llm.model import ChatModel, Shared
from agents.llm.settings import model_settings
from agents.repairers import Link, Parameter
from agents.rewrite import Rewrite
from agents.turn import Turn
from agents.vision import viewer_of
from nodewright.diagnosis.attached_logs import split_logs
from nodewright.diagnosis.pastes import split_pasted
from nodewright.errors import NodewrightError
from nodewright.reading import dump, read_message
from nodewright.security.secrets import hider, redact, secrets_of
from nodewright.text import Language, msg
from nodewright.tracing import Span, Trace, span, tracing, with_trace_id
from nodewright.tracing.trace_files import keep
from nodewright.waiting import cut_short
from tools.answer import final_parts
from tools.canvas.landing import with_landing
from tools.canvas.node_titles import nodes_in_editor
from tools.canvas.server import other_server_warning
from tools.canvas.tabs import canvas_for, take_canvas
from tools.files import open_file
from tools.history.memory import remember_turn
from tools.run.vision import held_request
from tools.runtime.conversation import File
from tools.runtime.editor import Editor
from tools.runtime.events import Answer, Event, LanguageChosen, ModelText, NotDone, Preface, Say, Usage
from tools.runtime.orders import Order
from tools.runtime.services import Services
from tools.runtime.workbench import Workbench

SPECIALISTS: tuple[type[Specialist], ...] = (Concierge, Debug, Link, Parameter, Bugfix, Rewrite, Lab)

_MAX_STEPS, _STOP_SECONDS = 200, 60
_LONGEST_KEPT_MESSAGE = 20_000
_HANDOFF_PROMPT = "Pass the request to a colleague, with what is left to do as the reason: {agent_info}"
_ASIDE = [kind.__name__ for kind in SPECIALISTS if kind.area]
_PASTED_NAME = "workflow.json"
_OUR_FAULT = msg(
    "Something went wrong inside Nodewright ({cause}). Your workflow is safe; the details are in the log."
)
_STOPPED = msg("Stopped.")
_STOPPED_AFTER_CHANGES = msg("Stopped. The changes made by then are kept.")

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Request:
    """A message, or a button that was pressed."""

    user: str
    chat: str
    message: str = ""
    #: Each attachment's name and content.
    files: Sequence[tuple[str, bytes]] = ()
    #: A button's orders. The message is then only its label.
    orders: Sequence[Order] = ()
    #: The browser's or the system's: for a message too short to tell, until the chat has a language of its own.
    language: Language = "en"
    #: What the user chose in the settings: `comfyui_url`, `base_url`, `model`, `api_key`.
    settings: Mapping[str, str] = field(default_factory=dict)
    #: Where the chat is in ComfyUI's sidebar. Its canvas is then the workflow.
    editor: Editor | None = None
    #: Setting it ends the work early, with an answer that reports what was done by then.
    stop: asyncio.Event = field(default_factory=asyncio.Event)


class _StoppedEarly(Exception):
    """Before any agent had begun."""


def build_team(turn: Turn) -> AgentWorkflow:
    team: dict[str, Specialist] = {}
    team.update({kind.__name__: kind(turn, team) for kind in SPECIALISTS})
    # The default state prompt would paste the whole workflow into the user's message.
    return AgentWorkflow(
        agents=list(team.values()),
        root_agent="Concierge",
        state_prompt=PromptTemplate("{msg}"),
        handoff_prompt=_HANDOFF_PROMPT,
    )


async def run_turn(services: Services, request: Request) -> AsyncGenerator[Event]:
    """The turn's events as they happen, and last its Answer. Closing the generator stops all its work."""
    started, trace = time.monotonic(), Trace()
    try:
        with tracing(trace), span("turn", "message", chat=request.chat) as recorded:
            async with contextlib.aclosing(_guarded(services, request, recorded)) as events:
                async for event in events:
                    if not isinstance(event, Answer):
                        yield event
    finally:
        # An agent's span lasts several steps, so no block ends it.
        for unfinished in (each for each in trace.spans if not each.end):
            unfinished.finish(asyncio.CancelledError())
        await asyncio.to_thread(keep, trace)
    if isinstance(event, Answer):
        event.usage.seconds, event.usage.trace = time.monotonic() - started, trace.short_id
        yield event


async def _guarded(services: Services, request: Request, recorded: Span) -> AsyncGenerator[Event]:
    language = _language(request, request.message[:2000], request.language)
    async with contextlib.AsyncExitStack() as stack:
        try:
            async with cut_short(request.stop.wait, _StoppedEarly()):
                await stack.enter_async_context(services.chat_lock(request.user, request.chat))
                turn = await _begin(services, request, stack)
            language = turn.bench.language
            recorded.facts["input"] = request.message if request.orders else turn.request
            yield LanguageChosen(language)
            async for event in await stack.enter_async_context(
                contextlib.aclosing(_events(turn, request.stop))
            ):
                yield event
            answer = await _conclude(turn)
            recorded.facts["output"] = answer.plain()
            logger.info("Answered by %s with %d model calls", " > ".join(turn.agents), turn.usage.model_calls)
        except _StoppedEarly:
            answer = Answer([Say(_STOPPED)], language, [], Usage())
        except Exception as error:
            # The one place where a bug of ours ends: as a message, never as a traceback in the chat.
            is_foreseen = isinstance(error, NodewrightError)
            logger.warning("The turn failed: %s", error, exc_info=not is_foreseen)
            words = (
                error.text
                if isinstance(error, NodewrightError)
                else _OUR_FAULT.format(cause=type(error).__name__)
            )
            answer, recorded.error = Answer([NotDone(with_trace_id(words))], language, [], Usage()), words.en
    yield answer


def _language(request: Request, words: str, usual: Language) -> Language:
    return chosen_language(request.settings) or answer_language(words, usual, request.language)


async def _begin(services: Services, request: Request, stack: contextlib.AsyncExitStack) -> Turn:
    pasted, words = await asyncio.to_thread(read_message, request.message)
    bench = await Workbench.open(
        services, request.user, request.chat, server_url=request.settings.get("comfyui_url") or None
    )
    message = await asyncio.to_thread(split_pasted, "" if request.orders else words)
    attached = await asyncio.to_thread(split_logs, request.files)
    own = message.words or held_request(request.orders)
    printed = "\n".join(filter(None, (attached.log, message.pasted)))
    turn = Turn(bench, own)
    conversation = bench.conversation
    conversation.turn += 1
    conversation.request = own
    if printed:
        conversation.note_pasted(printed, message.after)
    usual = bench.chat.get_state("language", request.language)
    bench.language = _language(request, message.language_sample if message.pasted else own, usual)
    if bench.language != usual:
        bench.chat.set_state("language", bench.language)
    if editor := request.editor:
        bench.editor = editor
        await take_canvas(bench, await canvas_for(editor, request.orders))
    files = [*attached.files, *([(_PASTED_NAME, dump(pasted))] if pasted else [])]
    # Workflows first, so that the pictures sent along with one find it open.
    for name, content in sorted(files, key=lambda file: not file[0].lower().endswith(".json")):
        stored = await asyncio.to_thread(bench.chat.save_file, name, content)
        conversation.attachments.append(File(stored.id, stored.name, conversation.turn))
        turn.agenda.append(open_file.order(file=stored.id))
    turn.agenda.extend(request.orders)
    bench.state["conversation"] = conversation.model_dump(mode="json")
    # A model reads the stored messages as the user's own.
    said = " ".join(
        [f"{own} [pasted text]" if printed else words, *(f"[{name}]" for name, _ in files)]
    ).strip()
    await asyncio.to_thread(bench.chat.add_message, "user", redact(said[:_LONGEST_KEPT_MESSAGE]))
    try:
        if settings := model_settings(request.settings):
            model = ChatModel(settings, Shared(turn.usage, partial(_hider, bench), partial(_show, turn)))
            turn.model = await stack.enter_async_context(contextlib.aclosing(model))
            bench.viewer = viewer_of(model)
    except NodewrightError as error:
        bench.say(error.text)
    return turn


def _show(turn: Turn, words: str) -> None:
    turn.bench.emit(ModelText(words, to_user=turn.agents[-1] not in _ASIDE))


def _hider(bench: Workbench) -> Callable[[str], str]:
    return hider(secrets_of(bench.workflow.graph) if bench.has_workflow else ())


async def _events(turn: Turn, stop: asyncio.Event) -> AsyncGenerator[Event]:
    # A Context that is used twice loses the history and keeps the last turn's failures, so each turn has its own.
    workflow = build_team(turn)
    context = Context(workflow)
    await context.store.set("state", turn.bench.state)
    memory = ChatMemoryBuffer(token_limit=10**9, tokenizer_fn=str.split)
    handler = workflow.run(
        user_msg=turn.request or "-", ctx=context, memory=memory, max_iterations=_MAX_STEPS
    )

    async def cancel_at_stop() -> None:
        await stop.wait()
        await handler.cancel_run(timeout=_STOP_SECONDS)

    watching = asyncio.create_task(cancel_at_stop())
    try:
        async for event in handler.stream_events():
            if isinstance(event, ForwardedEvent):
                yield event.event
        await handler
    except WorkflowCancelledByUser:
        await _note_stop(turn)
    finally:
        watching.cancel()
        if not handler.is_done():
            await handler.cancel_run()


async def _note_stop(turn: Turn) -> None:
    bench = turn.bench
    # A tool that was cut off may have moved the chat to another snapshot, and not yet the bench.
    current = await asyncio.to_thread(bench.chat.current)
    if bench.has_workflow and current and current.id != bench.state["snapshot"]:
        await bench.restore(current.id)
    if turn.plan:
        turn.plan.stop()
    is_changed = bench.baseline is not None and bench.baseline.id != bench.state["snapshot"]
    bench.wants_report |= is_changed
    bench.parts.insert(0, Preface(_STOPPED_AFTER_CHANGES if is_changed else _STOPPED))


async def _conclude(turn: Turn) -> Answer:
    bench = turn.bench
    turn.drop_mended_setback()
    parts = await with_landing(bench, await final_parts(bench, turn.plan))
    parts += await other_server_warning(bench)
    await asyncio.to_thread(remember_turn, bench, turn.request, parts)
    nodes = await asyncio.to_thread(nodes_in_editor, bench)
    answer = Answer(parts, bench.language, turn.agents, turn.usage, nodes)
    await asyncio.to_thread(bench.chat.add_message, "assistant", answer.plain())
    return answer
