"""Cards for search results and explanations. Their texts may come from strangers, and are never markup."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import Literal, NamedTuple

from nodewright.text import Text, msg
from tools.runtime.events import NEWLINE, Part
from tools.runtime.orders import Choice

INSTALLED = msg("Installed")
NOT_INSTALLED = msg("Not installed")
PAID = msg("Paid service")
_COLON = msg(": ")
_DOT = Text.same(" · ")


class Badge(NamedTuple):
    label: Text
    tone: Literal["good", "warn", "plain"] = "plain"


class Row(NamedTuple):
    label: Text
    value: Text
    url: str | None = None

    def plain(self) -> Text:
        line = Text.join([part for part in (self.label, self.value) if part.en], _COLON)
        return Text.join([line, *filter(None, [self.url])], Text.same(" "))


class CardSection(NamedTuple):
    title: Text
    rows: Sequence[Row]
    is_folded: bool = False


@dataclass(frozen=True)
class Card:
    title: Text
    #: The name that ComfyUI knows it by, where that is not the title.
    name: str = ""
    badges: Sequence[Badge] = ()
    summary: Text | None = None
    rows: Sequence[Row] = ()
    sections: Sequence[CardSection] = ()
    #: An SVG of our own drawing.
    picture: str | None = field(default=None, repr=False)
    choices: Sequence[Choice] = ()

    def lines(self) -> Iterator[Text]:
        name = [self.name] if self.name and self.name != self.title.en else []
        yield Text.join([self.title, *name, *(badge.label for badge in self.badges)], _DOT)
        if self.summary and self.summary.en:
            yield self.summary
        yield from (row.plain() for row in self.rows)
        for section in self.sections:
            if section.rows:
                yield Text.join([section.title, ""], _COLON)
                yield from (Text.join(["-", row.plain()], Text.same(" ")) for row in section.rows)


@dataclass(frozen=True)
class Cards(Part):
    words: Text
    cards: Sequence[Card]

    @property
    def choices(self) -> list[Choice]:
        return [choice for card in self.cards for choice in card.choices]

    def options(self) -> list[Choice]:
        """Each card's first button, so that "the second one" means the second card."""
        if len(self.cards) == 1 or not self.choices:
            return self.choices
        return [option(card.title, card.choices) for card in self.cards]

    def plain(self) -> Text:
        cards = (Text.join(card.lines(), Text.same("\n  ")) for card in self.cards)
        return Text.join([self.words, *cards], NEWLINE)


def option(title: Text, buttons: Sequence[Choice]) -> Choice:
    """A list entry's first button, named so that it makes sense away from the entry."""
    if not buttons:
        return Choice(title, ())
    return buttons[0]._replace(label=Text.join([title, buttons[0].label], _COLON))
