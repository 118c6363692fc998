import argparse
import asyncio
from pathlib import Path

from cli.common import FINE, say
from nodewright.comfyui.address import OFF, Address, named_url
from nodewright.config.local_user import LOCAL_USER
from nodewright.errors import InputError
from nodewright.installing.settings import InstallSettings
from nodewright.installing.target import InstallTarget
from nodewright.security import pairing
from nodewright.sidebar.installs import PAIRED, UNPAIRED, USUAL_ADDRESS, Place, install, remove
from nodewright.text import SPACE, Text, msg
from tools.runtime.services import Services

_OR_NAME_IT = msg("Or name its folder with --comfyui.")
_NOT_PAIRED = msg("The ComfyUI at {url} is not paired.")
_NONE_PAIRED = msg("No ComfyUI is paired.")


def configure(parser: argparse.ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action")
    installing = actions.add_parser(
        "install", help="put it into custom_nodes or update it, and pair that ComfyUI"
    )
    removing = actions.add_parser("remove", help="take it out, and unpair that ComfyUI")
    for each in (installing, removing):
        each.add_argument(
            "--comfyui",
            type=Path,
            metavar="DIR",
            help="ComfyUI's folder, if it is not the one that is running",
        )
    installing.add_argument(
        "--address", metavar="URL", help=f"where the tab finds Nodewright, if not at {USUAL_ADDRESS}"
    )
    actions.add_parser("list", help="list the paired ComfyUIs (the default)")
    actions.add_parser("pair", help="let the ComfyUI at an address show the chat").add_argument(
        "url", metavar="URL"
    )
    actions.add_parser("unpair", help="take that back").add_argument("url", metavar="URL")


def run(args: argparse.Namespace) -> int:
    if args.action == "install":
        address = pairing.origin_of(args.address) if args.address else ""
        lines = install(asyncio.run(_place(args.comfyui)), LOCAL_USER, address)
    elif args.action == "remove":
        lines = remove(asyncio.run(_place(args.comfyui)), LOCAL_USER)
    elif args.action in ("pair", "unpair"):
        lines = [_set_pairing(pairing.origin_of(str(Address.parse(args.url))), wanted=args.action == "pair")]
    elif not (lines := [Text.same(origin) for origin in pairing.paired(LOCAL_USER)]):
        say(_NONE_PAIRED, aside=True)
    for line in lines:
        say(line)
    return FINE


def _set_pairing(origin: str, *, wanted: bool) -> Text:
    if wanted:
        pairing.pair(LOCAL_USER, origin)
        return PAIRED.format(url=origin)
    if not pairing.is_paired(LOCAL_USER, origin):
        raise InputError(_NOT_PAIRED.format(url=origin))
    pairing.unpair(LOCAL_USER, origin)
    return UNPAIRED.format(url=origin)


async def _place(given: Path | None) -> Place:
    async with Services() as services:
        connection = services.connection(services.settings(LOCAL_USER).get("comfyui_url") or None)
        if server := await connection.server():
            site = await InstallTarget.of(server, InstallSettings.load())
            return Place.named(given, site) if given else Place.of(site)
        if not given:
            raise InputError(Text.join([connection.absence().text, _OR_NAME_IT], SPACE))
        url = connection.url or named_url() or OFF
        return Place.named(given, InstallTarget(url="" if url.lower() == OFF else str(Address.parse(url))))
