"""Chats with their snapshots, messages, runs and files, in SQLite or PostgreSQL."""

from nodewright.store.chat import ChatStore, NotFound
from nodewright.store.preferences import Preferences
from nodewright.store.records import Chat, Message, Run, Snapshot, StoredFile
from nodewright.store.store import Store
from nodewright.store.transcript import Shown

__all__ = [
    "Chat",
    "ChatStore",
    "Message",
    "NotFound",
    "Preferences",
    "Run",
    "Shown",
    "Snapshot",
    "Store",
    "StoredFile",
]
