"""The stand-in's life and its knobs."""

import asyncio
import copy
import socket
import threading
import time
from contextlib import suppress

from aiohttp import web

from tests.support.comfyui_standin.catalog import file_lists, small_catalog
from tests.support.comfyui_standin.engine import Engine, Fault
from tests.support.comfyui_standin.pictures import paint
from tests.support.comfyui_standin.routes import Routes

PATIENCE = 60


class StandIn:
    """`with StandIn() as server: server.url`. It runs in a thread of its own, on a free loopback port.

    Knobs, which may be set at any time:
        step_seconds  how long each sampler step takes
        hold          while true, a sampler waits after its first step; it can still be interrupted
        delays        {"/prompt": 2.0}: seconds before answering the paths that start so ("/" for all)
        answers       {"/ws": (404, b"")}: the status, body and maybe headers to give there instead
        login         the Authorization header without which every route answers 401
        users         {id: name}, as with --multi-user; user data then needs a known `comfy-user` header
        fail_when     function(prompt) -> Fault | None; see also `fail_next`
        painter       function(prompt, output node id, batch index) -> PIL image
        shows         {"SaveVideo": {...}}: what an output class reports instead of a PNG
        object_info, replacements, devices, argv, root: what the server says of itself

    For assertions: `posted` (bodies of /prompt), `requests` ((method, path) pairs), `headers`, `files`
    ((type, subfolder, name) -> bytes), `workflows`, `history` and `queued`."""

    routes = Routes

    def __init__(self, object_info=None, *, version="0.29.0", prefix="", step_seconds=0.0):
        self.object_info = small_catalog() if object_info is None else copy.deepcopy(object_info)
        self.version, self.old, self.prefix = version, version.startswith("0.3."), prefix
        self.step_seconds, self.hold = step_seconds, False
        self.delays, self.answers, self.shows, self.replacements = {}, {}, {}, {}
        self.fail_when, self.painter = lambda prompt: None, paint
        self.devices = [{"name": "cuda:0", "type": "cuda", "vram_total": 12 * 2**30, "vram_free": 11 * 2**30}]
        self.argv, self.root = ["main.py"], "/comfy"
        self.login, self.users, self.headers = None, None, []
        self.posted, self.requests, self.log_entries = [], [], []
        self.files, self.userdata, self.sizes, self.metadata = {}, {}, {}, {}
        self._faults, self._port, self._runner = [], 0, None

    def __enter__(self):
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, daemon=True)
        self._thread.start()
        self.start()
        return self

    def __exit__(self, *_):
        self.stop()
        self._loop.call_soon_threadsafe(self._loop.stop)
        self._thread.join(PATIENCE)
        self._loop.close()

    @property
    def url(self):
        return f"http://127.0.0.1:{self._port}{self.prefix}"

    @property
    def history(self):
        return dict(self._engine.history)

    @property
    def queued(self):
        """The ids of the running job and of those that wait."""
        return [item.id for item in (self._engine.running, *self._engine.pending) if item]

    @property
    def workflows(self):
        return {path.removeprefix("workflows/"): content for path, (content, _) in self.userdata.items()}

    def add_workflow(self, name, content):
        self.userdata[f"workflows/{name}"] = (content, time.time() * (1 if self.old else 1000))

    def add_file(self, folder, name, *, size=None, metadata=None):
        """Install a model, or with "input" a picture: every loader of that folder then lists it."""
        for options in file_lists(self.object_info, folder):
            if name not in options:
                options.append(name)
        if size is not None:
            self.sizes[folder, name] = size
        if metadata:
            self.metadata[folder, name] = metadata

    def log(self, line):
        self.log_entries.append({"t": time.strftime("%Y-%m-%dT%H:%M:%S"), "m": line + "\n"})

    def fail_next(self, message, *, exception_type="RuntimeError", node_type=None):
        self._faults.append(Fault(message, exception_type, node_type))

    def fault_for(self, prompt):
        return self._faults.pop(0) if self._faults else self.fail_when(prompt)

    def broadcast(self, message):
        """Send a dict, or bytes, on every socket."""
        self._call(self._engine.send(message))

    def drop_sockets(self):
        """Cut the connections with no goodbye. Jobs go on."""
        self._call(self._cut(websockets_only=True))

    def start(self):
        self._call(self._start())

    def stop(self):
        """Go down as in a crash: the queue and the history are lost, and files stay."""
        self._call(self._stop())

    def restart(self):
        self.stop()
        self.start()

    def _call(self, coroutine):
        asyncio.run_coroutine_threadsafe(coroutine, self._loop).result(PATIENCE)

    async def _start(self):
        self._engine = Engine(self)
        self._worker = asyncio.create_task(self._engine.work())
        app = self.routes(self, self._engine).application()
        self._runner = web.AppRunner(app, access_log=None, shutdown_timeout=0.01)
        await self._runner.setup()
        listener = socket.create_server(("127.0.0.1", self._port))
        self._port = listener.getsockname()[1]
        await web.SockSite(self._runner, listener).start()

    async def _stop(self):
        if self._runner:
            self._worker.cancel()
            await self._cut(websockets_only=False)
            await self._runner.cleanup()
            self._runner = None
            with suppress(asyncio.CancelledError):
                await self._worker

    async def _cut(self, *, websockets_only):
        everything = [connection.transport for connection in self._runner.server.connections]
        for transport in filter(None, self._engine.transports if websockets_only else everything):
            transport.abort()
