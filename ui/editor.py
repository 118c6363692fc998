"""The server's end of the line to ComfyUI's editor. It runs over the tab's socket, through public/bridge.js."""

import asyncio
import copy
import json
import secrets
import weakref
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, cast

from chainlit.session import WebsocketSession
from pydantic import ValidationError

from nodewright.text import Language, msg
from tools.runtime.editor import Canvas, EditorError

PROTOCOL = 1
_PATIENCE_SECONDS, _LONGEST_CAUSE = 30, 200

SILENT = msg("ComfyUI's page did not answer. See that it is still open, and reload it if need be.")
_FAILED = msg("ComfyUI's page could not do that: {cause}")
_UNREADABLE = msg("ComfyUI's page sent something that is no workflow.")

#: The tabs whose editor has said hello.
links: weakref.WeakKeyDictionary[WebsocketSession, "EditorLink"] = weakref.WeakKeyDictionary()


async def post(tab: WebsocketSession, kind: str, /, **fields: Any) -> None:
    # Chainlit types it as giving nothing.
    emit = cast("Callable[[str, object], Awaitable[None]]", tab.emit)
    await emit("window_message", {"nodewright": PROTOCOL, "type": kind, **fields})


class EditorLink:
    def __init__(self, tab: WebsocketSession, origin: str, language: Language) -> None:
        self._tab = weakref.ref(tab)
        self.origin, self.language = origin, language
        self._awaited: dict[str, asyncio.Future[dict[str, Any]]] = {}
        self._asked_at: str | None = None

    def for_turn(self, asked_at: str | None) -> "EditorLink":
        """The same line, for a turn that was asked for at this time by the browser's clock."""
        link = copy.copy(self)
        link._asked_at = asked_at
        return link

    async def as_asked(self) -> Canvas:
        return _present(await self._ask("read", at=self._asked_at))

    async def read(self) -> Canvas:
        return _present(await self._ask("read"))

    async def switch_to(self, tab: str) -> Canvas | None:
        return await self._ask("read", tab=tab)

    async def write(self, over: Canvas, document: dict[str, Any], marks: Sequence[str]) -> Canvas | None:
        return await self._ask(
            "write", tab=over.tab, stamp=over.stamp, document=_for_page(document), marks=marks
        )

    async def open(self, name: str, document: dict[str, Any]) -> Canvas:
        return _present(await self._ask("open", name=name, document=_for_page(document)))

    def take_reply(self, reply: dict[str, Any]) -> None:
        if (awaited := self._awaited.get(str(reply.get("id")))) and not awaited.done():
            awaited.set_result(reply)

    async def _ask(self, kind: str, **fields: Any) -> Canvas | None:
        if (tab := self._tab()) is None:
            raise EditorError(SILENT)
        self._awaited[key := secrets.token_hex(8)] = awaited = asyncio.get_running_loop().create_future()
        try:
            await post(tab, kind, id=key, **fields)
            reply = await asyncio.wait_for(awaited, _PATIENCE_SECONDS)
            if cause := reply.get("error"):
                raise EditorError(_FAILED.format(cause=str(cause)[:_LONGEST_CAUSE]))
            return None if reply.get("result") is None else Canvas.model_validate(reply["result"])
        except TimeoutError:
            raise EditorError(SILENT) from None
        except ValidationError:
            raise EditorError(_UNREADABLE) from None
        finally:
            del self._awaited[key]


def _present(canvas: Canvas | None) -> Canvas:
    if canvas is None:
        raise EditorError(_UNREADABLE)
    return canvas


def _for_page(document: dict[str, Any]) -> Any:
    """A file may hold NaN, which a browser's JSON does not, and null links, which older editors fail on."""
    if isinstance(wires := document.get("links"), list):
        document = {**document, "links": list(filter(None, wires))}
    return json.loads(json.dumps(document), parse_constant=lambda _: None)
