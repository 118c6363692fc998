"""Turns an MCP client's handles into chats, and the agents' answers into results."""

import asyncio
import contextlib
import hashlib
import re
import uuid
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from mcp.server.lowlevel.server import request_ctx

from agents.team import Request, run_turn
from mcp_server.results import Checked, OfferRow, ProblemRow, ToolResult
from nodewright.config.local_user import LOCAL_USER
from nodewright.errors import InputError
from nodewright.reading import read_bytes, read_file
from nodewright.security.logins import Login, while_signed_in
from nodewright.store import ChatStore, NotFound
from nodewright.text import msg
from tools.runtime.events import Answer, Report, Working
from tools.runtime.orders import Choice, Order
from tools.runtime.services import Services
from tools.runtime.workbench import Workbench

#: Where a request's scope has its Login.
LOGIN = "nodewright.login"
_HANDLE = re.compile(r"wf-([0-9a-f]{12})-(\d{1,9})")
_OFFERS = "mcp_offers"
# Marks a chat as its account's alone. The first release kept every client's under `local`, unmarked.
_IS_PRIVATE = "mcp_is_private"
_OFFERS_KEPT, _MOST_PROBLEMS = 100, 50

_NO_HANDLE = msg("There is no workflow {handle}. Pass the file's path again.")
_NO_PATHS = msg("This server is shared, so it reads and writes no paths. Pass the workflow's JSON.")
_ONLY_LOCAL = msg(
    "Only the account local may use paths, unless the server is started with --as-local. Pass the workflow's JSON."
)
_NO_OFFER = msg("That workflow has no offer {id}.")

Reporter = Callable[[Working], Awaitable[None]]


@dataclass(frozen=True)
class FinishedTurn:
    answer: Answer
    bench: Workbench


def _login() -> Login | None:
    """That of the HTTP request which made the running call."""
    call = request_ctx.get(None)
    return call.request.scope.get(LOGIN) if call and call.request else None


class Desk:
    def __init__(self, services: Services, *, uses_paths: bool, as_local: bool) -> None:
        self.services = services
        self._uses_paths = uses_paths
        self._as_local = as_local
        # Between a handle's checkout and its turn, no other call may move that chat.
        self._locks: dict[str, asyncio.Lock] = {}

    def _caller(self) -> str:
        return login.user if (login := _login()) and not self._as_local else LOCAL_USER

    def path(self, name: str) -> Path:
        if not self._uses_paths:
            raise InputError(_NO_PATHS)
        # The data folder has every account's pictures, with their workflows.
        if self._caller() != LOCAL_USER:
            raise InputError(_ONLY_LOCAL)
        return Path(name).expanduser()

    async def bench(self, chat: str | None = None) -> Workbench:
        url = self.services.settings(LOCAL_USER).get("comfyui_url") or None
        return await Workbench.open(
            self.services, self._caller(), chat or f"mcp-{uuid.uuid4().hex[:12]}", server_url=url
        )

    async def begin(self) -> Workbench:
        """A new chat, whose handles may be given out."""
        bench = await self.bench()
        await asyncio.to_thread(bench.chat.set_state, _IS_PRIVATE, True)
        return bench

    def _chat_of(self, handle: re.Match[str]) -> ChatStore:
        """Nobody recorded who made a handle of the first release, so whoever has it gets a copy of its chat."""
        store, name = self.services.store, f"mcp-{handle[1]}"
        own, earlier = store.chat(self._caller(), name), store.chat(LOCAL_USER, name)
        if not own.current() and not earlier.get_state(_IS_PRIVATE):
            store.housekeeping.copy(LOCAL_USER, name, to=self._caller())
        return own

    async def open(self, workflow: str | None) -> Workbench:
        """Open a chat from a handle, a path or JSON. With none of them, the chat has no workflow."""
        if handle := _HANDLE.fullmatch((workflow or "").strip()):
            try:
                await asyncio.to_thread(lambda: self._chat_of(handle).checkout(int(handle[2])))
            except NotFound:
                raise InputError(_NO_HANDLE.format(handle=handle[0])) from None
            return await self.bench(f"mcp-{handle[1]}")
        bench = await self.begin()
        if workflow and workflow.lstrip().startswith("{"):
            await bench.adopt(
                await asyncio.to_thread(read_bytes, workflow.encode(errors="replace")), "workflow.json"
            )
        elif workflow:
            path = self.path(workflow)
            await bench.adopt(await asyncio.to_thread(read_file, path), path.name)
        return bench

    async def turn(
        self, workflow: str | None, *orders: Order, message: str = "", on_progress: Reporter | None = None
    ) -> FinishedTurn:
        handle = _HANDLE.fullmatch((workflow or "").strip())
        async with self._locks.setdefault(handle[1], asyncio.Lock()) if handle else contextlib.nullcontext():
            chat = (await self.open(workflow)).chat_id
            request = Request(
                self._caller(), chat, message, orders=orders, settings=self.services.settings(LOCAL_USER)
            )
            async with (
                while_signed_in(_login()),
                contextlib.aclosing(run_turn(self.services, request)) as events,
            ):
                async for event in events:
                    if isinstance(event, Working) and on_progress:
                        await on_progress(event)
                    elif isinstance(event, Answer):
                        answer = event
            return FinishedTurn(answer, await self.bench(chat))

    def offered(self, workflow: str, offer: str) -> list[Order]:
        handle = _HANDLE.fullmatch(workflow.strip())
        offers = self._chat_of(handle).get_state(_OFFERS, {}) if handle else {}
        if offer not in offers:
            raise InputError(_NO_OFFER.format(id=offer))
        return [Order(**order) for order in offers[offer]]


def handle_of(bench: Workbench) -> str | None:
    return (
        f"wf-{bench.chat_id.removeprefix('mcp-')}-{bench.state['snapshot']}" if bench.has_workflow else None
    )


def outcome(finished: FinishedTurn) -> dict[str, Any]:
    """The fields of a ToolResult."""
    answer, bench = finished.answer, finished.bench
    # A report's own buttons are tools here.
    choices = [
        c for part in answer.parts if not isinstance(part, Report) for c in getattr(part, "choices", ())
    ]
    offers = _offers(bench, choices) if bench.has_workflow else []
    return dict(ToolResult(workflow=handle_of(bench), message=answer.plain(), offers=offers))


def _offers(bench: Workbench, choices: Sequence[Choice]) -> list[OfferRow]:
    """The client is a model, so no offer carries consent: it cannot pay, install or swap a model file."""
    kept, offers = bench.chat.get_state(_OFFERS, {}), []
    for choice in choices:
        orders = [asdict(replace(order, consented=False)) for order in choice.orders]
        offers.append(
            OfferRow(id=hashlib.sha256(repr(orders).encode()).hexdigest()[:8], label=choice.label.en)
        )
        kept[offers[-1].id] = orders
    if offers:
        bench.chat.set_state(_OFFERS, dict(list(kept.items())[-_OFFERS_KEPT:]))
    return offers


async def checked(finished: FinishedTurn) -> Checked:
    problems = await finished.bench.problems()
    listed = [
        ProblemRow(code=p.code, severity=p.severity, node=p.node, input=p.input, message=p.message.en)
        for p in problems[:_MOST_PROBLEMS]
    ]
    return Checked(**outcome(finished), ok=all(p.severity != "error" for p in problems), problems=listed)
