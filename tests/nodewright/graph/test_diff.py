import pytest

from nodewright.graph.diff import LONGEST_VALUE, diff, folded
from nodewright.graph.edits import AddNode, Connect, RemoveNode, ReplaceNode, SetMode, SetValue
from nodewright.graph.view import Graph, Node
from tests.support.workflows import catalog, text_to_image, workflow


def rows(before, after):
    return [(c.kind, c.node, c.input, c.before.en, c.after.en) for c in diff(before.graph, after.graph)]


def prompt_change(before, after):
    first, second = (workflow(text_to_image(positive={"text": text})).graph for text in (before, after))
    (change,) = diff(first, second)
    return change.before.en, change.after.en


def test_the_same_workflow_in_another_format_has_no_changes():
    assert rows(workflow(), workflow(workflow(text_to_image(sampler={"cfg": 7})).to_editor())) == []


def test_values_and_links_come_in_running_order():
    broken = workflow(text_to_image(decode={"vae": ...}, sampler={"steps": 0, "model": ["99", 0]}))
    assert rows(broken, workflow()) == [
        ("link", "5", "model", "missing node #99", "Load Checkpoint (#1) · MODEL"),
        ("value", "5", "steps", "0", "20"),
        ("link", "6", "vae", "not connected", "Load Checkpoint (#1) · VAE"),
    ]


@pytest.mark.parametrize(
    ("saved", "shown"), [("20", '"20"'), (True, "on"), (..., "not set"), ("", "(empty)")]
)
def test_a_value_of_another_kind_reads_differently(saved, shown):
    assert rows(workflow(text_to_image(sampler={"steps": saved})), workflow()) == [
        ("value", "5", "steps", shown, "20")
    ]


def test_a_long_text_is_shortened_around_its_difference():
    before, after = prompt_change(
        *(f"{'misty ' * 50}{colour} boat {'calm ' * 50}" for colour in ("red", "blue"))
    )
    assert "misty red boat" in before
    assert "misty blue boat" in after
    assert after.startswith("…misty")
    assert after.endswith("…")
    assert len(after) <= LONGEST_VALUE + 2


def test_a_change_of_white_space_is_visible():
    assert prompt_change("a\nb", "a b") == ('"a\\nb"', '"a b"')


def test_an_added_node_has_no_rows_for_its_defaults():
    edits = [AddNode("up", "LatentUpscale", {"width": 768}), Connect("up", "samples", "5")]
    assert rows(workflow(), workflow().apply(edits)) == [
        ("added", "8", None, "—", "new LatentUpscale node"),
        ("value", "8", "width", "—", "768"),
        ("link", "8", "samples", "—", "KSampler (#5) · LATENT"),
    ]


def test_removed_and_replaced_nodes():
    assert rows(workflow(), workflow().apply([RemoveNode("7")])) == [
        ("removed", "7", None, "SaveImage", "removed")
    ]
    replaced = rows(workflow(), workflow().apply([ReplaceNode("7", "PreviewImage")]))
    assert replaced[0] == ("replaced", "7", None, "SaveImage", "PreviewImage")


def test_muting_is_a_change_of_mode():
    active = workflow(workflow().to_editor())
    assert rows(active, active.apply([SetMode("6", "mute")])) == [
        ("link", "7", "images", "VAE Decode (#6) · IMAGE", "VAE Decode (#6), muted"),
        ("mode", "6", None, "active", "muted"),
    ]


def test_switching_a_subgraph_is_one_row_either_way():
    on = Graph({"9:1": Node("9:1", "VAEDecode", {})}, catalog())
    off = Graph({}, catalog(), {"9": Node("9", "an-id", {}, "Decoder", mode="bypass")})
    assert [(c.kind, c.title, c.after.en) for c in diff(on, off)] == [("mode", "Decoder", "bypassed")]
    assert [(c.kind, c.title, c.after.zh) for c in diff(off, on)] == [("mode", "Decoder", "启用")]


def test_a_seed_control():
    fixed = workflow(workflow().to_editor())
    assert rows(fixed, fixed.apply([SetValue("5", "seed", 7, "randomize")])) == [
        ("control", "5", "seed", "stays fixed", "random after each run")
    ]


def test_a_new_node_folds_into_one_row():
    before = workflow()
    wires = [Connect("new", "image", "6"), Connect("7", "images", "new")]
    after = before.apply([AddNode("new", "ImageBlur", {"blur_radius": 3}), *wires])
    rows = [(row.kind, row.after.en) for row in folded(diff(before.graph, after.graph))]
    assert rows[0] == ("added", "new ImageBlur node: blur_radius 3")
    assert [kind for kind, _ in rows] == ["added", "link"]
