"""Which ComfyUI a chat in the sidebar talks to."""

from collections.abc import Mapping

from nodewright.comfyui.address import USUAL_URLS, named_url
from nodewright.config.local_user import LOCAL_USER
from nodewright.security.pairing import is_paired, origin_of
from nodewright.text import msg
from tools.runtime.events import Say
from tools.runtime.workbench import Workbench

_WARNED = "warned_of_server"
_OTHER_SERVER = msg(
    "This editor is at {editor}, but I check and run on the ComfyUI at {server}. "
    "If that is another one, change the address in the settings (⚙)."
)


def with_editors_server(settings: Mapping[str, str], origin: str) -> dict[str, str]:
    """The editor's own ComfyUI, unless one is named. Only the owner chooses servers, so it must be theirs."""
    is_settled = settings.get("comfyui_url") or named_url() or origin_of(origin) == USUAL_URLS[0]
    return (
        {**settings}
        if is_settled or not is_paired(LOCAL_USER, origin)
        else {**settings, "comfyui_url": origin}
    )


async def other_server_warning(bench: Workbench) -> list[Say]:
    """Once in a chat: that server's models and nodes may not be the canvas's."""
    if not bench.editor or bench.chat.get_state(_WARNED):
        return []
    server, origin = await bench.connection.server(), bench.editor.origin
    if not server or origin_of(origin) == origin_of(server.url):
        return []
    bench.chat.set_state(_WARNED, True)
    return [Say(_OTHER_SERVER.format(editor=origin, server=server.url))]
