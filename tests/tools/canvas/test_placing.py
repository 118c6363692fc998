"""A card's button that puts a node, a model or a LoRA on the canvas."""

import pytest

from nodewright.graph.view import Link
from nodewright.graph.workflow import Workflow
from tests.support.chatting import Chat
from tests.support.editor import EMPTY, FakeEditor
from tests.support.editor_files import text_to_image_with_subgraph
from tests.support.knowledge import install_small_world
from tests.support.workflows import catalog_with, node, text_to_image
from tools.canvas.placing import place_model, place_node
from tools.present.cards import Cards
from tools.runtime.services import Services

INK, DREAMY, OTHER = "sd15_ink_style.safetensors", "sd15/dreamy_v1.safetensors", "sd15/other_v2.safetensors"
CATALOG = catalog_with(checkpoints=[DREAMY, OTHER], upscale_models=["2x.pth", "4x-Sharp.pth"])


class Sidebar:
    def __init__(self, services, document, *selected):
        self.editor = FakeEditor(document)
        self.editor.selection, self.chat = list(selected), Chat(services, editor=self.editor)

    async def click(self, order):
        return (await self.chat.send("Put it on the canvas", orders=[order])).plain()

    @property
    def graph(self):
        assert list(self.editor.tabs) == ["mine"]
        return Workflow(self.editor.document, CATALOG).graph

    def only(self, kind):
        [found] = self.graph.of_type(kind)
        return found


@pytest.fixture
async def sidebar(tmp_path, monkeypatch):
    install_small_world(tmp_path, monkeypatch)
    async with Services(catalog=CATALOG) as services:
        yield lambda *given: Sidebar(services, *given)


@pytest.mark.parametrize(
    ("words", "name", "kind"),
    [
        ("find a node to blur an image", "ImageBlur", "ImageBlur"),
        ("what does ImageBlur do?", "ImageBlur", "ImageBlur"),
        ("recommend an ink LoRA", INK, "LoraLoaderModelOnly"),
        ("recommend a dreamy model", DREAMY, "CheckpointLoaderSimple"),
    ],
)
async def test_a_card_fills_an_empty_canvas(sidebar, words, name, kind):
    it = sidebar(EMPTY)
    answer = await it.chat.send(words)
    [card] = [
        card for part in answer.parts if isinstance(part, Cards) for card in part.cards if card.name == name
    ]
    assert card.choices[0].label.en == "Put it on the canvas"
    await it.click(*card.choices[0].orders)
    assert [each.type for each in it.graph] == [kind]
    assert name in (kind, *it.only(kind).inputs.values())


async def test_a_node_goes_into_the_selections_wire(sidebar):
    it = sidebar(text_to_image(), "6")
    assert "Added " in await it.click(place_node.order(type="ImageBlur"))
    blur = it.only("ImageBlur")
    assert blur.inputs["image"] == Link("6", 0) and it.graph.nodes["7"].inputs["images"] == Link(blur.id, 0)


async def test_inside_a_subgraph_too(sidebar):
    it = sidebar(text_to_image_with_subgraph().document(), "7:6")
    await it.click(place_node.order(type="ImageBlur"))
    assert it.only("ImageBlur").scope == "7" and it.graph.parents["8"] == [it.only("ImageBlur").id]


async def test_with_no_selection_no_wire_is_moved_and_none_is_guessed(sidebar):
    it = sidebar(text_to_image())
    said = await it.click(place_node.order(type="VAEDecodeTiled"))
    assert dict(it.only("VAEDecodeTiled").links()) == {"vae": Link("1", 2)} and "to wire: samples" in said
    assert "Nothing uses" in await it.click(place_node.order(type="FreeU_V2"))
    assert (
        it.graph.parents[it.only("FreeU_V2").id] == ["1"] and it.graph.nodes["5"].inputs["model"].node == "1"
    )


async def test_one_prompt_is_not_wired_to_both_sides(sidebar):
    it = sidebar(text_to_image(), "2")
    assert "positive, negative" in await it.click(place_node.order(type="KSamplerAdvanced"))


async def test_it_feeds_the_selections_empty_input(sidebar):
    it = sidebar(text_to_image(sampler={"latent_image": ...}), "5")
    await it.click(place_node.order(type="EmptySD3LatentImage"))
    assert it.graph.nodes["5"].inputs["latent_image"].node == it.only("EmptySD3LatentImage").id


async def test_a_locked_wire_stays(sidebar):
    it = sidebar(text_to_image(), "6")
    await it.chat.send("lock node 7")
    await it.click(place_node.order(type="ImageBlur"))
    assert it.graph.parents["7"] == ["6"] and it.graph.parents[it.only("ImageBlur").id] == ["6"]


async def test_a_model_goes_into_its_loader_and_a_lora_is_wired_in(sidebar):
    it = sidebar(text_to_image())
    await it.click(place_model.order(folder="checkpoints", name=OTHER))
    await it.click(place_model.order(folder="loras", name=INK))
    assert it.only("CheckpointLoaderSimple").inputs["ckpt_name"] == OTHER
    assert it.graph.nodes["5"].inputs["model"].node == it.only("LoraLoader").id


async def test_of_two_loaders_it_takes_the_selected_or_asks(sidebar):
    loaders = {key: node("UpscaleModelLoader", model_name="2x.pth") for key in ("8", "9")}
    it, order = (
        sidebar(text_to_image() | loaders),
        place_model.order(folder="upscale_models", name="4x-Sharp.pth"),
    )
    assert "Which node" in await it.click(order) and not it.editor.writes
    await it.chat.press("A new one")
    it.editor.selection = ["9"]
    await it.click(order)
    names = {each.id: each.inputs["model_name"] for each in it.graph.of_type("UpscaleModelLoader")}
    assert names == {"8": "2x.pth", "9": "4x-Sharp.pth", "10": "4x-Sharp.pth"}


async def test_what_has_been_uninstalled_since_is_refused(sidebar):
    it = sidebar(text_to_image())
    assert "no node type Gone" in await it.click(place_node.order(type="Gone"))
    assert "can load gone.pth" in await it.click(place_model.order(folder="loras", name="gone.pth"))
    assert not it.editor.writes
