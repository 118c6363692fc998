"""A file server on loopback, a stand-in ComfyUI with real model folders, and a stand-in Manager."""

import hashlib
import json
import socket
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from aiohttp import web

from tests.support.comfyui_standin.routes import MODEL_FOLDERS, Routes
from tests.support.workflows import node, workflow

PATIENCE = 60
PAGE = b"<!DOCTYPE html><html><body>Please sign in</body></html>"


def safetensors(length=200_000, seed=b"a"):
    header = json.dumps({"w": {"dtype": "U8", "shape": [length], "data_offsets": [0, length]}}).encode()
    return len(header).to_bytes(8, "little") + header + hashlib.shake_128(seed).digest(length)


def sha256(content):
    return hashlib.sha256(content).hexdigest()


def files_in(folder):
    return sorted(path.relative_to(folder).as_posix() for path in folder.rglob("*") if path.is_file())


class FileServer:
    """Serves `files` by path. `drops` has, for each coming reply, the bytes after which its connection is cut.
    With `stall_at`, a reply waits there until its client has gone. `requests` has each path and its headers."""

    def __init__(self):
        self.files, self.drops, self.requests = {}, [], []
        self.has_etag = self.has_ranges = self.heeds_if_range = True
        self.stall_at, self.client_left = None, threading.Event()

    def __enter__(self):
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler)
        self._server.knobs = self
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        self.host = f"127.0.0.1:{self._server.server_port}"
        return self

    def __exit__(self, *_):
        self._server.shutdown()
        self._server.server_close()

    def add(self, name, content):
        self.files[f"/{name}"] = content
        return f"http://{self.host}/{name}"

    @property
    def ranges(self):
        return [headers.get("Range") for _, headers in self.requests]


class _Handler(BaseHTTPRequestHandler):
    timeout = PATIENCE

    def do_GET(self):
        knobs = self.server.knobs
        knobs.requests.append((self.path, self.headers))
        if (content := knobs.files.get(self.path)) is None:
            return self.send_error(404)
        etag = f'"{sha256(content)[:12]}"'
        is_same = not knobs.heeds_if_range or self.headers.get("If-Range", etag) == etag
        start = int(self.headers.get("Range", "bytes=0-")[6:-1]) if knobs.has_ranges and is_same else 0
        self.send_response(206 if start else 200)
        self.send_header("Content-Length", len(content) - start)
        if start:
            self.send_header("Content-Range", f"bytes {start}-{len(content) - 1}/{len(content)}")
        if knobs.has_etag:
            self.send_header("ETag", etag)
        self.end_headers()
        stall_at = knobs.stall_at
        self.wfile.write(content[start:][: knobs.drops.pop(0) if knobs.drops else stall_at])
        if stall_at and not self.rfile.read(1):
            knobs.client_left.set()
        return None

    def log_message(self, *_):
        pass


@pytest.fixture(autouse=True)
def looked_up(monkeypatch):
    """The names that were looked up. None is found, so that nothing but loopback can be reached."""
    names, real = [], socket.getaddrinfo

    def getaddrinfo(host, *more, **options):
        if host in ("127.0.0.1", b"127.0.0.1"):
            return real(host, *more, **options)
        names.append(host)
        raise socket.gaierror

    monkeypatch.setattr(socket, "getaddrinfo", getaddrinfo)
    monkeypatch.setattr("urllib.request.getproxies", dict)
    monkeypatch.setattr("nodewright.installing.download.PAUSES", (0, 0))
    monkeypatch.setattr("nodewright.installing.download.RESERVE_BYTES", 0)
    monkeypatch.setattr("nodewright.installing.manager.POLL_SECONDS", 0)
    for name in ("HF_ENDPOINT", "HF_TOKEN", "CIVITAI_API_KEY"):
        monkeypatch.delenv(name, raising=False)
    return names


@pytest.fixture
def host(monkeypatch):
    """A file server that the user has allowed."""
    with FileServer() as server:
        monkeypatch.setenv("NODEWRIGHT_PRIVATE_HOSTS", server.host)
        yield server


@pytest.fixture
def models(comfyui, tmp_path, monkeypatch):
    """The model folders of a ComfyUI on this computer."""
    on_disk(comfyui, tmp_path / "comfy", monkeypatch)
    return tmp_path / "comfy" / "models"


@pytest.fixture
def manager(comfyui, tmp_path, monkeypatch):
    manager = StandInManager(
        comfyui, {"https://github.com/ann/ComfyUI-Flip": ["Flip"], "comfyui-spin": ["Spin"]}
    )
    on_disk(comfyui, tmp_path / "comfy", monkeypatch, manager)
    return manager


def on_disk(comfyui, root, monkeypatch, manager=None):
    """Gives the stand-in folders under `root`, whose files its loaders list as ComfyUI's do."""
    comfyui.root = root.as_posix()
    (root / "custom_nodes").mkdir(parents=True, exist_ok=True)
    build = Routes.application

    @web.middleware
    async def look_at_the_disk(request, handler):
        for folder in MODEL_FOLDERS:
            for name in files_in(root / "models" / folder):
                if name.endswith((".safetensors", ".pth")):
                    comfyui.add_file(folder, name)
        return await handler(request)

    def application(routes):
        app = build(routes)
        app.middlewares.append(look_at_the_disk)
        app.add_routes(manager.routes() if manager else [])
        return app

    monkeypatch.setattr(Routes, "application", application)
    comfyui.restart()


class StandInManager:
    """`packs` has the node types of each pack that it knows. `result` is how every task ends."""

    def __init__(self, comfyui, packs):
        self.comfyui, self.packs, self.legacy = comfyui, packs, False
        self.result, self.saved_size = "success", 10**6
        self.tasks, self.installed, self.imported, self.restarts = [], [], [], 0
        self._waiting, self._results = [], {}

    def routes(self):
        gets = {
            "manager/is_legacy_manager_ui": lambda _: {"is_legacy_manager_ui": self.legacy},
            "customnode/getmappings": lambda _: {key: [types, {}] for key, types in self.packs.items()},
            "customnode/installed": self._installed,
            "manager/queue/status": lambda _: {"total_count": len(self._waiting), "is_processing": False},
            "manager/queue/history": self._history,
        }
        posts = {
            "manager/queue/task": self._task,
            "manager/queue/batch": self._batch,
            "manager/queue/start": self._start,
            "manager/reboot": self._reboot,
        }

        def route(method, path, answer):
            async def handle(request):
                return web.json_response(answer(request.query if method == "GET" else await request.json()))

            return web.route(method, f"/v2/{path}", handle)

        return [route(m, *pair) for m, table in (("GET", gets), ("POST", posts)) for pair in table.items()]

    def _installed(self, query):
        return {
            name: {"enabled": True}
            for name in (self.imported if query["mode"] == "imported" else self.installed)
        }

    def _task(self, body):
        if self.legacy:
            raise web.HTTPNotFound
        self._waiting.append((body["ui_id"], body["kind"], body["params"]))

    def _batch(self, body):
        for kind in ("install", "install_model"):
            self._waiting += [(item["ui_id"], kind.replace("_", "-"), item) for item in body.get(kind, ())]
        self._start(None)
        return {"failed": []}

    def _start(self, _):
        while self._waiting:
            task, kind, what = self._waiting.pop(0)
            self.tasks.append((kind, what))
            self._results[task] = self.result
            if self.result == "success" and kind == "install":
                self.installed.append(what["id"])
            elif self.result == "success":
                self.comfyui.add_file(what["save_path"], what["filename"], size=self.saved_size)

    def _history(self, query):
        task = query["id" if self.legacy else "ui_id"]
        if self.legacy:
            return {"nodepack_result": {task: self._results[task]}, "model_result": {}}
        return {"history": {"result": self._results[task]} if task in self._results else {}}

    def _reboot(self, _):
        self.restarts += 1
        self.imported = list(self.installed)
        info = self.comfyui.object_info
        for key, types in self.packs.items():
            if (name := key.rpartition("/")[2]) in self.installed:
                info |= {
                    t: {**info["ImageInvert"], "name": t, "python_module": f"custom_nodes.{name}"}
                    for t in types
                }


def upscaling(name="alpha_4x.safetensors", *, then=None):
    """An API-format workflow that needs one model, and with `then` a node of that type."""
    document = {
        "1": node("EmptyImage", width=16, height=16, batch_size=1, color=0),
        "2": node("UpscaleModelLoader", model_name=name),
        "3": node("ImageUpscaleWithModel", upscale_model=["2", 0], image=["1", 0]),
        "4": node("SaveImage", images=["5" if then else "3", 0], filename_prefix="test"),
    }
    return document | ({"5": node("ImageInvert", image=["3", 0])} if then else {})


def shared(name="alpha_4x.safetensors", url=None, *, then=None, pack=None, **link):
    """The same as the editor saves it: with the model's link, and the `pack` properties, on their nodes."""
    document = workflow(upscaling(name, then=then)).to_editor()
    for each in document["nodes"]:
        if each["type"] == "UpscaleModelLoader" and url:
            entry = {
                "name": name.replace("\\", "/").rpartition("/")[2],
                "url": url,
                "directory": "upscale_models",
            }
            each["properties"] = {"models": [entry | link]}
        elif each["type"] == "ImageInvert":
            each.update(type=then, properties=pack or {})
    return document
