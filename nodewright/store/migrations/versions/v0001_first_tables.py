"""The first tables. Like every released migration, this file never changes."""

from typing import Any

from alembic import op
from sqlalchemy import (
    BigInteger,
    Column,
    DateTime,
    Double,
    ForeignKeyConstraint,
    Integer,
    PrimaryKeyConstraint,
    Text,
)

revision = "0001"
down_revision = None

_OWNER = ("user_id", "chat_id")
_NUMBERED = (*_OWNER, "id")


def upgrade() -> None:
    _create("chats", {"updated": DateTime, "title": Text, "current_snapshot_id?": Integer}, key=_OWNER)
    _create(
        "snapshots",
        {"parent_id?": "snapshots", "label": Text, "name?": Text, "file_name": Text, "document": Text},
    )
    _create("messages", {"role": Text, "content": Text})
    _create("states", {"key": Text, "value": Text}, key=(*_OWNER, "key"))
    _create("transcript", {"step": Text, "elements": Text})
    _create("buttons", {"token": Text, "meaning": Text}, key=(*_OWNER, "token"))
    _create("files", {"name": Text, "size": BigInteger, "sha256": Text})
    _create(
        "runs",
        {
            "snapshot_id?": "snapshots",
            **dict.fromkeys(("prompt", "seeds", "server", "job_id?", "status", "outputs", "error"), Text),
            "seconds?": Double,
            "environment": Text,
        },
    )
    _create("preferences", {"kind": Text, "key": Text, "value": Text}, key=("user_id", "kind", "key"))
    _create(
        "experiments",
        {"snapshot_id": "snapshots", "parent_id?": "experiments", "name": Text, "plan": Text, "status": Text},
    )
    _create(
        "cells",
        {
            "experiment_id": "experiments",
            "snapshot_id": "snapshots",
            "run_id?": "runs",
            **dict.fromkeys(("settings", "status", "server?", "job_id?"), Text),
        },
    )
    _create(
        "judgements",
        {"run_id": "runs", "other_run_id?": "runs", "judge": Text, "measure": Text, "value": Text},
    )


def _create(table: str, columns: dict[str, Any], *, key: tuple[str, ...] = _NUMBERED) -> None:
    """A name that ends in ? may be null. A table's name in place of a type refers to a row of it."""
    common = {
        "user_id": Text,
        "chat_id": Text,
        **({"id": Integer} if "id" in key else {}),
        "created": DateTime,
    }
    items: list[Any] = [PrimaryKeyConstraint(*key)]
    if table not in ("chats", "preferences"):
        items.append(ForeignKeyConstraint(_OWNER, [f"chats.{column}" for column in _OWNER]))
    for marked, kind in (common | columns).items():
        name, refers = marked.removesuffix("?"), isinstance(kind, str)
        items.append(Column(name, Integer if refers else kind, nullable=name != marked, autoincrement=False))
        if refers:
            items.append(ForeignKeyConstraint((*_OWNER, name), [f"{kind}.{column}" for column in _NUMBERED]))
    op.create_table(table, *items)
