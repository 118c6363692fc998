"""What chats take on disk, and copying and deleting them. Nothing else in the store deletes a user's work."""

import contextlib
from collections import Counter, defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from sqlalchemy import Connection, Table, func, select

from nodewright.store import files, schema
from nodewright.store.database import Database
from nodewright.store.owner import Owner

# Each comes after those that it refers to.
_CHAT_TABLES = [table for table in schema.metadata.sorted_tables if table is not schema.preferences]


@dataclass(frozen=True)
class ChatUsage:
    snapshots: int
    runs: int
    #: Of its files, some of which other chats may hold too.
    file_bytes: int


class Housekeeping:
    def __init__(self, database: Database, files_folder: Path) -> None:
        self._database = database
        self.files_folder = files_folder

    @property
    def place(self) -> str:
        """The database's file, or its address without the password."""
        return self._database.place

    def database_bytes(self) -> int:
        with self._database.reading() as connection:
            if connection.dialect.name == "postgresql":
                return int(connection.scalar(select(func.pg_database_size(func.current_database()))) or 0)
            pages, size = (
                connection.exec_driver_sql(f"PRAGMA {n}").scalar_one() for n in ("page_count", "page_size")
            )
            return int(pages * size)

    def holdings(self, user: str) -> defaultdict[str, ChatUsage]:
        """By chat."""
        with self._database.reading() as connection:
            snapshots, runs = (_counts(connection, table, user) for table in (schema.snapshots, schema.runs))
            held: Counter[str] = Counter()
            for holders, size in self._contents(connection).values():
                held.update({chat: size for owner, chat in holders if owner == user})
        found = {
            chat: ChatUsage(snapshots[chat], runs[chat], held[chat]) for chat in {*snapshots, *runs, *held}
        }
        return defaultdict(lambda: ChatUsage(0, 0, 0), found)

    def bytes_freed_by(self, user: str, chats: Collection[str]) -> int:
        """The size of the files that only these chats hold."""
        with self._database.reading() as connection:
            return sum(self._held_only_by(connection, user, chats).values())

    def copy(self, user: str, chat: str, *, to: str) -> None:
        """Give another user the chat under the same id, unless they have one. The files on disk are shared."""
        giver, taker = Owner(self._database, user, chat), Owner(self._database, to, chat)
        with self._database.writing() as connection:
            if connection.execute(select(schema.chats).where(taker.owns(schema.chats))).first():
                return
            for table in _CHAT_TABLES:
                rows = connection.execute(select(table).where(giver.owns(table)).order_by(*table.primary_key))
                for row in rows.mappings().all():
                    connection.execute(table.insert().values({**row, "user_id": to}))

    def delete(self, user: str, chats: Collection[str]) -> None:
        """With all their rows, and each file that no other chat holds. The user's preferences stay."""
        with self._database.reading() as connection:
            paths = self._held_only_by(connection, user, chats)
        for chat in chats:
            self._delete_rows(Owner(self._database, user, chat))
        self._delete_unheld(paths)
        self._tidy("PRAGMA wal_checkpoint(TRUNCATE)")

    def shrink(self) -> None:
        """Give SQLite's free pages back to the disk. PostgreSQL reuses its own."""
        self._tidy("VACUUM", "PRAGMA wal_checkpoint(TRUNCATE)")

    def _delete_rows(self, owner: Owner) -> None:
        with owner.writing() as connection:
            for table in reversed(_CHAT_TABLES):
                connection.execute(table.delete().where(owner.owns(table)))

    def _delete_unheld(self, paths: Collection[Path]) -> None:
        """Delete the files that no chat refers to, under a lock so that none gains a reference meanwhile."""
        with self._database.writing() as connection:
            if connection.dialect.name == "postgresql":
                connection.exec_driver_sql("LOCK TABLE files IN SHARE MODE")
            for path in set(paths) - self._contents(connection).keys():
                # Windows keeps a file that a viewer has open.
                with contextlib.suppress(OSError):
                    path.unlink()

    def _tidy(self, *statements: str) -> None:
        with self._database.reading() as connection:
            for statement in statements if connection.dialect.name == "sqlite" else ():
                connection.exec_driver_sql(statement)

    def _held_only_by(self, connection: Connection, user: str, chats: Collection[str]) -> dict[Path, int]:
        going = {(user, chat) for chat in chats}
        return {
            path: size for path, (holders, size) in self._contents(connection).items() if holders <= going
        }

    def _contents(self, connection: Connection) -> dict[Path, tuple[set[tuple[str, str]], int]]:
        """Each file on disk, with the chats that hold it, and its size."""
        found: dict[Path, tuple[set[tuple[str, str]], int]] = {}
        for row in connection.execute(select(schema.files)):
            path = files.path_of(self.files_folder, row.sha256, row.name)
            found.setdefault(path, (set(), row.size))[0].add((row.user_id, row.chat_id))
        return found


def _counts(connection: Connection, table: Table, user: str) -> Counter[str]:
    query = select(table.c.chat_id, func.count()).where(table.c.user_id == user).group_by(table.c.chat_id)
    return Counter({row[0]: row[1] for row in connection.execute(query)})
