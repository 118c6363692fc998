"""Keeps the indexes up to date from a child process of low priority, so that the chat never waits for them."""

import json
import logging
import os
import subprocess
import sys
import threading
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from indexes.refresh import Status
from ingest.collect import Trouble
from ingest.record_cache import digest
from nodewright.config.settings import is_off, read_settings
from nodewright.config.tables import Environment
from nodewright.errors import NodewrightError
from nodewright.graph.catalog import Catalog
from nodewright.graph.files import INPUT_FOLDER
from nodewright.text import Text, msg

_DIED = msg('The update ended early ({cause}). Run "nodewright ingest" to see why.')

logger = logging.getLogger(__name__)


class IndexJob(NamedTuple):
    catalog: Catalog
    #: The ComfyUI that gave the catalog, if it is up.
    server_url: str | None


def is_wanted() -> bool:
    return not is_off(read_settings(Environment).ingest)


def install_stamp(catalog: Catalog) -> str:
    """Changes when a node or a model is installed or removed, and not when a picture is uploaded."""
    models = {folder: names for folder, names in catalog.files.items() if folder != INPUT_FOLDER}
    return digest(list(catalog), models, catalog.knows_install)


class BackgroundIndexer:
    """One child at a time. Plain threads and pipes: not every event loop on Windows can start a process."""

    def __init__(self) -> None:
        self.status = Status()
        self._lock = threading.Lock()
        self._next: IndexJob | None = None
        self._thread: threading.Thread | None = None
        self._last: tuple[str, str | None] | None = None
        self._is_closed = False

    @property
    def is_running(self) -> bool:
        return self._thread is not None

    def update(self, job: IndexJob) -> None:
        """Returns at once. The job follows the one that is running, in place of any that is waiting."""
        with self._lock:
            self._next = job
            if self._thread is None and not self._is_closed:
                self._thread = threading.Thread(target=self._work, name="indexing", daemon=True)
                self._thread.start()

    def close(self) -> None:
        """The child ends when its pipe is closed, as it is too if this process is killed."""
        self._is_closed = True

    def _work(self) -> None:
        while job := self._take():
            try:
                if (stamp := (install_stamp(job.catalog), job.server_url)) != self._last:
                    self._last = stamp
                    self._run(job)
            except (OSError, NodewrightError) as error:
                self._fail(error)

    def _take(self) -> IndexJob | None:
        with self._lock:
            job, self._next = None if self._is_closed else self._next, None
            if job is None:
                self._thread = None
            return job

    def _run(self, job: IndexJob) -> None:
        self.status = Status("reading")
        order = {"source": job.catalog.source, "server": job.server_url}
        with _start_child() as child:
            assert child.stdin is not None and child.stdout is not None
            with child.stdin:
                child.stdin.write(json.dumps(order).encode() + b"\n" + job.catalog.compact().to_bytes())
            for line in child.stdout:
                if self._is_closed:
                    return
                # A blank line is the child asking whether anyone still listens; libraries print too.
                with suppress(ValueError, TypeError, LookupError):
                    self.status = _status(json.loads(line))
        if self.status.stage not in ("ready", "stopped"):
            self._fail(f"exit code {child.returncode}")

    def _fail(self, cause: object) -> None:
        logger.warning("The search indexes were not updated: %s", cause)
        self.status = Status("stopped", troubles=(Trouble("ingest", _DIED.format(cause=cause)),))


def _start_child() -> "subprocess.Popen[bytes]":
    # Once installed, this folder is private to the package and not on a new interpreter's path.
    paths = [str(Path(__file__).parent.parent), *filter(None, [os.environ.get("PYTHONPATH")])]
    flags = 0
    if sys.platform == "win32":
        flags = subprocess.BELOW_NORMAL_PRIORITY_CLASS | subprocess.CREATE_NO_WINDOW
    return subprocess.Popen(
        [sys.executable, "-P", "-m", "indexes.background_child"],
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        env={**os.environ, "PYTHONPATH": os.pathsep.join(paths)},
        creationflags=flags,
    )


def _status(sent: Any) -> Status:
    troubles = tuple(Trouble(source, Text.from_json(text)) for source, text in sent["troubles"])
    return Status(sent["stage"], sent["done"], sent["total"], troubles)
