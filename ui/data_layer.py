"""Chainlit's data layer on our own store. A thread is a chat, and a user's id is their name."""

import asyncio
from typing import Any, cast

from chainlit.data.base import BaseDataLayer
from chainlit.element import Element, ElementDict
from chainlit.step import StepDict
from chainlit.types import Feedback, PageInfo, PaginatedResponse, Pagination, ThreadDict, ThreadFilter
from chainlit.user import PersistedUser, User

from nodewright.store import Chat, ChatStore, Store
from ui import recorder
from ui.markdown import printable
from ui.stored_files import file_url

_LOOKS_FOR_NEW_CHAT, _LOOK_SECONDS = 40, 0.05
_STOP_SECONDS = 20


class StoreDataLayer(BaseDataLayer):
    """Chainlit checks that a thread is the asking user's before it calls a method that takes only an id."""

    def __init__(self, store: Store) -> None:
        self.store = store

    async def get_user(self, identifier: str) -> PersistedUser | None:
        """Nothing is kept of a user, so Chainlit goes on to `create_user` with what the login said."""
        return None

    async def create_user(self, user: User) -> PersistedUser:
        return PersistedUser(
            id=user.identifier, identifier=user.identifier, createdAt="", metadata=user.metadata
        )

    async def list_threads(
        self, pagination: Pagination, filters: ThreadFilter
    ) -> PaginatedResponse[ThreadDict]:
        user = filters.userId or ""
        chats = await asyncio.to_thread(self.store.shown_chats, user, about=filters.search or "")
        start = next((n for n, chat in enumerate(chats, 1) if chat.id == pagination.cursor), 0)
        page = chats[start : start + pagination.first]
        first, last = (page[0].id, page[-1].id) if page else (None, None)
        info = PageInfo(hasNextPage=start + len(page) < len(chats), startCursor=first, endCursor=last)
        return PaginatedResponse(pageInfo=info, data=[_thread(user, chat) for chat in page])

    async def get_thread_author(self, thread_id: str) -> str:
        found = await asyncio.to_thread(self.store.find_chat, thread_id)
        return found[0] if found else ""

    async def get_thread(self, thread_id: str) -> ThreadDict | None:
        if not (found := await asyncio.to_thread(self.store.find_chat, thread_id)):
            return None
        thread, chat = _thread(*found), self.store.chat(found[0], thread_id)
        shown = await asyncio.to_thread(chat.transcript.read)
        thread["steps"] = [cast(StepDict, item.step) for item in shown]
        thread["elements"] = [_element(chat, element) for item in shown for element in item.elements]
        return thread

    async def get_element(self, thread_id: str, element_id: str) -> ElementDict | None:
        thread = await self.get_thread(thread_id)
        return next((e for e in (thread and thread["elements"]) or () if e["id"] == element_id), None)

    async def update_thread(
        self,
        thread_id: str,
        name: str | None = None,
        user_id: str | None = None,
        metadata: dict[Any, Any] | None = None,
        tags: list[str] | None = None,
    ) -> None:
        """With a user it announces a new chat, and with only a name it renames. The rest is not kept."""
        if user_id is not None:
            await self._until_listed(user_id, thread_id)
        elif name and name.strip() and (user := await self.get_thread_author(thread_id)):
            await asyncio.to_thread(self.store.chat(user, thread_id).set_title, printable(name))

    async def _until_listed(self, user: str, chat: str) -> None:
        """The page fetches its list once this returns, while the first turn is only now writing the chat."""
        for _ in range(_LOOKS_FOR_NEW_CHAT):
            await asyncio.sleep(_LOOK_SECONDS)
            if await asyncio.to_thread(self.store.chat(user, chat).transcript.read):
                return

    async def delete_thread(self, thread_id: str) -> None:
        # A turn that went on would write the chat anew.
        if turns := recorder.running_turns(thread_id):
            for turn in turns:
                turn.cancel()
            await asyncio.wait(turns, timeout=_STOP_SECONDS)
        if user := await self.get_thread_author(thread_id):
            await asyncio.to_thread(self.store.housekeeping.delete, user, [thread_id])

    async def create_step(self, step_dict: StepDict) -> None:
        if turn := recorder.current.get():
            turn.steps[step_dict["id"]] = step_dict

    async def update_step(self, step_dict: StepDict) -> None:
        if (turn := recorder.current.get()) and step_dict["id"] in turn.steps:
            turn.steps[step_dict["id"]] = step_dict

    async def delete_step(self, step_id: str) -> None:
        if turn := recorder.current.get():
            turn.steps.pop(step_id, None)

    async def create_element(self, element: Element) -> None:
        if turn := recorder.current.get():
            turn.elements[element.id] = element

    async def delete_element(self, element_id: str, thread_id: str | None = None) -> None:
        if turn := recorder.current.get():
            turn.elements.pop(element_id, None)

    # Feedback and favourites are not offered: nobody would read them.
    async def upsert_feedback(self, feedback: Feedback) -> str:
        return ""

    async def delete_feedback(self, feedback_id: str) -> bool:
        return False

    async def get_favorite_steps(self, user_id: str) -> list[StepDict]:
        return []

    async def build_debug_url(self) -> str:
        return ""

    async def close(self) -> None:
        """The store is closed with the other services."""


def _thread(user: str, chat: Chat) -> ThreadDict:
    return ThreadDict(
        id=chat.id,
        # The sidebar groups by this date, and the last use is the one that people remember.
        createdAt=chat.updated.isoformat(),
        name=printable(chat.title),
        userId=user,
        userIdentifier=user,
        tags=None,
        metadata={},
        steps=[],
        elements=[],
    )


def _element(chat: ChatStore, kept: dict[str, Any]) -> ElementDict:
    if "file" in kept:
        kept["url"] = file_url(chat, kept.pop("file"))
    return cast(ElementDict, kept)
