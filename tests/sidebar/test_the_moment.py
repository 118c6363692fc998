"""A turn works on the canvas that the user saw as they asked, over a line that is slow and loses things."""

import pytest
from playwright.sync_api import expect

from tests.sidebar.test_in_the_editor import (  # noqa: F401 (fixtures)
    SAMPLER,
    browser,
    context,
    document,
    llm,
    server,
    url,
)
from tests.support.editor_page import ChatView, EditorPage

# ruff: noqa: F811

#: In the chat's page, `line.lost` names the messages that never reach the server, and `line.late` those that wait.
LINE = """
if (window !== top) {
  window.line = { lost: LOST, late: [], waiting: [], seen: [] };
  addEventListener("message", (event) => {
    if (event.isTrusted) return;
    line.seen.push(event.data.type);
    if (line.lost.includes(event.data.type)) event.stopImmediatePropagation();
  }, true);
  const define = Object.defineProperty;
  Object.defineProperty = (on, name, how) => {
    if (on !== window || name !== "parent") return define(on, name, how);
    const pass = how.value.postMessage;
    line.mend = () => { line.lost = line.late = []; line.waiting.splice(0).forEach(pass) };
    const postMessage = (message) => (line.late.includes(message.type) ? line.waiting.push(message) : pass(message));
    return define(on, name, { value: { postMessage } });
  };
}
"""


@pytest.fixture
def editor(context, server, request):
    context.add_init_script(LINE.replace("LOST", str(getattr(request, "param", []))))
    editor = EditorPage(context, server.url)
    editor.load(document())
    return editor


class Line:
    def __init__(self, editor, *, is_welcomed=True):
        editor.tab.click()
        self.chat = ChatView(editor.page.frame_locator("#nodewright-chat iframe"))
        self.frame = editor.page.locator("#nodewright-chat iframe").element_handle().content_frame()
        self.until(
            "'editor' in document.documentElement.dataset" if is_welcomed else "line.seen.includes('hello')"
        )

    def until(self, condition):
        self.frame.wait_for_function(condition, polling=100)

    def delay(self, kind):
        self.frame.evaluate("(kind) => { line.late = [kind] }", kind)

    def mend(self):
        self.frame.evaluate("line.mend()")


def select(editor, node):
    editor.page.evaluate(
        "(id) => { app.canvas.deselectAll(); app.canvas.selectItems([app.rootGraph.getNodeById(id)]) }", node
    )


def choose_from_menu(editor, node):
    editor.page.evaluate(
        """(id) => app.extensions.find((each) => each.name === "Nodewright")
            .getNodeMenuItems(app.rootGraph.getNodeById(id))[1].callback()""",
        node,
    )


def test_a_tab_that_is_opened_before_the_server_reads_is_not_the_turns(editor):
    line = Line(editor)
    line.delay("read")
    with (chat := line.chat).answering():
        chat.begin("12 steps")
        line.until("line.waiting.length")
        editor.load(document(sampler={"cfg": 2.0}), "other")
        line.mend()
    assert (editor.workflows()[1], editor.value(SAMPLER, "steps")) == ("other", 20)
    chat.press("Apply it to mine.json")
    assert (editor.workflows()[1], editor.value(SAMPLER, "steps")) == ("mine", 12)


def test_this_node_is_the_one_selected_at_the_enter_that_sent(editor):
    line = Line(editor)
    box = line.chat.page.locator("#chat-input")
    select(editor, "3")
    box.press("Enter")  # Nothing is typed, so it starts no turn.
    select(editor, SAMPLER)
    line.delay("read")
    with line.chat.answering():
        box.fill("bypass this node")
        box.press("Enter")
        line.until("line.waiting.length")
        select(editor, "2")
        line.mend()
    read = editor.page.evaluate("heard.find((each) => each?.type === 'read')")
    replies = line.frame.evaluate("heard.filter((each) => each?.type === 'reply')")
    assert next(each for each in replies if each["id"] == read["id"])["result"]["selection"] == [SAMPLER]


def test_a_button_works_on_the_tab_that_it_was_pressed_beside(editor):
    line = Line(editor)
    (chat := line.chat).send("12 steps")
    line.delay("read")
    with chat.answering():
        chat.button("Undo").click()
        line.until("line.waiting.length")
        editor.load(document(sampler={"steps": 5}), "other")
        line.mend()
    chat.shows("It is for mine")
    assert editor.value(SAMPLER, "steps") == 5


@pytest.mark.parametrize("editor", [["hello"]], indirect=True)
def test_a_message_waits_for_a_hello_that_was_lost(editor):
    line = Line(editor, is_welcomed=False)
    with line.chat.answering():
        line.chat.begin("12 steps")
        expect(line.chat.page.locator("#chat-input")).to_have_value("12 steps")
        line.mend()
    assert editor.value(SAMPLER, "steps") == 12


def test_a_request_is_repeated_until_it_is_taken_and_starts_one_turn(editor):
    line = Line(editor)
    line.frame.evaluate("line.lost = ['request']; line.late = ['taken']")
    with line.chat.answering():
        choose_from_menu(editor, SAMPLER)
        line.until("line.seen.includes('request')")
        line.frame.evaluate("line.lost = []")
    line.frame.evaluate("line.waiting = []")
    line.until("line.waiting.length")  # A repeat has come after the turn's end.
    line.mend()
    line.chat.send("12 steps")
    expect(line.chat.page.locator(".step").get_by_text("Explain node")).to_have_count(1)


def test_undo_and_redo_in_the_chat_work_on_the_canvas_unless_something_is_typed(editor):
    (chat := editor.open_chat()).send("12 steps")
    box = chat.page.locator("#chat-input")
    for keys, steps in (("Control+z", 20), ("Control+y", 12), ("Meta+z", 20), ("Control+Shift+Z", 12)):
        box.press(keys)
        editor.await_value(SAMPLER, "steps", steps)
    box.press_sequentially("a")
    box.press("Control+z")
    expect(box).to_have_value("")
    chat.send("cfg 5")
    assert editor.value(SAMPLER, "steps") == 12
