"""Serves the tools over standard input and output, streamable HTTP or SSE."""

import asyncio
import base64
import contextlib
from typing import Any, Literal

import uvicorn
from mcp.server.fastmcp import FastMCP
from mcp.types import Tool, ToolAnnotations
from starlette.datastructures import Headers
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from mcp_server.chats import LOGIN, Desk
from mcp_server.tools import INSTRUCTIONS, Tools
from nodewright.config.local_user import LOCAL_USER
from nodewright.security.accounts import has_accounts, is_valid
from nodewright.security.hosts import is_loopback
from nodewright.security.logins import Login, SignedOut, while_signed_in
from tools.runtime.services import Services

Transport = Literal["stdio", "http", "sse"]

_WRONG_PASSWORD_SECONDS = 1


class _Server(FastMCP[Any]):
    async def list_tools(self) -> list[Tool]:
        """List the tools without Pydantic's field titles, which would only fill the client's context."""
        tools = await super().list_tools()
        for tool in tools:
            tool.inputSchema, tool.outputSchema = _untitled(tool.inputSchema), _untitled(tool.outputSchema)
        return tools


def _untitled(schema: Any) -> Any:
    if isinstance(schema, dict):
        return {
            key: _untitled(value)
            for key, value in schema.items()
            if not (key == "title" and isinstance(value, str))
        }
    return [_untitled(item) for item in schema] if isinstance(schema, list) else schema


def build_server(services: Services, *, host: str = "127.0.0.1", as_local: bool = False) -> FastMCP[Any]:
    """On loopback, FastMCP refuses foreign hosts and origins by itself."""
    server = _Server("nodewright", INSTRUCTIONS, host=host, log_level="WARNING")
    tools = Tools(Desk(services, uses_paths=is_loopback(host), as_local=as_local))
    # Those that make only new handles leave the user's files and ComfyUI as they are.
    harmless = (
        tools.check,
        tools.fix,
        tools.plan,
        tools.explain,
        tools.search,
        tools.recall_workflows,
        tools.continue_graph,
    )
    for function in (*harmless, tools.rewrite, tools.accept, tools.convert, tools.run, tools.sweep):
        hints = ToolAnnotations(readOnlyHint=function in harmless, destructiveHint=False)
        server.add_tool(function, annotations=hints)
    return server


class PasswordGate:
    """Wants `Authorization: Bearer PASSWORD` for the user `local`, or `Basic` for any account."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            await self._app(scope, receive, send)
            return
        name, password = _credentials(Headers(scope=scope))
        login = await asyncio.to_thread(Login.now, name)
        if await asyncio.to_thread(is_valid, name, password):
            # An answer or a stream of events may stay open for hours.
            with contextlib.suppress(SignedOut):
                async with while_signed_in(login):
                    await self._app({**scope, LOGIN: login}, receive, send)
            return
        await asyncio.sleep(_WRONG_PASSWORD_SECONDS)
        await PlainTextResponse("This server needs a password.", 401)(scope, receive, send)


def _credentials(headers: Headers) -> tuple[str, str]:
    scheme, _, proof = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with contextlib.suppress(ValueError):
            name, _, password = base64.b64decode(proof).decode().partition(":")
            return name, password
    return LOCAL_USER, proof


async def serve(services: Services, transport: Transport, host: str, port: int, *, as_local: bool) -> None:
    server = build_server(services, host=host, as_local=as_local)
    if transport == "stdio":
        await server.run_stdio_async()
        return
    app: ASGIApp = server.streamable_http_app() if transport == "http" else server.sse_app()
    config = uvicorn.Config(PasswordGate(app) if has_accounts() else app, host, port, log_level="warning")
    await uvicorn.Server(config).serve()
