"""Times the chat in a real browser: its start, and the repair of a 200-node workflow. Part of benchmarks.speed."""

import contextlib
import json
import os
import shutil
import socket
import statistics
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

import httpx
from playwright.sync_api import Page, sync_playwright

from benchmarks.repair_scale import chain
from nodewright.graph.catalog import Catalog
from nodewright.graph.workflow import Workflow

RUNS = 5
_PATIENCE_SECONDS = 120
# Run in the page, so that the browser's own clock does the timing.
_SEND_AND_WATCH = """() => new Promise(resolve => {
  const sent = performance.now(), seen = {};
  new MutationObserver(() => {
    if (document.querySelector('[id^="step-"]')) seen.step ??= performance.now() - sent;
    if (document.querySelector('a[download$="-nodewright.json"]')) resolve([seen.step, performance.now() - sent]);
  }).observe(document.body, {childList: true, subtree: true});
  document.querySelector('#chat-submit').click();
})"""


@contextlib.contextmanager
def started(nodewright: Path, home: Path) -> Iterator[tuple[str, float]]:
    """Its address, and the seconds until it answered."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        url = f"http://127.0.0.1:{probe.getsockname()[1]}"
    environment = {
        "COMFYUI_URL": "off",
        **os.environ,
        "NODEWRIGHT_HOME": str(home),
        "NODEWRIGHT_INGEST": "off",
    }
    environment.pop("PYTHONDONTWRITEBYTECODE", None)
    command, began = [str(nodewright), "--no-browser", "--port", url.rpartition(":")[2]], time.perf_counter()
    with subprocess.Popen(
        command, env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
    ) as app:
        try:
            with httpx.Client(trust_env=False, timeout=_PATIENCE_SECONDS) as client:
                while not _answers(client, url):
                    if app.poll() is not None or time.perf_counter() - began > _PATIENCE_SECONDS:
                        raise SystemExit("The chat did not start.")
                    time.sleep(0.05)
            yield url, time.perf_counter() - began
        finally:
            app.kill()


def _answers(client: httpx.Client, url: str) -> bool:
    try:
        return client.get(url).is_success
    except httpx.TransportError:
        return False


def broken_file(folder: Path) -> Path:
    """In the editor's format, with a lost link and a number out of range."""
    document = chain(200)
    document["0"]["inputs"]["batch_size"] = 0
    del document["100"]["inputs"]["image"]
    path = folder / "broken.json"
    path.write_text(json.dumps(Workflow(document, Catalog.bundled()).to_editor()), encoding="utf-8")
    return path


def repair_once(page: Page, url: str, file: Path) -> list[float]:
    page.goto(url)
    page.locator("#upload-button:enabled").wait_for()
    page.locator("#upload-button-input").set_input_files(file)
    page.wait_for_timeout(1500)
    times: list[float] = page.evaluate(_SEND_AND_WATCH)
    return times


def time_chat(nodewright: Path, home: Path) -> None:
    starts = []
    for _ in range(3):
        with started(nodewright, home) as (_, seconds):
            starts.append(seconds)
    with started(nodewright, home) as (url, seconds), sync_playwright() as playwright:
        print(f"The chat answers {statistics.median([*starts[1:], seconds]):.1f} s after a warm start")
        page = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
        first, *later = (repair_once(page, url, broken_file(home)) for _ in range(RUNS + 1))
    step, file = (statistics.median(times) for times in zip(*later, strict=True))
    print(f"Repairing 200 nodes in the chat: first step after {step:.0f} ms, file after {file:.0f} ms")
    print(f"The first time after a start: {first[0]:.0f} ms and {first[1]:.0f} ms")
