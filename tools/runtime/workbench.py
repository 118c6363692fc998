"""Everything that a tool works with during one turn of one chat. A model never sees it."""

import asyncio
from collections import ChainMap
from collections.abc import Awaitable, Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple, Self, TypedDict

from indexes.install_sources import with_sources
from ingest.registry import missing_schemas
from nodewright.comfyui import ComfyUI, privacy
from nodewright.comfyui.survey import files_used, survey
from nodewright.diagnosis.missing_nodes import failed_packs
from nodewright.errors import ComfyUIError, EditError
from nodewright.graph.catalog import Catalog
from nodewright.graph.edits import AddNode, Edit
from nodewright.graph.install_facts import InstallFacts
from nodewright.graph.workflow import Workflow
from nodewright.recipes.locks import Lock, guard
from nodewright.rules.base import Problem
from nodewright.rules.engine import find_problems
from nodewright.rules.summary import catalog_caveat
from nodewright.store import Snapshot
from nodewright.store.preferences import SUBSTITUTION
from nodewright.text import SPACE, Language, Text, msg
from tools.runtime.conversation import Conversation
from tools.runtime.editor import Canvas, Editor
from tools.runtime.errors import ToolError
from tools.runtime.events import Event, NotDone, Part, Say
from tools.runtime.orders import Choice, Order
from tools.runtime.repair_log import RepairLog
from tools.runtime.services import Services
from tools.runtime.symptoms import Symptoms

NO_WORKFLOW = msg(
    "There is no workflow in this chat yet. Paste its JSON, or attach the file or a picture made by ComfyUI."
)
# What these rules call missing may have been put into another folder since the catalog was read.
ABSENCES = ("missing-model", "missing-input-file", "unknown-node", "unknown-option")
_LOCKS = "locks"
#: In a chat's state: for each workflow that was brought, the snapshot whose place it took.
REPLACED = "replaced_snapshots"
#: In a chat's state: the snapshots that hold what the user changed on the canvas.
BY_HAND = "hand_edited_snapshots"
_HAND_EDITS = msg("Changed on the canvas")


class SharedState(TypedDict):
    """The AgentWorkflow's state. It holds only JSON values."""

    workflow: dict[str, Any] | None
    snapshot: int | None
    file_name: str
    #: As it stood when the turn began.
    conversation: dict[str, Any]


class Review(NamedTuple):
    """A vision model's verdict on a result, and its advice for the next try."""

    #: From 0 to 10.
    score: float
    reason: str
    #: Words for the prompt, and for the negative prompt.
    add: str = ""
    avoid: str = ""


class Viewer(NamedTuple):
    """A model that can see."""

    #: Where pictures go. None for this computer.
    host: str | None
    #: Answers a question about some JPEGs.
    ask: Callable[[str, Sequence[bytes]], Awaitable[str]]
    #: Judges some JPEGs by a goal and the prompt that made them. None if its answer is no verdict.
    review: Callable[[str, str, Sequence[bytes]], Awaitable[Review | None]]


class Workbench:
    def __init__(
        self, services: Services, user: str, chat: str, catalog: Catalog, server_url: str | None
    ) -> None:
        self.services = services
        self.user, self.chat_id = user, chat
        self.chat = services.store.chat(user, chat)
        self.preferences = services.store.preferences(user)
        self.connection = services.connection(server_url)
        self.catalog = catalog
        self.state = SharedState(workflow=None, snapshot=None, file_name="", conversation={})
        self.conversation = Conversation()
        self.viewer: Viewer | None = None
        #: In ComfyUI's sidebar: the editor, and its canvas as this turn last saw it.
        self.editor: Editor | None = None
        self.canvas: Canvas | None = None
        self.language: Language = "en"
        self.emit: Callable[[Event], None] = lambda event: None
        #: True only while a call that the user consented to is running.
        self.consented = False
        self.ledger = RepairLog()
        self.parts: list[Part] = []
        #: The calls that have changed the workflow in this turn.
        self.changed_by: list[Order] = []
        #: A recipe did not fit or came to nothing, in a way that another reading of the request might mend.
        self.is_stuck = False
        #: What a tool wants done next, by whichever agent has the tools for it.
        self.follow_ups: list[Order] = []
        #: A tool has ended the turn: the orders after it are dropped.
        self.is_stopped = False
        #: The snapshot that this turn's changes are measured from, and whether they are to be reported.
        self.baseline: Snapshot | None = None
        self.wants_report = False
        #: What a run has shown of the current snapshot: ComfyUI accepted it, or it ran.
        self.proof: Text | None = None
        #: Why each input, or node, was changed.
        self.reasons: dict[tuple[str, str | None], Text] = {}
        self._install: InstallFacts | None = None
        self._log = ""
        self._catalog_is_fresh = False
        #: The classes that ComfyUI has been asked about in this turn.
        self._confirmed: set[str] = set()
        self._problems: tuple[Workflow, Symptoms | None, list[Problem]] | None = None

    @classmethod
    async def open(cls, services: Services, user: str, chat: str, *, server_url: str | None = None) -> Self:
        bench = cls(services, user, chat, await services.connection(server_url).catalog(), server_url)
        bench.catalog = await privacy.visible_catalog(bench.catalog, bench.chat)
        bench.resume(await asyncio.to_thread(bench.chat.current))
        bench.conversation = await asyncio.to_thread(Conversation.load, bench.chat)
        return bench

    def resume(self, snapshot: Snapshot | None) -> None:
        """Begin the turn's work from this snapshot, or with no workflow."""
        self.baseline = snapshot
        self.forget_install()
        if snapshot:
            self._hold(snapshot)
        else:
            self.state.update({"workflow": None, "snapshot": None, "file_name": ""})

    @property
    def has_workflow(self) -> bool:
        return self.state["workflow"] is not None

    @property
    def memo(self) -> dict[Any, Any]:
        """Results that hold for this snapshot and this catalog."""
        return self._memo_of(self.state["snapshot"])

    def _memo_of(self, snapshot: int | None) -> dict[Any, Any]:
        return self.services.memo((self.user, self.chat_id, snapshot, self.catalog))

    @property
    def workflow(self) -> Workflow:
        document = self.state["workflow"]
        if document is None:
            raise ToolError(NO_WORKFLOW)
        workflow: Workflow = self.memo.setdefault(Workflow, Workflow(document, self.catalog))
        return workflow

    def workflow_of(self, snapshot: Snapshot) -> Workflow:
        """It is not flattened again if it was lately the current one."""
        return self._memo_of(snapshot.id).get(Workflow) or Workflow(snapshot.document, self.catalog)

    @property
    def locks(self) -> list[Lock]:
        """Those of this chat's locks whose nodes the workflow has."""
        saved = (Lock(*each) for each in self.chat.get_state(_LOCKS, []))
        return [lock for lock in saved if lock.applies_to(self.workflow.graph)]

    @locks.setter
    def locks(self, locks: Iterable[Lock]) -> None:
        self.chat.set_state(_LOCKS, [list(lock) for lock in dict.fromkeys(locks)])

    def permits(self, edits: Sequence[Edit]) -> bool:
        """Whether edits would leave all that is locked as it is."""
        try:
            if locks := self.locks:
                guard(locks, self.workflow, self.workflow.apply(edits))
        except EditError:
            return False
        return True

    def say(self, words: Text, *choices: Choice) -> Text:
        """Put words, and buttons, into the answer."""
        self.parts.append(Say(words, choices))
        return words

    def decline(self, words: Text, *choices: Choice) -> Text:
        """Say that something which was asked for has not been done, and why."""
        self.parts.append(NotDone(words, choices))
        return words

    def stop(self, words: Text, *choices: Choice) -> Text:
        """Say this, and drop the orders that were to follow."""
        self.is_stopped = True
        return self.say(words, *choices)

    async def server(self) -> ComfyUI:
        server = await self.connection.server()
        if server is None:
            raise self.connection.absence()
        return server

    async def upload(self, name: str, content: bytes) -> str:
        """Put a file in ComfyUI's input folder, and give the name that it has there."""
        return await privacy.upload(await self.server(), self.chat, name, content)

    async def refresh_catalog(self) -> None:
        self.catalog = await privacy.visible_catalog(await self.connection.catalog(refresh=True), self.chat)
        self._catalog_is_fresh = True
        self.forget_install()

    async def ensure_fresh_catalog(self) -> bool:
        """Fetch the whole catalog, once in a turn. True if that changed it."""
        before = self.catalog
        if not self._catalog_is_fresh:
            await self.refresh_catalog()
        return self.catalog is not before

    async def confirm_catalog(self, *, every_folder: bool = True) -> None:
        """Make sure of the workflow's classes and the folders of files, which costs far less than the whole."""
        if self._catalog_is_fresh or self.connection.fixed_catalog or not await self.connection.server():
            return
        catalog, workflow = self.catalog, self.workflow if self.has_workflow else None

        def classes() -> set[str]:
            used = {node.type for node in workflow.graph} if workflow else set()
            return used | catalog.loaders if every_folder else used

        if unsure := await asyncio.to_thread(classes) - self._confirmed:
            self._confirmed |= unsure
            self.catalog = await privacy.visible_catalog(
                await self.connection.catalog_true_of(unsure), self.chat
            )
            if self.catalog is not catalog:
                self.forget_install()

    def forget_install(self) -> None:
        self._install = self._problems = None

    async def install(self) -> InstallFacts:
        if self._install is None:
            facts = InstallFacts()
            if not self.connection.fixed_catalog and (server := await self.connection.server()):
                try:
                    graphs = [self.workflow.graph] if self.has_workflow else []
                    may_see = partial(privacy.is_visible_job, self.services.store, self.user)
                    facts = await survey(server, graphs, may_see=may_see)
                except ComfyUIError:
                    facts = InstallFacts()
            self._log, facts = facts.log, replace(facts, log=privacy.visible_log(facts.log))
            facts = with_sources(facts, lambda: self.services.knowledge.lookups())
            if self.has_workflow and not self.connection.fixed_catalog:
                facts = replace(facts, schemas=await missing_schemas(self.workflow.graph, self._repositories))
                failed = await asyncio.to_thread(failed_packs, self.workflow.graph, facts)
                packs = {node_type: [pack] for node_type, pack in failed.items()}
                facts = replace(facts, packs=ChainMap(packs, facts.packs))  # type: ignore[arg-type]
            self._install = replace(
                facts, substitutes=await asyncio.to_thread(self.preferences.recall, SUBSTITUTION)
            )
        return self._install

    async def whole_log(self) -> str:
        """With every account's jobs, so only to pick the lines of one's own from."""
        await self.install()
        return self._log

    def _repositories(self, node_type: str) -> list[str]:
        return [pack.url for pack in self.services.knowledge.lookups().packs_for(node_type) if pack.url]

    @property
    def caveat(self) -> Text | None:
        """What could not be checked for want of a ComfyUI and, if one refused us, why."""
        unchecked, denied = catalog_caveat(self.catalog), self.connection.denied
        return Text.join([unchecked, denied.text], SPACE) if unchecked and denied else unchecked

    @property
    def symptoms(self) -> Symptoms | None:
        """What went wrong when this very snapshot last ran."""
        return Symptoms.load(self.chat, self.state["snapshot"])

    @property
    def has_crashed(self) -> bool:
        return (symptoms := self.symptoms) is not None and symptoms.is_crash

    @property
    def is_as_opened(self) -> bool:
        """Whether the workflow is one that the user brought, and nothing has changed it."""
        return (
            self.baseline is not None
            and self.baseline.parent_id is None
            and self.baseline.id == self.state["snapshot"]
        )

    async def problems(self) -> list[Problem]:
        """What the rules find and, first, what the snapshot's last crash points to."""
        await self.confirm_catalog(every_folder=False)
        workflow, symptoms = self.workflow, self.symptoms
        if self._problems is None or self._problems[:2] != (workflow, symptoms):
            install = await self.install()
            found = await asyncio.to_thread(find_problems, workflow, install)
            if any(problem.code in ABSENCES for problem in found):
                await self.confirm_catalog()
                if self.catalog is not workflow.catalog:
                    return await self.problems()
            if symptoms:
                found = await asyncio.to_thread(symptoms.merged_with, found, self.chat, workflow, install)
            self._problems = workflow, symptoms, found
        return self._problems[2]

    async def errors(self) -> list[Problem]:
        return [problem for problem in await self.problems() if problem.severity == "error"]

    async def adopt(self, document: dict[str, Any], file_name: str) -> None:
        """Make a newly brought workflow the current one. One that cannot be flattened changes nothing."""
        workflow = Workflow(document, self.catalog)
        await asyncio.to_thread(lambda: workflow.graph)
        if self.editor and workflow.format == "api":
            workflow = Workflow(document := await asyncio.to_thread(workflow.to_editor), self.catalog)
        add = self.chat.add_snapshot
        self.baseline = await asyncio.to_thread(
            add, document, label=file_name, file_name=file_name, original=True
        )
        # In the editor it replaces nothing: it gets a tab of its own.
        if (replaced := self.state["snapshot"]) and not self.editor:
            self.chat.set_state(
                REPLACED, {**self.chat.get_state(REPLACED, {}), str(self.baseline.id): replaced}
            )
        self._hold(self.baseline, workflow)
        self.reasons.clear()
        self.changed_by.clear()
        self.conversation.changes.clear()
        self.ledger = RepairLog()
        self.wants_report = True
        self.forget_install()

    async def commit(self, changed: Workflow, reasons: Iterable[tuple[Sequence[Edit], Text]]) -> None:
        """Keep a change as a snapshot, with why each of its edits was made. None may break a lock."""
        await asyncio.to_thread(guard, self.locks, self.workflow, changed)
        needs_the_same = await asyncio.to_thread(lambda: _needs(changed) == _needs(self.workflow))
        install = self._install if needs_the_same else None
        labels = []
        for edits, why in reasons:
            labels.append(why.to(self.language))
            for edit in edits:
                name = edit.alias if isinstance(edit, AddNode) else edit.node
                node_id = changed.added.get(name, name)
                self.reasons[node_id, getattr(edit, "input", None)] = why
                self.reasons.setdefault((node_id, None), why)
        label, name = "; ".join(dict.fromkeys(labels))[:300], self.state["file_name"]
        self._hold(
            await asyncio.to_thread(self.chat.add_snapshot, changed.document, label=label, file_name=name),
            changed,
        )
        self.wants_report = True
        self._install, self._problems = install, None

    async def restore(self, snapshot_id: int) -> None:
        self._hold(await asyncio.to_thread(self.chat.checkout, snapshot_id))
        self.wants_report = True
        self.forget_install()

    def add_hand_edits(self, document: dict[str, Any], file_name: str) -> Snapshot:
        """Store what the user made of the chat's current snapshot. An undo in the chat leaves it be."""
        snapshot = self.chat.add_snapshot(document, label=_HAND_EDITS.to(self.language), file_name=file_name)
        self.chat.set_state(BY_HAND, [*self.chat.get_state(BY_HAND, []), snapshot.id])
        return snapshot

    def on_canvas(self, snapshot_id: int) -> Workflow:
        """A snapshot in the editor's format."""
        stored = Workflow(self.chat.snapshot(snapshot_id).document, self.catalog)
        return Workflow(stored.to_editor(), self.catalog)

    def _hold(self, snapshot: Snapshot, workflow: Workflow | None = None) -> None:
        self.proof = None
        self.state.update(
            {"workflow": snapshot.document, "snapshot": snapshot.id, "file_name": snapshot.file_name}
        )
        if workflow and workflow.catalog is self.catalog:
            self.memo[Workflow] = workflow


def _needs(workflow: Workflow) -> object:
    """What the facts of the install depend on."""
    graph = workflow.graph
    return files_used(graph), {node.type for node in graph}, workflow.catalog
