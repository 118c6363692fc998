"""Whether a reply holds the right facts."""

import re
from collections.abc import Iterator, Mapping
from pathlib import PureWindowsPath
from typing import Any

from benchmarks.conversations.cases import Turn
from benchmarks.conversations.states import State

_BUTTON = re.compile(r"^\s*\[.*\]\s*$", re.MULTILINE)
_CONFUSED = re.compile(
    r"(not|n.t) (understand|sure what)|did you mean|[没不](有|太|能)?(听懂|看懂|明白|理解)", re.I
)
_NOT_DONE = re.compile(r"\b(not|no|cannot|unknown|unable|failed|missing)\b|n.t\b|[没未不无]", re.I)
_NAMES = {
    "steps": "step|步",
    "cfg": "cfg",
    "seed": "seed|种子",
    "width": "width|size|resolution|[x×]|宽",
    "height": "height|size|resolution|[x×]|高",
    "length": "frame|length|帧|长",
    "fps": "fps|rate|second|帧",
    "strengths": "strength|weight|lora|safetensors|强度|权重",
}
#: So short that it can only be about what was asked.
_SHORT = 60
_LEAD = 250


def lacks_in_reply(turn: Turn, reply: str, places: Mapping[str, str], state: State) -> Iterator[str]:
    # Neither the user's own words nor a button's label is an answer.
    said = _BUTTON.sub("", reply.replace(turn.say, "") if turn.say else reply).strip()
    if not reply.strip():
        yield "no reply"
    if ("says" in turn.wants or "tells" in turn.wants) and _CONFUSED.search(said.partition("\n")[0]):
        yield "not understood"
    for pattern in turn.wants.get("says", ()):
        if not re.search(pattern, said, re.IGNORECASE):
            yield f"the reply lacks {pattern}"
    for name in turn.wants.get("tells", ()):
        values = _values(name, places, state)
        if not values or not all(_tells(said, name, value) for value in values):
            yield f"the reply does not tell {name}: {values}"
    if "fails" in turn.wants and not _leads_with_failure(turn, said):
        yield "the reply does not lead with what was not done"


def stem(file: str) -> str:
    return PureWindowsPath(file).stem


def _values(name: str, places: Mapping[str, str], state: State) -> list[Any]:
    if name == "loras":
        return [stem(lora.name) for lora in state.loras]
    if name == "strengths":
        return [lora.strength for lora in state.loras]
    value = state.value(places[name].split()[0])
    return [stem(value) if name == "model" else value]


def _tells(said: str, name: str, value: Any) -> bool:
    if isinstance(value, str):
        plain = re.sub(r"[\W_]", "", said.lower())
        return re.sub(r"[\W_]", "", value.lower()) in plain
    lines = (line for line in said.splitlines() if len(said) < _SHORT or re.search(_NAMES[name], line, re.I))
    return value in [
        float(number) for line in lines for number in re.findall(r"(?<![#\d.])\d+(?:\.\d+)?", line)
    ]


def _leads_with_failure(turn: Turn, said: str) -> bool:
    lead, name, _ = said[:_LEAD].lower().partition(turn.wants["fails"])
    done = (str(value) for key, value in turn.wants.items() if key not in ("fails", "loras"))
    is_after_success = any(re.search(rf"(?<![#\d.]){re.escape(value)}(?!\d)", lead) for value in done)
    return bool(name and _NOT_DONE.search(said[:_LEAD]) and not is_after_success)
