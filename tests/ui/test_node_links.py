"""Which words become links to the canvas, and which stay text."""

import re

import pytest

from tests.support.chatting import Chat
from tests.support.editor import FakeEditor
from tests.support.editor_files import text_to_image_with_subgraph
from tests.support.workflows import text_to_image
from tools.runtime.editor import TabNodes
from ui.markdown import escape, table, with_node_links

NODES = TabNodes(
    "a (b)",
    {"5": ("KSampler", "KSampler"), "7:6": ("Out", "VAEDecode"), "2": ("[x](y) | *z*", "CLIPTextEncode")},
)


def links(markdown):
    return re.findall(r"(?<!\\)\[((?:\\.|[^\[\]])*)\]\(#node=([^&]+)&tab=a%20%28b%29\)", markdown)


@pytest.mark.parametrize(
    ("words", "expected"),
    [
        ("cfg of KSampler (#5) is high.", [(r"KSampler (\#5)", "5")]),
        ("VAEDecode #7:6: no samples", [(r"VAEDecode \#7:6", "7%3A6")]),
        ("Node #5 and 节点 #5", [(r"Node \#5", "5"), (r"节点 \#5", "5")]),
        ("Another workflow's node (#5)", []),
        ("[x](y) | *z* (#2)", [(r"\[x\](y) \| \*z\* (\#2)", "2")]),
        ("KSampler (#55), cell #5, a #5 jersey, #5a5a5a, node 5 and Out (#7:60)", []),
        ("[x](#node=5&tab=a%20%28b%29)", []),
    ],
)
def test_our_own_words(words, expected):
    assert links(escape(words, NODES)) == links(table(["a"], [[words]], NODES)) == expected
    assert links(escape(words)) == []


def test_a_models_words():
    markdown = with_node_links(
        "**#5** feeds node 7:6, not #9, cell #5, `#5` or [#5](https://a.b/#5). Wow!#5", NODES
    )
    assert links(markdown) == [(r"\#5", "5"), ("node 7:6", "7%3A6"), (r"\#5", "5")]
    assert "![" not in markdown and "`#5` or [#5](https://a.b/#5)" in markdown


async def test_an_answer_knows_the_nodes_of_its_tab(services, comfyui):
    editor = FakeEditor(text_to_image_with_subgraph().document())
    nodes = (await Chat(services, editor=editor).send("add the ink lora")).nodes
    assert nodes.tab == "mine" and nodes.names["7"][0] == "Render" and nodes.names["7:5"][0] == "KSampler"
    assert editor.graph.of_type("LoraLoader")[0].id in nodes.names
    assert (await Chat(services, name="apart").send("check it", text_to_image())).nodes is None


async def test_a_node_that_has_not_landed_is_not_linked(services, comfyui):
    editor = FakeEditor(text_to_image())
    editor.tabs["other"] = editor.document
    editor.meanwhile.append(lambda: setattr(editor, "active", "other"))
    nodes = (await Chat(services, editor=editor).send("add the ink lora")).nodes
    assert nodes.tab == "mine" and sorted(nodes.names) == list("1234567")
