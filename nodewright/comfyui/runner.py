"""Queue jobs, and take back those that nobody waits for any more."""

import asyncio
import logging
import os
import uuid
from collections.abc import AsyncGenerator, Mapping
from contextlib import aclosing, suppress
from typing import Any

from nodewright.comfyui.connection import Connection, expect
from nodewright.comfyui.errors import Refused, read_node_errors, read_refusal
from nodewright.comfyui.events import Finished, Queued, RunEvent
from nodewright.comfyui.jobs import API_KEY_FIELD, QueueEntry
from nodewright.comfyui.watch import Watch, client_id_for, fetch_queue
from nodewright.errors import ComfyUIError

# The server forgets an interrupt that arrives just as the job starts, so it is sent again.
INTERRUPT_ATTEMPTS = 2

log = logging.getLogger(__name__)


class Claim:
    """Our duty to cancel a job, until it ends."""

    def __init__(self, connection: Connection, job_id: str, posting: asyncio.Task[Queued] | None) -> None:
        self._connection = connection
        self._job_id = job_id
        self._posting = posting
        self._withdrawal: asyncio.Task[None] | None = None

    async def withdraw(self) -> None:
        """Goes on to its end even if the caller is cancelled again, and happens once."""
        self._withdrawal = self._withdrawal or asyncio.create_task(self._withdraw())
        await asyncio.shield(self._withdrawal)

    async def _withdraw(self) -> None:
        try:
            async with asyncio.timeout(self._connection.timeouts.cancel):
                if self._posting:  # A job still on its way would arrive after its own deletion.
                    with suppress(ComfyUIError):
                        self._job_id = (await self._posting).job_id
                await cancel_job(self._connection, self._job_id)
        except (ComfyUIError, TimeoutError) as error:
            log.warning("Job %s could not be cancelled: %r", self._job_id, error)


async def cancel_job(connection: Connection, job_id: str) -> None:
    await connection.post("/queue", {"delete": [job_id]})
    for attempt in range(INTERRUPT_ATTEMPTS):
        await asyncio.sleep(connection.timeouts.poll if attempt else 0)
        # Asked first because a server that ignores the id would stop whoever's job is running.
        entry = (await fetch_queue(connection)).get(job_id)
        if not (entry and entry.running):
            return
        await connection.post("/interrupt", {"prompt_id": job_id})


class Runner:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._claims: dict[Watch, Claim] = {}

    async def aclose(self) -> None:
        await asyncio.gather(*(self._leave(watch) for watch in list(self._claims)))

    async def run(
        self,
        prompt: Mapping[str, Any],
        workflow: Mapping[str, Any] | None,
        job_id: str | None,
        previews: bool,
    ) -> AsyncGenerator[RunEvent]:
        job_id = job_id or str(uuid.uuid4())
        watch = Watch(self._connection, job_id)
        watch.entry = QueueEntry(job_id, False, None, dict(prompt), dict(workflow) if workflow else None)
        try:
            await watch.listen()  # Before posting, or a quick job's news is missed.
            posting = asyncio.create_task(self._post(job_id, prompt, _extra_data(workflow, previews)))
            self._claims[watch] = Claim(self._connection, job_id, posting)
            try:
                queued = await asyncio.shield(posting)
            except Refused:
                self._claims.pop(watch, None)
                raise
            watch.job_id = queued.job_id
            yield queued
            async with aclosing(self._events(watch)) as events:
                async for event in events:
                    yield event
        finally:
            await self._leave(watch)

    async def follow(self, job_id: str) -> AsyncGenerator[RunEvent]:
        watch = Watch(self._connection, job_id)
        try:
            await watch.listen()
            if job := await watch.look():
                yield Finished(job)
                return
            if watch.entry and watch.entry.client_id == client_id_for(job_id):
                self._claims[watch] = Claim(self._connection, job_id, None)
            yield Queued(job_id)
            async with aclosing(self._events(watch)) as events:
                async for event in events:
                    yield event
        finally:
            await self._leave(watch)

    async def _events(self, watch: Watch) -> AsyncGenerator[RunEvent]:
        try:
            async for event in watch.events():
                if isinstance(event, Finished):
                    self._claims.pop(watch, None)
                yield event
        except ComfyUIError:
            self._claims.pop(watch, None)  # Lost contact is no reason to throw away an hour's work.
            raise

    async def _leave(self, watch: Watch) -> None:
        try:
            if claim := self._claims.get(watch):
                await claim.withdraw()
                self._claims.pop(watch, None)
        finally:
            await watch.aclose()

    async def _post(self, job_id: str, prompt: Mapping[str, Any], extra_data: dict[str, Any]) -> Queued:
        body = {
            "prompt": dict(prompt),
            "prompt_id": job_id,
            "client_id": client_id_for(job_id),
            "extra_data": extra_data,
        }
        response = await self._connection.post("/prompt", body, allow=(400,))
        if response.status_code == 400:
            raise self._connection.read(response, lambda reply: read_refusal(reply, prompt))
        return self._connection.read(
            response, lambda reply: Queued(expect(str, reply["prompt_id"]), read_node_errors(reply))
        )


def _extra_data(workflow: Mapping[str, Any] | None, previews: bool) -> dict[str, Any]:
    extra: dict[str, Any] = {}
    if workflow:
        extra["extra_pnginfo"] = {"workflow": dict(workflow)}
    if previews:
        extra["preview_method"] = "latent2rgb"  # Needs no model file.
    if key := os.environ.get("COMFY_API_KEY", "").strip():
        extra[API_KEY_FIELD] = key
    return extra
