"""A line of the plan's card was changed. The browser sends the card's token and two numbers, and gets the new card."""

import asyncio
from typing import Any

from pydantic import ValidationError

from nodewright.errors import NodewrightError
from tools.canvas.node_titles import nodes_in_editor
from tools.install.approval import STALE, carry_out_plan
from tools.install.plan_card import Pick, changed_card
from tools.runtime.workbench import Workbench
from ui.answer import Audience
from ui.session import Session
from ui.views.plan_card import card_props

ACTION = "pick"


async def on_pick(session: Session, payload: dict[str, Any]) -> dict[str, Any]:
    services, chat, language = session.services, session.chat, session.language
    meaning = chat.buttons.meaning(str(payload.get("token")))
    if not meaning or [order["tool"] for order in meaning["orders"]] != [carry_out_plan.name]:
        return {"error": STALE.to(language)}
    try:
        pick = Pick.model_validate(payload)
        url = session.settings().get("comfyui_url") or None
        bench = await Workbench.open(services, session.user, chat.id, server_url=url)
        card = await changed_card(bench, meaning["orders"][0]["arguments"], pick)
    except ValidationError:
        return {"error": STALE.to(language)}
    except NodewrightError as error:
        return {"error": error.text.to(language)}
    props = await card_props(card, Audience(chat, language, await asyncio.to_thread(nodes_in_editor, bench)))
    await asyncio.to_thread(chat.transcript.amend, str(payload["token"]), props)
    return props
