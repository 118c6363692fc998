"""Offers the sidebar, and installs it at a click. No model is offered these tools."""

import asyncio
import os
from contextlib import suppress
from dataclasses import replace

from nodewright.comfyui.survey import is_local
from nodewright.errors import NodewrightError
from nodewright.installing.settings import InstallSettings
from nodewright.installing.target import InstallTarget
from nodewright.sidebar import installs
from nodewright.sidebar.installs import Place
from nodewright.text import SPACE, Text, msg
from tools.install.installs import consented_site, restart_comfyui
from tools.runtime.orders import Choice
from tools.runtime.services import Backend
from tools.runtime.tool import Reply, tool
from tools.runtime.workbench import Workbench

_INSTALL = msg("Install the sidebar")
_UPDATE = msg("Update the sidebar")
_OFFER = msg(
    "The sidebar puts this chat into ComfyUI, where it works on your canvas. It is a small folder in {folder}, with "
    "no nodes and no Python packages. The ComfyUI at {url} may then show the chat."
)
_IS_THERE = msg("The sidebar is installed in {folder}. To take it out, run: nodewright sidebar remove")


@tool(msg("Offer the sidebar"))
async def offer_sidebar(bench: Workbench) -> Reply:
    """Say what would be installed and where, with the button that does it."""
    place = Place.of(await InstallTarget.of(await bench.server(), InstallSettings.load()))
    order = replace(install_sidebar.order(server=place.url), consented=True)
    if found := await asyncio.to_thread(lambda: place.copies):
        return bench.say(_IS_THERE.format(folder=found[0].path), Choice(_UPDATE, (order,), "panel-left"))
    offer = _OFFER.format(folder=place.folders[0], url=place.url)
    return bench.say(offer, Choice(_INSTALL, (order,), "panel-left"))


@tool(_INSTALL)
async def install_sidebar(bench: Workbench, server: str) -> Reply:
    """Install the sidebar into the ComfyUI at this address, and pair it."""
    site = await consented_site(bench, server)
    lines = await asyncio.to_thread(installs.install, Place.of(site), bench.user, _own_address())
    restart = Choice(restart_comfyui.title, (replace(restart_comfyui.order(server=server), consented=True),))
    return bench.say(Text.join(lines, SPACE), *[restart] * bool(site.manager))


SIDEBAR = Choice(msg("Use Nodewright inside ComfyUI"), (offer_sidebar.order(),), "panel-left")


async def lacks_sidebar(connection: Backend) -> bool:
    """Whether a ComfyUI runs on this computer without it."""
    with suppress(NodewrightError):
        if (server := await connection.server()) and is_local(server):
            place = Place.of(await InstallTarget.of(server, InstallSettings.load()))
            return not await asyncio.to_thread(lambda: place.copies)
    return False


def _own_address() -> str:
    """As `nodewright chat` set it. Empty where no chat is being served."""
    host, port = os.environ.get("CHAINLIT_HOST"), os.environ.get("CHAINLIT_PORT")
    host = "127.0.0.1" if host in ("0.0.0.0", "::") else host
    return f"http://{f'[{host}]' if ':' in host else host}:{port}" if host and port else ""
