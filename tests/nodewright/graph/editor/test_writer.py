"""Where an edit lands in an editor file. What it does to the graph is in test_applying."""

from itertools import combinations

import pytest

from nodewright.errors import EditError
from nodewright.graph.edits import AddNode, Connect, Disconnect, RemoveNode, ReplaceNode, SetMode, SetValue
from nodewright.graph.view import Link
from tests.support.editor_files import Sheet, text_to_image_with_subgraph


def saved(workflow, node_id):
    return next(node for node in workflow.document["nodes"] if node["id"] == node_id)


def subgraphs(workflow):
    return workflow.document["definitions"]["subgraphs"]


def used_twice():
    """Nodes 3 and 4 are one subgraph, whose node 2 is another, which holds node 1."""
    top = Sheet()
    inner, outer = top.subgraph("Inner"), top.subgraph("Outer")
    inner.add("EmptyImage")
    outer.use(inner)
    top.use(outer), top.use(outer)
    return top.workflow()


def fanned_out():
    """Picture 1 reaches previews 4 and 5 through reroute 3. Picture 2 is spare."""
    top = Sheet()
    first, _ = top.add("EmptyImage"), top.add("EmptyImage")
    bend = top.reroute(first)
    top.add("PreviewImage", images=bend), top.add("PreviewImage", images=bend)
    return top.workflow()


def sources(workflow):
    return [node.inputs["images"].node for node in workflow.graph.of_type("PreviewImage")]


def test_a_promoted_value_is_written_on_the_subgraph_node():
    before = text_to_image_with_subgraph().workflow()
    after = before.apply([SetValue("7:5", "steps", 33)])
    assert saved(after, 7)["widgets_values"] == [33]
    assert subgraphs(after) == subgraphs(before)


def test_a_value_that_the_editor_set_aside_is_changed_too():
    top = text_to_image_with_subgraph()
    aside = [{"originalEntry": ["-1", "steps"], "hostValue": 25}]
    top.raw["nodes"][4]["properties"]["proxyWidgetErrorQuarantine"] = aside
    assert top.workflow().apply([SetValue("7:5", "steps", 33)]).graph.nodes["7:5"].inputs["steps"] == 33


def test_a_value_behind_a_primitive_is_written_on_it():
    top = Sheet()
    top.add("KSampler", seed=top.primitive(1))
    after = top.workflow().apply([SetValue("2", "seed", 9, "randomize")])
    assert saved(after, 1)["widgets_values"] == [9, "randomize"]


def test_promoted_values_follow_when_a_widget_before_them_goes():
    top = Sheet()
    inner = top.subgraph("Two", inputs={"first": "INT", "second": "INT"})
    inner.add("EmptyImage", width=inner.edge("first")), inner.add("EmptyImage", width=inner.edge("second"))
    top.use(inner, [64, 128])
    assert top.workflow().apply([RemoveNode("3:1")]).graph.nodes["3:2"].inputs["width"] == 128


def test_editing_one_use_of_a_subgraph_leaves_the_other_alone():
    after = used_twice().apply([SetValue("3:2:1", "width", 64)])
    assert [node.inputs["width"] for node in after.graph] == [64, 512]
    assert list(after.graph.nodes) == ["3:2:1", "4:2:1"]
    assert [each["name"] for each in subgraphs(after)] == ["Inner", "Inner", "Outer", "Outer"]


def test_the_same_edit_in_every_use_keeps_the_subgraph_shared():
    after = used_twice().apply([SetValue(f"{host}:2:1", "width", 64) for host in (3, 4)])
    assert [node.inputs["width"] for node in after.graph] == [64, 64]
    assert len(subgraphs(after)) == 2


def test_one_user_of_a_reroute_moves_alone():
    assert sources(fanned_out().apply([Connect("4", "images", "2")])) == ["2", "1"]


def test_all_users_of_a_reroute_move_with_it():
    after = fanned_out().apply([Connect("4", "images", "2"), Connect("5", "images", "2")])
    assert sources(after) == ["2", "2"]
    assert len(saved(after, 3)["outputs"][0]["links"]) == 2


def test_a_reroute_that_gained_a_user_in_the_same_list_is_not_taken_from_it():
    top = Sheet()
    first, _ = top.add("EmptyImage"), top.add("EmptyImage")
    inner = top.subgraph("Show", inputs={"in": "IMAGE"})
    inner.add("PreviewImage", images=inner.edge("in")), inner.add("PreviewImage")
    top.use(inner, **{"in": first})
    edits = [Connect("5:3", "images", "2"), SetValue("1", "width", 8), Connect("5:4", "images", "2")]
    assert sources(top.workflow().apply([*edits, Connect("5:3", "images", "1")])) == ["1", "2"]


def test_a_break_before_a_reroute_is_mended_there():
    broken = fanned_out().apply([RemoveNode("1")])
    assert sources(broken.apply([Connect("4", "images", "2")])) == ["2", "2"]


def test_an_optional_input_does_not_take_its_neighbours_along():
    top = Sheet()
    top.add("SolidMask")
    idle = top.reroute()
    top.add("ImageCompositeMasked", mask=idle), top.add("ImageCompositeMasked", mask=idle)
    after = top.workflow().apply([Connect("3", "mask", "1")])
    assert after.graph.consumers == {Link("1", 0): [("3", "mask")]}


def test_a_link_across_an_edge_uses_a_socket_that_carries_it_or_adds_one():
    before = text_to_image_with_subgraph().workflow()
    assert len(subgraphs(before.apply([Connect("7:5", "negative", "2")]))[0]["inputs"]) == 6
    after = before.apply([AddNode("x", "LatentUpscaleBy"), Connect("x", "samples", "7:5")])
    assert [slot["type"] for slot in subgraphs(after)[0]["outputs"]] == ["IMAGE", "LATENT"]
    assert after.graph.nodes[after.added["x"]].inputs["samples"] == Link("7:5", 0)


def test_new_nodes_cover_nothing():
    after = fanned_out().apply([AddNode(f"n{number}", "KSampler", near="3") for number in range(40)])
    for one, other in combinations(after.document["nodes"], 2):
        assert any(
            a["pos"][axis] + a["size"][axis] <= b["pos"][axis]
            for a, b in [(one, other), (other, one)]
            for axis in (0, 1)
        )


def test_a_new_node_goes_into_its_neighbours_subgraph():
    assert text_to_image_with_subgraph().workflow().apply([AddNode("x", "VAELoader", near="7:6")]).added == {
        "x": "7:9"
    }


def test_a_replaced_node_keeps_its_place_and_its_promoted_value():
    before = text_to_image_with_subgraph().workflow()
    node = before.apply([ReplaceNode("7:5", "KSamplerAdvanced")]).graph.nodes["7:5"]
    assert (node.position, node.origins["steps"].node) == (before.graph.nodes["7:5"].position, "7")


def test_a_bypassed_node_can_be_switched_on_again():
    before = text_to_image_with_subgraph().workflow()
    assert (
        before.apply([SetMode("7:5", "bypass")]).apply([SetMode("7:5", "active")]).document == before.document
    )


def test_the_bends_of_a_cut_wire_forget_it():
    top = Sheet()
    top.add("PreviewImage", images=top.add("EmptyImage"))
    top.raw["extra"] = {"reroutes": [{"id": 1, "linkIds": [1]}], "linkExtensions": [{"id": 1, "parentId": 1}]}
    after = top.workflow().apply([Disconnect("2", "images")]).document
    assert (after["links"], after["extra"]) == (
        [],
        {"reroutes": [{"id": 1, "linkIds": []}], "linkExtensions": []},
    )


def test_a_value_with_no_known_place_is_refused_plainly():
    top = Sheet()
    top.custom("NotInstalled", [1, 2, 3], widgets={"amount": "INT"})
    with pytest.raises(EditError, match="does not say where"):
        top.workflow().apply([SetValue("1", "amount", 5)])


def test_replacing_a_node_leaves_other_promoted_values_in_their_places():
    top = Sheet()
    inner = top.subgraph("Sizes", inputs=dict.fromkeys(("a", "b", "c"), "INT"))
    inner.add("EmptyLatentImage", width=inner.edge("a"), height=inner.edge("b"))
    inner.add("EmptyImage", width=inner.edge("c"))
    top.use(inner, [64, 128, 256])
    after = top.workflow().apply([ReplaceNode("3:1", "EmptySD3LatentImage")])
    assert saved(after, 3)["widgets_values"] == [64, 128, 256]


def test_renumbered_nodes_keep_their_ids_when_another_goes():
    top = Sheet()
    inner = top.subgraph("Clashing")
    inner.add("EmptyImage"), inner.add("SolidMask")
    top.use(inner).set(id=1), top.add("VAELoader").set(id=2)
    first, second = top.workflow().graph.of_type("EmptyImage", "SolidMask")
    assert top.workflow().apply([RemoveNode(first.id)]).graph.nodes[second.id].type == "SolidMask"


def test_a_promoted_dynamic_combo_switches_the_inputs_inside():
    top = Sheet()
    inner = top.subgraph("Resize", inputs={"how": "COMBO"})
    box = inner.add("ResizeImageMaskNode", resize_type="scale width", scale_method="area")
    inner.wire(inner.edge("how"), box, "resize_type")
    top.use(inner, ["scale width"])
    inputs = top.workflow().apply([SetValue("2:1", "resize_type", "scale height")]).graph.nodes["2:1"].inputs
    assert inputs == {"resize_type": "scale height", "resize_type.height": 512, "scale_method": "area"}


def test_a_wire_to_a_widget_that_the_node_no_longer_has_is_not_sent():
    top = Sheet()
    top.custom("ImageInvert", widgets={"strength": "INT"}, strength=top.add("PrimitiveInt"))
    assert top.workflow().graph.nodes["2"].inputs == {}


def test_a_widget_that_gets_a_wire_leaves_the_old_list_of_promoted_ones():
    top = Sheet()
    inner = top.subgraph("Old")
    inner.add("EmptyImage"), inner.add("PrimitiveInt")
    top.use(inner, [64, 128]).set(properties={"proxyWidgets": [["1", "width"], ["1", "height"]]})
    host = saved(top.workflow().apply([Connect("3:1", "width", "3:2")]), 3)
    assert (host["properties"]["proxyWidgets"], host["widgets_values"]) == ([["1", "height"]], [128])
