"""What the commands share: exit statuses, the usual options, and printing."""

import argparse
import json
import re
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from nodewright.errors import NodewrightError
from nodewright.graph.catalog import Catalog
from nodewright.text import Text, system_language

FINE, PROBLEMS, UNUSABLE = 0, 1, 2

# A title or a file name must not be able to drive the terminal.
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")


def add_common_options(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--catalog", type=Path, metavar="FILE", help="an /object_info reply, in place of a server")
    parser.add_argument("--json", action="store_true", help="print one JSON object per line")


def load_catalog(args: argparse.Namespace) -> Catalog:
    """`--catalog`, else the running ComfyUI's, else the last one seen, else the bundled one."""
    if args.catalog:
        return Catalog.load(args.catalog)
    from nodewright.discovery import current_catalog

    return current_catalog()


def print_json(record: Mapping[str, Any]) -> None:
    print(json.dumps(record))


def say(words: Text | str, *, aside: bool = False) -> None:
    """Print in the system's language. An aside goes to standard error, out of the way of results."""
    line = words.to(system_language()) if isinstance(words, Text) else words
    print(_CONTROL_CHARACTERS.sub("\ufffd", line), file=sys.stderr if aside else sys.stdout)


def report_error(error: NodewrightError, *, about: object = "nodewright") -> None:
    say(Text.join([str(about), error.text], Text.same(": ")), aside=True)
