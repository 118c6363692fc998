"""What "this" means in the sidebar, and all that a selection leaves alone."""

import pytest

from nodewright.graph.edits import SetMode
from nodewright.graph.workflow import Workflow
from tests.support.chatting import Chat, queue_in_editor
from tests.support.editor import FakeEditor
from tests.support.editor_files import Sheet, text_to_image_with_subgraph
from tests.support.scripted_model import says
from tests.support.workflows import catalog, node, text_to_image
from tools.canvas.tabs import take_canvas
from tools.runtime.tokens import tokens_in

INK = "sd15_ink_style.safetensors"


def two_passes():
    """LoRAs 8 and 9; then 11 enlarges the latent for sampler 10, whose prompt is 12."""
    document = text_to_image(sampler={"model": ["9", 0]}, decode={"samples": ["10", 0]})
    strengths = {"strength_model": 1.0, "strength_clip": 1.0}
    second = {"latent_image": ["11", 0], "denoise": 0.5, "positive": ["12", 0]}
    return document | {
        "8": node("LoraLoader", model=["1", 0], clip=["1", 1], lora_name=INK, **strengths),
        "9": node("LoraLoader", model=["8", 0], clip=["8", 1], lora_name="clay.safetensors", **strengths),
        "10": node("KSampler", **document["5"]["inputs"] | second),
        "11": node("LatentUpscaleBy", samples=["5", 0], upscale_method="bicubic", scale_by=1.5),
        "12": node("CLIPTextEncode", text="sharp details", clip=["1", 1]),
    }


@pytest.fixture
def readings(bench, orders):
    """Each sentence's orders, with these nodes selected."""
    editor = bench.editor = FakeEditor(two_passes())

    async def read(selected, sentences):
        editor.selection = selected.split()
        await take_canvas(bench, await editor.read())
        return {words: await orders(words) for words in sentences.split("|")}

    return read


def holds(found, tool, expected):
    [(name, given)] = found or [("", {})]
    [given] = given.get("recipes", [given])
    return (given.get("recipe", name), {key: given.get(key) for key in expected}) == (tool, expected)


@pytest.mark.parametrize(
    ("selected", "sentences", "tool", "expected"),
    [
        (
            "10",
            "explain this|what does this node do|what is this?|explain this sampler|这个节点是干什么的|这是什么",
            "explain",
            {"subject": "10"},
        ),
        (
            "8 9",
            "bypass these|把选中的节点绕过|绕过这些|turn these off",
            "switch_node",
            {"node": "8,9", "mode": "bypass"},
        ),
        ("8 9", "mute the selected nodes|mute them", "switch_node", {"node": "8,9", "mode": "mute"}),
        (
            "11",
            "delete this|remove it|把这个节点删了|remove the selection",
            "switch_node",
            {"node": "11", "mode": "remove"},
        ),
        ("10", "set its cfg to 5|cfg 5 on this one|cfg 5|把它的cfg改成5", "set", {"node": "10", "value": 5}),
        ("10", "seed 5|set its seed to 5", "set", {"node": "10", "name": "seed"}),
        ("4", "set its width to 768", "set", {"node": "4", "name": "width"}),
        ("11", "set this to 2", "set", {"node": "11", "name": "scale_by"}),
        ("9", "set this to 0.5|lora strength 0.5", "weigh_lora", {"name": "clay.safetensors"}),
        ("12", 'add fog|change this to "fog"|add fog to this node', "prompt", {"which": "12", "text": "fog"}),
        ("3", 'add fog to this prompt|change this to "fog"', "prompt", {"which": "3", "side": "negative"}),
        ("10", "what can follow this|这个节点后面接什么", "continue_after", {"node": "10"}),
        ("10", "sweep cfg on this one|扫描这个节点的cfg", "run_sweep", {"axes": [{"input": "10.cfg"}]}),
        ("10", "why is this node red|why is this red?|这个节点为什么报错", "check_node", {"node": "10"}),
        ("10", "lock this|锁定这个节点", "lock", {"what": "#10"}),
        (
            "",
            "delete this|mute the selected nodes|cfg 5 on this node|lock this|sweep cfg on this node",
            "ask_for_node",
            {},
        ),
        ("77", "delete this", "ask_for_node", {}),
    ],
)
async def test_this_is_the_selection(readings, selected, sentences, tool, expected):
    found = await readings(selected, sentences)
    assert {words: each for words, each in found.items() if not holds(each, tool, expected)} == {}


@pytest.mark.parametrize("selected", ["10", "3", "8 9"])
async def test_a_stray_selection_redirects_nothing(readings, selected):
    sentences = (
        "fix this|fix this node|run this|what does this workflow do|what's wrong with this?|check this|undo this"
        "|forget it|skip that|make this faster|upscale this|make this 768 wide|add a moon to this|bypass node 11"
        "|explain node 6|set node 5 cfg to 3|cfg 5 on both samplers|cfg 5 everywhere|set the samplers to heun"
        "|remove all loras|remove the ink lora|lock the seed|delete this picture|这个工作流是干什么的|修复这个|跑一下这个"
        "|两个采样器的cfg都改成5|add the ink lora and then remove it"
    )
    assert await readings(selected, sentences) == await readings("", sentences)


@pytest.fixture
def sidebar(services, comfyui):
    def open_on(document, *selected):
        editor = FakeEditor(document)
        editor.selection = list(selected)
        return Chat(services, editor=editor), editor

    return open_on


async def test_it_is_what_was_just_changed_or_explained(sidebar):
    chat, editor = sidebar(text_to_image(), "6")
    await chat.send("add the ink lora")
    await chat.send("remove it")
    assert sorted(editor.graph.nodes) == list("1234567")
    editor.selection = []
    await chat.send("explain node 5")
    await chat.send("lock it")
    assert "Locked: KSampler (#5)" in chat.answer.plain()


async def test_a_whole_branch_is_muted_at_once(sidebar):
    branch = {"8": node("ImageInvert", image=["6", 0]), "9": node("PreviewImage", images=["8", 0])}
    chat, editor = sidebar(text_to_image() | branch, "8", "9")
    await chat.send("mute these")
    assert sorted(editor.graph.inactive) == ["8", "9"]
    await chat.send("delete these")
    assert sorted(editor.graph.nodes) == list("1234567") and not editor.graph.inactive


async def test_the_selection_answers_which_of_several(sidebar):
    twins = {"8": node("ImageInvert", image=["6", 0]), "9": node("ImageInvert", image=["8", 0])}
    chat, editor = sidebar(text_to_image(save={"images": ["9", 0]}) | twins, "9")
    await chat.send("bypass ImageInvert")
    assert list(editor.graph.inactive) == ["9"]


async def test_a_subgraph_node(sidebar):
    chat, editor = sidebar(text_to_image_with_subgraph().document(), "7")
    said = (await chat.send("explain this")).plain()
    assert "Render (#7)" in said and "KSampler (#7:5)" in said
    await chat.send("set its steps to 12")
    assert editor.graph.nodes["7:5"].inputs["steps"] == 12
    assert "after VAE Decode (#7:6)" in (await chat.send("what can follow this")).plain()
    assert "KSampler (#7:5)" in (await chat.send("lock this")).plain()
    await chat.send("unlock this")
    assert "would follow" in (await chat.send("delete this")).plain() and "7:5" in editor.graph.nodes


async def test_a_subgraph_node_is_bypassed_and_deleted_as_one(sidebar):
    top = Sheet()
    inner = top.subgraph("Invert", inputs={"image": "IMAGE"}, outputs={"IMAGE": "IMAGE"})
    inner.give("IMAGE", inner.add("ImageInvert", image=inner.edge("image")))
    top.add("SaveImage", images=top.use(inner, [], image=top.add("LoadImage", image="photo.png")[0]))
    before = Workflow(top.document(), catalog()).graph
    [host], [loader], [save] = (
        [n.scope or n.id for n in before.of_type(t)] for t in ("ImageInvert", "LoadImage", "SaveImage")
    )
    chat, editor = sidebar(top.document(), host)
    await chat.send("bypass this")
    assert list(editor.graph.inactive) == [host]
    assert "1 node inside" in (await chat.send("explain this")).plain()
    await chat.send("enable this")
    await chat.send("delete this")
    assert len(editor.document["nodes"]) == 2 and editor.graph.nodes[save].inputs["images"].node == loader


async def test_a_bypassed_node(sidebar):
    blur = {"8": node("ImageBlur", image=["6", 0], blur_radius=1, sigma=1.0)}
    chat, editor = sidebar(text_to_image(save={"images": ["8", 0]}) | blur, "8")
    editor.edit(SetMode("8", "bypass"))
    assert "bypassed" in (await chat.send("what does this do?")).plain()
    await chat.send("set its sigma to 2")
    assert editor.graph.inactive["8"].inputs["sigma"] == 2
    assert "is switched off" in (await chat.send("what can follow this")).plain()
    await chat.send("turn this on")
    assert "8" in editor.graph.nodes


async def test_a_selection_is_not_an_attached_workflows(sidebar):
    chat, editor = sidebar(two_passes(), "11")
    assert "Which node" in (await chat.send("delete this node", two_passes())).plain()
    assert all(len(document["nodes"]) == 12 for document in editor.tabs.values())


async def test_why_a_node_is_red_changes_nothing(sidebar, comfyui):
    chat, editor = sidebar(text_to_image(sampler={"sampler_name": "Euler"}), "5")
    assert "Euler" in (await chat.send("why is this node red")).plain()
    editor.selection = ["6"]
    assert "nothing wrong with VAE Decode (#6)" in (await chat.send("why is this node red")).plain()
    assert not editor.writes


async def test_a_node_is_red_from_its_crash(sidebar, comfyui):
    comfyui.fail_next("Allocation on device", exception_type="torch.OutOfMemoryError", node_type="KSampler")
    await queue_in_editor(comfyui, text_to_image(sampler={"seed": 99}))
    chat, editor = sidebar(text_to_image(), "5")
    assert "Allocation on device" in (await chat.send("why is this node red")).plain()
    assert not editor.writes and len(comfyui.posted) == 1


async def test_my_last_run_is_the_canvas_if_it_was_a_run_of_it(sidebar, comfyui):
    await queue_in_editor(comfyui, text_to_image(sampler={"seed": 99, "steps": 3}))
    chat, editor = sidebar(text_to_image())
    assert "finished without an error" in (await chat.send("debug my last run")).plain()
    assert list(editor.tabs) == ["mine"] and not editor.writes
    other = {"1": node("LoadImage", image="photo.png"), "2": node("PreviewImage", images=["1", 0])}
    await queue_in_editor(comfyui, other)
    await chat.send("debug my last run")
    assert len(editor.tabs) == 2 and len(editor.graph.nodes) == 2


async def test_a_model_is_told_of_the_selection_within_the_budget(sidebar, model):
    many = {str(n): node("ImageInvert", f"Inverter number {n}", image=["6", 0]) for n in range(20, 220)}
    briefs = []
    for selected in (["5"], list(many)):
        chat, _ = sidebar(text_to_image() | many, *selected)
        model.replies[:] = [says("It dreams.")]
        await chat.send("Whither wanders the soul of yonder contraption?")
        briefs.append(model.requests[-1]["messages"][-1]["content"].partition("Selected nodes")[2])
    assert "#5 KSampler: " in briefs[0] and "#20 " in briefs[1]
    assert tokens_in(briefs[1].partition("</data>")[0]) < 280
