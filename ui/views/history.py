"""Lists of snapshots and runs, and the difference between two snapshots."""

import asyncio
from typing import Any

import chainlit as cl

from nodewright.text import msg
from tools.history.snapshots import LONGEST_NAME, Entry, Listing, SnapshotDiff
from tools.runtime.events import Report
from tools.runtime.orders import Choice
from ui import buttons
from ui.answer import Audience, message_for
from ui.markdown import printable, table
from ui.stored_files import file_url

_LABELS = {"save": msg("Save"), "cancel": msg("Cancel"), "name": msg("A name")}
_HEAD = (msg("Node"), msg("Before"), msg("After"))
_MORE = msg("… and {count} more.")
_MOST_ROWS = 60


@message_for.register
async def _listing(part: Listing, audience: Audience) -> cl.Message:
    props = {
        "rows": await asyncio.to_thread(_rows, part, audience),
        "labels": {key: label.to(audience.language) for key, label in _LABELS.items()},
        "locale": audience.language,
        "longestName": LONGEST_NAME,
    }
    element = cl.CustomElement(name="History", props=props)
    return cl.Message(audience.words(part.words), elements=[element], actions=audience.actions(part.choices))


def _rows(part: Listing, audience: Audience) -> list[dict[str, Any]]:
    # One write for all of the list's buttons.
    choices = [choice for entry in part.entries for choice in (*entry.choices, entry.naming) if choice]
    tokens = dict(
        zip(map(id, choices), buttons.tokens(audience.chat, choices, audience.language), strict=True)
    )

    def button(choice: Choice) -> dict[str, str]:
        return {"label": choice.label.to(audience.language), "token": tokens[id(choice)]}

    def row(entry: Entry) -> dict[str, Any]:
        return {
            "title": printable(entry.title.to(audience.language)),
            "facts": printable(entry.facts.to(audience.language)),
            "created": entry.created.isoformat(),
            "isCurrent": entry.is_current,
            "picture": entry.picture and file_url(audience.chat, entry.picture.id),
            "buttons": [button(choice) for choice in entry.choices],
            "naming": entry.naming and {**button(entry.naming), "name": printable(entry.name)},
        }

    return [row(entry) for entry in part.entries]


@message_for.register
async def _difference(part: SnapshotDiff, audience: Audience) -> cl.Message:
    language = audience.language
    rows = [
        [
            f"{c.title} #{c.node}" + (f" · {c.input}" if c.input else ""),
            c.before.to(language),
            c.after.to(language),
        ]
        for c in part.changes[:_MOST_ROWS]
    ]
    sections = [f"**{audience.words(part.words)}**"]
    sections += [table([cell.to(language) for cell in _HEAD], rows, audience.nodes)] if rows else []
    sections += [audience.words(_MORE.format(count=more))] if (more := len(part.changes) - len(rows)) else []
    # The graph is drawn as in any report, with the changes marked.
    changes = [(change, part.words) for change in part.changes]
    report = Report(part.words, changes, (), {}, False, part.after, "snapshot.json", part.choices)
    message = await message_for(report, audience)
    message.content = "\n\n".join(sections)
    message.elements = [e for e in message.elements if rows and isinstance(e, cl.CustomElement)]
    return message
