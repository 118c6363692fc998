"""The first screen: what is connected, and what to try."""

from typing import Annotated, Any

import chainlit as cl
from chainlit.auth import get_current_user
from fastapi import APIRouter, Depends

from agents.language import chosen_language
from agents.llm.servers import local_servers, offer
from agents.llm.settings import model_settings
from nodewright.comfyui.address import OFF, Address
from nodewright.config.local_user import LOCAL_USER
from nodewright.errors import NodewrightError
from nodewright.security.pairing import is_paired
from nodewright.text import SPACE, Language, Text, language_of, msg
from tools.canvas.server import with_editors_server
from tools.help import STARTERS
from tools.install.sidebar import lacks_sidebar
from tools.runtime.services import Services
from tools.search.recommendations import indexing_status
from ui.markdown import escape, printable

_INVITATION = msg("Drop in a workflow that will not run.")
_ON_THE_CANVAS = msg("I work on the canvas: ask me to repair, change or explain it.")
_COMFYUI = msg("ComfyUI {version} at {url}")
_NO_COMFYUI = msg("No ComfyUI found: start it, or enter its address in the settings (⚙).")
_SILENT = msg("No ComfyUI answers at {url}: start it, or correct its address in the settings (⚙).")
_SIDEBAR = msg('To work on the canvas, with this chat inside ComfyUI, say "install the sidebar".')
_MODEL = msg("Language model: {name} at {host}")
_LOADED = msg("whichever is loaded")
_NO_MODEL = msg("No language model: repairs need none. Add one in the settings (⚙) for free-form requests.")


def install(services: Services, notice: Text | None) -> None:
    """`notice` is for the owner, in place of the invitation. public/page.js shows the lines."""
    from chainlit.server import app

    router = APIRouter()

    def language_for(user: cl.User, locale: str | None) -> Language:
        return chosen_language(services.settings(user.identifier)) or language_of(locale)

    @router.get("/first-screen")
    async def first_screen(
        user: Annotated[Any, Depends(get_current_user)], language: str = "", editor: str = ""
    ) -> list[str]:
        """`editor` is the origin of the ComfyUI whose sidebar shows the chat."""
        settings, is_sidebar = services.settings(user.identifier), is_paired(user.identifier, editor)
        settings = with_editors_server(settings, editor) if is_sidebar else settings
        invitation = _ON_THE_CANVAS if is_sidebar else _INVITATION
        heading = notice if notice and user.identifier == LOCAL_USER else invitation
        lines = [heading, *await _status_lines(services, settings)]
        if not is_sidebar and await lacks_sidebar(services.connection(settings.get("comfyui_url") or None)):
            lines.append(_SIDEBAR)
        return [printable(line.to(language_for(user, language))) for line in lines]

    @cl.set_starters
    async def starters(user: Any, locale: str | None = None) -> list[cl.Starter]:
        labels = (starter.label.to(language_for(user, locale)) for starter in STARTERS)
        return [cl.Starter(label=label, message=label) for label in labels]

    # Ahead of Chainlit's own routes, the last of which answers every address.
    app.router.routes[:0] = router.routes


async def status(services: Services, user: str, language: Language) -> str:
    return "\n".join(
        escape(line.to(language)) for line in await _status_lines(services, services.settings(user))
    )


async def _status_lines(services: Services, settings: dict[str, str]) -> list[Text]:
    lines = [await _comfyui_line(services, settings), await _model_line(settings), indexing_status(services)]
    return [line for line in lines if line]


async def _comfyui_line(services: Services, settings: dict[str, str]) -> Text:
    try:
        connection = services.connection(settings.get("comfyui_url") or None)
        if server := await connection.server():
            return _COMFYUI.format(version=(await server.system_stats()).version, url=server.url)
        if connection.denied:
            return connection.denied.text
        url = connection.url or OFF
        return _NO_COMFYUI if url.lower() == OFF else _SILENT.format(url=str(Address.parse(url)))
    except NodewrightError as error:
        return error.text


async def _model_line(settings: dict[str, str]) -> Text:
    try:
        model = model_settings(settings)
    except NodewrightError as error:
        return error.text
    if model:
        return _MODEL.format(name=model.name or _LOADED, host=model.host)
    return Text.join([_NO_MODEL, *map(offer, await local_servers())], SPACE)
