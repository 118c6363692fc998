import json

import pytest

from cli.main import main
from tests.support import installing
from tests.support.installing import files_in, safetensors, shared

host, looked_up, manager, models = (
    installing.host,
    installing.looked_up,
    installing.manager,
    installing.models,
)


@pytest.fixture
def install(tmp_path, capsys):
    def run(document, *options):
        (tmp_path / "in.json").write_text(json.dumps(document), encoding="utf-8")
        status = main(["install", str(tmp_path / "in.json"), *options])
        return status, "".join(capsys.readouterr())

    return run


def test_it_lists_and_installs_only_with_yes(install, host, models):
    document = shared(url=host.add("a", safetensors()))
    status, words = install(document)
    assert (status, host.requests) == (1, [])
    assert all(part in words for part in (f"from {host.host}", str(models / "upscale_models"), "--yes"))
    status, words = install(document, "--yes", "--json")
    result = json.loads(words)
    assert (status, result["results"][0]["status"], result["still_missing"], result["errors"]) == (
        0,
        "installed",
        [],
        [],
    )
    assert install(document) == (0, "No model or node pack needs installing.\n")


def test_a_cut_off_file_fails_it(install, host, models):
    status, words = install(shared(url=host.add("a", safetensors()[:-9])), "--yes")
    assert (status, "cut off" in words, files_in(models)) == (1, True, [])


def test_it_restarts_only_when_asked(install, host, manager):
    document = shared(url=host.add("a", safetensors()), then="Spin")
    status, words = install(document, "--yes")
    assert (status, "--restart" in words, manager.installed, manager.restarts) == (
        1,
        True,
        ["comfyui-spin"],
        0,
    )
    assert (install(document, "--restart")[0], manager.restarts) == (0, 1)


def test_with_no_server_it_does_not_claim_that_all_is_there(install):
    status, words = install(shared())
    assert (status, "No ComfyUI is connected" in words) == (2, True)
