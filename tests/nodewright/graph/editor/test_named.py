"""Today's editor saves values twice, and restores the named copy first."""

import pytest

from nodewright.graph.catalog import Catalog
from nodewright.graph.edits import Connect, ReplaceNode, SetValue
from nodewright.graph.view import Link
from tests.support.editor_files import Sheet, text_to_image_with_subgraph
from tests.support.workflows import catalog

NAMED = "widgets_values_named"
SAMPLER = {
    "seed": 7,
    "control_after_generate": "randomize",
    "steps": 20,
    "cfg": 8,
    "sampler_name": "euler",
    "scheduler": "normal",
    "denoise": 0.5,
}
SEED = ["INT", {"control_after_generate": True}]
OPTIONS = [
    {"key": "plain", "inputs": {"required": {"size": ["INT", {"default": 1}]}}},
    {"key": "noisy", "inputs": {"required": {"grain": SEED, "size": ["INT", {"default": 2}]}}},
]
PACK = {
    "Grain": {"input": {"required": {"mode": ["COMFY_DYNAMICCOMBO_V3", {"options": OPTIONS}], "seed": SEED}}},
    "Pair": {"input": {"required": {"a": ["INT"], "b": ["BOOLEAN"]}}, "python_module": "custom_nodes.x"},
    "Turned": {"input": {"required": {"b": ["INT"], "a": ["INT"]}}, "fallbackWidgetsValuesNames": ["a", "b"]},
}


def one_node(kind, named, listed=None):
    top = Sheet(Catalog(catalog().object_info | PACK))
    top.custom(kind, named.values() if listed is None else listed).set(**{NAMED: dict(named)})
    return top.workflow()


def copies(workflow, index=0):
    node = workflow.document["nodes"][index]
    return node["widgets_values"], node.get(NAMED)


def mirrored(named):
    return list(named.values()), named


def test_the_named_copy_outranks_the_list():
    node = one_node("KSampler", SAMPLER, [1, "fixed", 2, 3, "heun", "karras", 1]).graph.nodes["1"]
    assert node.inputs == {name: value for name, value in SAMPLER.items() if name != "control_after_generate"}
    assert (node.controls, node.saved_named) == ({"seed": "randomize"}, SAMPLER)


def test_a_widget_that_the_named_copy_lacks_has_its_default():
    assert one_node("Pair", {"old": 5, "b": True}).graph.nodes["1"].inputs == {"a": 0, "b": True}


def test_numbers_and_ticks_saved_as_text_are_converted():
    assert one_node("Pair", {"a": " 12", "b": "False"}).graph.nodes["1"].inputs == {"a": 12, "b": False}


@pytest.mark.parametrize("listed", [None, [], [1, "fixed", 2, 3, "heun", "karras", 1]])
def test_an_edit_leaves_both_copies_true(listed):
    edited = one_node("KSampler", SAMPLER, listed).apply([SetValue("1", "seed", 9, "fixed")])
    assert copies(edited) == mirrored(SAMPLER | {"seed": 9, "control_after_generate": "fixed"})


def test_a_value_under_a_former_name_survives_an_edit_of_another():
    edited = one_node("Pair", {"old": 5, "b": True}).apply([SetValue("1", "b", False)])
    assert copies(edited) == ([0, False], {"old": 5, "b": False})


def test_a_packs_own_widget_keeps_its_place_between_the_declared_ones():
    edited = one_node("Pair", {"a": 1, "button": "x", "b": True}).apply([SetValue("1", "b", False)])
    assert copies(edited) == mirrored({"a": 1, "button": "x", "b": False})


def test_switching_a_dynamic_combo_gives_a_new_control_a_free_name():
    before = {"mode": "plain", "mode.size": 5, "seed": 3, "control_after_generate": "increment"}
    noisy = one_node("Grain", before).apply([SetValue("1", "mode", "noisy")])
    grain = {"mode": "noisy", "mode.grain": 0, "control_after_generate#1": "fixed", "mode.size": 5}
    assert copies(noisy) == mirrored(grain | {"seed": 3, "control_after_generate": "increment"})
    assert copies(noisy.apply([SetValue("1", "mode", "plain")])) == mirrored(before)


def test_a_node_may_name_the_values_of_an_older_file():
    top = Sheet(Catalog(PACK))
    top.custom("Turned", [1, 2])
    assert top.workflow().graph.nodes["1"].inputs == {"a": 1, "b": 2}
    assert copies(top.workflow().apply([SetValue("1", "a", 5)])) == ([2, 5], {"a": 5, "b": 2})


def test_a_node_that_is_not_installed_gets_its_names():
    workflow = one_node("Stranger", {"seed": 1, "control_after_generate": "fixed", "text": "a"})
    assert workflow.graph.nodes["1"].inputs == {"seed": 1, "text": "a"}
    assert copies(workflow.apply([SetValue("1", "text", "b")])) == mirrored(
        {"seed": 1, "control_after_generate": "fixed", "text": "b"}
    )


def test_a_replaced_node_keeps_no_stale_copy():
    edited = one_node("KSampler", SAMPLER, []).apply([ReplaceNode("1", "KSampler", {"steps": 4})])
    assert copies(edited) == ([7, "fixed", 4, 8, "euler", "normal", 0.5], None)


def test_a_dictionary_and_its_named_copy_change_together():
    edited = one_node("VHS_Thing", {"rate": 1}, {"rate": 8})
    assert edited.graph.nodes["1"].inputs == {"rate": 8}
    assert copies(edited.apply([SetValue("1", "rate", 9)])) == ({"rate": 9}, {"rate": 9})


def test_a_new_lora_row_is_in_both_copies():
    first, second = ({"on": True, "lora": name, "strength": 1} for name in ("a.pt", "b.pt"))
    edited = one_node("Power Lora Loader (rgthree)", {"lora_1": first}).apply(
        [SetValue("1", "lora_2", second)]
    )
    assert copies(edited) == mirrored({"lora_1": first, "lora_2": second})


def test_a_primitive_is_read_by_name_and_written_twice():
    top = Sheet()
    primitive = top.primitive(1).set(**{NAMED: {"value": 2, "control_after_generate": "randomize"}})
    top.add("KSampler", seed=primitive)
    assert top.workflow().graph.nodes["2"].inputs["seed"] == 2
    edited = top.workflow().apply([SetValue("2", "seed", 3, "increment")])
    assert copies(edited) == mirrored({"value": 3, "control_after_generate": "increment"})


def with_named_host(named):
    top = text_to_image_with_subgraph()
    top.raw["nodes"][4][NAMED] = named
    return top


@pytest.mark.parametrize(("named", "steps"), [({"steps": 33}, 33), ({}, 20)])
def test_a_promoted_widget_is_read_by_name_and_written_twice(named, steps):
    workflow = with_named_host(named).workflow()
    assert workflow.graph.nodes["7:5"].inputs["steps"] == steps
    assert copies(workflow.apply([SetValue("7:5", "steps", 4)]), 4) == mirrored({"steps": 4})


def test_a_new_socket_on_a_subgraph_keeps_its_named_values():
    top = with_named_host({"steps": 33})
    source = top.add("PrimitiveFloat", value=2.0)
    edited = top.workflow().apply([Connect("7:5", "cfg", source.id)])
    assert copies(edited, 4) == mirrored({"steps": 33, "float": 7.0})


def test_a_wire_that_the_editor_drops_is_kept_as_evidence():
    top = Sheet()
    source = top.add("PrimitiveInt")
    top.custom("EmptyLatentImage", [8, 8, 1], widgets={"breadth": "INT"}, outputs=["LATENT"], breadth=source)
    node = top.workflow().graph.nodes["2"]
    assert "breadth" not in node.inputs
    assert (node.saved_links, node.saved_output_names) == ({"breadth": Link("1", 0)}, ("LATENT",))


def with_promoted_combo():
    top = Sheet(Catalog(catalog().object_info | PACK))
    inner = top.subgraph("Film", inputs={"look": "COMBO"})
    inner.custom("Grain", ["plain", 1, 3, "fixed"], widgets={"mode": "COMBO"}, mode=inner.edge("look"))
    return top, top.use(inner, ["plain", 5]).set(**{NAMED: {"look": "plain", "look.size": 5}})


def test_a_promoted_dynamic_combo_takes_its_widgets_to_the_subgraph_node():
    workflow = with_promoted_combo()[0].workflow()
    assert workflow.graph.nodes["2:1"].inputs == {"mode": "plain", "mode.size": 5, "seed": 3}
    assert copies(workflow.apply([SetValue("2:1", "mode.size", 6)])) == mirrored(
        {"look": "plain", "look.size": 6}
    )
    noisy = workflow.apply([SetValue("2:1", "mode", "noisy"), SetValue("2:1", "mode.grain", 8)])
    assert noisy.graph.nodes["2:1"].inputs == {"mode": "noisy", "mode.grain": 8, "mode.size": 5, "seed": 3}


def test_such_a_widget_may_be_wired_from_outside():
    top, host = with_promoted_combo()
    top.wire(top.add("PrimitiveInt"), host, "look.size")
    assert top.workflow().graph.nodes["2:1"].inputs["mode.size"] == Link("3", 0)
    edited = top.workflow().apply([SetValue("2:1", "mode.size", 6)])
    assert edited.graph.nodes["2:1"].inputs["mode.size"] == 6


@pytest.mark.parametrize(("fields", "passed"), [({}, Link("1", 0)), ({NAMED: {"gap": ""}}, "")])
def test_a_bypassed_node_orders_its_inputs_as_the_files_editor_does(fields, passed):
    join = {
        "input": {"required": {"gap": ["STRING"], "a": ["STRING", {"forceInput": True}]}},
        "output": ["STRING"],
    }
    top = Sheet(Catalog(catalog().object_info | {"Join": join}))
    bypassed = top.add("Join", a=top.add("PrimitiveString")).set(mode=4, **fields)
    top.add("CLIPTextEncode", text=bypassed)
    assert top.workflow().graph.nodes["3"].inputs["text"] == passed
