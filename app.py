"""The chat's Chainlit handlers. Start it with `nodewright`, or with `chainlit run app.py` in a checkout."""

import sys
from pathlib import Path
from typing import Any

import chainlit as cl

from nodewright.errors import NodewrightError
from nodewright.store.recovery import open_or_begin_anew
from nodewright.tracing.log import start_logging
from tools.runtime.services import Services
from ui import buttons, chats, page_texts, pairing, plan_picks, settings, views, welcome
from ui.guard import protect_chainlit
from ui.session import Session

# Chainlit takes this folder off the path once it has loaded this file, and some imports come later.
sys.path.append(str(Path(__file__).parent))
protect_chainlit()
views.register_all()
start_logging(console=True)
store, store_notice = open_or_begin_anew()
services = Services(store)
chats.install(services)
page_texts.install(services)
pairing.install(services)
welcome.install(services, store_notice)


@cl.on_app_startup
async def on_startup() -> None:
    services.start_indexing()


@cl.on_settings_update
async def on_settings_update(values: dict[str, Any]) -> None:
    session = Session(services)
    try:
        notes = await settings.save_settings(services, session.user, session.chat.id, values)
    except NodewrightError as error:
        await settings.refuse(services, session.user, session.language, values, error)
        return
    await settings.confirm(services, session.user, Session(services).language, notes)


@cl.on_message
async def on_message(message: cl.Message) -> None:
    await Session(services, asked_at=(message.metadata or {}).get("at")).on_message(message)


@cl.action_callback(buttons.ACTION)
async def on_button(action: cl.Action) -> None:
    session = Session(services, asked_at=action.payload.get("at"))
    await session.on_button(str(action.payload.get("token")), action.payload.get("answer"))


@cl.action_callback(plan_picks.ACTION)
async def on_pick(action: cl.Action) -> dict[str, Any]:
    return await plan_picks.on_pick(Session(services), action.payload)


@cl.on_app_shutdown
async def on_shutdown() -> None:
    await services.aclose()
