from ingest.file_evidence import collect
from tests.support.pipelines import checkpoint, flow, flux, with_lora


def evidence(*documents):
    return collect(flow(document).graph for document in documents)


def test_a_file_takes_the_family_of_the_model_that_it_is_used_with():
    found = evidence(with_lora(flux(vae="puzzle"), "plain"), checkpoint())
    assert found["plain.safetensors"] == {"role": "lora", "family": "flux1"}
    assert found["puzzle.safetensors"]["latents"] == ("flux1",)
    assert found["sd15_inky.safetensors"] == {"role": "model", "has_clip": True, "has_vae": True}


def test_what_the_workflows_disagree_on_is_left_out():
    assert evidence(with_lora(flux(), "plain"), with_lora(checkpoint(), "plain"))["plain.safetensors"] == {
        "role": "lora"
    }
