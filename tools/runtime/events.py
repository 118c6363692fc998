"""The events of a running turn, and the parts of its answer."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from nodewright.comfyui.jobs import Kind
from nodewright.graph.diff import Change, folded
from nodewright.graph.workflow import Workflow
from nodewright.rules.base import Problem
from nodewright.semantics.unnamed import guessed_name, is_unnamed
from nodewright.store import StoredFile
from nodewright.text import Language, Text, msg
from tools.runtime.editor import TabNodes
from tools.runtime.orders import Choice


class Event:
    """Something that is shown at once."""


@dataclass(frozen=True)
class LanguageChosen(Event):
    language: Language


@dataclass(frozen=True)
class AgentStarted(Event):
    agent: str
    reason: Text | None = None


@dataclass(frozen=True)
class ToolStarted(Event):
    title: Text


@dataclass(frozen=True)
class ToolFinished(Event):
    reply: Text
    failed: bool = False


@dataclass(frozen=True)
class ModelText(Event):
    """The next piece of what the model is writing: to the user, or as a specialist's aside."""

    piece: str
    to_user: bool


@dataclass(frozen=True)
class Working(Event):
    """How far a long job is. `fraction` is None until that is known."""

    label: Text
    fraction: float | None = None
    #: A picture of the work so far, and its media type.
    preview: tuple[bytes, str] | None = field(default=None, repr=False)


class Part:
    """One piece of an answer."""

    def plain(self) -> Text:
        """As words alone: for a terminal, and for the model's memory of the chat."""
        raise NotImplementedError

    def options(self) -> Sequence[Choice]:
        """What "the second one" counts. Buttons that always stand there, such as Undo, are not among them."""
        return ()


@dataclass(frozen=True)
class Interim(Event):
    """A part that is still filling in. It replaces the last with its key, and goes when the answer comes."""

    key: str
    part: Part


@dataclass(frozen=True)
class Say(Part):
    words: Text
    choices: Sequence[Choice] = ()

    def plain(self) -> Text:
        return Text.join(
            [self.words, *(_OPTION.format(label=choice.label) for choice in self.choices)], NEWLINE
        )

    def options(self) -> Sequence[Choice]:
        return self.choices


@dataclass(frozen=True)
class Diagnosed(Say):
    """The cause of an error and its remedies."""

    #: Those of its lines that are commands to copy.
    commands: Sequence[str] = ()


@dataclass(frozen=True)
class NotDone(Say):
    """Something that was asked for and did not happen. An answer leads with these."""


@dataclass(frozen=True)
class Preface(Say):
    """What the rest of the answer is about, which therefore comes before it."""


@dataclass(frozen=True)
class Answered(Say):
    """The answer to a question."""


@dataclass(frozen=True)
class ModelSaid(Part):
    """Already shown, piece by piece, through ModelText."""

    markdown: str

    def plain(self) -> Text:
        return Text.same(self.markdown)


@dataclass(frozen=True)
class Files(Part):
    words: Text
    files: Sequence[tuple[StoredFile, Kind]]
    choices: Sequence[Choice] = ()
    #: The ids of those files that a preview node showed, and ComfyUI did not save.
    previews: frozenset[int] = frozenset()

    def plain(self) -> Text:
        return Text.join([self.words, *(f"{file.name}: {file.path}" for file, _ in self.files)], NEWLINE)


@dataclass(frozen=True)
class Report(Part):
    """Where the workflow stands after a turn that looked at it or changed it."""

    verdict: Text
    #: Each with why it was made.
    changes: Sequence[tuple[Change, Text]]
    #: Those that are not asked about in a part of their own.
    problems: Sequence[Problem]
    #: Every problem's node, with its severity.
    marks: dict[str, str]
    has_errors: bool
    workflow: Workflow
    file_name: str
    choices: Sequence[Choice]

    @property
    def rows(self) -> list[tuple[Change, Text]]:
        """The changes as they are listed."""
        whys = {(change.kind, change.node, change.input): why for change, why in self.changes}
        listed = folded([change for change, _ in self.changes])
        return [(self._named(c), whys[c.kind, c.node, c.input]) for c in listed]

    def _named(self, change: Change) -> Change:
        """Give a change the input's likely name: an old file stores a missing node's values by position only."""
        node = self.workflow.graph.nodes.get(change.node)
        if node and change.input and is_unnamed(change.input):
            return replace(change, input=guessed_name(node, change.input) or change.input)
        return change

    def plain(self) -> Text:
        rows = [
            _ROW.format(
                node=f"{c.title} (#{c.node}) {c.input or ''}".strip(), before=c.before, after=c.after, why=why
            )
            for c, why in self.rows
        ]
        left = [Text.join(["! ", problem.message], Text.same("")) for problem in self.problems]
        return Text.join([self.verdict, *rows, *left], NEWLINE)


@dataclass
class Usage:
    model_calls: int = 0
    tokens_in: int = 0
    tokens_out: int = 0
    seconds: float = 0.0
    #: The turn's id in the log, and for `nodewright trace`.
    trace: str = ""


@dataclass(frozen=True)
class Answer(Event):
    """The last event of every turn that was not cancelled."""

    parts: Sequence[Part]
    language: Language
    #: In the order in which they acted.
    agents: Sequence[str]
    usage: Usage
    #: What its words may link to in ComfyUI's editor.
    nodes: TabNodes | None = None

    def plain(self) -> str:
        return "\n\n".join(part.plain().to(self.language) for part in self.parts)


NEWLINE = Text.same("\n")
_OPTION = Text.same("  [{label}]")
_ROW = msg("- {node}: {before} -> {after}. {why}")
