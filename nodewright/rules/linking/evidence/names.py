"""What titles, prompts, file names and the names of sockets say."""

from nodewright.graph.specs import ANY
from nodewright.graph.view import Link
from nodewright.rules.linking.evidence.base import evidence
from nodewright.rules.linking.opening import Opening
from nodewright.rules.linking.sides import NOISE, POLARITY, Sides, sides_labelled, sides_served, tone
from nodewright.text import Text

_POLARITY = Text("it is on the right side, positive or negative", "它的正向或负向属性相符")
_NOISE = Text("it is the model for this pass, high noise or low", "它是这一阶段（高噪或低噪）所用的模型")
_NAMES = Text("the names match", "名称相符")


@evidence(_POLARITY)
def polarity_by_wiring(at: Opening, link: Link) -> float:
    wanted = at.kind == "CONDITIONING" and at.sides.get(POLARITY, 0)
    agreement = wanted and wanted * sides_served(at.draft, link).get(POLARITY, 0)
    # Serving the right side already is no reason to take it over an output that nothing uses.
    return min(agreement, 0) if at.draft.users[link] else agreement


@evidence(_POLARITY)
def polarity_by_title(at: Opening, link: Link) -> float:
    wanted = at.kind in ("CONDITIONING", "STRING") and at.sides.get(POLARITY, 0)
    return wanted and wanted * sides_labelled(at.draft, link).get(POLARITY, 0)


@evidence(_POLARITY)
def polarity_by_prompt(at: Opening, link: Link) -> float:
    wanted = at.kind == "CONDITIONING" and at.sides.get(POLARITY, 0)
    return wanted and wanted * tone(at.draft, link)


@evidence(_NOISE)
def same_noise(at: Opening, link: Link) -> float:
    wanted = at.kind == "MODEL" and at.sides.get(NOISE, 0)
    return wanted and wanted * sides_labelled(at.draft, link).get(NOISE, 0)


@evidence(_NAMES)
def same_side(at: Opening, link: Link) -> float:
    """Base or refiner, first frame or last, width or height, video or audio."""
    wanted: Sides = {pair: side for pair, side in at.sides.items() if pair not in (POLARITY, NOISE)}
    given = sides_labelled(at.draft, link) if wanted else {}
    return max(-1, min(1, sum(side * given.get(pair, 0) for pair, side in wanted.items())))


@evidence()
def untyped(at: Opening, link: Link) -> float:
    return at.draft.kinds[link] == ANY != at.kind
