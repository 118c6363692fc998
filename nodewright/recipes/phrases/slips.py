"""Slips of the finger in the names of settings: "stpes 35", "strenght 0.7"."""

from collections.abc import Sequence
from difflib import get_close_matches

from nodewright.recipes.phrases.tokens import Token

# Short words have many real neighbours ("seen", "stops"), so they count only beside a number.
_SHORT = ("steps", "seed", "cfg", "batch", "width", "height", "frames", "lora")
_LONG = (
    *("strength", "scheduler", "denoise", "controlnet", "upscale", "negative", "prompt"),
    *("sampler", "portrait", "landscape", "guidance", "inpaint", "outpaint", "resolution"),
)
_REAL_WORDS = (
    "simpler",
    "sample",
    "stops",
    "flames",
    "eight",
    "light",
    "batches",
    "feed",
    "stems",
    "revolution",
)
_LIKENESS_SHORT, _LIKENESS_LONG = 0.75, 0.85


def respelled(tokens: Sequence[Token]) -> list[Token]:
    """Only the kinds change, so words that turn out to be a prompt stay as they were typed."""
    mended = []
    for place, token in enumerate(tokens):
        is_counted = any(near.kind == "number" for near in tokens[max(place - 1, 0) : place + 3])
        is_odd = token.kind == "word" and token.words.isascii() and token.words.lower() not in _REAL_WORDS
        meant = _meant(token.words.lower(), is_counted=is_counted) if is_odd else None
        mended.append(token._replace(kind=meant) if meant else token)
    return mended


def _meant(word: str, *, is_counted: bool) -> str | None:
    if close := get_close_matches(word, _LONG, 1, _LIKENESS_LONG):
        return "size" if close[0] == "resolution" else close[0]
    alike = [name for name in _SHORT if is_counted and name[0] == word[0] and abs(len(name) - len(word)) <= 1]
    shuffled = (name for name in alike if sorted(name) == sorted(word))
    return next(shuffled, None) or next(iter(get_close_matches(word, alike, 1, _LIKENESS_SHORT)), None)
