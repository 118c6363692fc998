"""What one clause leaves for another: a file that is named in passing, a value that is pointed back to."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import replace

from nodewright.recipes import AddControlNet, AddReference, AddText, ImageToImage, Inpaint, Outpaint
from nodewright.recipes.phrases.clause import Clause, Wish

_POINTING = re.compile(
    r"(?i)^\W*(?:(?:so|please|pls|just|let's|can you|could you)\s+)*(?:use|set|apply|do|try|add|load|port|plug|wire|hook"
    r"|translate|convert|move|switch|put|go(?: back)?)\b(?:\s+(?:it|that|this|those|them|one|to|with|in|up|over|on"
    r"|workflow|here|too|again|instead|for me|please))+\W*$"
    r"|^\W*(?:我?们?[就也]|帮我|给我)+(?:[用按照][它这那]个?[来吧改]?|[接加挂用]上)\W*$"
)


def points_back(words: str) -> bool:
    """Such as "set that", after a remark that names a value."""
    return _POINTING.search(words) is not None


def with_what_is_aside(wishes: Sequence[Wish], asides: Iterable[Clause]) -> list[Wish]:
    """A recipe that lacks its picture, mask or lettering takes it from a clause that asks for nothing itself."""
    filled = list(wishes)
    for clause in asides:
        for token in clause.all("picture_file", "quoted"):
            is_mask = "mask" in token.value.lower() or (
                clause.has("mask") and len(clause.all("picture_file")) == 1
            )
            field = "text" if token.kind == "quoted" else "mask" if is_mask else "picture"
            for place, wish in enumerate(filled):
                if (
                    isinstance(
                        wish, AddControlNet | AddReference | AddText | ImageToImage | Inpaint | Outpaint
                    )
                    and getattr(wish, field, None) == ""
                ):
                    filled[place] = replace(wish, **{field: token.value})
                    clause.use(*clause.tokens)
                    break
    return filled
