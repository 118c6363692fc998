"""Gets Manager's lists out of its wheel, without installing it or its dependencies."""

import os
import subprocess
import sys
import tempfile
import time
import tomllib
import zipfile
from pathlib import Path

from ingest.cleaning import plain
from nodewright.errors import InputError
from nodewright.home import write_atomically
from nodewright.limits import MIB
from nodewright.text import Text

PACKAGE = "comfyui-manager"
LISTS = ("custom-node-list.json", "extension-node-map.json", "github-stats.json", "model-list.json")
FRESH_SECONDS = 7 * 24 * 3600
# So that a computer with no network does not wait for pip at every search.
RETRY_SECONDS = 600
SOCKET_SECONDS = 10
DOWNLOAD_SECONDS = 90
MAX_LIST_BYTES = 64 * MIB

_FAILED = Text(
    "Could not fetch ComfyUI-Manager's lists of packs and models ({cause}). "
    'Check the network or your pip mirror, then run "nodewright ingest".',
    "无法获取 ComfyUI-Manager 的节点包和模型列表（{cause}）。请检查网络或 pip 镜像，然后运行“nodewright ingest”。",
)


def has_lists(folder: Path) -> bool:
    return all((folder / name).is_file() for name in LISTS)


def is_due(folder: Path) -> bool:
    is_fresh = has_lists(folder) and _age(folder / LISTS[-1]) < FRESH_SECONDS
    return not is_fresh and _age(folder / "failed") > RETRY_SECONDS


def download_lists(folder: Path) -> None:
    """Lists that are already there survive a failure."""
    try:
        with (
            tempfile.TemporaryDirectory() as scratch,
            zipfile.ZipFile(_download_wheel(Path(scratch))) as wheel,
        ):
            members = [wheel.getinfo(f"comfyui_manager/{name}") for name in LISTS]
            if any(member.file_size > MAX_LIST_BYTES for member in members):
                raise ValueError("a list is too large")
            contents = [wheel.read(member) for member in members]
    except (OSError, KeyError, ValueError, zipfile.BadZipFile, subprocess.TimeoutExpired) as error:
        write_atomically(folder / "failed", b"")
        cause = "timed out" if isinstance(error, subprocess.TimeoutExpired) else plain(str(error), 200)
        raise InputError(_FAILED.format(cause=cause)) from error
    for name, content in zip(LISTS, contents, strict=True):
        write_atomically(folder / name, content)


def _download_wheel(scratch: Path) -> Path:
    """Through pip, which knows the user's mirror, proxy and certificates. A wheel runs no code."""
    command = [sys.executable, "-P", "-m", "pip", "download", PACKAGE, "--dest", str(scratch)]
    command += ["--no-deps", "--only-binary", ":all:", "--ignore-requires-python", "--no-input", "--quiet"]
    command += ["--disable-pip-version-check", "--retries", "1", "--timeout", str(SOCKET_SECONDS)]
    result = subprocess.run(
        command,
        env=uv_settings_for_pip() | dict(os.environ),
        stdin=subprocess.DEVNULL,
        capture_output=True,
        timeout=DOWNLOAD_SECONDS,
    )
    if wheel := next(scratch.glob("*.whl"), None):
        return wheel
    raise OSError(result.stderr.decode(errors="replace").strip().rpartition("\n")[2])


def uv_settings_for_pip() -> dict[str, str]:
    """Someone who installed with uv has told only uv about their mirror."""
    index = os.environ.get("UV_DEFAULT_INDEX") or os.environ.get("UV_INDEX_URL") or _index_in_uv_config()
    settings = {"PIP_INDEX_URL": index, "PIP_CERT": os.environ.get("SSL_CERT_FILE")}
    return {name: value for name, value in settings.items() if value}


def _index_in_uv_config() -> str | None:
    base = os.environ.get("APPDATA") or os.environ.get("XDG_CONFIG_HOME") or Path.home() / ".config"
    path = Path(os.environ.get("UV_CONFIG_FILE") or Path(base, "uv", "uv.toml"))
    try:
        config = tomllib.loads(path.read_text(encoding="utf-8"))
        defaults = (index["url"] for index in config.get("index", ()) if index.get("default"))
        return next(defaults, config.get("index-url"))
    except (OSError, ValueError, AttributeError, KeyError):
        return None


def _age(path: Path) -> float:
    return time.time() - path.stat().st_mtime if path.is_file() else float("inf")
