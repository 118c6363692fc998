"""Puts plain text into Markdown so that it stays text."""

import re
from collections.abc import Iterable, Sequence

from tools.runtime.editor import TabNodes
from ui.node_links import pieces

# An address is escaped at its start too, or the backslashes in the rest would become part of the link.
_MARKUP = re.compile(r"[\\`*_\[\]<>|~#$&!]|^[-+=]|(?<=\d)[.)](?=\s)|:(?=[a-zA-Z{/])|(?<=www)\.", re.MULTILINE)
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff]")
_NOT_PROSE = re.compile(r"(```.*?(?:```|\Z)|`[^`\n]*`|\[[^\[\]\n]*\]\([^()\n]*\)|https?://\S+)", re.DOTALL)
_IMAGE = re.compile(r"!(?=\[)")


def printable(words: str) -> str:
    return _CONTROL.sub("\ufffd", words)


def escape(words: str, nodes: TabNodes | None = None) -> str:
    """With `nodes`, those that the words name become links."""
    lines = (pieces(line.strip(), nodes) for line in printable(words).splitlines())
    return "\n".join("".join(_link(_MARKUP.sub(r"\\\g<0>", run), to) for run, to in line) for line in lines)


def _link(markdown: str, address: str | None) -> str:
    return f"[{markdown}]({address})" if address else markdown


def with_node_links(markdown: str, nodes: TabNodes | None) -> str:
    """For what a model wrote. Its code and its own links stay as they are."""

    def linked(words: str) -> str:
        runs = pieces(words, nodes, is_loose=True)
        return "".join(_link(escape(run) if to else run, to) for run, to in runs)

    runs = _NOT_PROSE.split(markdown)
    # After "!" a link would be a picture.
    return without_images("".join(run if place % 2 else linked(run) for place, run in enumerate(runs)))


def with_commands(words: str, commands: Sequence[str], nodes: TabNodes | None = None) -> str:
    """Each line that is one of the commands becomes a code block, which has a button to copy it."""
    lines = (line.strip() for line in words.splitlines())
    return "\n\n".join(f"```text\n{line}\n```" if line in commands else escape(line, nodes) for line in lines)


def without_images(markdown: str) -> str:
    """For what a model wrote, which may use Markdown. A picture's address is fetched with no click."""
    return _IMAGE.sub("!\u200b", printable(markdown))


def table(head: Sequence[str], rows: Iterable[Sequence[str]], nodes: TabNodes | None = None) -> str:
    lines = [_row(head), "|" + " --- |" * len(head), *(_row(row, nodes) for row in rows)]
    return "\n".join(lines)


def _row(cells: Sequence[str], nodes: TabNodes | None = None) -> str:
    return "| " + " | ".join(escape(" ".join(cell.split()), nodes) for cell in cells) + " |"
