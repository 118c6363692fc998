"""Who the user is. Chainlit lists chats only for someone who is signed in.

With no account, every request from this computer is signed in as the local user on its way in. The browser then
holds no cookie, which it would also send to every other port of this host, ComfyUI's included. With accounts,
Chainlit's token names a login of ours, and is taken off the request once that has ended.
"""

import asyncio
import hashlib
import os
import secrets

import chainlit as cl
from chainlit.auth import cookie
from chainlit.auth.jwt import create_jwt, decode_jwt
from chainlit.config import config
from fastapi import HTTPException
from filelock import FileLock
from jwt import PyJWTError
from starlette.requests import HTTPConnection, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Receive, Scope, Send

from nodewright.config.home import home
from nodewright.config.local_user import LOCAL_USER
from nodewright.errors import StoreError
from nodewright.security.accounts import has_accounts, is_valid
from nodewright.security.hosts import is_loopback
from nodewright.security.logins import Login
from nodewright.text import msg

_SECRET_NAME = "auth_secret"
_NO_SECRET = msg("Cannot keep {path}: {cause}. Set NODEWRIGHT_HOME to another folder.")
WRONG_PASSWORD = msg("The user name or the password is wrong.")
_LOCK_SECONDS, _WRONG_PASSWORD_SECONDS = 10, 1
# public/style.css hides the menu with this picture, since the local user cannot log out.
_LOCAL = cl.User(LOCAL_USER, metadata={"image": "/public/icon.svg?local"})


def auth_secret() -> str:
    """The key that signs sessions. It is made once, in a file that only its owner can read."""
    path = home() / _SECRET_NAME
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(path.with_suffix(".lock"), timeout=_LOCK_SECONDS):
            path.touch(mode=0o600)
            if not path.read_bytes().strip():
                path.write_bytes(secrets.token_urlsafe(48).encode())
            return path.read_bytes().decode("ascii", "backslashreplace").strip()
    except OSError as error:
        raise StoreError(_NO_SECRET.format(path=path, cause=error.strerror or error)) from error


def require_users() -> None:
    secret = os.environ["CHAINLIT_AUTH_SECRET"] = os.environ.get("CHAINLIT_AUTH_SECRET") or auth_secret()
    os.environ["CHAINLIT_CUSTOM_AUTH"] = "1"
    # Cookies are shared by all ports of a host, so two apps under one name would log each other out.
    # Chainlit has read the variable for it already, when it was imported.
    if "CHAINLIT_AUTH_COOKIE_NAME" not in os.environ:
        cookie._auth_cookie_name = f"nodewright_{hashlib.sha256(secret.encode()).hexdigest()[:8]}"
    if has_accounts():
        # Chainlit's decorator would swallow the refusal, and answer with a code of its own.
        config.code.password_auth_callback = _log_in
        cl.on_logout(_log_out)


def has_logins() -> bool:
    """Whether there were accounts when the server started."""
    return config.code.password_auth_callback is not None


def login_of(token: str | None) -> Login | None:
    """The login that a token of Chainlit's names, unless it has ended."""
    try:
        user = decode_jwt(token or "")
    except PyJWTError:
        return None
    return Login.find(user.identifier, login) if (login := user.metadata.get("login")) else None


def user_of(connection: HTTPConnection) -> str | None:
    """Who sent a request, if anyone is signed in."""
    token = _valid_token(connection)
    return decode_jwt(token).identifier if token else None


def signed_in(login: Login) -> cl.User:
    return cl.User(login.user, metadata={"login": login.kept(config.project.user_session_timeout).id})


async def _log_in(name: str, password: str) -> cl.User:
    # Taken first, so that a password which is changed meanwhile ends this login too.
    login = await asyncio.to_thread(Login.now, name)
    if await asyncio.to_thread(is_valid, name, password):
        return await asyncio.to_thread(signed_in, login)
    await asyncio.sleep(_WRONG_PASSWORD_SECONDS)
    raise HTTPException(401, WRONG_PASSWORD.en)


def _log_out(request: Request, response: Response) -> dict[str, bool]:
    if login := login_of(_token(request)):
        login.end()
    return {"success": True}


def _token(connection: HTTPConnection) -> str:
    bearer = connection.headers.get("authorization", "").partition(" ")[2]
    return cookie.get_token_from_cookies(connection.cookies) or bearer


class SignIn:
    """Leaves on each request one token that holds, or none."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "lifespan":
            headers = [
                header for header in scope["headers"] if header[0] not in (b"cookie", b"authorization")
            ]
            if token := _valid_token(HTTPConnection(scope)):
                headers.append((b"cookie", f"{cookie._auth_cookie_name}={token}".encode()))
            scope = {**scope, "headers": headers}
        await self._app(scope, receive, send)


def _valid_token(connection: HTTPConnection) -> str | None:
    if has_logins():
        return token if login_of(token := _token(connection)) else None
    return create_jwt(_LOCAL) if connection.client and is_loopback(connection.client.host) else None
