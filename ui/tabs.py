"""The socket of a browser tab: what it is sent each time that it connects, and when it is no longer heard.

Chainlit has no hook for a reconnect or for the end of a login, so its socket handlers are wrapped here.
"""

import asyncio
import inspect
import uuid
from collections.abc import Awaitable, Callable, Coroutine, Mapping, Sequence
from typing import Any
from weakref import WeakKeyDictionary, WeakSet

import chainlit as cl
from chainlit.context import init_ws_context
from chainlit.session import WebsocketSession

from nodewright.security.logins import Login
from nodewright.store import ChatStore
from nodewright.text import msg
from tools.runtime.services import Services
from ui import buttons, experiments, settings
from ui.answer import Audience
from ui.data_layer import StoreDataLayer
from ui.editor import post
from ui.editor_messages import on_editor_message
from ui.login import has_logins, login_of
from ui.markdown import escape, printable
from ui.mirror import mirror
from ui.recorder import Recorder, Running, keeping, running_turns
from ui.session import Session

Handler = Callable[..., Awaitable[Any]]

_FILE_LOST = msg(
    "An attachment did not arrive, so nothing was done. Attach it again: "
    "one that was added in another chat, or before a restart, is not kept."
)


class Tabs:
    def __init__(self, services: Services, layer: StoreDataLayer) -> None:
        self._services, self._layer = services, layer
        self._have_panel: WeakSet[WebsocketSession] = WeakSet()
        self._followers: WeakKeyDictionary[WebsocketSession, asyncio.Task[None]] = WeakKeyDictionary()
        self._watchers: dict[str, asyncio.Task[None]] = {}
        # The event loop keeps no strong reference to a task.
        self._tasks: set[asyncio.Task[None]] = set()

    def install(self) -> None:
        import chainlit.socket  # noqa: F401 (it registers the handlers)
        from chainlit.server import sio

        ours: dict[str, Handler] = {
            "connection_successful": self._on_connected,
            "client_message": self._on_message,
            "chat_settings_edit": self._on_settings_edit,
            "stop": self._on_stop,
            "window_message": self._on_window_message,
        }
        for event, handler in list(sio.handlers["/"].items()):
            # `chainlit run -w` loads the app again into a server that is running already.
            chainlits = inspect.unwrap(handler)
            if event == "disconnect":
                sio.on(event, self._ending_the_watch(chainlits))
            elif event == "connect":
                sio.on(event, _hiding_others_chats(chainlits))
            else:
                sio.on(event, _if_signed_in(chainlits, ours.get(event)))

    def _ending_the_watch(self, chainlits: Handler) -> Handler:
        async def handler(sid: str, *_: object) -> None:
            if watcher := self._watchers.pop(sid, None):
                watcher.cancel()
            await chainlits(sid)

        handler.__wrapped__ = chainlits  # type: ignore[attr-defined]
        return handler

    async def _on_connected(self, chainlits: Handler, tab: WebsocketSession) -> None:
        """Whatever was sent to an earlier socket of this tab may be lost, so it is all sent again."""
        sid = tab.socket_id
        if login := login_of(tab.token):
            self._watchers[sid] = self._spawn(self._close_at_end(login, sid))
        await post(tab, "connected", chat=tab.thread_id)
        await chainlits(sid)
        session = Session(self._services)
        if tab.has_first_interaction:
            await self._catch_up(tab, session.chat)
        if tab not in self._have_panel:
            await settings.send_panel(self._services, session.user, session.language)

    async def _close_at_end(self, login: Login, sid: str) -> None:
        await login.wait_for_end()
        del self._watchers[sid]
        await _send_to_login(sid)

    async def _catch_up(self, tab: WebsocketSession, chat: ChatStore) -> None:
        emitter = cl.context.emitter
        # The page shows Stop only after this.
        await emitter.emit("first_interaction", {"interaction": "resume", "thread_id": chat.id})
        if turns := running_turns(chat.id):
            await emitter.task_start()
            if earlier := self._followers.get(tab):
                earlier.cancel()
            self._followers[tab] = self._spawn(self._follow(turns, chat))
            return
        await (self._show_stored(chat) if tab.restored else _show_buttons(chat))
        if killed := experiments.unshown(chat):
            async with keeping(Recorder(chat)):
                await experiments.show_stopped(Audience(chat, Session(self._services).language), killed)

    async def _follow(self, turns: Mapping[asyncio.Task[Any], Running], chat: ChatStore) -> None:
        """Show the rest of turns that began before this socket did."""
        standing, stored = await _show_buttons(chat), await self._layer.get_thread(chat.id)
        recorders = [turn.recorder for turn in turns.values()]
        drawing = stored and self._spawn(mirror(chat, stored, recorders))
        try:
            await asyncio.wait(turns)
        finally:
            if drawing:
                drawing.cancel()
        await self._show_stored(chat, replacing=standing)
        await cl.context.emitter.task_end()

    async def _show_stored(self, chat: ChatStore, *, replacing: Sequence[cl.Action] = ()) -> None:
        if thread := await self._layer.get_thread(chat.id):
            await cl.context.emitter.resume_thread(thread)
            await _show_buttons(chat, replacing=replacing)

    async def _on_message(self, chainlits: Handler, tab: WebsocketSession, payload: dict[str, Any]) -> None:
        emitter = init_ws_context(tab).emitter
        files = [tab.files.get(file["id"]) for file in payload.get("fileReferences") or ()]
        if not all(files):  # Chainlit would pass the message on without them.
            await cl.Message(escape(_FILE_LOST.to(Session(self._services).language))).send()
            return
        if files and files[0] and not (payload["message"]["output"] or tab.has_first_interaction):
            # The page lists a new chat, and offers Stop, on its first words. A file alone has none.
            tab.has_first_interaction = True
            self._spawn(emitter.init_thread(printable(files[0]["name"])))
        # Chainlit puts its own time in place of the page's.
        message = payload["message"]
        message["metadata"] = {**(message.get("metadata") or {}), "at": message.get("createdAt")}
        await chainlits(tab.socket_id, payload)

    async def _on_stop(self, _: Handler, tab: WebsocketSession) -> None:
        """Chainlit would cancel the turn, which could then not tell what it had changed."""
        if turns := running_turns(tab.thread_id):
            # The page has just taken itself for idle, and the answer is still to come.
            await init_ws_context(tab).emitter.task_start()
        elif tab.current_task:
            tab.current_task.cancel()
        for turn in turns.values():
            turn.stop.set()

    async def _on_settings_edit(self, _: Handler, tab: WebsocketSession, __: object) -> None:
        """The panel has arrived, and sending it again would wipe what is being typed."""
        self._have_panel.add(tab)

    async def _on_window_message(self, _: Handler, tab: WebsocketSession, message: object = None) -> None:
        await on_editor_message(self._services, tab, message)

    def _spawn(self, work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(self._tasks.discard)
        return task


def _hiding_others_chats(chainlits: Handler) -> Handler:
    """Another account's chat is one that is not found. The page takes a refusal for a server that is down."""

    async def handler(sid: str, environ: object, auth: dict[str, Any]) -> Any:
        try:
            return await chainlits(sid, environ, auth)
        except ConnectionRefusedError:
            return await chainlits(sid, environ, {**auth, "threadId": str(uuid.uuid4())})

    handler.__wrapped__ = chainlits  # type: ignore[attr-defined]
    return handler


def _if_signed_in(chainlits: Handler, ours: Handler | None) -> Handler:
    async def handler(sid: str, *arguments: object) -> Any:
        if (tab := WebsocketSession.get(sid)) is None:
            return None
        if has_logins() and login_of(tab.token) is None:
            return await _send_to_login(sid)
        return await (ours(chainlits, tab, *arguments) if ours else chainlits(sid, *arguments))

    handler.__wrapped__ = chainlits  # type: ignore[attr-defined]
    return handler


async def _send_to_login(sid: str) -> None:
    from chainlit.server import sio

    if tab := WebsocketSession.get(sid):
        tab.to_clear = True
    await sio.emit("reload", {}, to=sid)
    await sio.disconnect(sid)


async def _show_buttons(chat: ChatStore, *, replacing: Sequence[cl.Action] = ()) -> list[cl.Action]:
    standing = await asyncio.to_thread(buttons.shown, chat)
    # A page that only lost its connection still has them.
    for action in [*replacing, *standing]:
        await action.remove()
    for action in standing:
        await action.send(str(action.forId))
    return standing
