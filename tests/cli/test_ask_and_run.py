import json

import pytest

from cli.main import main
from nodewright.config.home import home
from tests.support.workflows import node, text_to_image


@pytest.fixture
def saved(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)

    def save(document):
        (tmp_path / "in.json").write_text(json.dumps(document), encoding="utf-8")
        return "in.json"

    return save


def test_ask_gives_one_turn(saved, comfyui, capsys, tmp_path):
    broken = saved(text_to_image(decode={"samples": ...}, sampler={"steps": 0}))
    assert main(["ask", "Please fix this", "--workflow", broken, "--out", "out.json", "--json"]) == 0
    answer = json.loads(capsys.readouterr().out)
    assert answer["agents"] == ["Concierge", "Debug", "Link", "Debug", "Parameter", "Debug"]
    assert (answer["model_calls"], answer["reply"].splitlines()[0]) == (
        0,
        "Repaired 2 problems. It passes the checks.",
    )
    assert json.loads((tmp_path / "out.json").read_text(encoding="utf-8")) == text_to_image()


def test_then_goes_on_with_the_same_chat(saved, comfyui, capsys, tmp_path):
    turns = ["30 steps", "--then", "cfg 5", "--then", "undo"]
    assert main(["ask", *turns, "--workflow", saved(text_to_image()), "--out", "out.json", "--json"]) == 0
    assert len([json.loads(line) for line in capsys.readouterr().out.splitlines()]) == 3
    written = json.loads((tmp_path / "out.json").read_text(encoding="utf-8"))
    assert written == text_to_image(sampler={"steps": 30})


def test_run_saves_beside_what_is_there(saved, comfyui, capsys, tmp_path):
    for _ in range(2):
        assert main(["run", saved(text_to_image()), "--out-dir", "out", "--json"]) == 0
        assert json.loads(capsys.readouterr().out)["seeds"] == {"5/seed": 7}
    assert [path.read_bytes()[:4] for path in (tmp_path / "out").iterdir()] == [b"\x89PNG"] * 2


def test_run_posts_nothing_that_is_broken_or_costs_money_unasked(saved, comfyui, capsys):
    assert main(["run", saved(text_to_image(sampler={"steps": 0}))]) == 1
    assert "at least 1" in capsys.readouterr().out
    comfyui.object_info["EmptyImage"]["api_node"] = True
    paid = {
        "1": node("EmptyImage", width=8, height=8, batch_size=1, color=0),
        "2": node("PreviewImage", images=["1", 0]),
    }
    assert main(["run", saved(paid)]) == 1
    assert comfyui.posted == []
    assert main(["run", "in.json", "--yes"]) == 0


def test_run_with_no_server_says_so(saved, capsys):
    assert main(["run", saved(text_to_image())]) == 2
    assert "No ComfyUI is connected" in capsys.readouterr().err


def test_ask_gives_the_plan_and_carries_out_none_of_it(comfyui, tmp_path, capsys):
    document = text_to_image(loader={"ckpt_name": "juggernautXL_v9.safetensors"})
    (path := tmp_path / "in.json").write_text(json.dumps(document), encoding="utf-8")
    assert main(["ask", "make it run here", "--workflow", str(path), "--json"]) == 1
    result = json.loads(capsys.readouterr().out)
    [line] = result["plan"]["lines"]
    chosen = line["ways"][line["chosen"] - 1]
    assert (chosen["kind"], chosen["summary"] in result["reply"], comfyui.posted) == ("substitute", True, [])


def test_run_saves_every_output(saved, comfyui, tmp_path):
    many = text_to_image(latent={"width": 64, "height": 64, "batch_size": 70})
    assert main(["run", saved(many), "--out-dir", "out"]) == 0
    assert len(list((tmp_path / "out").iterdir())) == 70


@pytest.mark.parametrize("turns", [["run it"], ["run it", "--then", "30 steps"]])
def test_ask_fails_when_the_request_did(saved, turns):
    assert main(["ask", *turns, "--workflow", saved(text_to_image())]) == 1


def test_ask_keeps_an_input_that_it_writes_over(saved, comfyui, capsys, tmp_path):
    name = saved(text_to_image())
    original = (tmp_path / name).read_bytes()
    for steps in (30, 31):
        assert main(["ask", f"{steps} steps", "--workflow", name, "--out", f"./{name}"]) == 0
    assert json.loads((tmp_path / name).read_bytes())["5"]["inputs"]["steps"] == 31
    assert (tmp_path / "in-original.json").read_bytes() == original
    assert "in-original (1).json" in capsys.readouterr().err


@pytest.mark.parametrize("command", [["check"], ["fix", "--out-dir", "out"]])
def test_checking_needs_no_database(saved, comfyui, capsys, command):
    home().mkdir()
    (home() / "nodewright.db").write_bytes(b"not a database" * 100)
    assert main([*command, saved(text_to_image(loader={"ckpt_name": "absent.safetensors"}))]) == 1
    printed = capsys.readouterr()
    assert ("absent.safetensors" in printed.out, "damaged" in printed.err) == (True, True)


@pytest.mark.parametrize("command", [["check"], ["fix", "--out-dir", "out"]])
def test_checking_needs_no_writable_folder(saved, comfyui, capsys, command):
    # Permissions would not stop a test that runs as root, so a folder stands where each file belongs.
    for name in ("nodewright.db", "last_catalog.compact"):
        (home() / name).mkdir(parents=True)
    assert main([*command, saved(text_to_image(loader={"ckpt_name": "absent.safetensors"}))]) == 1
    assert "absent.safetensors" in capsys.readouterr().out
