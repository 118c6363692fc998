"""A sweep's grid, and the requests that it makes without starting a turn."""

import asyncio
import base64
from typing import Any

import chainlit as cl
from chainlit.data import get_data_layer
from pydantic import BaseModel

from nodewright.errors import NodewrightError
from nodewright.genlab import wording
from nodewright.genlab.cells import Cell
from nodewright.genlab.frames import thumbnail_uri
from nodewright.genlab.plot import plot
from nodewright.genlab.report import status_note
from nodewright.genlab.sweep import MOST_STARS, Sweep
from nodewright.store import ChatStore
from nodewright.text import SPACE, Language, Text, language_of, msg
from tools.present.sweep_grid import Grid
from ui import buttons
from ui.answer import Audience, message_for
from ui.data_layer import StoreDataLayer
from ui.markdown import printable
from ui.session import user_name
from ui.stored_files import file_url

ACTION = "sweep"

_LABELS = {
    "grid": msg("Grid"),
    "compare": msg("Side by side"),
    "plot": msg("Plot"),
    "adopt": msg("Adopt"),
    "refine": msg("Refine around this"),
    "reference": msg("Reference picture…"),
    "referenceName": msg("reference"),
    "baseline": wording.BASELINE,
    "best": msg("best"),
    "cellFailed": msg("failed"),
    "cell": msg("Cell"),
    "stars": msg("stars"),
    "size": msg("Picture size"),
    "zoomIn": msg("Zoom in"),
    "zoomOut": msg("Zoom out"),
    "full": msg("Full screen"),
    "previous": msg("Previous"),
    "next": msg("Next"),
    "close": msg("Back to the grid"),
    "left": msg("Left"),
    "right": msg("Right"),
    "divider": msg("Divider"),
    "leftBetter": msg("Left is better"),
    "rightBetter": msg("Right is better"),
    "record": msg("Won–lost"),
    "figure": msg("Figure"),
    "along": msg("Along"),
    "failed": msg("That was not saved. Is Nodewright still running?"),
}
_SOME_RAN = msg("Other cells ran, so suspect the failed ones' values before your install.")
_UNUSABLE = msg("That request could not be used.")
# The thumbnails of one grid share this many pixels.
_PIXEL_BUDGET, _SIDES = 1_200_000, (64, 320)
_MOST_PLOTTED_AXES = 4


@message_for.register
async def _grid(part: Grid, audience: Audience) -> cl.Message:
    element = cl.CustomElement(name="SweepGrid", props=await asyncio.to_thread(_props, part, audience))
    title = f"**{audience.words(wording.title(part.sweep))}**"
    return cl.Message(title, elements=[element], actions=audience.actions(part.choices, lasting=True))


def _props(part: Grid, audience: Audience) -> dict[str, Any]:
    """Values go as text only: a browser would round a 64-bit seed."""
    sweep, language, controls = part.sweep, audience.language, part.controls or {}
    columns, rows = wording.table(sweep)
    side = min(max(int((_PIXEL_BUDGET / len(sweep.cells)) ** 0.5), _SIDES[0]), _SIDES[1])
    tokens = buttons.tokens(audience.chat, list(controls.values()), language)
    return {
        "key": f"{audience.chat.id}/{sweep.id}",
        "sweep": sweep.id,
        "status": Text.join([wording.tally(sweep), *filter(None, [part.outlook])], SPACE).to(language),
        "isLive": part.outlook is not None,
        "columns": [printable(column) for column in columns],
        "rows": [
            {"label": printable(label), "cells": [cell.number for cell in cells]} for label, cells in rows
        ],
        "cells": [_cell(sweep, cell, side, audience) for cell in sweep.cells],
        "failures": [
            {"names": names.to(language), "why": printable(why.to(language))}
            for names, why in part.failures()
        ],
        "hint": _SOME_RAN.to(language) if sweep.having("done") and sweep.having("failed") else "",
        "baseline": sweep.baseline and sweep.baseline.number,
        "reference": sweep.reference and file_url(audience.chat, sweep.reference.id),
        "marks": _marks(sweep, language, with_plots=part.outlook is None),
        "mostStars": MOST_STARS,
        "footnote": printable(wording.footnote(sweep).to(language)),
        "tokens": dict(zip(controls, tokens, strict=True)),
        "language": language,
        "labels": {key: label.to(language) for key, label in _LABELS.items()},
    }


def _cell(sweep: Sweep, cell: Cell, side: int, audience: Audience) -> dict[str, Any]:
    language, picture = audience.language, cell.pictures[0] if cell.pictures else None
    measured = (f for name, f in wording.FIGURES.items() if name not in ("rating", "picks"))
    return {
        "number": cell.number,
        "label": printable(sweep.plan.label(cell.place)),
        "status": cell.status,
        "trouble": printable(status_note(cell, language)),
        "thumbnail": picture and thumbnail_uri(picture.file.path, side),
        "urls": [file_url(audience.chat, output.file.id) for output in cell.pictures],
        "isVideo": bool(picture and picture.kind == "video"),
        "ssim": wording.FIGURES["ssim"].shown(cell),
        "figures": [f"{f.label.to(language)} {shown}" for f in measured if (shown := f.shown(cell))],
        "score": cell.score and f"{wording.FIGURES['model_score'].label.to(language)} {cell.score.value:g}",
        "opinion": cell.score and printable(f"{cell.score.model}: {cell.score.reason}"),
    }


def _marks(sweep: Sweep, language: Language, *, with_plots: bool = True) -> dict[str, Any]:
    """All that a rating can change."""
    axes = {printable(sweep.plan.dimension_label(d)): d for d in sweep.plan.varied[:_MOST_PLOTTED_AXES]}
    return {
        "cells": {
            c.number: {"stars": c.rating or 0, "wins": c.wins, "losses": c.losses} for c in sweep.cells
        },
        "best": [cell.number for cell in sweep.leaders()],
        "plots": {
            figure.label.to(language): {name: plot(sweep, figure, d, language) for name, d in axes.items()}
            for figure in (wording.figures_of(sweep).values() if with_plots else ())
        },
    }


class _Request(BaseModel):
    #: Asks for this sweep's marks, after a rating (cell, stars) or a pick (winner, loser) if there is one.
    sweep: int | None = None
    rate: tuple[int, int] | None = None
    pick: tuple[int, int] | None = None
    #: A file's name and its content in base64, to be stored.
    keep: tuple[str, str] | None = None


@cl.action_callback(ACTION)
async def on_request(action: cl.Action) -> dict[str, Any]:
    """Handle a rating or other request of the grid without starting a turn, even while a sweep runs."""
    layer, session = get_data_layer(), cl.context.session
    language = language_of(str(action.payload.get("language")))
    if not isinstance(layer, StoreDataLayer):
        return {"error": _UNUSABLE.to(language)}
    chat: ChatStore = layer.store.chat(user_name(session.user), session.thread_id)
    try:
        return await asyncio.to_thread(
            _answer, _Request.model_validate(action.payload), Audience(chat, language)
        )
    except NodewrightError as error:
        return {"error": error.text.to(language)}
    except ValueError:
        return {"error": _UNUSABLE.to(language)}


def _answer(request: _Request, audience: Audience) -> dict[str, Any]:
    if request.keep:
        stored = audience.chat.save_file(request.keep[0], base64.b64decode(request.keep[1]))
        return {"file": stored.id, "hash": stored.sha256, "name": stored.name}
    sweep = Sweep.load(audience.chat, request.sweep)
    if request.rate:
        sweep.rate(*request.rate)
    if request.pick:
        sweep.pick(*request.pick)
    return {"marks": _marks(sweep, audience.language)}
