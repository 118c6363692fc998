"""ComfyUI's editor as a turn sees it, without a browser: `Chat(services, editor=FakeEditor(document))`."""

import copy
import json

from nodewright.graph.workflow import Workflow
from tests.support.workflows import catalog
from tools.runtime.editor import Canvas

EMPTY = {"nodes": [], "links": [], "version": 0.4}


class FakeEditor:
    def __init__(self, document=EMPTY, *, origin="http://127.0.0.1:1"):
        """`document` may be in either format."""
        self.origin, self.selection, self.marks, self.writes = origin, [], [], 0
        self.tabs, self.active = {"mine": Workflow(document, catalog()).to_editor()}, "mine"
        #: Called in order, one after each reading: what the user does while a turn runs.
        self.meanwhile = []

    @property
    def document(self):
        return self.tabs[self.active]

    @property
    def graph(self):
        return Workflow(self.document, catalog()).graph

    def edit(self, *edits):
        """As the user does by hand."""
        self.tabs[self.active] = Workflow(self.document, catalog()).apply(edits).document

    def _canvas(self):
        document, stamp = copy.deepcopy(self.document), json.dumps(self.document)
        return Canvas(
            tab=self.active, name=self.active, stamp=stamp, document=document, selection=self.selection
        )

    async def read(self):
        canvas = self._canvas()
        if self.meanwhile:
            self.meanwhile.pop(0)()
        return canvas

    async def as_asked(self):
        return await self.read()

    async def switch_to(self, tab):
        if tab not in self.tabs:
            return None
        self.active = tab
        return self._canvas()

    async def write(self, over, document, marks):
        if (over.tab, over.stamp) != (self.active, self._canvas().stamp):
            return None
        self.tabs[self.active], self.marks, self.writes = (
            copy.deepcopy(document),
            list(marks),
            self.writes + 1,
        )
        return self._canvas()

    async def open(self, name, document):
        self.active = f"{name} {len(self.tabs)}"
        self.tabs[self.active] = copy.deepcopy(document)
        return self._canvas()
