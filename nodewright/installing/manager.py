"""ComfyUI-Manager 4's HTTP API. Manager does the installing, with ComfyUI's Python and by its own rules."""

import asyncio
import contextlib
import uuid
from collections.abc import Mapping
from dataclasses import asdict
from typing import Any, Self

from nodewright.comfyui import BadAnswer, ComfyUI, Unreachable
from nodewright.comfyui.connection import Connection, expect
from nodewright.installing.items import InstallError, ManagerEntry, PackInstall
from nodewright.secrets import redact
from nodewright.text import Text

POLL_SECONDS = 1.0
TASK_SECONDS = 6 * 3600
RESTART_SECONDS = 600
_LOOK_SECONDS = 5
#: A task is in neither the queue nor the history for a moment when it moves from one to the other.
_MOST_MISSES = 5
_LONGEST_CAUSE = 300
_QUEUE = "/v2/manager/queue"
_CLIENT = "nodewright"
_DONE = ("success", "skip", "skipped")
# All that Manager says where its security level forbids a task.
_FORBIDDEN_RESULTS = ("failed", "Installation blocked by security policy")

_FORBIDDEN = Text(
    "ComfyUI-Manager's security settings forbid it. In Manager's config.ini, security_level must be normal or "
    "lower; where ComfyUI listens to other computers, network_mode must be personal_cloud too.",
    "ComfyUI-Manager 的安全设置禁止此操作。Manager 的 config.ini 中 security_level 须为 normal 或更低；"
    "如果 ComfyUI 允许其他电脑访问，network_mode 还须为 personal_cloud。",
)
_REFUSED = Text(
    "ComfyUI-Manager refused it, because of its security_level or network_mode, or because it is not on "
    "Manager's list. ComfyUI's log says which.",
    "ComfyUI-Manager 拒绝了此操作：原因是它的 security_level 或 network_mode 设置，或该项不在它的列表中。详见 ComfyUI 的日志。",
)
_FAILED = Text(
    "ComfyUI-Manager could not install it: {cause} (details are in ComfyUI's log).",
    "ComfyUI-Manager 未能安装：{cause}（详情见 ComfyUI 的日志）。",
)
_LOST = Text(
    "ComfyUI-Manager gave no result. Look at ComfyUI's log.",
    "ComfyUI-Manager 没有给出结果。请查看 ComfyUI 的日志。",
)
_HAS_JOBS = Text(
    "ComfyUI has jobs in its queue, which a restart would end. Restart it when they are done.",
    "ComfyUI 的队列里还有任务，重启会中断它们。请等任务完成后再重启。",
)
_NOT_BACK = Text(
    "ComfyUI has not come back from its restart. Look at its window, and start it by hand.",
    "ComfyUI 重启后没有恢复。请查看它的窗口，并手动启动。",
)


class Manager:
    def __init__(self, connection: Connection, *, has_batches: bool) -> None:
        self._connection = connection
        #: With --enable-manager-legacy-ui it serves other routes for the same work.
        self._has_batches = has_batches

    @classmethod
    async def find(cls, server: ComfyUI) -> Self | None:
        """None where ComfyUI was started without it, or has Manager 3, whose routes differ."""
        connection = server.connection
        try:
            is_legacy = await connection.get(
                "/v2/manager/is_legacy_manager_ui", lambda reply: expect(bool, reply["is_legacy_manager_ui"])
            )
        except BadAnswer:
            return None
        return cls(connection, has_batches=is_legacy)

    async def known_packs(self) -> dict[str, list[str]]:
        """The node types of each pack, by its registry id or else its repository. Manager reads its own cache."""
        return await self._connection.get(
            "/v2/customnode/getmappings",
            lambda reply: {key: expect(list, entry[0]) for key, entry in reply.items()},
            mode="cache",
        )

    async def installed_packs(self, *, at_start: bool = False) -> set[str]:
        """The folders, ids and repositories of those that are switched on."""

        def names(reply: Any) -> set[str]:
            packs = [(folder, pack) for folder, pack in reply.items() if pack.get("enabled")]
            return {
                str(n)
                for folder, pack in packs
                for n in (folder, pack.get("cnr_id"), pack.get("aux_id"))
                if n
            }

        mode = "imported" if at_start else "default"
        return await self._connection.get("/v2/customnode/installed", names, mode=mode)

    async def install_pack(self, pack: PackInstall) -> None:
        version = "latest" if pack.is_registered else "unknown"
        what = {
            "id": pack.id,
            "version": version,
            "selected_version": version,
            "mode": "cache",
            "channel": "default",
        }
        await self._carry_out("install", what if pack.is_registered else {**what, "files": [pack.repository]})

    async def install_model(self, entry: ManagerEntry) -> None:
        await self._carry_out("install-model", asdict(entry))

    async def restart(self) -> None:
        """Returns once ComfyUI answers again."""
        if await self._connection.get("/queue", lambda reply: any(reply.values())):
            raise InstallError(_HAS_JOBS)
        # It replaces its process without answering.
        with contextlib.suppress(Unreachable):
            await self._post("/v2/manager/reboot", {})
        try:
            async with asyncio.timeout(RESTART_SECONDS):
                while True:
                    await asyncio.sleep(POLL_SECONDS)
                    with contextlib.suppress(Unreachable):
                        await self._connection.request("GET", "/system_stats", limit=_LOOK_SECONDS)
                        return
        except TimeoutError as error:
            raise InstallError(_NOT_BACK) from error

    async def _carry_out(self, kind: str, what: Mapping[str, Any]) -> None:
        """Manager cannot cancel one task, so one that it has been given goes on even if this is cancelled."""
        task = f"{_CLIENT}-{uuid.uuid4().hex}"
        if self._has_batches:
            batch = {"batch_id": task, kind.replace("-", "_"): [{"id": task, **what, "ui_id": task}]}
            if self._connection.read(
                await self._post(f"{_QUEUE}/batch", batch), lambda reply: reply["failed"]
            ):
                raise InstallError(_REFUSED)
        else:
            await self._post(
                f"{_QUEUE}/task", {"ui_id": task, "client_id": _CLIENT, "kind": kind, "params": what}
            )
        try:
            async with asyncio.timeout(TASK_SECONDS):
                result = await self._wait_for(task)
        except TimeoutError as error:
            raise InstallError(_LOST) from error
        if result in _FORBIDDEN_RESULTS:
            raise InstallError(_FORBIDDEN)
        if result not in _DONE:
            raise InstallError(_FAILED.format(cause=redact(" ".join(result.split()))[:_LONGEST_CAUSE]))

    async def _wait_for(self, task: str) -> str:
        misses = 0
        while (result := await self._result(task)) is None:
            waiting, is_working = await self._connection.get(
                f"{_QUEUE}/status", lambda reply: (reply["total_count"], reply["is_processing"])
            )
            # Asked each time, because a worker that is just ending ignores the request to start.
            if waiting and not is_working:
                await self._post(f"{_QUEUE}/start", {})
            misses = 0 if waiting or is_working else misses + 1
            if misses > _MOST_MISSES:
                raise InstallError(_LOST)
            await asyncio.sleep(POLL_SECONDS)
        return result

    async def _result(self, task: str) -> str | None:
        query = {"id" if self._has_batches else "ui_id": task}
        response = await self._connection.request("GET", f"{_QUEUE}/history", params=query, allow=(400,))
        if not response.is_success:
            return None
        if self._has_batches:
            return self._connection.read(
                response, lambda reply: str((reply["nodepack_result"] | reply["model_result"])[task])
            )
        return self._connection.read(
            response, lambda r: str(r["history"]["result"]) if r["history"] else None
        )

    async def _post(self, path: str, body: object) -> Any:
        response = await self._connection.post(path, body, allow=(403,))
        if not response.is_success:
            raise InstallError(_FORBIDDEN)
        return response
