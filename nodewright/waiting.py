"""Ends a piece of work when something else happens first."""

import asyncio
import contextlib
from collections.abc import AsyncIterator, Awaitable, Callable


@contextlib.asynccontextmanager
async def cut_short(when: Callable[[], Awaitable[object]], error: Exception) -> AsyncIterator[None]:
    """Once `when` returns, cancel the block and raise `error`."""

    async def watch() -> None:
        await when()
        limit.reschedule(0)

    try:
        async with asyncio.timeout(None) as limit:
            watching = asyncio.create_task(watch())
            try:
                yield
            finally:
                watching.cancel()
    except TimeoutError:
        if limit.expired():
            raise error from None
        raise
