"""Keeps other web pages and other machines out of the chat, and the chat's page off other hosts."""

import re
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from nodewright.config.limits import MAX_PASTE_CHARACTERS
from nodewright.security.accounts import has_accounts
from nodewright.security.hosts import is_loopback
from nodewright.security.pairing import paired, spellings

#: The one address that answers another origin: the sidebar asks there whether it is paired.
STATUS_PATH = "/sidebar/status"
#: No page may frame this one, not even a paired one.
PAIRING_PATH = "/sidebar/pair"

# Chainlit compiles custom elements in the browser, hence the inline and eval scripts.
_POLICY = (
    "default-src 'self'; img-src 'self' data: blob:; media-src 'self' data: blob:; font-src 'self' data:; "
    "style-src 'self' 'unsafe-inline'; script-src 'self' 'unsafe-inline' 'unsafe-eval'"
)
# A policy has no way to name an IPv6 address, or a host with an underscore.
_NAMEABLE = re.compile(r"https?://[a-z0-9.-]+(:\d+)?")
_REFUSAL = "Nodewright answers only its own page, on this computer."
_WIDEST_CHARACTER_BYTES = 4


class Guard:
    def __init__(self, app: ASGIApp, *, has_logins: bool) -> None:
        self._app = app
        self._has_logins = has_logins

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                _add_policy(scope["path"], MutableHeaders(scope=message))
            await send(message)

        if scope["type"] == "lifespan" or _is_welcome(scope, has_logins=self._has_logins):
            await self._app(scope, receive, send_with_policy)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close"})
        else:
            await PlainTextResponse(_REFUSAL, status_code=403)(scope, receive, send)


def can_frame(origin: str) -> bool:
    return bool(_NAMEABLE.fullmatch(origin))


def _add_policy(path: str, headers: MutableHeaders) -> None:
    is_chat = headers.get("content-type", "").startswith("text/html") and path != PAIRING_PATH
    editors = [name for origin in paired(None) for name in spellings(origin)] if is_chat else []
    ancestors = " ".join(filter(can_frame, editors)) or "'none'"
    headers["Content-Security-Policy"] = f"{_POLICY}; frame-ancestors {ancestors}"
    headers["Referrer-Policy"] = "no-referrer"
    # Two ports of a host would else share a thread, and a long answer would stall the editor's canvas.
    headers["Origin-Agent-Cluster"] = "?1"
    if is_chat or path.startswith("/public/"):
        # A kept copy would hold an old list of editors, or the bridge of another version.
        headers["Cache-Control"] = "no-cache"


def _is_welcome(scope: Scope, *, has_logins: bool) -> bool:
    """Whether to serve a request. A foreign Host header means DNS rebinding, and is allowed only with a login."""
    headers = Headers(scope=scope)
    host, origin, client = headers.get("host", ""), headers.get("origin"), scope.get("client")
    try:
        is_own_page = origin is None or urlsplit(origin).netloc == host
        is_local = is_loopback(urlsplit(f"//{host}").hostname) and is_loopback(client and client[0])
        is_sidebar_asking = scope.get("method") == "GET" and scope["path"] == STATUS_PATH
        return (is_own_page or is_sidebar_asking) and (is_local or has_logins)
    except ValueError:
        return False


def protect_chainlit() -> None:
    from chainlit.server import app, sio

    # Chainlit drops a message over 1 MB without a word. Beyond our own limit we refuse it with one.
    sio.eio.max_http_buffer_size = 2 * _WIDEST_CHARACTER_BYTES * MAX_PASTE_CHARACTERS
    # `chainlit run -w` loads the app again into a server that is running already.
    if app.middleware_stack is None:
        app.add_middleware(Guard, has_logins=has_accounts())
