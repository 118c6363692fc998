"""A user's workflow: their document, untouched, and the graph that it means."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import Any, Literal

from nodewright.errors import EditError, InputError
from nodewright.graph import api_format
from nodewright.graph.api_format import ApiWriter, Document
from nodewright.graph.catalog import Catalog
from nodewright.graph.editor.flatten import flatten
from nodewright.graph.edits import Edit
from nodewright.graph.view import Graph
from nodewright.text import msg

_MALFORMED = msg("The workflow's structure is damaged ({cause}). Save it again from ComfyUI.")


class Workflow:
    """Immutable: `apply` gives a new one, and nobody may change `document`."""

    def __init__(
        self, document: Document, catalog: Catalog, *, added: Mapping[str, str] | None = None
    ) -> None:
        self.document = document
        self.catalog = catalog
        #: The ids of the nodes that the last `apply` added, by alias.
        self.added = added or {}

    @property
    def format(self) -> Literal["editor", "api"]:
        return "editor" if isinstance(self.document.get("nodes"), list) else "api"

    @cached_property
    def graph(self) -> Graph:
        if self.format == "api":
            return api_format.read_graph(self.document, self.catalog)
        with structure_errors_as(InputError):
            return flatten(self.document, self.catalog)

    def to_api(self) -> Document:
        """The API format, with wildcards as they were written."""
        return self.document if self.format == "api" else api_format.write_graph(self.graph)

    def to_editor(self) -> Document:
        """The editor's format: the document itself, or the graph with a tidy layout."""
        if self.format == "editor":
            return self.document
        from nodewright.graph.editor.export import export

        return export(self.graph)

    def apply(self, edits: Sequence[Edit]) -> "Workflow":
        """All the edits or, with an EditError, none."""
        if not edits:
            return self
        # Imported here, since a check that finds nothing needs neither.
        from nodewright.graph.applier import Writer, apply_edits
        from nodewright.graph.editor.writer import EditorWriter

        document = _copied(self.document)
        with structure_errors_as(EditError):
            writer: Writer = (ApiWriter if self.format == "api" else EditorWriter)(document, self.catalog)
            return Workflow(document, self.catalog, added=apply_edits(writer, self.catalog, edits))


def _copied(value: Any) -> Any:
    """Quicker than `copy.deepcopy`. Like it, it keeps each NaN the same object, without which no list of one is equal."""
    if isinstance(value, dict):
        return {key: _copied(each) for key, each in value.items()}
    return [_copied(each) for each in value] if isinstance(value, list) else value


@contextmanager
def structure_errors_as(kind: type[InputError | EditError]) -> Iterator[None]:
    """An editor file is free-form JSON: any field may be absent, or of a type that no editor writes."""
    try:
        yield
    except (AttributeError, LookupError, TypeError, ValueError, ArithmeticError) as error:
        raise kind(_MALFORMED.format(cause=f"{type(error).__name__}: {error}"[:120])) from error
