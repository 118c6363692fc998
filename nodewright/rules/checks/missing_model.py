from collections.abc import Callable, Iterator, Sequence
from functools import partial
from typing import Any

from nodewright.graph.editor.own_widgets import lora_rows
from nodewright.graph.edits import SetValue
from nodewright.graph.files import base_name, folder_of
from nodewright.graph.view import Node
from nodewright.rules.base import Case, Finding, Fix, Safety, Severity, rule
from nodewright.rules.spelling import is_generic, other_precisions, same_files, similar
from nodewright.rules.values import refusals, shown
from nodewright.text import SPACE, Text

_MESSAGE = Text(
    "{node} needs {file}, which ComfyUI does not list.", "{node} 需要 {file}，但 ComfyUI 的列表里没有它。"
)
_ELSEWHERE = Text(
    "It is in models/{found}: move it to models/{folder}.", "它在 models/{found} 里：请移到 models/{folder}。"
)
_DOWNLOAD = Text("It can be downloaded from {url}", "可从此处下载：{url}")
_PUT = Text("It belongs in models/{folder}.", "它应放在 models/{folder}。")
_SAME = Text("The same file is installed as {file}", "同一个文件已安装为 {file}")
_AGREED = Text("Use {file}, as you chose before", "按你之前的选择，改用 {file}")
_PRECISION = Text("Use {file}, the same model at another precision", "改用 {file}（同一模型的另一种精度）")
_OTHER = Text("Use {file}, a different model", "改用 {file}（另一个模型）")
_NAMESAKE = Text(
    "Use {file}: it has the same name, but may be another model",
    "改用 {file}：文件名相同，但可能是另一个模型",
)
_FEW = 3


@rule("missing-model", severity="error", area="parameter")
def missing_model(case: Case) -> Iterator[Finding]:
    """A loader names a model file that ComfyUI does not list.

    ComfyUI compares paths letter for letter. The same file under another folder, separator, case or extension,
    or with a browser's ` (1)`, is written back in the server's spelling.

    Another precision of the same model is offered, never assumed. Once you accept one it is used in other
    workflows too, until you say "forget my substitutions". A different model is only ever offered. The message
    gives the folder and the download link where they are known, and says if the file is in the wrong folder.

    A missing LoRA in rgthree's Power Lora Loader is a warning, because that node skips it and runs on.
    """
    if not case.catalog.knows_install:
        return
    for node, spec, value, _ in refusals(case, "model"):
        yield _finding(case, node, spec.name, value, spec.options or (), folder_of(node.type, spec), str)
    loras = case.catalog.files.get("loras", ()) if any(map(lora_rows, case.nodes)) else ()
    for node in case.nodes:
        for name, row in lora_rows(node).items():
            if row.get("on") and row["lora"] not in (None, "None", *loras):
                as_row = partial(_with_lora, row)
                yield _finding(case, node, name, row["lora"], loras, "loras", as_row, severity="warning")


def _with_lora(row: dict[str, Any], name: str) -> dict[str, Any]:
    return {**row, "lora": name}


def _finding(
    case: Case,
    node: Node,
    name: str,
    wanted: Any,
    installed: Sequence[Any],
    folder: str | None,
    as_value: Callable[[str], Any],
    severity: Severity | None = None,
) -> Finding:
    def fixes() -> Iterator[Fix]:
        yield from _fixes(
            case, str(wanted or ""), installed, lambda file: [SetValue(node.id, name, as_value(file))]
        )

    parts = [_MESSAGE.format(node=case.graph.label(node.id), file=shown(wanted))]
    if isinstance(wanted, str) and not same_files(wanted, installed):
        parts += _advice(case, node, wanted, folder)
    return Finding(node.id, name, Text.join(parts, SPACE), fixes, severity)


def _advice(case: Case, node: Node, wanted: str, folder: str | None) -> Iterator[Text]:
    found = next(
        (f for f, names in case.catalog.files.items() if f != folder and same_files(wanted, names)), None
    )
    if found and folder:
        yield _ELSEWHERE.format(found=found, folder=folder)
        return
    known = case.install.downloads.get(base_name(wanted).lower())
    if folder := folder or (known.folder if known else None):
        yield _PUT.format(folder=folder)
    if url := saved_link(node, wanted) or (known.url if known else None):
        yield _DOWNLOAD.format(url=url)


def saved_link(node: Node, wanted: str) -> str | None:
    listed = node.properties.get("models")
    for entry in listed if isinstance(listed, list) else ():
        if (
            isinstance(entry, dict)
            and entry.get("name") == base_name(wanted)
            and isinstance(entry.get("url"), str)
        ):
            return str(entry["url"])
    return None


def _fixes(
    case: Case, wanted: str, installed: Sequence[Any], use: Callable[[str], list[SetValue]]
) -> Iterator[Fix]:
    if same := same_files(wanted, installed):
        yield from _same_file_fixes(wanted, same, use)
        return
    agreed = case.install.substitutes.get(base_name(wanted).lower())
    if agreed in installed and agreed:
        yield Fix(_AGREED.format(file=shown(agreed)), use(agreed), "likely")
    precisions = other_precisions(wanted, installed)
    for file in precisions:
        yield Fix(_PRECISION.format(file=shown(file)), use(file), "ask", (wanted, file), rememberable=True)
    models = [name for name in installed if isinstance(name, str) and "." in name and name not in precisions]
    for file in similar(wanted, models, cutoff=0.0 if len(models) <= _FEW else 0.5):
        yield Fix(_OTHER.format(file=shown(file)), use(file), "ask", (wanted, file))


def _same_file_fixes(wanted: str, same: list[str], use: Callable[[str], list[SetValue]]) -> Iterator[Fix]:
    """A telling name identifies a model. One such as `model.safetensors` leaves that to its folder."""
    at_top = [file for file in same if file == base_name(file)]
    for rank, file in enumerate(dict.fromkeys([*at_top, *same])):
        if is_generic(wanted) and _parent(file) != _parent(wanted):
            yield Fix(_NAMESAKE.format(file=shown(file)), use(file), "ask", (wanted, file))
        else:
            is_evident = rank == 0 and len(at_top) == 1
            safety: Safety = "safe" if len(same) == 1 else "likely" if is_evident else "ask"
            yield Fix(_SAME.format(file=shown(file)), use(file), safety)


def _parent(path: str) -> str:
    return base_name(path.removesuffix(base_name(path))[:-1]).casefold()
