"""The queue, the worker and the history: all that a restart forgets."""

import asyncio
import time
from contextlib import suppress
from dataclasses import dataclass
from typing import NamedTuple

from tests.support.comfyui_standin import pictures
from tests.support.comfyui_standin.validation import is_link, upstream

GATE_POLL = 0.01


@dataclass
class Fault(Exception):
    """An exception in a node: the first of class `node_type`, or the job's last node."""

    message: str
    exception_type: str = "RuntimeError"
    node_type: str | None = None


class Interrupted(Exception):
    pass


class Item(NamedTuple):
    number: int
    id: str
    prompt: dict
    extra: dict
    outputs: list


class Engine:
    def __init__(self, knobs):
        self.knobs = knobs
        self.pending, self.running, self.history, self.sockets = [], None, {}, {}
        self.cache, self.transports = {}, []
        self.node = None
        self.interrupted = False
        self.wake = asyncio.Event()
        self._messages = []

    async def send(self, message, client_id=None):
        """To one client, or to all where none is named."""
        for name, socket in list(self.sockets.items()):
            if client_id in (None, name):
                with suppress(ConnectionError):
                    await (socket.send_bytes if isinstance(message, bytes) else socket.send_json)(message)

    def status(self, **more):
        remaining = len(self.pending) + bool(self.running)
        return {"type": "status", "data": {"status": {"exec_info": {"queue_remaining": remaining}}, **more}}

    async def work(self):
        while True:
            await self.wake.wait()
            self.wake.clear()
            while self.pending:
                await self._run(self.pending.pop(0))

    async def _run(self, item):
        self.running, self.interrupted, self._messages = item, False, []
        outputs = {}
        await self._record(item, "execution_start")
        ending, details = await self._execute(item, outputs)
        await self._record(item, ending, **details)
        done = ending == "execution_success"
        status = {"status_str": "success" if done else "error", "completed": done, "messages": self._messages}
        self.history[item.id] = {"prompt": item, "outputs": outputs, "status": status, "meta": {}}
        self.running = self.node = None
        await self.send(self.status())
        await self._tell(item, "executing", node=None)

    async def _execute(self, item, outputs):
        seen = set()
        order = [n for output in item.outputs for n in upstream(item.prompt, output, seen)]
        digests = pictures.fingerprints(item.prompt, order)
        fault = self.knobs.fault_for(item.prompt)
        culprit = fault and next(
            (n for n in order if item.prompt[n]["class_type"] == fault.node_type), order[-1]
        )
        cached = [n for n in order if digests[n] in self.cache and n != culprit]
        await self._record(item, "execution_cached", nodes=cached)
        for node_id in order:
            node = item.prompt[node_id]
            where = {"node_id": node_id, "node_type": node["class_type"], "executed": []}
            try:
                if node_id not in cached:
                    self.cache[digests[node_id]] = await self._step(
                        item, node_id, node_id == culprit and fault
                    )
            except Interrupted:
                return "execution_interrupted", where
            except Fault:
                self.knobs.log(f"[ERROR] {fault.exception_type}: {fault.message}")
                return "execution_error", where | _report(fault, node)
            if shown := self.cache[digests[node_id]]:
                outputs[node_id] = shown
                await self._tell(item, "executed", node=node_id, display_node=node_id, output=shown)
        return "execution_success", {}

    async def _step(self, item, node_id, fault):
        self.node = node_id
        await self._tell(item, "executing", node=node_id, display_node=node_id)
        steps = item.prompt[node_id].get("inputs", {}).get("steps")
        for step in range(1, steps + 1) if isinstance(steps, int) and not fault else ():
            await self._tell(item, "progress", value=step, max=steps, node=node_id)
            if item.extra.get("preview_method", "none") not in ("none", "default"):
                await self.send(pictures.preview_message(step), item.extra.get("client_id"))
            await asyncio.sleep(self.knobs.step_seconds)
            while self.knobs.hold and not self.interrupted:
                await asyncio.sleep(GATE_POLL)
            if self.interrupted:
                break
        if self.interrupted:
            raise Interrupted
        if fault:
            raise fault
        return self._show(item, node_id) if node_id in item.outputs else None

    def _show(self, item, node_id):
        class_type, inputs = item.prompt[node_id]["class_type"], item.prompt[node_id].get("inputs", {})
        if class_type in self.knobs.shows:
            return self.knobs.shows[class_type]
        if class_type == "PreviewAny":
            return {"text": [str(inputs["source"])]}
        kind = "temp" if class_type.startswith("Preview") else "output"
        subfolder, _, prefix = str(inputs.get("filename_prefix", "ComfyUI_temp")).rpartition("/")
        embedded = {"prompt": item.prompt, **item.extra.get("extra_pnginfo", {})}
        images = []
        for index in range(pictures.nearest_number(item.prompt, node_id, "batch_size", 1)):
            name = f"{prefix}_{len(self.knobs.files) + 1:05}_.png"
            picture = self.knobs.painter(item.prompt, node_id, index)
            self.knobs.files[kind, subfolder, name] = pictures.as_png(picture, embedded)
            images.append({"filename": name, "subfolder": subfolder, "type": kind})
        return {"images": images}

    async def _tell(self, item, kind, **data):
        await self.send({"type": kind, "data": {**data, "prompt_id": item.id}}, item.extra.get("client_id"))

    async def _record(self, item, kind, **data):
        data["timestamp"] = time.time_ns() // 10**6
        self._messages.append([kind, {**data, "prompt_id": item.id}])
        await self._tell(item, kind, **data)


def _report(fault, node):
    return {
        "exception_type": fault.exception_type,
        "exception_message": fault.message + "\n",
        "traceback": ['  File "nodes.py", line 1, in run\n'],
        "current_inputs": {k: ["<object>" if is_link(v) else v] for k, v in node.get("inputs", {}).items()},
        "current_outputs": [],
    }
