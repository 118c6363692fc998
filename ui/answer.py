"""Turns the parts of an answer into chat messages."""

import asyncio
import mimetypes
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import singledispatch

import chainlit as cl
from chainlit.element import Element

from nodewright.graph.drawing import Box, draw_with_boxes
from nodewright.reading import dump
from nodewright.rules.summary import SEVERITIES
from nodewright.store import ChatStore, StoredFile
from nodewright.text import SPACE, Language, Text, msg
from tools.runtime.editor import TabNodes
from tools.runtime.events import Diagnosed, Files, ModelSaid, Part, Report, Say, Usage
from tools.runtime.orders import Choice
from ui import buttons
from ui.markdown import escape, printable, table, with_commands, with_node_links
from ui.node_links import address, pieces
from ui.stored_files import file_url

_HEAD = (msg("Node"), msg("Before"), msg("After"), msg("Why"))
_MORE = msg("… and {count} more.")
_MOST_FILES = 64
_NOT_SHOWN = msg("The first {shown} of {total} files are shown. ComfyUI has them all.")
_PREVIEWS = msg("Previews, which ComfyUI does not keep")
_RESULTS = msg("Saved results")
_ONLY_PREVIEWS = msg("This is only a preview: no node saved it in ComfyUI.")
_VIEWER = {
    "zoomIn": msg("Zoom in"),
    "zoomOut": msg("Zoom out"),
    "fit": msg("Show all"),
    "full": msg("Full screen"),
    "title": msg("The workflow's graph"),
}
_USAGE = msg("Model calls: {calls} · tokens: {tokens_in:,} in, {tokens_out:,} out · {seconds:.1f} s")
_NO_USAGE = msg("No model call · {seconds:.1f} s")
_MOST_ROWS, _MOST_PROBLEMS = 40, 15
_PLAYERS: dict[str, type[Element]] = {"image": cl.Image, "video": cl.Video, "audio": cl.Audio}
_DOWNLOAD = "application/octet-stream"


@dataclass(frozen=True)
class Audience:
    chat: ChatStore
    language: Language
    #: Those that may be linked to.
    nodes: TabNodes | None = None

    def words(self, text: Text) -> str:
        return escape(text.to(self.language), self.nodes)

    def linked(self, words: str, *, is_loose: bool = False) -> str | list[dict[str, str | None]]:
        """Words for an element of ours: as they are, or in runs if some are links."""
        runs = [
            {"text": text, "href": to} for text, to in pieces(printable(words), self.nodes, is_loose=is_loose)
        ]
        return runs if runs[1:] else printable(words)

    def actions(self, choices: Sequence[Choice], *, lasting: bool = False) -> list[cl.Action]:
        return buttons.actions(self.chat, choices, self.language, lasting=lasting)


@singledispatch
async def message_for(part: Part, audience: Audience) -> cl.Message:
    """A kind of part with a look of its own registers it here."""
    return cl.Message(audience.words(part.plain()))


@message_for.register
async def _say(part: Say, audience: Audience) -> cl.Message:
    return cl.Message(audience.words(part.words), actions=audience.actions(part.choices))


@message_for.register
async def _diagnosed(part: Diagnosed, audience: Audience) -> cl.Message:
    markdown = with_commands(part.words.to(audience.language), part.commands, audience.nodes)
    return cl.Message(markdown, actions=audience.actions(part.choices))


@message_for.register
async def _model_said(part: ModelSaid, audience: Audience) -> cl.Message:
    return cl.Message(with_node_links(part.markdown, audience.nodes))


@message_for.register
async def _files(part: Files, audience: Audience) -> cl.Message:
    shown = part.files[:_MOST_FILES]
    has_results = any(file.id not in part.previews for file, _ in shown)
    small = [file for file, kind in shown if has_results and kind == "image" and file.id in part.previews]
    elements = [file_element(file, kind) for file, kind in shown if file not in small]
    elements += [_previews(small, audience)] if small else []
    rest = [_ONLY_PREVIEWS] * bool(shown and not has_results)
    rest += [_NOT_SHOWN.format(shown=_MOST_FILES, total=len(part.files))] * (len(part.files) > _MOST_FILES)
    return cl.Message(
        audience.words(Text.join([part.words, *rest], SPACE)),
        elements=elements,
        actions=audience.actions(part.choices),
    )


def _previews(files: Sequence[StoredFile], audience: Audience) -> Element:
    pictures = [{"name": printable(file.name), "url": file_url(audience.chat, file.id)} for file in files]
    headings = {"heading": _PREVIEWS.to(audience.language), "results": _RESULTS.to(audience.language)}
    return cl.CustomElement(name="Previews", props={"pictures": pictures, **headings})


def file_element(file: StoredFile, kind: str) -> Element:
    """Anything that is not a picture, video or sound is a download: served as a page, it could run scripts."""
    mime = mimetypes.guess_type(file.name)[0] or ""
    if kind not in _PLAYERS:
        return cl.File(name=file.name, path=str(file.path), mime=_DOWNLOAD)
    safe_mime = mime if mime.startswith(f"{kind}/") else f"{kind}/{file.name.rpartition('.')[2].lower()}"
    return _PLAYERS[kind](name=file.name, path=str(file.path), mime=safe_mime, size="large")


@message_for.register
async def _report(part: Report, audience: Audience) -> cl.Message:
    sections = [f"**{audience.words(part.verdict)}**", _changes(part, audience), _problems(part, audience)]
    changes = [change for change, _ in part.changes]
    picture, boxes = await asyncio.to_thread(
        draw_with_boxes, part.workflow.graph, changes=changes, problems=part.marks, language=audience.language
    )
    labels = {key: label.to(audience.language) for key, label in _VIEWER.items()}
    props = {"svg": printable(picture), "labels": labels, "nodes": _spots(boxes, part, audience)}
    content = await asyncio.to_thread(dump, part.workflow.document)
    elements = [
        cl.CustomElement(name="GraphView", props=props),
        cl.File(name=part.file_name, content=content, mime="application/json"),
    ]
    return cl.Message(
        "\n\n".join(filter(None, sections)), elements=elements, actions=audience.actions(part.choices)
    )


def _spots(boxes: Mapping[str, Box], part: Report, audience: Audience) -> list[dict[str, object]]:
    """Links to lay over the picture's nodes: first those that are marked."""
    if (nodes := audience.nodes) is None:
        return []
    ids = dict.fromkeys([*part.marks, *(change.node for change, _ in part.changes), *boxes])
    return [
        {
            "href": address(nodes, key),
            "label": printable(f"{nodes.names[key][0]} (#{key})"),
            "box": boxes[key],
        }
        for key in ids
        if key in boxes and key in nodes.names
    ]


def _changes(part: Report, audience: Audience) -> str:
    language, listed = audience.language, part.rows
    rows = [
        [
            f"{c.title} #{c.node}" + (f" · {c.input}" if c.input else ""),
            c.before.to(language),
            c.after.to(language),
            why.to(language),
        ]
        for c, why in listed[:_MOST_ROWS]
    ]
    return (
        table([cell.to(language) for cell in _HEAD], rows, audience.nodes)
        + _more(len(listed) - _MOST_ROWS, audience)
        if rows
        else ""
    )


def _problems(part: Report, audience: Audience) -> str:
    lines = [
        f"- **{audience.words(SEVERITIES[problem.severity]).title()}** {audience.words(problem.message)}"
        for problem in part.problems[:_MOST_PROBLEMS]
    ]
    return "\n".join(lines) + _more(len(part.problems) - _MOST_PROBLEMS, audience)


def _more(count: int, audience: Audience) -> str:
    return f"\n\n{audience.words(_MORE.format(count=count))}" if count > 0 else ""


def usage_note(usage: Usage, language: Language) -> cl.CustomElement:
    facts = {"calls": usage.model_calls, "tokens_in": usage.tokens_in, "tokens_out": usage.tokens_out}
    words = (_USAGE if usage.model_calls else _NO_USAGE).format(seconds=usage.seconds, **facts)
    return cl.CustomElement(name="Footnote", props={"words": f"{words.to(language)} · {usage.trace}"})
