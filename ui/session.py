"""One browser tab's side of a chat: it turns messages and buttons into turns, and shows them."""

import asyncio
import contextlib
import json
from collections.abc import Sequence
from pathlib import Path

import chainlit as cl
from chainlit.session import WebsocketSession

from agents.language import chosen_language
from agents.team import Request, run_turn
from nodewright.config.local_user import LOCAL_USER
from nodewright.errors import NodewrightError
from nodewright.security.logins import while_signed_in
from nodewright.store import ChatStore
from nodewright.text import Language, language_of, msg
from tools.canvas.server import with_editors_server
from tools.help import STARTERS
from tools.install.approval import carry_out_plan
from tools.runtime.events import Answer, Files, LanguageChosen, Part, Report
from tools.runtime.orders import Choice, Order
from tools.runtime.services import Services
from ui import buttons, experiments
from ui.answer import Audience, message_for, usage_note
from ui.editor import SILENT, links
from ui.live import LiveView
from ui.login import login_of
from ui.markdown import escape
from ui.recorder import recording

_EXPIRED = msg("That button has been used, or is too old. Please ask again.")
#: The presses whose turns have not ended: each one's chat, token and answer.
_pressed: set[tuple[str, str, str]] = set()


def user_name(user: cl.User | None) -> str:
    return user.identifier if user else LOCAL_USER


class Session:
    """Made anew for each handler call: all that lasts is in the store."""

    def __init__(self, services: Services, *, asked_at: object = None) -> None:
        """`asked_at` is the page's time of the message or click that is handled."""
        self.services = services
        self._session = cl.context.session
        self.user = user_name(self._session.user)
        self._login = login_of(self._session.token)
        self.chat: ChatStore = services.store.chat(self.user, self._session.thread_id)
        self._asked_at = asked_at if isinstance(asked_at, str) else None
        link = links.get(self._session) if isinstance(self._session, WebsocketSession) else None
        self._editor = link.for_turn(self._asked_at) if link else None
        self._stop = asyncio.Event()
        own = language_of(getattr(self._session, "language", None))
        self._browsers = self._editor.language if self._editor else own
        chosen = chosen_language(services.settings(self.user))
        self.language: Language = chosen or self.chat.get_state("language", self._browsers)

    def settings(self) -> dict[str, str]:
        saved = self.services.settings(self.user)
        return with_editors_server(saved, self._editor.origin) if self._editor else saved

    async def on_message(self, message: cl.Message) -> None:
        attached = [element for element in message.elements if element.path]
        files = [(e.name, await asyncio.to_thread(Path(str(e.path)).read_bytes)) for e in attached]
        async with recording(self.chat, message, self._stop):
            await self._turn(message.content, files=files, orders=self._starter_orders(message.content))

    def _starter_orders(self, words: str) -> Sequence[Order]:
        """Chainlit sends a starter as a message, which may be in a language that the reader lacks."""
        return next((starter.orders for starter in STARTERS if starter.label.to(self.language) == words), ())

    async def on_button(self, token: str, answer: object = None) -> None:
        """Chainlit neither shows a Stop button for an action nor cancels it, so this makes it a task of the chat's."""
        if (press := (self.chat.id, token, json.dumps(answer))) in _pressed:  # A double click.
            return
        # Only an editor's chat dates a press. It comes by HTTP, and so can overtake a new socket's `hello`.
        if self._asked_at and not self._editor:
            await cl.Message(escape(SILENT.to(self.language))).send()
            return
        pressed = buttons.press(self.chat, token, answer)
        if pressed is None:
            await cl.Message(escape(_EXPIRED.to(self.language))).send()
            return
        self._start(press, *pressed)
        if any(order.tool == carry_out_plan.name for order in pressed[1]):
            await asyncio.to_thread(self.chat.transcript.amend, token, {"isPressed": True})

    async def on_request(self, choice: Choice) -> None:
        """A click in ComfyUI's editor, such as on a node's menu."""
        label, tab = choice.label.to(self.language), self._session
        if (press := (self.chat.id, label, "")) in _pressed:
            return
        self._start(press, label, choice.orders)
        # The page lists a new chat, and offers Stop, only after this.
        if not tab.has_first_interaction:
            tab.has_first_interaction = True
            await cl.context.emitter.init_thread(label)

    def _start(self, press: tuple[str, str, str], label: str, orders: Sequence[Order]) -> None:
        _pressed.add(press)
        self._session.current_task = turn = asyncio.create_task(self._button_turn(label, orders))
        turn.add_done_callback(lambda _: _pressed.discard(press))

    async def _button_turn(self, label: str, orders: Sequence[Order]) -> None:
        await cl.context.emitter.task_start()
        try:
            async with recording(self.chat, await cl.Message(label, type="user_message").send(), self._stop):
                await self._turn(label, orders=orders)
        finally:
            await cl.context.emitter.task_end()

    async def _turn(
        self, message: str, *, files: Sequence[tuple[str, bytes]] = (), orders: Sequence[Order] = ()
    ) -> None:
        view = LiveView(Audience(self.chat, self.language))
        try:
            request = Request(
                self.user,
                self.chat.id,
                message,
                files,
                orders,
                self._browsers,
                self.settings(),
                self._editor,
                self._stop,
            )
            async with (
                while_signed_in(self._login),
                contextlib.aclosing(run_turn(self.services, request)) as events,
            ):
                async for event in events:
                    if isinstance(event, Answer):
                        await self._answer(event, view)
                    elif isinstance(event, LanguageChosen):
                        view.audience = Audience(self.chat, event.language)
                    else:
                        await view.show(event)
        except NodewrightError as error:
            await cl.Message(escape(error.text.to(view.language))).send()
        finally:
            await view.end()

    async def _answer(self, answer: Answer, view: LiveView) -> None:
        await view.withdraw_speech()
        await view.close()
        await view.withdraw_interim()
        audience = Audience(self.chat, answer.language, answer.nodes)
        messages = [await message_for(part, audience) for part in _results_first(answer.parts)]
        shown = await asyncio.to_thread(buttons.shown, self.chat)
        if any(isinstance(part, Report) for part in answer.parts):
            shown = await buttons.remove_outdated(shown)
        for message in messages:
            await message.send()
        experiments.note_shown(self.chat, experiments.experiments_in(answer.parts))
        shown += [action for message in messages for action in message.actions]
        await asyncio.to_thread(buttons.note_shown, self.chat, shown)
        await view.end()
        await cl.Message("", elements=[usage_note(answer.usage, answer.language)]).send()


def _results_first(parts: Sequence[Part]) -> list[Part]:
    """A run's result goes above the report, whose graph would push it off the screen."""
    at = next((place for place, part in enumerate(parts) if isinstance(part, Report)), len(parts))
    return [*parts[:at], *sorted(parts[at:], key=lambda part: not (isinstance(part, Files) and part.choices))]
