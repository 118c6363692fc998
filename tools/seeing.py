"""Shows pictures to a vision model: small, without their metadata, and off this computer only by consent."""

import asyncio
from collections.abc import Sequence
from dataclasses import replace

from nodewright.genlab.frames import VIDEO_ENDINGS, thumbnail
from nodewright.recipes.pictures import PICTURE_ENDINGS
from nodewright.text import Text
from tools.base import Choice, Reply, ToolError, tool
from tools.conversation import Conversation, File
from tools.workbench import Workbench

_AGREED = "picture_hosts"
_SIDE, _MOST_PICTURES = 768, 2
_ASK = Text(
    "For the model to see a picture, I have to send it to {host}, which is not this computer. It goes as a small "
    "copy, without the workflow or anything else that is stored in the file. No picture has been sent.",
    "要让模型看图，需要把图片发送到 {host}，它不在这台电脑上。"
    "发送的是缩小的副本，不含文件里的工作流或其他信息。目前还没有发送任何图片。",
)
_AGREE = Text("Send pictures to {host}", "同意把图片发送到 {host}")
_ALLOWED = Text("Pictures may go to {host} from now on.", "以后可以把图片发送到 {host}。")
_STOP, _STOPPED = (
    Text("Stop sending pictures", "不再发送图片"),
    Text("I will ask again first.", "以后发送前会重新询问。"),
)
_ONLY_BY_CLICK = Text("Only the user's click can allow that.", "只有用户点击按钮才能同意。")
_NO_VIEWER = Text(
    "No model that can see pictures is set (vision_model).", "没有设置能看图的模型（vision_model）。"
)
_NO_PICTURE = Text(
    "There is no picture or result in this chat to look at.", "对话里没有可以查看的图片或结果。"
)
_LOOKED = Text("The model looked at {names}.", "模型查看了 {names}。")


def latest_pictures(conversation: Conversation) -> list[File]:
    """Whichever came last: what was attached, or what was made."""
    files = (*conversation.attachments, *conversation.results)
    visible = [file for file in files if file.name.lower().endswith((*PICTURE_ENDINGS, *VIDEO_ENDINGS))]
    newest = max((file.turn for file in visible), default=0)
    return [file for file in visible if file.turn == newest][:_MOST_PICTURES]


def may_send(bench: Workbench, host: str | None) -> bool:
    """`host` is None for this computer."""
    return host is None or host in bench.preferences.recall(_AGREED)


def ask_to_send(bench: Workbench, host: str, request: str = "") -> Text:
    """The `request` is taken up again once the user has agreed."""
    order = replace(allow_pictures.order(host=host, request=request), consented=True)
    return bench.say(_ASK.format(host=host), Choice(_AGREE.format(host=host), (order,), "image"))


@tool("Look at the picture", "查看图片")
async def look_at_picture(bench: Workbench, question: str) -> Reply:
    """Ask a vision model about the picture that was last attached or made."""
    viewer, files = bench.viewer, latest_pictures(bench.conversation)
    if viewer is None:
        raise ToolError(_NO_VIEWER)
    pictures = await asyncio.to_thread(_small_copies, bench, files)
    if not pictures:
        raise ToolError(_NO_PICTURE)
    if viewer.host and not may_send(bench, viewer.host):
        ask_to_send(bench, viewer.host, bench.conversation.request)
        return "Not seen: the user is being asked whether pictures may be sent. Do not guess what it shows."
    seen = await viewer.ask(question, pictures)
    bench.say(_LOOKED.format(names=Text.join(file.name for file in files)))
    return seen


def _small_copies(bench: Workbench, files: Sequence[File]) -> list[bytes]:
    return [copy for file in files if (copy := thumbnail(bench.chat.file(file.id).path, _SIDE))]


@tool("Allow pictures", "允许发送图片")
async def allow_pictures(bench: Workbench, host: str, request: str = "", allowed: bool = True) -> Reply:
    """Keep, or take back, the user's consent to send pictures to a host."""
    if not allowed:
        await asyncio.to_thread(bench.preferences.forget, _AGREED, host)
        return bench.say(_STOPPED)
    if not bench.consented:
        raise ToolError(_ONLY_BY_CLICK)
    await asyncio.to_thread(bench.preferences.remember, _AGREED, host, "yes", chat=bench.chat_id)
    return bench.say(
        _ALLOWED.format(host=host), Choice(_STOP, (allow_pictures.order(host=host, allowed=False),))
    )
