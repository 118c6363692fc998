"""Shows a turn while it runs: a step for each agent and tool, progress, and the model's words."""

import chainlit as cl
from chainlit.utils import utc_now

from nodewright.text import Language, msg
from tools.runtime.events import AgentStarted, Event, Interim, ModelText, ToolFinished, ToolStarted, Working
from ui import experiments
from ui.answer import Audience, message_for
from ui.markdown import escape, printable, without_images
from ui.progress import ProgressBar

AGENT_NAMES = {
    "Concierge": (msg("Concierge"), "concierge-bell"),
    "Debug": (msg("Debug"), "bug"),
    "Link": (msg("Link", context="the agent"), "cable"),
    "Parameter": (msg("Parameter"), "sliders-horizontal"),
    "Bugfix": (msg("Bugfix"), "hammer"),
    "Rewrite": (msg("Rewrite"), "pencil"),
    "Lab": (msg("Lab"), "flask-conical"),
}
_LONGEST_NAME, _LONGEST_OUTPUT = 70, 3000


class LiveView:
    def __init__(self, audience: Audience) -> None:
        self.audience = audience
        self._interim: dict[str, cl.Message] = {}
        self._latest: dict[str, Interim] = {}
        self._agent: cl.Step | None = None
        self._tool: cl.Step | None = None
        self._speech: cl.Message | None = None
        self._progress: ProgressBar | None = None

    @property
    def language(self) -> Language:
        return self.audience.language

    async def show(self, event: Event) -> None:
        match event:
            case AgentStarted():
                await self._start_agent(event)
            case ToolStarted(title):
                await self._end_speech()
                self._tool = await _started(title.to(self.language), "wrench", parent=self._agent)
            case ToolFinished():
                await self._end_tool(event)
            case ModelText():
                await self._speak(event)
            case Working():
                self._progress = self._progress or ProgressBar(self.language)
                self._progress.show(event)
            case Interim():
                if event.key not in self._latest:
                    experiments.note_begun(self.audience.chat, experiments.experiments_in([event.part]))
                self._latest[event.key] = event
                await self._show_interim(event)

    async def close(self) -> None:
        """Leave nothing spinning, however the turn ended."""
        await self._end_tool(None)
        await self._end_speech()
        await _finish(self._agent)
        self._agent = None

    async def _start_agent(self, event: AgentStarted) -> None:
        await self.close()
        name, icon = AGENT_NAMES[event.agent]
        reason = f" · {event.reason.to(self.language)}" if event.reason and event.reason.en else ""
        self._agent = await _started(name.to(self.language) + reason, icon, parent=None)

    async def _end_tool(self, event: ToolFinished | None) -> None:
        if self._progress:
            await self._progress.remove()
        if self._tool and event:
            self._tool.output = escape(event.reply.to(self.language)[:_LONGEST_OUTPUT])
            self._tool.is_error = event.failed
        await _finish(self._tool)
        self._tool = self._progress = None

    async def _speak(self, event: ModelText) -> None:
        piece = without_images(event.piece)
        if not event.to_user and self._agent:
            await self._agent.stream_token(piece)
            return
        self._speech = self._speech or cl.Message("")
        # A picture's "![" may be split between two pieces.
        is_split = self._speech.content.endswith("!") and piece.startswith("[")
        await self._speech.stream_token("\u200b" + piece if is_split else piece)

    async def _end_speech(self) -> None:
        if self._speech:
            await self._speech.send()
            self._speech = None

    async def withdraw_speech(self) -> None:
        """Remove the streamed words. The answer repeats them after the verdict if they were useful."""
        if self._speech:
            await self._speech.remove()
            self._speech = None

    async def _show_interim(self, event: Interim) -> None:
        fresh, shown = await message_for(event.part, self.audience), self._interim.get(event.key)
        if shown is None:
            self._interim[event.key] = await fresh.send()
            return
        # Redrawn in place, so that a custom element keeps its state and nothing flickers.
        for old, new in zip(shown.elements, fresh.elements, strict=False):
            if isinstance(old, cl.CustomElement) and isinstance(new, cl.CustomElement):
                old.props = new.props
                await old.send(shown.id)

    @property
    def running_experiments(self) -> set[int]:
        return experiments.experiments_in(event.part for event in self._latest.values())

    async def end(self) -> None:
        """A sweep or a batch that no answer has replaced is shown as stopped."""
        await self.close()
        for key, event in self._latest.items():
            if experiments.experiments_in([event.part]) and key in self._interim:
                await self._interim.pop(key).remove()
        if running := self.running_experiments:
            await experiments.show_stopped(self.audience, running & experiments.unshown(self.audience.chat))

    async def withdraw_interim(self) -> None:
        while self._interim:
            await self._interim.popitem()[1].remove()


async def _started(name: str, icon: str, *, parent: cl.Step | None) -> cl.Step:
    step = cl.Step(
        name=" ".join(printable(name).split())[:_LONGEST_NAME],
        type="tool",
        icon=icon,
        parent_id=parent.id if parent else _handler_step(),
        show_input=False,
        default_open=parent is None,
        auto_collapse=True,
    )
    step.start = utc_now()
    await step.send()
    return step


def _handler_step() -> str | None:
    """Chainlit files a handler's messages under a step of its own. Ours must go there too to stay in order."""
    step = cl.context.current_step
    return str(step.id) if step else None


async def _finish(step: cl.Step | None) -> None:
    if step:
        step.end = utc_now()
        await step.update()
