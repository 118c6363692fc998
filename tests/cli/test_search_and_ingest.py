import json

import pytest

from cli.main import main
from indexes import embedders
from nodewright.config.home import home
from tests.support.knowledge import WordEmbedder, install_small_world, small_catalog, write_json


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    install_small_world(tmp_path / "world", monkeypatch)
    monkeypatch.setattr(embedders, "make_embedder", lambda *_, **__: WordEmbedder(model_name="words"))
    write_json(tmp_path / "catalog.json", small_catalog().object_info)

    def run(*words):
        status = main([*words, "--catalog", str(tmp_path / "catalog.json")])
        return status, *capsys.readouterr()

    return run


def test_search_needs_no_ingest_and_prints_a_line_per_query(run):
    status, out, _ = run("search", "nodes", "镜像", "tax forms", "--json")
    found, nothing = map(json.loads, out.splitlines())
    assert (status, found["query"], found["results"][0]["id"]) == (0, "镜像", "ImageFlip")
    assert nothing == {"query": "tax forms", "results": []}


def test_search_says_where_to_get_a_model(run):
    _, out, _ = run("search", "models", "upscaler", "tax forms", "--max-gb", "1")
    assert "https://example.com/default/4x-Crisp.pth\n     Folder: upscale_models" in out
    assert "8x-Huge" not in out
    assert "Nothing relevant" in out


def test_search_without_managers_lists_says_so_and_serves_the_rest(run, monkeypatch):
    monkeypatch.delenv("NODEWRIGHT_MANAGER_FOLDER")
    status, out, err = run("search", "loras", "ink", "--family", "sd15", "--json")
    assert (status, json.loads(out)["results"][0]["id"]) == (0, "ink_sd15.safetensors")
    assert "Manager" in err


def test_ingest_builds_once_unless_told_to_rebuild(run):
    first, second, third = (
        json.loads(run("ingest", "--json", *more)[1]) for more in ((), (), ("--rebuild",))
    )
    assert first["embedded"] == third["embedded"] > second["embedded"] == 0
    assert "Beacon" in run("search", "nodes", "zorblax")[1]


@pytest.mark.parametrize("words", [("search", "loras", "ink", "--family", "nope"), ("ingest", "--describe")])
def test_unusable_options(run, words):
    assert run(*words)[0] == 2


def test_search_needs_no_database(run):
    home().mkdir()
    (home() / "nodewright.db").write_bytes(b"not a database" * 100)
    status, out, _ = run("search", "nodes", "镜像", "--json")
    assert (status, json.loads(out)["results"][0]["id"]) == (0, "ImageFlip")


def test_search_needs_no_writable_folder(run):
    home().mkdir()
    (home() / "knowledge").write_bytes(b"")  # Permissions would not stop a test that runs as root.
    status, out, _ = run("search", "nodes", "镜像", "--json")
    assert (status, json.loads(out)["results"][0]["id"]) == (0, "ImageFlip")
