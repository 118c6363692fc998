"""A chat as its page showed it, and the buttons that it offered: what it takes to resume it."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any, NamedTuple

from sqlalchemy import func, select

from nodewright.store.owner import Owner
from nodewright.store.schema import buttons, transcript


class TranscriptEntry(NamedTuple):
    """A message or a step with its attachments, in the form that the chat page uses."""

    step: dict[str, Any]
    elements: list[dict[str, Any]]


class Transcript:
    def __init__(self, owner: Owner) -> None:
        self._owner = owner

    def extend(self, items: Sequence[TranscriptEntry]) -> None:
        if not items:
            return
        with self._owner.writing() as connection:
            last = connection.scalar(select(func.max(transcript.c.id)).where(self._owner.owns(transcript)))
            rows = [
                {**_new_row(self._owner), "id": n, **item._asdict()}
                for n, item in enumerate(items, (last or 0) + 1)
            ]
            connection.execute(transcript.insert(), rows)

    def read(self) -> list[TranscriptEntry]:
        """Oldest first."""
        query = select(transcript.c.step, transcript.c.elements).where(self._owner.owns(transcript))
        with self._owner.database.reading() as connection:
            return [TranscriptEntry(*row) for row in connection.execute(query.order_by(transcript.c.id))]

    def amend(self, token: str, changes: Mapping[str, Any]) -> None:
        """Change the props of the card that has this token, as its page has done."""
        owned = self._owner.owns(transcript)
        with self._owner.database.writing() as connection:
            for id, elements in connection.execute(
                select(transcript.c.id, transcript.c.elements).where(owned)
            ).all():
                for card in (each for each in elements if each.get("props", {}).get("token") == token):
                    card["props"] |= changes
                    connection.execute(
                        transcript.update().where(owned, transcript.c.id == id).values(elements=elements)
                    )


class Buttons:
    """What each button does, as a JSON value under its token."""

    def __init__(self, owner: Owner) -> None:
        self._owner = owner

    def keep(self, meanings: Mapping[str, Any]) -> None:
        """Store what each button does. A token that is already stored is left as it is."""
        if not meanings:
            return
        known = select(buttons.c.token).where(self._owner.owns(buttons), buttons.c.token.in_(meanings))
        with self._owner.database.reading() as connection:
            if set(connection.scalars(known)) == set(meanings):
                return
        with self._owner.writing() as connection:
            if fresh := meanings.keys() - set(connection.scalars(known)):
                rows = [
                    {**_new_row(self._owner), "token": token, "meaning": meanings[token]} for token in fresh
                ]
                connection.execute(buttons.insert(), rows)

    def meaning(self, token: str) -> Any:
        query = select(buttons.c.meaning).where(self._owner.owns(buttons), buttons.c.token == token)
        with self._owner.database.reading() as connection:
            return connection.scalar(query)

    def spend(self, token: str) -> bool:
        """Mark a button as used. True for exactly one caller, across tabs and processes."""
        with self._owner.database.writing() as connection:
            gone = connection.execute(
                buttons.delete().where(self._owner.owns(buttons), buttons.c.token == token)
            )
            return bool(gone.rowcount)


def _new_row(owner: Owner) -> dict[str, Any]:
    return {"user_id": owner.user, "chat_id": owner.chat, "created": datetime.now(UTC)}
