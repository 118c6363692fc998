"""Buttons. The browser gets only a token: what a button does, and any consent in it, stays on the server."""

import secrets
from collections.abc import Sequence
from dataclasses import asdict, replace

import chainlit as cl

from nodewright.store import ChatStore
from nodewright.text import Language
from tools.base import Choice, Order
from ui.markdown import printable

ACTION = "choice"
_STATE_KEY = "buttons"
_KEPT = 300


def tokens(chat: ChatStore, choices: Sequence[Choice], language: Language) -> list[str]:
    """One for each choice. A custom element presses it with `callAction({name: "choice", payload: {token}})`."""
    fresh = {
        secrets.token_urlsafe(9): {
            "label": choice.label.to(language),
            "orders": [asdict(o) for o in choice.orders],
        }
        for choice in choices
    }
    if fresh:
        chat.set_state(_STATE_KEY, dict([*chat.get_state(_STATE_KEY, {}).items(), *fresh.items()][-_KEPT:]))
    return list(fresh)


def actions(chat: ChatStore, choices: Sequence[Choice], language: Language) -> list[cl.Action]:
    return [
        cl.Action(
            name=ACTION,
            payload={"token": token},
            label=printable(choice.label.to(language)),
            icon=choice.icon,
        )
        for choice, token in zip(choices, tokens(chat, choices, language), strict=True)
    ]


def press(chat: ChatStore, token: str, answer: object = None) -> tuple[str, list[Order]] | None:
    """Its label and orders. A consent is good for one press, so that a double click cannot pay twice.

    A form sends an `answer`, which fills the arguments that were left as None, and no others."""
    saved = chat.get_state(_STATE_KEY, {})
    if token not in saved:
        return None
    label, orders = saved[token]["label"], [Order(**order) for order in saved[token]["orders"]]
    given = answer if isinstance(answer, dict) else {}
    orders = [
        replace(o, arguments={n: given.get(n) if v is None else v for n, v in o.arguments.items()})
        for o in orders
    ]
    if any(order.consented for order in orders):
        chat.set_state(_STATE_KEY, {key: button for key, button in saved.items() if key != token})
    return label, orders
