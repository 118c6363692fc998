"""Installs what a button, or `nodewright install --yes`, names. No model is offered these tools."""

import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, NamedTuple

from nodewright.comfyui import ComfyUI
from nodewright.errors import NodewrightError
from nodewright.graph.files import base_name
from nodewright.installing.commands import by_hand
from nodewright.installing.download import Progress, Stage, download
from nodewright.installing.items import InstallError, ModelInstall, PackInstall, is_about, size_words
from nodewright.installing.manager import Manager
from nodewright.installing.settings import InstallSettings
from nodewright.installing.target import InstallTarget
from nodewright.installing.web import Web
from nodewright.text import Text, msg
from tools.runtime.errors import ToolError
from tools.runtime.events import NEWLINE, Part, Working
from tools.runtime.tool import Reply, tool
from tools.runtime.workbench import Workbench

Status = Literal["installed", "present", "failed"]

_REDRAW_SECONDS = 0.2

_USER_ONLY = msg("Only the user may install or restart anything, with the plan's button.")
_OTHER_SERVER = msg("That button was for another ComfyUI, so nothing was done. Ask for the list again.")
_NO_MANAGER = msg("ComfyUI is running without ComfyUI-Manager. Start it with --enable-manager.")
_NOT_HERE = msg("ComfyUI's folders are no longer on this computer.")
_NOT_LISTED = msg(
    "ComfyUI-Manager reports success, but ComfyUI does not list the file in {folder}. Look at ComfyUI's log."
)
_ODD_SIZE = msg(
    "ComfyUI-Manager saved {size}, not the {listed} that were listed. It may be a web page or cut off: delete it "
    "from {folder} on ComfyUI's computer."
)
_OUTCOMES: dict[Status, Text] = {
    "installed": msg("Installed {name}."),
    "present": msg("{name} is there already, and was left as it is."),
    "failed": msg("{name} was not installed. {cause}"),
}
_STAGES: dict[Stage, Text] = {
    "downloading": msg("Downloading {name}: {amount}"),
    "waiting": msg("No connection for {name} at {amount}. Trying again…"),
    "checking": msg("Checking the hash of {name}"),
}
_CONNECTING = msg("Connecting for {name}…")
_NUMBERED = msg("{name} ({number} of {count})")
_OF = msg("{done} of {total}")
_MANAGER_WORKS = msg("ComfyUI-Manager is installing {name}. Stop ends only the waiting.")
_RESTARTING = msg("ComfyUI is restarting…")
_RESTARTED = msg("ComfyUI has restarted. Reload its page in the browser.")


class InstallOutcome(NamedTuple):
    name: str
    status: Status
    cause: Text | None = None
    #: For doing it by hand.
    commands: Sequence[str] = ()

    @property
    def words(self) -> Text:
        return _OUTCOMES[self.status].format(name=self.name, cause=self.cause)


@dataclass(frozen=True)
class Installed(Part):
    outcomes: Sequence[InstallOutcome]

    def plain(self) -> Text:
        return Text.join(
            (Text.join([each.words, *each.commands], NEWLINE) for each in self.outcomes), NEWLINE
        )


@tool(msg("Install models"))
async def install_models(bench: Workbench, items: list[ModelInstall], server: str) -> Reply:
    """Download exactly these files for the ComfyUI at this address."""
    site, web, outcomes = await consented_site(bench, server), Web(InstallSettings.load()), []
    for number, model in enumerate(items, start=1):
        name = base_name(model.name)
        label = (
            _NUMBERED.format(name=name, number=number, count=len(items))
            if len(items) > 1
            else Text.same(name)
        )
        bench.emit(Working((_MANAGER_WORKS if model.entry else _CONNECTING).format(name=label)))
        try:
            if model.entry:
                is_new = await _through_manager(model, await bench.server(), _manager(site))
            elif site.is_here:
                is_new = await download(model, site.folders, web, _progress(bench, label))
            else:
                raise InstallError(_NOT_HERE)
            outcomes.append(InstallOutcome(name, "installed" if is_new else "present"))
        except NodewrightError as error:
            outcomes.append(InstallOutcome(name, "failed", error.text))
    await bench.refresh_catalog()
    return _tell(bench, outcomes)


@tool(msg("Install node packs"))
async def install_packs(bench: Workbench, items: list[PackInstall], server: str) -> Reply:
    """Have ComfyUI-Manager install exactly these packs. They load at ComfyUI's next start."""
    site, outcomes = await consented_site(bench, server), []
    for pack in items:
        bench.emit(Working(_MANAGER_WORKS.format(name=pack.id)))
        try:
            # Asked for a pack that it has, Manager would switch its version.
            is_new = pack.id.lower() not in map(str.lower, await _manager(site).installed_packs())
            if is_new:
                await _manager(site).install_pack(pack)
            outcomes.append(InstallOutcome(pack.id, "installed" if is_new else "present"))
        except NodewrightError as error:
            how, commands = by_hand(pack, site)
            outcomes.append(
                InstallOutcome(pack.id, "failed", Text.join([error.text, *how], NEWLINE), commands)
            )
    return _tell(bench, outcomes)


@tool(msg("Restart ComfyUI"))
async def restart_comfyui(bench: Workbench, server: str) -> Reply:
    """Have ComfyUI-Manager restart ComfyUI, unless it has jobs, and wait until it is back."""
    manager = _manager(await consented_site(bench, server))
    bench.emit(Working(_RESTARTING))
    await manager.restart()
    await bench.refresh_catalog()
    return bench.say(_RESTARTED)


def outcomes_of(bench: Workbench) -> list[InstallOutcome]:
    """How this turn's installs went."""
    return [outcome for part in bench.parts if isinstance(part, Installed) for outcome in part.outcomes]


async def consented_site(bench: Workbench, url: str) -> InstallTarget:
    if not bench.consented:
        raise ToolError(_USER_ONLY)
    server = await bench.server()
    if server.url != url:
        raise ToolError(_OTHER_SERVER)
    return await InstallTarget.of(server, InstallSettings.load())


def _manager(site: InstallTarget) -> Manager:
    if site.manager is None:
        raise InstallError(_NO_MANAGER)
    return site.manager


async def _through_manager(model: ModelInstall, server: ComfyUI, manager: Manager) -> bool:
    """Download with Manager. It overwrites files and verifies nothing, so the file list is read before and after."""

    async def sizes() -> list[int | None]:
        files = await server.model_files(model.folder)
        return [file.size for file in files if base_name(file.name).lower() == model.name.lower()]

    if model.entry is None or await sizes():
        return False
    await manager.install_model(model.entry)
    if not (saved := await sizes()):
        raise InstallError(_NOT_LISTED.format(folder=model.folder))
    if (size := saved[0]) is not None and not is_about(size, model.size):
        listed = size_words(model.size or 0)
        raise InstallError(_ODD_SIZE.format(size=size_words(size), listed=listed, folder=model.folder))
    return True


def _progress(bench: Workbench, name: Text) -> Progress:
    drawn, last_stage = 0.0, ""

    def show(stage: Stage, done: int, total: int | None) -> None:
        nonlocal drawn, last_stage
        if stage != last_stage or done == total or time.monotonic() - drawn > _REDRAW_SECONDS:
            drawn, last_stage = time.monotonic(), stage
            amount = _OF.format(done=size_words(done), total=size_words(total)) if total else size_words(done)
            bench.emit(
                Working(_STAGES[stage].format(name=name, amount=amount), done / total if total else None)
            )

    return show


def _tell(bench: Workbench, outcomes: Sequence[InstallOutcome]) -> Text:
    bench.parts.append(told := Installed(outcomes))
    return told.plain()
