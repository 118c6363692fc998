"""Who is signed in. A login ends on signing out, and when its account is removed or gets another password."""

import asyncio
import contextlib
import secrets
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from nodewright.config.home import home, write_atomically
from nodewright.errors import NodewrightError, StoreError
from nodewright.security.accounts import password_stamp
from nodewright.text import msg
from nodewright.waiting import cut_short

# `nodewright users` is another process, so its changes are found by looking.
_LOOK_SECONDS = 0.5

_ENDED = msg("This was stopped, because the login that began it has ended.")


class SignedOut(NodewrightError):
    """The login ended during the work."""


@dataclass(frozen=True)
class Login:
    user: str
    #: Of the password that was given.
    stamp: str
    #: Set if it is kept in the data folder, as a browser's is.
    id: str = ""

    @classmethod
    def now(cls, user: str) -> Self:
        return cls(user, password_stamp(user))

    @classmethod
    def find(cls, user: str, id: str) -> Self | None:
        """The kept login, unless it has ended."""
        with contextlib.suppress(OSError):
            login = cls(user, _path(id).read_text(encoding="utf-8"), id)
            return login if login.is_live() else None
        return None

    def kept(self, seconds: float) -> "Login":
        """A copy that outlasts a restart. Those kept for longer than `seconds` are cleared away."""
        id = secrets.token_hex(16)
        write_atomically(_path(id), self.stamp.encode())
        for other in _path(id).parent.iterdir():
            with contextlib.suppress(OSError):
                if time.time() - other.stat().st_mtime > seconds:
                    other.unlink()
        return Login(self.user, self.stamp, id)

    def end(self) -> None:
        _path(self.id).unlink(missing_ok=True)

    def is_live(self) -> bool:
        try:
            is_same_password = bool(self.stamp) and self.stamp == password_stamp(self.user)
        except StoreError:
            return False
        return is_same_password and (not self.id or _path(self.id).is_file())

    async def wait_for_end(self) -> None:
        while await asyncio.to_thread(self.is_live):
            await asyncio.sleep(_LOOK_SECONDS)


def while_signed_in(login: Login | None) -> contextlib.AbstractAsyncContextManager[None]:
    """Cancel the block and raise SignedOut if the login ends. With no login, nothing can end."""
    return cut_short(login.wait_for_end, SignedOut(_ENDED)) if login else contextlib.nullcontext()


def _path(id: str) -> Path:
    return home() / "logins" / id
