"""The card of the plan, and how its installs went."""

import asyncio
from typing import Any

import chainlit as cl

from nodewright.readiness.installs import source_and_target
from nodewright.readiness.plan import PlanLine
from nodewright.readiness.plan_text import NEEDLESS, OBSTACLES, total_of
from nodewright.text import Text, msg
from tools.install.installs import Installed
from tools.install.plan_card import PlanCard
from ui import buttons
from ui.answer import Audience, message_for
from ui.markdown import printable

_LABELS = {
    "copy": msg("Copy"),
    "link": msg("Link"),
    "attach": msg("Choose a file…"),
    "attachHow": msg("Then send it, and the plan comes back with it."),
    "needless": NEEDLESS,
    "failed": msg("That change did not get through. Please try again."),
}
_MOST_NODES_NAMED = 4


@message_for.register
async def _card(part: PlanCard, audience: Audience) -> cl.Message:
    props = {"title": part.title.to(audience.language), "labels": _labels(audience)}
    element = cl.CustomElement(name="PlanCard", props=props | await card_props(part, audience))
    return cl.Message("", elements=[element])


async def card_props(card: PlanCard, audience: Audience) -> dict[str, Any]:
    """What changes with a pick. `token` stands for exactly this plan, and `button` is the card's one button."""
    language, [choice] = audience.language, card.choices
    choices = [card.approval, *([] if card.plan.has_work else [choice])]
    tokens = await asyncio.to_thread(buttons.tokens, audience.chat, choices, language)
    return {
        "token": tokens[0],
        "button": {"label": choice.label.to(language), "token": tokens[-1]},
        "lines": [_line(line, audience) for line in card.plan.lines],
        "total": printable(total_of(card.plan).to(language)),
    }


def _line(line: PlanLine, audience: Audience) -> dict[str, Any]:
    def words(text: Text) -> str:
        return printable(text.to(audience.language))

    way, need = line.way, line.way.need
    nodes = [f"#{node}" for node in line.nodes[:_MOST_NODES_NAMED]] + ["…"] * (
        len(line.nodes) > _MOST_NODES_NAMED
    )
    return {
        "obstacle": audience.linked(" ".join([words(OBSTACLES[line.obstacle]), *nodes]), is_loose=True),
        "title": words(line.title),
        "isNested": bool(line.under),
        "isNeedless": line.is_needless,
        "ways": [words(each.summary) for each in line.ways],
        "way": audience.linked(words(way.summary)),
        "chosen": line.chosen,
        "kind": way.kind,
        "notes": [audience.linked(words(note)) for note in way.notes],
        "facts": words(source_and_target(need)) if need else "",
        "warnings": [words(warning) for warning in need.warnings] if need else [],
        "link": need.link if need else "",
        "commands": printable("\n".join(need.commands)) if need else "",
    }


@message_for.register
async def _installed(part: Installed, audience: Audience) -> cl.Message:
    rows = [
        {
            "name": printable(each.name),
            "warnings": [],
            "notes": [],
            "commands": printable("\n".join(each.commands)),
        }
        for each in part.outcomes
        if each.commands
    ]
    words = "\n\n".join(audience.words(outcome.words) for outcome in part.outcomes)
    element = (
        [cl.CustomElement(name="Missing", props={"rows": rows, "labels": _labels(audience)})] if rows else []
    )
    return cl.Message(words, elements=element)


def _labels(audience: Audience) -> dict[str, str]:
    return {key: label.to(audience.language) for key, label in _LABELS.items()}
