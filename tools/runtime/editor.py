"""ComfyUI's editor, as a turn in its sidebar sees it."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, Protocol

from pydantic import BaseModel

from nodewright.graph.catalog import Catalog
from nodewright.graph.workflow import Workflow
from nodewright.rules.drift.opened import as_opened
from tools.runtime.errors import ToolError


class Canvas(BaseModel):
    """One workflow tab of the editor, at one moment."""

    tab: str
    name: str = "workflow"
    #: It differs as soon as anything but the view does.
    stamp: str = ""
    document: dict[str, Any]
    selection: list[str] = []
    #: The file that the tab was opened with. Loading loses what an old node's repair needs.
    opened: dict[str, Any] | None = None

    def workflow(self, catalog: Catalog) -> Workflow:
        return as_opened(Workflow(self.document, catalog), self.opened)

    @property
    def file_name(self) -> str:
        return f"{self.name.removesuffix('.json')}.json"

    @property
    def is_empty(self) -> bool:
        return not self.document.get("nodes")


class TabNodes(NamedTuple):
    """The nodes of one workflow tab."""

    tab: str
    #: Each one's title and type, by its id.
    names: Mapping[str, tuple[str, str]]


class EditorError(ToolError):
    """The editor did not answer, or could not do as it was asked."""


class Editor(Protocol):
    #: The address of its page, without a path.
    origin: str

    async def read(self) -> Canvas:
        """The tab that is open."""

    async def as_asked(self) -> Canvas:
        """The tab that was open, as it was, when the user asked for this turn. Good for one call."""

    async def switch_to(self, tab: str) -> Canvas | None:
        """None if that tab has been closed."""

    async def write(self, over: Canvas, document: dict[str, Any], marks: Sequence[str]) -> Canvas | None:
        """Replace the graph, as one step of the editor's undo. None, and no change, if it is no longer as in `over`."""

    async def open(self, name: str, document: dict[str, Any]) -> Canvas:
        """In a new tab."""
