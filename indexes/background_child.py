"""The child of `indexes.background`: it reads a job from stdin, and writes each status to stdout as a line."""

import asyncio
import json
import os
import signal
import sys
import threading
import time
from contextlib import AsyncExitStack, suppress

from indexes.knowledge import Knowledge
from indexes.refresh import Refresher, Status
from nodewright.comfyui import find_server
from nodewright.errors import NodewrightError
from nodewright.graph.catalog import Catalog
from nodewright.graph.compact_catalog import CompactEntries
from nodewright.text import Text

NICENESS = 10
HEARTBEAT_SECONDS = 0.5
# Time to finish a write to the vector index, once the app has gone.
GRACE_SECONDS = 3


def main() -> None:
    if sys.platform != "win32":
        os.nice(NICENESS)
    # Ctrl+C reaches this process too. It ends with the app, and has no traceback to add.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    job = json.loads(sys.stdin.buffer.readline())
    catalog = Catalog(CompactEntries(sys.stdin.buffer.read()), source=job["source"])
    knowledge = Knowledge()
    refresher = Refresher(knowledge, _report)
    threading.Thread(target=_end_with_parent, args=(refresher,), daemon=True).start()
    try:
        asyncio.run(_refresh(refresher, catalog, job["server"]))
        # Whoever asks for continuations is told of any failure.
        with suppress(NodewrightError):
            knowledge.continuations(catalog)
    finally:
        knowledge.close()


async def _refresh(refresher: Refresher, catalog: Catalog, server_url: str | None) -> None:
    async with AsyncExitStack() as stack:
        if server := await find_server(server_url) if server_url else None:
            await stack.enter_async_context(server)
        await refresher.run(catalog, server)


def _report(status: Status) -> None:
    _send(json.dumps(vars(status), default=Text.to_json))


def _send(line: str) -> bool:
    try:
        os.write(sys.stdout.fileno(), f"{line}\n".encode())
    except OSError:
        return False
    return True


def _end_with_parent(refresher: Refresher) -> None:
    """Exit once the parent's pipe closes. It probes by writing: on Windows a pending read can block imports."""
    while _send(""):
        time.sleep(HEARTBEAT_SECONDS)
    refresher.stop()
    time.sleep(GRACE_SECONDS)
    os._exit(1)


if __name__ == "__main__":
    main()
