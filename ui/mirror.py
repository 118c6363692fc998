"""Shows running turns on a page that was not there when they began, or that lost its connection meanwhile."""

import asyncio
from collections.abc import Sequence
from pathlib import Path
from typing import cast

import chainlit as cl
from chainlit.element import Element, ElementDict
from chainlit.step import StepDict
from chainlit.types import ThreadDict

from nodewright.store import ChatStore
from ui.recorder import Recorder
from ui.stored_files import file_url

_LOOK_SECONDS = 0.3


async def mirror(chat: ChatStore, stored: ThreadDict, recorders: Sequence[Recorder]) -> None:
    """Show the stored chat and, until cancelled, whatever its running turns show."""
    emitter = cl.context.emitter
    await emitter.resume_thread(stored)
    steps: dict[str, StepDict] = {}
    elements: dict[str, ElementDict] = {}
    while True:
        # A turn that has just been stored has no steps left, and they are to stay until the chat is read again.
        now = {key: step for each in recorders for key, step in each.steps.items()} or steps
        for key in steps.keys() - now.keys():
            await emitter.delete_step(steps[key])
        for key, step in now.items():
            if steps.get(key) != step:
                await emitter.send_step(step)
        steps = now
        for element in [e for each in recorders for e in each.elements.values() if e.for_id in steps]:
            if elements.get(element.id) != (state := element.to_dict()):
                elements[element.id] = state
                await _send(chat, element)
        await asyncio.sleep(_LOOK_SECONDS)


async def _send(chat: ChatStore, element: Element) -> None:
    """A file's key holds only in the tab that it was sent to, so a stored one goes by its address, and others wait."""
    file = await asyncio.to_thread(chat.file_at, Path(element.path)) if element.path else None
    if file or isinstance(element, cl.CustomElement):
        shown = {**element.to_dict(), "chainlitKey": None, "url": file and file_url(chat, file.id)}
        await cl.context.emitter.send_element(cast(ElementDict, shown))
