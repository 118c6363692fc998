"""Questions, and requests for a recommendation."""

from collections.abc import Sequence

from tools.base import Order
from tools.workbench import Workbench


async def read_question(words: str, bench: Workbench) -> tuple[Sequence[Order], str] | None:
    return None
