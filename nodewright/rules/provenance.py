"""Where a node came from, by the notes that the editor saves with it."""

import re

from nodewright.graph.view import Node
from nodewright.install_facts import InstallFacts

CORE = "comfy-core"


def saved_pack(node: Node) -> str | None:
    """The pack's id in the registry, else its repository."""
    named = (node.properties.get(key) for key in ("cnr_id", "aux_id"))
    return next((name for name in named if isinstance(name, str) and name), None)


def newer_core_version(node: Node, install: InstallFacts) -> str | None:
    """The ComfyUI that saved this core node, if it is newer than the user's."""
    saved = str(node.properties.get("ver"))
    is_newer = saved_pack(node) == CORE and _numbers(saved) > _numbers(install.version or "") > ()
    return saved if is_newer else None


def _numbers(version: str) -> tuple[int, ...]:
    found = re.match(r"v?(\d{1,4})\.(\d{1,4})\.(\d{1,4})", version)
    return tuple(map(int, found.groups())) if found else ()
