"""ComfyUI's own manual of its nodes, read from its data package and split by heading."""

import re
from pathlib import Path
from typing import NamedTuple

from ingest.cleaning import plain, sections
from ingest.templates import package_folder

_FOOTER = re.compile(r"^(?:> .*embedded-docs.*|---|\*\*Source fingerprint.*)$", re.MULTILINE)
_OVERVIEWS = ("", "Overview", "概述")
_LANGUAGE = re.compile(r"[a-z]{2}(?:-[A-Z]{2})?")


class Section(NamedTuple):
    heading: str
    #: Someone else's markdown: data, to be escaped or cleaned before it is shown.
    markdown: str


class NodeDoc(NamedTuple):
    title: str
    #: Plain text.
    overview: str
    sections: tuple[Section, ...]
    #: English where the manual lacks the language that was asked for.
    language: str


class Manual:
    def __init__(self, folder: Path | None = None) -> None:
        folder = folder or package_folder("comfyui_embedded_docs") / "docs"
        # Some folders differ from their node's class in case.
        self._pages = {path.name.lower(): path for path in sorted(folder.iterdir()) if path.is_dir()}

    @property
    def node_types(self) -> list[str]:
        return [path.name for path in self._pages.values()]

    def page(self, node_type: str, language: str = "en") -> NodeDoc | None:
        if (folder := self._pages.get(node_type.lower())) is None:
            return None
        for candidate in (language, "en"):
            if _LANGUAGE.fullmatch(candidate) and (path := folder / f"{candidate}.md").is_file():
                return _parse(path.read_text(encoding="utf-8", errors="replace"), node_type, candidate)
        return None


def _parse(markdown: str, node_type: str, language: str) -> NodeDoc:
    title, overview, rest = "", "", []
    for level, heading, body in sections(_FOOTER.sub("", markdown)):
        if level == 1 and not title:
            title, heading = plain(heading), ""
        if heading in _OVERVIEWS and not overview:
            overview = plain(body, 1500)
        elif body:
            rest.append(Section(heading, body))
    return NodeDoc(title or node_type, overview, tuple(rest), language)
