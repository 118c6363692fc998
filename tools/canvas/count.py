"""Counts a canvas's problems while the user works. It stores nothing, and asks only ComfyUI."""

import asyncio
from collections import Counter

from nodewright.comfyui import privacy
from nodewright.graph.catalog import Catalog
from nodewright.graph.workflow import Workflow
from nodewright.rules.base import Problem
from nodewright.rules.engine import find_problems
from nodewright.store import ChatStore
from tools.runtime.editor import Canvas
from tools.runtime.services import Backend
from tools.runtime.workbench import ABSENCES


async def count_problems(connection: Backend, chat: ChatStore, canvas: Canvas) -> Counter[str]:
    """By severity."""

    async def problems(catalog: Catalog) -> list[Problem]:
        visible = await privacy.visible_catalog(catalog, chat)
        return await asyncio.to_thread(lambda: find_problems(canvas.workflow(visible)))

    if canvas.is_empty:
        return Counter()
    found = await problems(held := await connection.catalog())
    # What seems to be missing may have been installed or uploaded since the catalog was read.
    if absent := {problem.node for problem in found if problem.code in ABSENCES}:
        graph = await asyncio.to_thread(lambda: Workflow(canvas.document, held).graph)
        catalog = await connection.catalog_true_of({node.type for node in graph if node.id in absent})
        found = found if catalog is held else await problems(catalog)
    return Counter(problem.severity for problem in found)
