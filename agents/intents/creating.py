"""Requests for a new workflow."""

import re
from collections.abc import Sequence

from nodewright.recipes.phrases.moods import wants_a_new_workflow
from tools.base import Order
from tools.creating import create_workflow
from tools.workbench import Workbench

_LONGEST_DESCRIPTION = 1000
# These want to see what exists, or to be told how.
_ONLY_LOOKING = re.compile(
    r"\b(?:find|recommend|suggest|search)\b|^\s*(?:how|what|which|why)\b|推荐|找|怎么|如何", re.IGNORECASE
)


async def read_create(words: str, bench: Workbench) -> tuple[Sequence[Order], str] | None:
    if len(words) > _LONGEST_DESCRIPTION or _ONLY_LOOKING.search(words) or not wants_a_new_workflow(words):
        return None
    return [create_workflow.order(description=words)], ""
