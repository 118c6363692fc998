"""What the server does with each message from ComfyUI's editor."""

import asyncio
import logging
from collections import deque
from contextlib import suppress
from weakref import WeakKeyDictionary

from chainlit.context import init_ws_context
from chainlit.session import WebsocketSession
from pydantic import ValidationError

from nodewright.errors import NodewrightError
from nodewright.security.pairing import is_paired
from nodewright.text import language_of
from tools.canvas.count import count_problems
from tools.canvas.requests import choice_for
from tools.runtime.editor import Canvas
from tools.runtime.services import Services
from ui.editor import PROTOCOL, EditorLink, links, post
from ui.session import Session, user_name

logger = logging.getLogger(__name__)

#: Each tab's canvas that is being counted, or the latest that came meanwhile.
_to_count: WeakKeyDictionary[WebsocketSession, Canvas] = WeakKeyDictionary()
#: The user and time of the latest requests. An editor repeats one, to a new socket too, until it hears `taken`.
_taken: deque[tuple[str, str]] = deque(maxlen=100)


async def on_editor_message(services: Services, tab: WebsocketSession, message: object) -> None:
    if not isinstance(message, dict) or message.get("nodewright") != PROTOCOL:
        return
    init_ws_context(tab)
    origin, link = str(message.get("origin")), links.get(tab)
    # An editor that was unpaired may still take its leave.
    if not is_paired(user_name(tab.user), origin) and message.get("type") != "goodbye":
        return
    match message.get("type"):
        case "hello":
            # The link outlives a reconnect, since a running turn waits on it.
            links[tab] = link = link or EditorLink(tab, origin, "en")
            link.language = language_of(str(message.get("language")))
            await post(tab, "welcome", chat=tab.thread_id)
        case "goodbye":
            links.pop(tab, None)
        case "reply" if link:
            link.take_reply(message)
        case "changed" if link:
            with suppress(ValidationError):
                await _count_latest(Session(services), tab, Canvas.model_validate(message))
        case "request" if link:
            await _take_request(Session(services, asked_at=message.get("at")), tab, message)


async def _take_request(session: Session, tab: WebsocketSession, request: dict[str, object]) -> None:
    key = session.user, str(request.get("at"))
    if key not in _taken and (choice := choice_for(request)):
        _taken.append(key)
        await session.on_request(choice)
    await post(tab, "taken", at=request.get("at"))


async def _count_latest(session: Session, tab: WebsocketSession, canvas: Canvas) -> None:
    """One count at a time, skipping the canvases that are out of date before their turn."""
    is_counting, _to_count[tab] = tab in _to_count, canvas
    if is_counting:
        return
    try:
        await _count(session, tab, canvas)
        while _to_count[tab] is not canvas:
            await _count(session, tab, canvas := _to_count[tab])
    finally:
        del _to_count[tab]


async def _count(session: Session, tab: WebsocketSession, canvas: Canvas) -> None:
    try:
        settings = await asyncio.to_thread(session.settings)
        connection = session.services.connection(settings.get("comfyui_url") or None)
        found = await count_problems(connection, session.chat, canvas)
    except NodewrightError as error:
        logger.info("The canvas was not counted: %s", error.text)
        return
    await post(tab, "count", tab=canvas.tab, errors=found["error"], warnings=found["warning"])
