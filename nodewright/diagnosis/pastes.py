"""Parts what ComfyUI wrote from what the user wrote around it. In doubt it is ComfyUI's, and so is never obeyed."""

import re
from typing import NamedTuple

from nodewright.diagnosis.refusals import REASON
from nodewright.diagnosis.reports import CRASH_WORDS, parse_report
from nodewright.diagnosis.silent import LOG_SIGN

_FENCE = re.compile(r"```[^\n`]{0,20}\n(.*?)(?:```|\Z)", re.DOTALL)
_PRINTED = re.compile(
    r"TIPS: |This error means you ran out|Got an OOM|# ComfyUI Error Report|Traceback \(most recent"
    r"|Error occurred when executing|Prompt outputs failed validation|Failed to validate prompt|!!! Exception"
    r"|Prompt executed in \d|Requested to load \w|Total VRAM \d|Cannot import \S+ module|\d+%\|"
    r"|\b(?:[a-z_]\w{0,30}\.){0,4}[A-Z]\w{0,60}(?:Error|Exception):|\"exception_message\""
    r"|^(?:got prompt|\[?\d{4}-\d\d-\d\d[T ]\d|\[(?:INFO|WARNING|ERROR)\]|(?:WARNING|ERROR):|\s*File \")"
    r"|^(?:[-* #]{0,6}(?:Node ID|Node Type|Exception \w+|Error Details)\b|[A-Z][a-z]*[A-Z]\w+\n)",
    re.MULTILINE,
)
# A bare node type is part of the editor's dialog only above an error.
_ONLY_A_NAME = re.compile(r"\w+\n")
_SIGNS = (_PRINTED, CRASH_WORDS, REASON, LOG_SIGN)
_CLAUSE_START = re.compile(r"(?s).*(?:\n|[:,.?!] |[：，。？！\"“\u3400-\u9fff])")
#: ComfyUI writes in English, and speaks of itself as nobody.
_PERSONAL = re.compile(
    r"^\W*(?:[\u3400-\u9fff]|(?:i|my|can you|could you|pl[sz]|help|why|what|how|any idea|just|don't|fix|also)\b)"
    r"|^please (?:fix|help|explain)\b",
    re.IGNORECASE,
)
# Chinese after a colon or a [WinError 126] is Windows speaking.
_LAST_LINE = re.compile(r"\n[^\n]{1,300}\Z|(?<=[A-Za-z0-9).'\"])[ ，。]*[\u3400-\u9fff][^\n/\\]{1,100}\Z")
_LONGEST_LEAD, _SEARCHED = 600, 20_000


class Message(NamedTuple):
    words: str
    pasted: str = ""


def split_pasted(message: str) -> Message:
    message = message.strip()
    fenced = [block for block in _FENCE.findall(message) if _start_of_paste(block) is not None]
    around = _FENCE.sub("\n", message).strip()
    if fenced and _start_of_paste(around) is None:
        return Message(around, "\n".join(fenced).strip())
    start = _start_of_paste(message)
    if start is None:
        return Message(message)
    lead, pasted = message[:start], message[start:]
    if len(lead) > _LONGEST_LEAD or (lead.count("\n") > 2 and not _PERSONAL.search(lead)):
        lead, pasted = "", message
    last = _LAST_LINE.search(pasted, max(0, len(pasted) - _LONGEST_LEAD))
    if last and _PERSONAL.search(last[0].strip()) and _start_of_paste(last[0]) is None:
        lead, pasted = f"{lead.strip()}\n{last[0].strip(' ，。')}", pasted[: last.start()]
    return Message(re.sub(r"\n+", "\n", lead).strip(' \n"“'), pasted.strip())


def _start_of_paste(text: str) -> int | None:
    """The start of the clause that has the first sign of a machine."""
    signs = [found for sign in _SIGNS for found in sign.finditer(text[:_SEARCHED])]
    if all(_ONLY_A_NAME.fullmatch(found[0]) for found in signs):
        return 0 if parse_report(text) else None
    before = _CLAUSE_START.match(text, 0, min(found.start() for found in signs))
    return before.end() if before else 0
