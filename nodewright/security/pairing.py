"""The ComfyUI editors that may show the chat and exchange messages with it, by the origin of their page."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from urllib.parse import urlsplit

from filelock import FileLock

from nodewright.config.home import home, write_atomically
from nodewright.config.local_user import LOCAL_USER
from nodewright.errors import InputError, StoreError
from nodewright.text import msg

_DEFAULT_PORTS = {"http": 80, "https": 443}
_THIS_COMPUTER = ("127.0.0.1", "localhost", "[::1]")
# Origins go into a header, where a space, a semicolon or a star has a meaning.
_HOST = re.compile(r"[a-z0-9_-]+(\.[a-z0-9_-]+)*\.?|\[[0-9a-f:.]+\]")
_LOCK_SECONDS = 10

_NO_ORIGIN = msg("{address} is not the address of a ComfyUI. One looks like http://127.0.0.1:8188.")
_UNUSABLE = msg("Cannot use {path}: {cause}")


def origin_of(address: str) -> str:
    """The origin of an address as a browser spells it, but with 127.0.0.1 for each name of this computer."""
    try:
        parts = urlsplit(address.strip())
        host, port = (parts.hostname or "").encode("idna").decode(), parts.port
    except ValueError:
        raise InputError(_NO_ORIGIN.format(address=address)) from None
    host = f"[{host}]" if ":" in host else host
    if parts.scheme not in _DEFAULT_PORTS or not _HOST.fullmatch(host):
        raise InputError(_NO_ORIGIN.format(address=address))
    host = _THIS_COMPUTER[0] if host in _THIS_COMPUTER else host
    return f"{parts.scheme}://{host}" + ("" if port in (None, _DEFAULT_PORTS[parts.scheme]) else f":{port}")


def spellings(origin: str) -> list[str]:
    """Every origin that a paired one stands for."""
    if urlsplit(origin).hostname != _THIS_COMPUTER[0]:
        return [origin]
    return [origin.replace(_THIS_COMPUTER[0], host) for host in _THIS_COMPUTER]


def pair(user: str, origin: str) -> None:
    _change(user, lambda origins: origins | {origin_of(origin)})


def unpair(user: str, origin: str) -> None:
    """Undoes this user's own pairing. What the owner paired, only the owner unpairs."""
    _change(user, lambda origins: origins - {origin_of(origin)})


def paired(user: str | None) -> list[str]:
    """What the owner paired holds for all. None is someone yet to sign in, who may be any account."""
    holding = (origins for name, origins in _load().items() if user is None or name in (user, LOCAL_USER))
    return sorted({origin for origins in holding for origin in origins})


def is_paired(user: str | None, origin: str) -> bool:
    return any(origin in spellings(known) for known in paired(user))


def _change(user: str, change: Callable[[set[str]], set[str]]) -> None:
    try:
        home().mkdir(parents=True, exist_ok=True)
        # The command line and the chat are two processes.
        with FileLock(_path().with_suffix(".lock"), timeout=_LOCK_SECONDS):
            table = _load()
            table[user] = sorted(change(set(table.get(user, ()))))
            write_atomically(_path(), json.dumps(table, indent=2).encode())
    except OSError as error:
        raise StoreError(_UNUSABLE.format(path=_path(), cause=error.strerror or error)) from error


def _path() -> Path:
    return home() / "paired.json"


def _load() -> dict[str, list[str]]:
    """A file that cannot be read pairs nothing: the chat must still open, and pairing again is one click."""
    try:
        table = json.loads(_path().read_bytes())
        return {user: [origin_of(origin) for origin in origins] for user, origins in table.items()}
    except (OSError, ValueError, TypeError, AttributeError, InputError):
        return {}
