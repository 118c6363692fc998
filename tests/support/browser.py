"""The real app in a process of its own, and a page on it in a real browser."""

import contextlib
import os
import shutil
import socket
import subprocess
import sys
import time

import httpx
import pytest
from playwright.sync_api import expect, sync_playwright

PATIENCE_SECONDS = 120


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


@contextlib.contextmanager
def running_app(home, *, port=None, **environment):
    """Gives its address."""
    port = port or free_port()
    clean = {
        k: v
        for k, v in os.environ.items()
        if not k.startswith(("NODEWRIGHT_", "OPENAI_", "COMFY", "CHAINLIT_"))
    }
    env = {
        **clean,
        "NODEWRIGHT_HOME": str(home),
        "COMFYUI_URL": "off",
        "NODEWRIGHT_INGEST": "off",
        "NODEWRIGHT_MODEL_SERVERS": "off",
        **environment,
    }
    start = "import sys; from nodewright.launcher import main; sys.exit(main())"
    home.mkdir(parents=True, exist_ok=True)
    with (home / "app.log").open("ab") as log:
        command = [sys.executable, "-c", start, "--no-browser", "--port", str(port)]
        app = subprocess.Popen(command, env=env, cwd=home, stdout=log, stderr=log)
    try:
        _wait_for(url := f"http://127.0.0.1:{port}", app, home / "app.log")
        yield url
    finally:
        app.kill()
        app.wait()


def _wait_for(url, app, log):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while app.poll() is None and time.monotonic() < deadline:
        with contextlib.suppress(httpx.TransportError):
            return httpx.get(url, trust_env=False)
        time.sleep(0.2)
    raise RuntimeError(f"The app did not start:\n{log.read_text(encoding='utf-8')}")


@contextlib.contextmanager
def chromium(*options):
    path = os.environ.get("CHROMIUM") or shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        pytest.skip("No chromium on the PATH, and CHROMIUM is not set")
    expect.set_options(timeout=PATIENCE_SECONDS * 500)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(
            executable_path=path, args=["--disable-background-networking", *options]
        )
        yield browser
        browser.close()


class ChatPage:
    def __init__(self, browser, url, **options):
        self.context = browser.new_context(**{"viewport": {"width": 1100, "height": 1300}, **options})
        self.page = self.context.new_page()
        self.page.set_default_timeout(PATIENCE_SECONDS * 500)
        #: The requests to other hosts that got past the page's own policy. None is let out.
        self.foreign = []
        self.context.route(
            lambda address: address.startswith("http") and not address.startswith(url), self._refuse
        )
        self.page.goto(url)
        expect(self.page.locator("#chat-input")).to_be_visible()
        expect(self.page.locator("#upload-button")).to_be_enabled()

    def _refuse(self, route):
        self.foreign.append(route.request.url)
        route.abort()

    def send(self, words="", *files):
        """Send a message, and wait for the whole answer."""
        with self.answering():
            if files:
                self.page.locator("#upload-button-input").set_input_files(files)
                self.page.wait_for_load_state("networkidle")
            self.page.locator("#chat-input").fill(words)
            self.page.locator("#chat-submit").click()

    def press(self, label):
        with self.answering():
            self.button(label).click()

    def button(self, label):
        return self.page.get_by_role("button", name=label, exact=True).last

    @contextlib.contextmanager
    def answering(self):
        footnotes = self.page.locator(".nodewright-footnote")
        before = footnotes.count()
        yield
        expect(footnotes).to_have_count(before + 1)
        expect(self.page.locator("#stop-button")).to_be_hidden()

    def shows(self, words):
        expect(self.page.get_by_text(words).last).to_be_visible()
