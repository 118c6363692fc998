from tests.support.chatting import Chat
from tests.support.editor import FakeEditor
from tests.support.workflows import text_to_image


async def test_an_edit_does_not_list_a_known_problem_again(services, comfyui):
    document = text_to_image()
    document["6"]["class_type"] = "NobodysDecoder"
    chat = Chat(services, editor=FakeEditor(document, origin=comfyui.url))
    await chat.send("set steps to 30")
    assert [problem.node for problem in chat.report.problems] == ["6"]
    await chat.send("set cfg to 3")
    assert not chat.report.problems
    assert "1 error" in chat.report.verdict.en
    await chat.press("List the problems")
    assert "NobodysDecoder" in chat.answer.plain()
