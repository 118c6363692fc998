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
    #: The user's words before the paste, which mostly tell what they did, and those after it.
    before: str
    pasted: str = ""
    after: str = ""

    @property
    def words(self) -> str:
        return f"{self.before}\n{self.after}".strip()


def split_pasted(message: str) -> Message:
    message = message.strip()
    if fences := list(_FENCE.finditer(message)):
        start, end = fences[0].start(), fences[-1].end()
        before, pasted, after = message[:start], _FENCE.sub(r"\1", message[start:end]), message[end:]
        if _start_of_paste(pasted) is not None and _start_of_paste(before + after) is None:
            return Message(before.strip(), pasted.strip(), after.strip())
    first = _start_of_paste(message)
    if first is None:
        return Message(message)
    before, pasted, after = message[:first], message[first:], ""
    if len(before) > _LONGEST_LEAD or (before.count("\n") > 2 and not _PERSONAL.search(before)):
        before, pasted = "", message
    last = _LAST_LINE.search(pasted, max(0, len(pasted) - _LONGEST_LEAD))
    if last and _PERSONAL.search(last[0].strip()) and _start_of_paste(last[0]) is None:
        pasted, after = pasted[: last.start()], last[0].strip(" \n，。")
    return Message(before.strip(' \n"“'), pasted.strip(), after)


def _start_of_paste(text: str) -> int | None:
    """The start of the clause that has the first sign of a machine."""
    signs = [found for sign in _SIGNS for found in sign.finditer(text[:_SEARCHED])]
    if all(_ONLY_A_NAME.fullmatch(found[0]) for found in signs):
        return 0 if parse_report(text) else None
    before = _CLAUSE_START.match(text, 0, min(found.start() for found in signs))
    return before.end() if before else 0
