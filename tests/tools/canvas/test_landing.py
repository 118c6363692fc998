import pytest

from nodewright.graph.edits import AddNode, RemoveNode, SetValue
from nodewright.text import Text
from tests.support.chatting import Chat
from tests.support.editor import FakeEditor
from tests.support.workflows import text_to_image
from tools.runtime.editor import EditorError


@pytest.fixture
def editor(comfyui):
    return FakeEditor(text_to_image(), origin=comfyui.url)


@pytest.fixture
def chat(services, editor):
    return Chat(services, editor=editor)


def sampler(editor):
    inputs = editor.graph.nodes["5"].inputs
    return inputs["steps"], inputs["cfg"]


def move(editor):
    for node in editor.document["nodes"]:
        node["pos"] = [node["pos"][0] + 5000, node["pos"][1]]
    editor.document["nodes"].reverse()


def places(editor):
    return {node["id"]: node["pos"] for node in editor.document["nodes"]}


async def test_a_change_lands_in_one_write_with_its_node_marked(chat, editor):
    await chat.send("set steps to 30")
    assert (sampler(editor), editor.writes, editor.marks) == ((30, 7), 1, ["5"])
    assert "Send to ComfyUI" not in chat.labels


async def test_a_question_writes_nothing(chat, editor):
    await chat.send("what are the settings?")
    assert "20" in chat.answer.plain()
    assert editor.writes == 0


async def test_each_message_works_on_the_canvas_as_it_is(chat, editor):
    await chat.send("set steps to 30")
    editor.edit(SetValue("5", "steps", 12), SetValue("5", "cfg", 4.5))
    await chat.send("double the steps")
    assert sampler(editor) == (24, 4.5)
    assert [change.input for change, _ in chat.report.rows] == ["steps"]


async def test_an_edit_made_during_the_turn_is_kept(chat, editor):
    editor.meanwhile = [lambda: editor.edit(SetValue("5", "cfg", 4.5))]
    await chat.send("set steps to 30")
    assert sampler(editor) == (30, 4.5)
    assert "meanwhile is kept" in chat.answer.plain()
    await chat.send("set the seed to 9")
    assert chat.inputs("5")["cfg"] == 4.5


async def test_an_edit_made_just_before_the_write_is_kept(chat, editor):
    editor.meanwhile = [lambda: None, lambda: editor.edit(SetValue("5", "cfg", 4.5))]
    await chat.send("set steps to 30")
    assert (sampler(editor), editor.writes) == ((30, 4.5), 1)


@pytest.mark.parametrize(("button", "expected"), [("Keep mine", (12, 3)), ("Use Nodewright's", (30, 3))])
async def test_a_clash_is_a_question(chat, editor, button, expected):
    editor.meanwhile = [lambda: editor.edit(SetValue("5", "steps", 12))]
    await chat.send("set steps to 30 and cfg to 3")
    assert (sampler(editor), editor.writes) == ((12, 7), 0)
    assert "KSampler (#5) steps" in chat.answer.parts[0].words.en
    assert "Run" not in chat.labels
    await chat.press(button)
    assert sampler(editor) == expected


async def test_words_alone_do_not_overwrite_the_users_edit(chat, editor):
    editor.meanwhile = [lambda: editor.edit(SetValue("5", "steps", 12))]
    await chat.send("set steps to 30")
    await chat.send("the second one")
    assert sampler(editor) == (12, 7)
    assert "needs a click" in chat.answer.plain()


async def test_a_change_to_a_node_that_was_deleted_can_go_to_a_new_tab(chat, editor):
    editor.meanwhile = [lambda: editor.edit(RemoveNode("5"))]
    await chat.send("set steps to 30")
    await chat.press("Open it in a new tab")
    assert sampler(editor) == (30, 7)
    assert len(editor.tabs["mine"]["nodes"]) == 6


@pytest.fixture
async def switched(chat, editor):
    other = FakeEditor(text_to_image(sampler={"steps": 8})).document
    editor.meanwhile = [lambda: (editor.tabs.update(other=other), setattr(editor, "active", "other"))]
    await chat.send("set steps to 30")


async def test_a_change_waits_for_its_own_tab(chat, editor, switched):
    assert (sampler(editor), editor.writes) == ((8, 7), 0)
    other = editor.document
    await chat.press("Apply it to mine")
    assert (editor.active, sampler(editor), editor.tabs["other"]) == ("mine", (30, 7), other)


async def test_a_change_for_a_closed_tab_gets_a_new_one(chat, editor, switched):
    del editor.tabs["mine"]
    await chat.press("Apply it to mine")
    assert (len(editor.tabs), sampler(editor)) == (2, (30, 7))


async def test_each_tab_has_its_own_undo(chat, editor):
    await chat.send("set steps to 30")
    editor.tabs["other"], editor.active = FakeEditor(text_to_image()).document, "other"
    await chat.send("set cfg to 3")
    editor.active = "mine"
    await chat.send("undo")
    assert sampler(editor) == (20, 7)
    editor.active = "other"
    assert sampler(editor) == (20, 3)


async def test_another_workflow_gets_a_tab_of_its_own(chat, editor):
    mine = editor.document
    await chat.send("set cfg to 3", text_to_image(sampler={"steps": 8}))
    assert (sampler(editor), editor.tabs["mine"]) == ((8, 3), mine)
    await chat.send("set cfg to 2")
    assert (sampler(editor), len(editor.tabs)) == ((8, 2), 2)


async def test_an_empty_canvas_is_no_workflow_and_is_filled(services, comfyui):
    chat = Chat(services, editor=(editor := FakeEditor(origin=comfyui.url)))
    await chat.send("run it")
    assert "no workflow" in chat.answer.plain()
    await chat.send("", text_to_image())
    assert (list(editor.tabs), sampler(editor)) == (["mine"], (20, 7))


async def test_moving_nodes_keeps_the_layout_and_the_buttons(services, comfyui):
    editor = FakeEditor(text_to_image(loader={"ckpt_name": "gone.safetensors"}), origin=comfyui.url)
    chat = Chat(services, editor=editor)
    await chat.send("what can come after #6?")
    attach = next(choice for choice in chat.choices if choice.orders[0].snapshot)
    move(editor)
    next(node for node in editor.document["nodes"] if node["type"] == "VAEDecode")[
        "widgets_values_named"
    ] = {}
    moved = places(editor)
    await chat.send("Attach", orders=attach.orders)
    assert moved.items() < places(editor).items()
    assert all(left > 4000 for left, _ in places(editor).values())


async def test_undo_takes_back_answers_and_not_the_users_own_edits(chat, editor):
    await chat.send("set steps to 30")
    editor.edit(AddNode("new", "PreviewImage"))
    await chat.send("set the seed to 9")
    editor.edit(SetValue("5", "cfg", 4.5))
    await chat.send("undo")
    assert (sampler(editor), editor.graph.nodes["5"].inputs["seed"]) == ((30, 4.5), 7)
    assert [change.input for change, _ in chat.report.rows] == ["seed"]
    await chat.send("undo")
    assert (sampler(editor), len(editor.graph.nodes)) == ((20, 4.5), 8)
    await chat.send("undo")
    assert "nothing to undo" in chat.answer.plain()


async def test_undo_leaves_a_value_that_was_set_by_hand_since(chat, editor):
    await chat.send("set steps to 30 and cfg to 3")
    editor.edit(SetValue("5", "steps", 12))
    await chat.send("undo")
    assert sampler(editor) == (12, 7)
    assert "stays as you have it" in chat.answer.plain()


def _silence(editor):
    async def silent():
        raise EditorError(Text.same("No answer."))

    editor.read = silent


async def test_nothing_is_done_to_an_old_copy_when_the_editor_is_silent(chat, editor):
    await chat.send("set steps to 30")
    _silence(editor)
    await chat.send("set cfg to 3")
    assert "No answer." in chat.answer.plain()
    assert chat.inputs("5")["cfg"] == 7


async def test_a_change_that_could_not_land_is_offered_again(chat, editor):
    editor.meanwhile = [lambda: _silence(editor)]
    await chat.send("set steps to 30")
    del editor.read
    await chat.press("Apply it to mine")
    assert sampler(editor) == (30, 7)


async def test_a_change_is_on_the_canvas_before_its_run_begins(chat, editor, comfyui):
    jobs_at_landing = []
    editor.meanwhile = [lambda: None, lambda: jobs_at_landing.append(len(comfyui.history))]
    await chat.send("set steps to 3 and run it")
    assert (jobs_at_landing, len(comfyui.history), editor.writes) == ([0], 1, 1)


async def test_approving_a_plan_mends_the_canvas_and_runs_nothing(services, comfyui):
    editor = FakeEditor(text_to_image(loader={"ckpt_name": "sd15/dreamy_v2.safetensors"}), origin=comfyui.url)
    chat = Chat(services, editor=editor)
    await chat.send("fix it")
    assert "Approve" in chat.labels
    await chat.press("Approve")
    assert editor.graph.nodes["1"].inputs["ckpt_name"] == "sd15/dreamy_v1.safetensors"
    assert not comfyui.history


async def test_a_button_works_on_the_tab_that_its_answer_was_about(chat, editor):
    await chat.send("set steps to 30")
    editor.tabs["other"], editor.active = FakeEditor(text_to_image()).document, "other"
    await chat.send("set cfg to 3")
    editor.active = "mine"
    await chat.press("Undo")
    assert (editor.active, sampler(editor)) == ("other", (20, 7))
    del editor.tabs["other"]
    editor.active = "mine"
    await chat.press("Run")
    assert "tab is closed" in chat.answer.plain()
    assert sampler(editor) == (30, 7)
