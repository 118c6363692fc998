import json
import shutil
from pathlib import Path

import pytest

from cli.chat import DEFAULT_PORT, HOST
from cli.main import main
from nodewright.config.local_user import LOCAL_USER
from nodewright.security.pairing import is_paired, paired
from nodewright.sidebar.copies import NAME, SOURCE
from tests.support.installing import files_in


@pytest.fixture
def packs(tmp_path):
    """With a pack of somebody else's."""
    (folder := tmp_path / "portable 中文" / "ComfyUI" / "custom_nodes" / "theirs").mkdir(parents=True)
    (folder / "pyproject.toml").write_text("not = toml = at all", encoding="utf-8")
    return folder.parent


@pytest.fixture
def running(comfyui, packs):
    comfyui.root = packs.parent.as_posix()
    return comfyui


@pytest.fixture
def sidebar(capsys):
    def run(*words, status=0):
        assert main(["sidebar", *map(str, words)]) == status
        return "".join(capsys.readouterr())

    return run


def names_in(folder):
    return sorted(path.name for path in folder.iterdir())


def address_in(copy):
    return json.loads((copy / "web/address.json").read_bytes())["address"]


def test_install_finds_the_running_comfyui_and_pairs_it(sidebar, running, packs):
    assert "Restart ComfyUI" in sidebar("install")
    assert {"__init__.py", "pyproject.toml", "web/words.js", "web/words.json"} <= set(files_in(packs / NAME))
    assert names_in(packs / NAME) == ["README.md", "__init__.py", "pyproject.toml", "web"]
    assert address_in(packs / NAME) == f"http://{HOST}:{DEFAULT_PORT}"
    assert is_paired(LOCAL_USER, running.url)


@pytest.mark.parametrize("levels_up", [0, 1, 2])
def test_any_of_comfyuis_folders_may_be_named(sidebar, packs, levels_up):
    assert "will ask you to pair" in sidebar("install", "--comfyui", [packs, *packs.parents][levels_up])
    assert names_in(packs) == [NAME, "theirs"]
    assert paired(LOCAL_USER) == []


def test_a_folder_that_is_not_comfyuis_gets_nothing(sidebar, packs):
    assert "no custom_nodes folder in" in sidebar("install", "--comfyui", packs / "theirs", status=2)
    assert files_in(packs) == ["theirs/pyproject.toml"]


def test_with_no_comfyui_it_asks_for_the_folder(sidebar):
    assert "--comfyui" in sidebar("install", status=2)


def test_a_comfyui_elsewhere_is_told_what_to_copy(sidebar, comfyui):
    assert f"Copy the folder {SOURCE}" in sidebar("install", status=2)
    assert paired(LOCAL_USER) == []


def test_another_install_than_the_running_one_does_not_pair_that(sidebar, running, tmp_path):
    (other := tmp_path / "other" / "custom_nodes").mkdir(parents=True)
    sidebar("install", "--comfyui", other)
    assert (names_in(other), paired(LOCAL_USER)) == ([NAME], [])


def test_a_configured_comfyui_is_paired_while_it_is_closed(sidebar, running, packs):
    running.stop()
    sidebar("install", "--comfyui", packs)
    assert is_paired(LOCAL_USER, running.url)


def test_an_update_replaces_all_under_its_own_name_and_keeps_the_address(sidebar, packs):
    sidebar("install", "--comfyui", packs, "--address", "http://localhost:9000/")
    copy, fresh = (packs / NAME).rename(packs / "renamed"), files_in(packs / "renamed")
    (copy / "web/dropped.js").touch()
    assert "up to date" in sidebar("install", "--comfyui", packs)
    assert (names_in(packs), files_in(copy)) == (["renamed", "theirs"], fresh)
    assert address_in(copy).endswith(":9000")


@pytest.mark.parametrize("failing", ["write_bytes", "rename"])
def test_an_update_that_fails_leaves_the_old_copy_whole(sidebar, packs, monkeypatch, failing):
    sidebar("install", "--comfyui", packs)
    (packs / NAME / "web/old.js").touch()
    before, real = files_in(packs), getattr(Path, failing)

    def fail(path, *more):
        if "-new" in path.name or ("-new" in str(path) and path.parent.name == "web"):
            raise OSError(28, "No space left on device")
        return real(path, *more)

    monkeypatch.setattr(Path, failing, fail)
    assert "No space left" in sidebar("install", "--comfyui", packs, status=2)
    assert files_in(packs) == before


def test_what_a_killed_install_left_is_cleared(sidebar, packs):
    shutil.copytree(SOURCE, packs / f".{NAME}-new.disabled")
    sidebar("install", "--comfyui", packs)
    assert names_in(packs) == [NAME, "theirs"]


@pytest.mark.parametrize("mark", [".tracking", ".git"])
def test_a_copy_from_the_registry_is_neither_doubled_nor_removed(sidebar, running, packs, mark):
    (copy := packs / "from-manager").mkdir()
    (copy / "pyproject.toml").write_text(f'[project]\nname = "{NAME}"\nversion = "0.0.1"', encoding="utf-8")
    (copy / mark).touch()
    assert "version 0.0.1" in sidebar("install")
    assert files_in(copy) == [mark, "pyproject.toml", "web/address.json"]
    assert is_paired(LOCAL_USER, running.url)
    assert "stays" in sidebar("remove")
    assert (names_in(packs), paired(LOCAL_USER)) == (["from-manager", "theirs"], [])


@pytest.mark.parametrize("name", [f"{NAME}.disabled", f".disabled/{NAME}@0_1_0"])
def test_a_copy_that_is_switched_off_stays_so(sidebar, packs, name):
    shutil.copytree(SOURCE, packs / name)
    assert "switched off" in sidebar("install", "--comfyui", packs, status=2)
    assert not (packs / NAME).exists()


def test_a_link_is_not_followed_to_delete(sidebar, packs, tmp_path):
    shutil.copytree(SOURCE, tmp_path / "checkout")
    (packs / NAME).symlink_to(tmp_path / "checkout")
    assert "stays" in sidebar("remove", "--comfyui", packs)
    assert (packs / NAME / "__init__.py").exists()


def test_a_strangers_folder_of_our_name_is_left_alone(sidebar, packs):
    (packs / "theirs").rename(packs / NAME)
    assert "is not Nodewright's" in sidebar("install", "--comfyui", packs, status=2)
    assert "no sidebar" in sidebar("remove", "--comfyui", packs)
    assert files_in(packs) == [f"{NAME}/pyproject.toml"]


def test_remove_unpairs_a_comfyui_that_has_been_closed_and_no_other(sidebar, running, packs, monkeypatch):
    sidebar("install")
    sidebar("pair", "studio.example:8188")
    monkeypatch.setenv("COMFYUI_URL", "off")
    sidebar("remove", "--comfyui", packs)
    assert (names_in(packs), paired(LOCAL_USER)) == (["theirs"], ["http://studio.example:8188"])


def test_pairing_by_hand(sidebar):
    assert "No ComfyUI is paired" in sidebar()
    sidebar("pair", "https://ann:secret@studio.example/comfy/?token=x")
    assert sidebar("list") == "https://studio.example\n"
    assert "not paired" in sidebar("unpair", "http://studio.example", status=2)
    assert "not an address" in sidebar("pair", "ftp://studio.example", status=2)
    sidebar("unpair", "https://studio.example")
    assert paired(LOCAL_USER) == []
