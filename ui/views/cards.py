"""Cards go to the browser as data, which React shows as text."""

from typing import Any
from urllib.parse import urlsplit

import chainlit as cl

from nodewright.text import Text
from tools.present.cards import Card, Cards, Row
from ui import buttons
from ui.answer import Audience, message_for
from ui.markdown import printable


@message_for.register
async def _cards(part: Cards, audience: Audience) -> cl.Message:
    element = cl.CustomElement(name="Cards", props={"cards": [card_props(c, audience) for c in part.cards]})
    return cl.Message(audience.words(part.words), elements=[element])


def card_props(card: Card, audience: Audience) -> dict[str, Any]:
    def words(text: Text | None) -> str:
        return printable(text.to(audience.language)) if text else ""

    def linked(text: Text | None) -> object:
        return audience.linked(words(text))

    def row(each: Row) -> dict[str, Any]:
        return {"label": linked(each.label), "value": linked(each.value), "link": _link(each.url)}

    tokens = buttons.tokens(audience.chat, card.choices, audience.language)
    return {
        "title": words(card.title),
        "name": "" if card.name == words(card.title) else printable(card.name),
        "badges": [{"label": words(badge.label), "tone": badge.tone} for badge in card.badges],
        "summary": linked(card.summary),
        "rows": list(map(row, card.rows)),
        "sections": [
            {"title": words(section.title), "rows": list(map(row, section.rows)), "folded": section.is_folded}
            for section in card.sections
            if section.rows
        ],
        "picture": card.picture and printable(card.picture),
        "buttons": [
            {"label": words(choice.label), "token": token}
            for choice, token in zip(card.choices, tokens, strict=True)
        ],
    }


def _link(url: str | None) -> dict[str, str] | None:
    """Only a web address whose host a browser cannot read differently."""
    try:
        parts = urlsplit(url or "")
    except ValueError:
        return None
    is_plain = parts.netloc.isascii() and not set("@\\%") & set(parts.netloc)
    if parts.scheme in ("http", "https") and parts.hostname and is_plain:
        return {"url": printable(parts.geturl()), "host": parts.hostname}
    return None
