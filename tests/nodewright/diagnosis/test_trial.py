import copy

import pytest

from nodewright.diagnosis import trial_prompt
from nodewright.errors import InputError
from nodewright.rules.engine import new_errors
from tests.support.pipelines import catalog, checkpoint, flow, wan, with_controlnet
from tests.support.workflows import node


def trial(document):
    before = copy.deepcopy(document)
    prompt = trial_prompt(flow(document))
    assert document == before
    assert new_errors(flow(document), flow(prompt)) == []
    return prompt


def test_it_is_small_short_and_saves_nothing():
    prompt = trial(with_controlnet(checkpoint(latent={"batch_size": 8}), "depth_sd15"))
    assert prompt["4"]["inputs"] == {"width": 64, "height": 64, "batch_size": 1}
    assert prompt["5"]["inputs"]["steps"] == 1
    assert prompt["32"]["inputs"]["start_percent"] == 0
    assert prompt["7"] == node("PreviewImage", images=["6", 0])


def test_a_video_keeps_its_frame_rule_and_both_of_its_stages():
    document = wan()
    shared = {
        name: value for name, value in document["5"]["inputs"].items() if name not in ("seed", "denoise")
    }
    shared |= {"noise_seed": 1, "add_noise": "enable", "return_with_leftover_noise": "enable"}
    document["8"] = node("KSamplerAdvanced", **shared, start_at_step=0, end_at_step=10)
    document["5"] = node(
        "KSamplerAdvanced", **shared | {"latent_image": ["8", 0]}, start_at_step=10, end_at_step=99
    )
    document["9"] = node("CreateVideo", images=["6", 0], fps=16.0)
    document["7"] = node("SaveVideo", video=["9", 0], filename_prefix="v", format="auto", codec="auto")
    prompt = trial(document)
    stages = [[prompt[i]["inputs"][name] for name in ("steps", "start_at_step", "end_at_step")] for i in "85"]
    assert stages == [[2, 0, 1], [2, 1, 2]]
    assert (prompt["4"]["inputs"]["length"], prompt["4"]["inputs"]["width"]) == (5, 128)
    assert prompt["7"] == node("PreviewAny", source=["9", 0])


def test_a_loaded_picture_is_shrunk_and_links_go_around_a_save():
    document = checkpoint() | {"12": node("LoadImage", image="photo.png")}
    document["4"] = node("VAEEncode", pixels=["12", 0], vae=["1", 2])
    document["13"] = node("SaveImage", images=["7", 0], filename_prefix="again")
    prompt = trial(document)
    assert prompt[prompt["4"]["inputs"]["pixels"][0]]["inputs"]["width"] == 64
    assert prompt["13"] == node("PreviewImage", images=["6", 0])


def test_a_node_that_may_charge_is_refused():
    paid = next(
        name for name, spec in catalog().items() if spec.costs_money and spec.outputs[0].type == "IMAGE"
    )
    for source in (node(paid), node("EmptyImage", api_key="opaque-value")):
        with pytest.raises(InputError, match="may charge"):
            trial_prompt(flow({"1": source, "2": node("PreviewImage", images=["1", 0])}))
