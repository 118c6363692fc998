"""Finding the failure in what a user pastes: an error report, a traceback, a console log or one line."""

import re
from dataclasses import replace

from nodewright.comfyui.jobs import Failure
from nodewright.diagnosis.refusals import REASON
from nodewright.diagnosis.silent import LOG_SIGN

#: The `exception_type` of a paste that holds the validator's reasons, or only warnings from the log.
REFUSAL, LOG_ONLY = "Refusal", "Log"
#: Of a longer paste, this much is read at each end: a report has its error first, a log last.
LONGEST_END = 200_000
LONGEST_LINE = 2_000
MOST_MESSAGE_LINES = 12

_COLOUR = re.compile(r"\x1b\[[\d;]*m")
_LINE_PREFIX = re.compile(
    r"^(?:\[?\d{4}-\d\d-\d\d[T ][\d:.,]+\]?(?: -)? ?)?(?:\[(?:INFO|WARNING|ERROR)\] ?)?", re.M
)
_FIELD = r"^[-* ]*{}:\**[ \t]*(.*)"
_EXCEPTION = re.compile(r"^((?:[a-z_]\w*\.)*(?:[A-Z_]\w*)?(?:Error|Exception|Failed))(?:: ?(.*)|$)", re.M)
_TRACEBACK = "Traceback (most recent call last)"
_DURING_RUN = "!!! Exception during processing"
_OLD_DIALOG = re.compile(r"Error occurred when executing ([^\n]{1,100}):\s+(.+)")
_IMPORT_FAILED = re.compile(r"Cannot import ([^\n]{1,400}) module for custom nodes: (.+)")
_NODE_TYPE = re.compile(r"[A-Z][a-z]*[A-Z]\w+")
# Words that only a crash prints, so that they are recognised with nothing around them.
CRASH_WORDS = re.compile(
    r"shapes cannot be multiplied \(\d|channels, but got \d|normalized_shape=\[|input is invalid: None"
    r"|VAE is invalid: None|while deserializing header|Could not detect model type of|file is invalid and does not"
    r"|CUDA out of memory|CUDA error: |Allocation on device|MPS backend|os error 1455|No module named '"
    r"|size of tensor a \(\d|Sizes of tensors must match|in loading state_dict for|unexpected keyword argument '"
    r"|object has no attribute '|y is None, did you|Controlnet needs a VAE|(?:IPAdapter|ClipVision) model not found"
    r"|you ran out of memory on your GPU|\BError: \S"
)


def parse_report(text: str) -> Failure | None:
    """None for ordinary chat."""
    text = clean(text)
    if failure := _error_report(text) or _json_error(text):
        return failure
    crash, reasons = text.rfind(_DURING_RUN), [found.start() for found in REASON.finditer(text)]
    if reasons and reasons[-1] > crash:
        return Failure("", "", REFUSAL, text[max(0, text.rfind("got prompt", 0, reasons[-1])) :])
    if crash < 0 and "got prompt" in text and LOG_SIGN.search(text):
        return Failure("", "", LOG_ONLY, text)
    found = _old_dialog(text) or _console(text[crash:] if crash >= 0 else text) or _bare_message(text)
    return found or (Failure("", "", LOG_ONLY, text) if LOG_SIGN.search(text) else None)


def clean(text: str) -> str:
    """Without colours, time stamps and log levels, and of a bounded size."""
    if len(text) > 2 * LONGEST_END:
        text = f"{text[:LONGEST_END]}\n{text[-LONGEST_END:]}"
    lines = "\n".join(line[:LONGEST_LINE] for line in text.splitlines())
    return _LINE_PREFIX.sub("", _COLOUR.sub("", lines))


def _field(text: str, name: str) -> str:
    found = re.search(_FIELD.format(name), text, re.M)
    return found[1].strip() if found and found[1].strip() != "N/A" else ""


def _error_report(text: str) -> Failure | None:
    """The editor's "Show report". Its log also holds older errors, which are not the one meant."""
    details = re.split(r"^#* ?System Information", text, maxsplit=1, flags=re.M)[0]
    start = re.search(_FIELD.format("Exception Message"), details, re.M)
    if start is None:
        return None
    message, *rest = re.split(r"^#* ?Stack Trace", details[start.start(1) :], maxsplit=1, flags=re.M)
    if REASON.search(message):
        return Failure("", "", REFUSAL, message.strip())
    node, node_type, kind = (_field(details, name) for name in ("Node ID", "Node Type", "Exception Type"))
    traceback = "".join(rest) if 'File "' in "".join(rest) else ""
    return Failure(node, node_type, kind, message.strip(), traceback)


def _json_error(text: str) -> Failure | None:
    """The server's `execution_error` message, whole or in part."""

    def value(key: str) -> str:
        found = re.search(rf'"{key}":\s*"((?:[^"\\\n]|\\.)*)"', text)
        return found[1].replace("\\n", "\n").replace('\\"', '"').strip() if found else ""

    if not (value("exception_message") and value("node_id")):
        return None
    traceback = text.partition('"traceback":')[2].partition('"current_inputs"')[0]
    return Failure(
        value("node_id"), value("node_type"), value("exception_type"), value("exception_message"), traceback
    )


def _old_dialog(text: str) -> Failure | None:
    found = _OLD_DIALOG.search(text)
    if found is None:
        return None
    message, mark, frames = text[found.start(2) :].partition('File "')
    return Failure("", found[1], "", message.strip(), mark + frames)


def _console(text: str) -> Failure | None:
    if not text.startswith(_DURING_RUN) and (imports := list(_IMPORT_FAILED.finditer(text))):
        return Failure("", "", "ImportError", imports[-1][2], f'File "{imports[-1][1]}/__init__.py"')
    text = text.partition("Prompt executed in")[0] if text.startswith(_DURING_RUN) else text
    exceptions = [found for found in _EXCEPTION.finditer(text) if found[1] not in ("Error", "Failed")]
    exceptions = [found for found in exceptions if found[2] or _TRACEBACK in text]
    if not exceptions:
        return None
    last = exceptions[-1]
    lines = text[last.start(2) :].splitlines()[:MOST_MESSAGE_LINES] if last[2] else []
    frames = text[max(0, text.rfind(_TRACEBACK, 0, last.start())) : last.start()]
    failure = Failure("", "", last[1], "\n".join(lines).strip(), frames if 'File "' in frames else "")
    return failure if failure.traceback else replace(failure, node_type=_node_type_above(text, last.start()))


def _bare_message(text: str) -> Failure | None:
    found = CRASH_WORDS.search(text)
    if found is None:
        return None
    start = text.rfind("\n", 0, found.start()) + 1
    message = "\n".join(text[start:].splitlines()[:MOST_MESSAGE_LINES])
    return Failure("", _node_type_above(text, start), "", message.strip(), text if 'File "' in text else "")


def _node_type_above(text: str, start: int) -> str:
    """The editor's dialog has the node's type on a line of its own, above the message."""
    above = text[:start].strip().rpartition("\n")[2].strip()
    return above if _NODE_TYPE.fullmatch(above) else ""
