"""Opens the database, and hands out views of it that each see one user's rows only."""

import os
from pathlib import Path
from typing import Self

from sqlalchemy import URL, select

from nodewright.errors import StoreError
from nodewright.home import config_table, home
from nodewright.store.chat import ChatStore
from nodewright.store.database import WAIT_SECONDS, Database
from nodewright.store.migrations import upgrade
from nodewright.store.owner import Owner
from nodewright.store.preferences import Preferences
from nodewright.store.records import Chat
from nodewright.store.schema import chats

DATABASE_NAME = "nodewright.db"
FILES_FOLDER = "files"


class Store:
    """One may be shared by threads, and several programs may open the same database."""

    def __init__(self, database: Database, files_folder: Path) -> None:
        self._database = database
        self._files_folder = files_folder

    @classmethod
    def open(cls, url: str | None = None, *, wait_seconds: float = WAIT_SECONDS) -> Self:
        """`url`, else `NODEWRIGHT_DATABASE_URL`, else `url` in the config's `[store]`, else SQLite."""
        chosen = url or os.environ.get("NODEWRIGHT_DATABASE_URL") or config_table("store").get("url")
        default = URL.create("sqlite", database=str(home() / DATABASE_NAME))
        database = Database(chosen or default, wait_seconds=wait_seconds)
        try:
            upgrade(database)
        except StoreError:
            database.close()
            raise
        return cls(database, home() / FILES_FOLDER)

    def close(self) -> None:
        self._database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def chat(self, user: str, chat: str) -> ChatStore:
        """The chat comes to exist with the first thing that is written to it."""
        return ChatStore(Owner(self._database, user, chat), self._files_folder)

    def chats(self, user: str) -> list[Chat]:
        """The one written to last comes first."""
        query = select(chats.c.chat_id, chats.c.title, chats.c.created, chats.c.updated)
        with self._database.reading() as connection:
            rows = connection.execute(query.where(chats.c.user_id == user).order_by(chats.c.updated.desc()))
            return [Chat(*row) for row in rows]

    def preferences(self, user: str) -> Preferences:
        return Preferences(self._database, user)
