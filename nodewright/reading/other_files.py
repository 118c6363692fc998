"""Files that are neither plain JSON nor media: finds the workflow, or says what the file is instead."""

import re

from nodewright.errors import InputError
from nodewright.reading.a1111 import workflow_from_parameters
from nodewright.reading.errors import NoWorkflowInMedia
from nodewright.reading.json_text import parse_at
from nodewright.reading.media import NO_WORKFLOW
from nodewright.reading.messages import split_workflow
from nodewright.reading.shapes import Document
from nodewright.text import Text

_EMPTY = Text(
    "The file is empty. Export or download the workflow again.", "文件是空的。请重新导出或下载工作流。"
)
_WEB_PAGE = Text(
    "This is a web page, not a workflow. On the site, use its Download or Raw button, and send that file.",
    "这是一个网页，不是工作流。请在网站上点击“下载”或“Raw”按钮，然后发送下载的文件。",
)
_ARCHIVE = Text(
    "This is a zip or another kind of archive. Unpack it, and send the workflow that is inside.",
    "这是 zip 或其他压缩包。请先解压，再发送里面的工作流。",
)
_MODEL = Text(
    "This is a model file, not a workflow. It belongs in ComfyUI's models folder; "
    "send the workflow that uses it.",
    "这是模型文件，不是工作流。请把它放进 ComfyUI 的 models 文件夹，并发送使用它的工作流。",
)
_DOCUMENT = Text(
    "This is a PDF or an office document, not a workflow. Send the .json file that ComfyUI's Export saves.",
    "这是 PDF 或办公文档，不是工作流。请发送用 ComfyUI 的“导出”保存的 .json 文件。",
)
_LFS_POINTER = Text(
    "This is a Git LFS pointer, not the file itself. Fetch it with the site's Download button.",
    "这是 Git LFS 指针，不是文件本身。请用网站上的“下载”按钮获取文件。",
)
_NO_CLASSES = Text(
    "No node here has a class_type, which happens when their packs were missing at export. "
    "Send the workflow as Export saves it, not Export (API).",
    "这里的节点都没有 class_type，通常是因为导出时缺少节点包。请发送用“导出”而不是“导出 (API)”保存的工作流。",
)
_OTHER_JSON = Text(
    "This is JSON, but not a ComfyUI workflow. In ComfyUI, choose Export, and send the file that it saves.",
    "这是 JSON，但不是 ComfyUI 工作流。请在 ComfyUI 中选择“导出”，并发送保存的文件。",
)
_OTHER = Text(
    "No workflow was found in this file. Send a .json file from ComfyUI's Export, or a picture that it made.",
    "这个文件中没有找到工作流。请发送用 ComfyUI 的“导出”保存的 .json 文件，或它生成的图片。",
)

_BINARY_KINDS = (
    (rb'.{4}\0{4}\{[" ]|GGUF|\x80[\x02-\x05]|PK\x03\x04.{26,200}data\.pkl', _MODEL),
    (rb"%PDF|\{\\rtf|\xd0\xcf\x11\xe0|PK\x03\x04.{26}\[Content_Types\]", _DOCUMENT),
    (rb"PK[\x03\x05]|Rar!|7z\xbc\xaf|\x1f\x8b|\xfd7zXZ|\x28\xb5\x2f\xfd|.{257}ustar", _ARCHIVE),
    (rb"version https://git-lfs", _LFS_POINTER),
)
_SVG = re.compile(r"(?:<[?!][^>]*+>\s*+){0,9}<svg\b")
_MARKUP = re.compile(r"<(?:!doctype|!--|\?xml|html|head|body|meta|script|title|div|h1)\b", re.IGNORECASE)


def refuse_binary(head: bytes) -> None:
    for signature, message in _BINARY_KINDS:
        if re.match(signature, head, re.DOTALL):
            raise InputError(message)


def read_other_text(text: str) -> Document:
    body = text.strip(" \t\r\n\0\ufeff")
    if not body:
        raise InputError(_EMPTY)
    is_picture = _SVG.match(body)
    if _MARKUP.match(body) and not is_picture:
        raise InputError(_WEB_PAGE)
    if body.startswith("{") and not re.match(r"\{[^\n\"']*\|", body):  # not a prompt's {a|b}
        _refuse_classless(parse_at(text, text.index("{"))[0])
    if (workflow := split_workflow(text)[0] or workflow_from_parameters(body)) is not None:
        return workflow
    if is_picture:
        raise NoWorkflowInMedia(NO_WORKFLOW)
    raise InputError(_OTHER_JSON if body[0] + body[-1] in ("{}", "[]") else _OTHER)


def _refuse_classless(value: Document) -> None:
    nodes = value.values()
    if nodes and all(isinstance(n, dict) and "inputs" in n and not n.get("class_type") for n in nodes):
        raise InputError(_NO_CLASSES)
