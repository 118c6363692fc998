"""The list of what a workflow lacks, and how its installs went."""

import asyncio
from typing import Any

import chainlit as cl

from nodewright.installing.items import Need
from nodewright.text import Text
from tools.installing import Installed
from tools.missing import Missing, facts_of
from ui import buttons
from ui.answer import Audience, message_for
from ui.markdown import printable

_LABELS = {"install": Text("Install", "安装"), "copy": Text("Copy", "复制"), "link": Text("Link", "链接")}


@message_for.register
async def _missing(part: Missing, audience: Audience) -> cl.Message:
    choices = [part.choice_for(need) for need in part.installable]
    tokens = iter(await asyncio.to_thread(buttons.tokens, audience.chat, choices, audience.language))
    rows = [{**_row(need, audience), "token": next(tokens) if need.install else None} for need in part.needs]
    return cl.Message(
        audience.words(part.words),
        elements=[_element(rows, audience)],
        actions=audience.actions(part.overall),
    )


@message_for.register
async def _installed(part: Installed, audience: Audience) -> cl.Message:
    needs = [Need(name=each.name, commands=tuple(each.commands)) for each in part.outcomes if each.commands]
    rows = [{**_row(need, audience), "facts": ""} for need in needs]
    words = "\n\n".join(audience.words(outcome.words) for outcome in part.outcomes)
    return cl.Message(words, elements=[_element(rows, audience)] if rows else [])


def _element(rows: list[dict[str, Any]], audience: Audience) -> cl.CustomElement:
    labels = {key: label.to(audience.language) for key, label in _LABELS.items()}
    return cl.CustomElement(name="Missing", props={"rows": rows, "labels": labels})


def _row(need: Need, audience: Audience) -> dict[str, Any]:
    return {
        "name": printable(need.name),
        "facts": printable(facts_of(need).to(audience.language)),
        "notes": [printable(note.to(audience.language)) for note in need.notes],
        "warnings": [warning.to(audience.language) for warning in need.warnings],
        "link": need.link,
        "commands": printable("\n".join(need.commands)),
    }
