"""Find the user's ComfyUI."""

import asyncio
from collections.abc import Sequence

from nodewright.comfyui.address import OFF, USUAL_URLS, named_url
from nodewright.comfyui.client import DEFAULT_TIMEOUTS, ComfyUI
from nodewright.comfyui.connection import Timeouts
from nodewright.comfyui.errors import BadAnswer, Denied, Unreachable

# Windows takes two seconds to report a closed port, so a guess is not waited for that long.
GUESS_TIMEOUTS = Timeouts(connect=0.5, answer=5)
NAMED_TIMEOUTS = Timeouts(answer=15)


async def find_server(
    url: str | None = None, *, candidates: Sequence[str] = USUAL_URLS, timeouts: Timeouts = DEFAULT_TIMEOUTS
) -> ComfyUI | None:
    """A client for `url`, else `COMFYUI_URL`, else the first candidate that is a ComfyUI.

    A named server that is down gives None, never another server, and so does the name `off`. A malformed
    address is an error, and a named server or the first candidate that wants a login is `Denied`."""
    if named := (url or "").strip() or named_url():
        if named.lower() == OFF:
            return None
        return ComfyUI(named, timeouts=timeouts) if await _is_comfyui(named, NAMED_TIMEOUTS) else None
    probes = [asyncio.create_task(_is_comfyui(candidate, GUESS_TIMEOUTS)) for candidate in candidates]
    denied = None
    try:
        for candidate, probe in zip(candidates, probes, strict=True):
            try:
                if await probe:
                    return ComfyUI(candidate, timeouts=timeouts)
            except Denied as error:
                # The first port is ComfyUI's own. Many other programs use the rest.
                denied = error if probe is probes[0] else denied
        if denied:
            raise denied
        return None
    finally:
        for probe in probes:
            probe.cancel()
        await asyncio.gather(*probes, return_exceptions=True)


async def _is_comfyui(url: str, timeouts: Timeouts) -> bool:
    async with ComfyUI(url, timeouts=timeouts) as server:
        try:
            await server.system_stats()
        except Denied:
            raise
        except (Unreachable, BadAnswer):
            return False
    return True
