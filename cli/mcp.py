import argparse
import asyncio

from cli.chat import HOST, require_free
from cli.common import FINE, add_common_options, given_catalog, say
from mcp_server.server import serve
from nodewright.security.accounts import require_password_for
from nodewright.text import msg
from nodewright.tracing.log import start_logging
from tools.runtime.services import Services

DEFAULT_PORT = 8766

_SERVING = msg("Serving MCP at {url} (Ctrl+C ends it)")


def configure(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--transport", choices=("stdio", "http", "sse"), default="stdio")
    parser.add_argument("--host", default=HOST, help="any but this computer's own needs a password")
    parser.add_argument("--port", type=int, default=DEFAULT_PORT)
    parser.add_argument(
        "--as-local",
        action="store_true",
        help="every account acts as local, and shares its handles and files",
    )
    add_common_options(parser)


def run(args: argparse.Namespace) -> int:
    if args.transport != "stdio":
        url = f"http://{args.host}:{args.port}/{'mcp' if args.transport == 'http' else 'sse'}"
        require_password_for(args.host)
        require_free(args.host, args.port, url)
        say(_SERVING.format(url=url), aside=True)
    start_logging(console=False)
    asyncio.run(_serve(args))
    return FINE


async def _serve(args: argparse.Namespace) -> None:
    async with Services(catalog=given_catalog(args)) as services:
        await serve(services, args.transport, args.host, args.port, as_local=args.as_local)
