"""Which pack and version a node came from, and whether that pack loaded on the server."""

import re

from nodewright.graph.install_facts import InstallFacts
from nodewright.graph.view import Node
from nodewright.rules.base import Case

CORE = "comfy-core"

_IMPORT_ERROR = re.compile(r"Cannot import (.+?) module for custom nodes: (.*)")
_IMPORT_FAILED = re.compile(r"\(IMPORT FAILED\): (.+)")


def saved_pack(node: Node) -> str | None:
    """The pack's id in the registry, else its repository."""
    named = (node.properties.get(key) for key in ("cnr_id", "aux_id"))
    return next((name for name in named if isinstance(name, str) and name), None)


def newer_core_version(node: Node, install: InstallFacts) -> str | None:
    """The ComfyUI that saved this core node, if it is newer than the user's."""
    saved = str(node.properties.get("ver"))
    is_newer = (
        saved_pack(node) == CORE and version_numbers(saved) > version_numbers(install.version or "") > ()
    )
    return saved if is_newer else None


def version_numbers(version: str) -> tuple[int, ...]:
    found = re.match(r"v?(\d{1,4})\.(\d{1,4})\.(\d{1,4})", version)
    return tuple(map(int, found.groups())) if found else ()


def pack_key(pack: str) -> str:
    """A key under which a pack's registry id, repository and folder name are equal."""
    name = re.split(r"[/\\]", pack.strip().rstrip("/\\"))[-1].lower()
    return re.sub(r"comfyui|[^a-z0-9]", "", re.sub(r"(@.*|-main|-master|\.git)$", "", name))


def failed_imports(case: Case) -> dict[str, str]:
    log = re.sub(r"\x1b\[[\d;]*m", "", case.install.log)
    failed = {pack_key(path): "" for path in _IMPORT_FAILED.findall(log)}
    return failed | {pack_key(path): cause.strip() for path, cause in _IMPORT_ERROR.findall(log)}


def loaded_packs(case: Case) -> set[str]:
    modules = {str(entry.get("python_module")) for entry in case.catalog.entries.values()}
    return {pack_key(m.removeprefix("custom_nodes.")) for m in modules if m.startswith("custom_nodes.")}
