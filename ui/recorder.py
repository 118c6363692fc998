"""Writes down what a turn showed: the user's message when it begins, and the rest when it ends.

Until then it is all in memory, so progress bars and whatever else is withdrawn never reach the store.
"""

import asyncio
import contextlib
import logging
import mimetypes
from collections.abc import AsyncIterator
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple

import chainlit as cl
from chainlit.element import Element
from chainlit.step import StepDict

from nodewright.errors import NodewrightError
from nodewright.reading import read_message
from nodewright.security.secrets import redact
from nodewright.store import ChatStore, StoredFile, TranscriptEntry
from nodewright.text import language_of, msg
from ui.markdown import escape, printable

_NOT_KEPT = msg("This answer will be missing when the chat is opened again. {cause}")
_LONGEST_KEPT_MESSAGE = 20_000

logger = logging.getLogger(__name__)


class Recorder:
    def __init__(self, chat: ChatStore) -> None:
        self.chat = chat
        self.steps: dict[str, StepDict] = {}
        self.elements: dict[str, Element] = {}

    def save(self) -> None:
        """Keep all that is still shown, in one transaction, and start afresh."""
        steps, elements, self.steps, self.elements = self.steps, self.elements, {}, {}
        attached: dict[str | None, list[dict[str, Any]]] = {step: [] for step in steps}
        for element in elements.values():
            if element.for_id in attached:
                # An upload is gone once its tab has closed.
                with contextlib.suppress(OSError):
                    attached[element.for_id].append(self._lasting(element))
        self.chat.transcript.extend(
            [TranscriptEntry(_finished(step), attached[key]) for key, step in steps.items()]
        )

    def _lasting(self, element: Element) -> dict[str, Any]:
        """An element as it is stored, with a stored file's number in place of the tab's temporary copy."""
        kept = {
            key: value
            for key, value in element.to_dict().items()
            if value is not None and key != "chainlitKey"
        }
        is_whole = isinstance(element, cl.CustomElement) or element.url
        return kept if is_whole else {**kept, "file": self._stored(element).id}

    def _stored(self, element: Element) -> StoredFile:
        name = element.name + (
            "" if Path(element.name).suffix else mimetypes.guess_extension(element.mime or "") or ""
        )
        if element.path:
            path = Path(element.path)
            return self.chat.file_at(path) or self.chat.save_file(name, path.read_bytes())
        content = element.content or b""
        return self.chat.save_file(name, content.encode() if isinstance(content, str) else content)


def _finished(step: StepDict) -> dict[str, Any]:
    """A step as it is stored: without its repeated input, and ended, or it would spin for ever."""
    kept: dict[str, Any] = {
        **step,
        "input": "",
        "streaming": False,
        "end": step.get("end") or step.get("start"),
    }
    if step["type"] == "user_message":
        # A pasted workflow is kept whole as a snapshot.
        words = step["output"]
        kept["output"] = redact(words[:_LONGEST_KEPT_MESSAGE]) + "…" * (len(words) > _LONGEST_KEPT_MESSAGE)
    return {key: value for key, value in kept.items() if value is not None}


class Running(NamedTuple):
    recorder: Recorder
    stop: asyncio.Event


_turns: dict[asyncio.Task[Any], Running] = {}
#: That of the turn which the running task belongs to. Chainlit's calls of the data layer inherit it.
current: ContextVar[Recorder | None] = ContextVar("recorder", default=None)


@contextlib.asynccontextmanager
async def recording(chat: ChatStore, message: cl.Message, stop: asyncio.Event) -> AsyncIterator[None]:
    """Record the turn that answers `message`."""
    recorder = Recorder(chat)
    if task := asyncio.current_task():
        _turns[task] = Running(recorder, stop)
        task.add_done_callback(_turns.pop)
    recorder.steps[message.id] = message.to_dict()
    if handler := cl.context.current_step:
        recorder.steps[handler.id] = handler.to_dict()
    for element in message.elements:
        element.for_id = message.id
        recorder.elements[element.id] = element
    try:
        await asyncio.to_thread(lambda: chat.offer_title(_title(message)))
        await asyncio.to_thread(recorder.save)
    except NodewrightError as error:
        # The turn needs the same store, and will tell the user.
        logger.warning("A message was not kept: %s", error.text)
    async with keeping(recorder):
        yield


@contextlib.asynccontextmanager
async def keeping(recorder: Recorder) -> AsyncIterator[None]:
    """Store all that is sent in this block."""
    token = current.set(recorder)
    try:
        yield
    finally:
        current.reset(token)
        await _save_answer(recorder)


async def _save_answer(recorder: Recorder) -> None:
    # Chainlit tells the data layer through tasks, and the last of them have not run yet.
    await asyncio.sleep(0)
    try:
        await asyncio.to_thread(recorder.save)
    except NodewrightError as error:
        language = language_of(getattr(cl.context.session, "language", None))
        await cl.Message(escape(_NOT_KEPT.format(cause=error.text).to(language))).send()


def running_turns(chat: str) -> dict[asyncio.Task[Any], Running]:
    """A turn goes on when its tab is closed or reloaded."""
    return {task: turn for task, turn in _turns.items() if turn.recorder.chat.id == chat}


def _title(message: cl.Message) -> str:
    """A chat's title. It starts with the file's name, since most chats begin with the same few words."""
    try:
        pasted, words = read_message(message.content)
    except NodewrightError:
        pasted, words = None, message.content
    names = [element.name for element in message.elements[:1]] or ["workflow.json"] * bool(pasted)
    return printable(" · ".join(filter(None, [*names, redact(words[:_LONGEST_KEPT_MESSAGE]).strip()])))
