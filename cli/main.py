"""Picks the command, and turns every failure that the user can act on into one message."""

import argparse
import importlib
import io
import os
import sys
from collections.abc import Sequence

from cli.common import UNUSABLE, report_error
from nodewright.errors import NodewrightError

# Each is the module `cli.NAME`, with `configure(parser)` and `run(args) -> exit status`. Only the one
# that is called gets imported, which keeps LlamaIndex and Chainlit away from the quick commands.
COMMANDS = {
    "chat": "open the chat in the browser (the default)",
    "check": "list everything that is wrong with workflows",
    "fix": "repair workflows",
    "convert": "convert workflows to the API format, or to the editor's",
    "run": "run a workflow on ComfyUI and save what it makes",
    "sweep": "run a workflow with several values of its inputs, and compare the results",
    "batch": "run a folder, a ZIP, pictures or a table of prompts through one workflow",
    "export": "write a workflow in the API format with its inputs named, and a Python script that runs it",
    "ask": "one turn of the chat, in the terminal",
    "search": "search nodes, packs, models, LoRAs and workflows",
    "ingest": "build or update the search indexes",
    "install": "list the models and node packs that a workflow lacks, and install them",
    "sidebar": "put the chat into ComfyUI's sidebar or take it out, and pair ComfyUIs",
    "storage": "show how much disk space the chats take, and prune them on request",
    "trace": "show a recent turn as a tree, with times and tokens",
    "users": "list, add or remove the accounts of a shared Nodewright",
    "mcp": "serve the tools to Claude, Cursor and other MCP clients",
    "doctor": "test the connection to ComfyUI and to the language model",
    "catalog": "write a catalog of ComfyUI's core nodes, without files or descriptions",
}
INTERRUPTED = 130


def main(argv: Sequence[str] | None = None) -> int:
    _use_utf8()
    words = list(sys.argv[1:] if argv is None else argv)
    if not words or (words[0].startswith("-") and words[0] not in ("-h", "--help", "--version")):
        words.insert(0, "chat")
    args = parser_for(words[0]).parse_args(words)
    try:
        status: int = args.run(args)
    except NodewrightError as error:
        report_error(error)
        return UNUSABLE
    except KeyboardInterrupt:
        return INTERRUPTED
    except BrokenPipeError:
        # The reader left, as `head` does. Python would fail again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return INTERRUPTED
    return status


def parser_for(chosen: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="nodewright", description="A copilot for ComfyUI.")
    parser.add_argument("--version", action="version", version=_version() if chosen == "--version" else "")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND", required=True)
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        if name == chosen:
            module = importlib.import_module(f"cli.{name}")
            module.configure(command)
            command.set_defaults(run=module.run)
    return parser


def _version() -> str:
    from importlib.metadata import version

    return version("nodewright")


def _use_utf8() -> None:
    """A redirected stream on Windows would otherwise use a code page that lacks most characters."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
