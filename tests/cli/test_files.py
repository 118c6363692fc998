"""convert, check and fix, by the command-line contract."""

import json
import subprocess
import sys

import pytest

import nodewright
from cli.main import main
from tests.support.editor_files import text_to_image_with_subgraph
from tests.support.workflows import catalog, object_info, text_to_image


@pytest.fixture
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    documents = {
        "catalog.json": object_info(),
        "good.json": text_to_image_with_subgraph().document(),
        "坏 的.json": text_to_image(sampler={"steps": 0}),
        "hopeless.json": text_to_image(loader={"ckpt_name": "absent.safetensors"}),
    }
    for name, document in documents.items():
        (tmp_path / name).write_text(json.dumps(document), encoding="utf-8")
    (tmp_path / "cut.json").write_text('{"nodes": [', encoding="utf-8")
    return documents


def run(capsys, *words):
    status = main([*words, "--catalog", "catalog.json"])
    return status, capsys.readouterr()


def records(output):
    return [json.loads(line) for line in output.out.splitlines()]


def read(path):
    return json.loads(path.read_text(encoding="utf-8"))


def test_check_reports_each_file_and_the_worst_status(files, capsys):
    assert run(capsys, "check", "good.json")[0] == 0
    assert run(capsys, "check", "good.json", "坏 的.json")[0] == 1
    status, output = run(capsys, "check", "cut.json", "good.json", "坏 的.json", "--json")
    cut, good, bad = records(output)
    assert (status, cut["ok"], good["ok"], bad["ok"]) == (2, False, True, False)
    assert bad["problems"][0] | {"message": ""} == {
        "code": "out-of-range",
        "severity": "error",
        "node": "5",
        "input": "steps",
        "message": "",
    }
    assert "cut.json" in output.err
    assert "Traceback" not in output.err


def test_readable_output_follows_the_systems_language(files, capsys, monkeypatch):
    monkeypatch.setenv("NODEWRIGHT_LANGUAGE", "zh_CN")
    assert "不能小于 1" in run(capsys, "check", "坏 的.json")[1].out


def test_fix_writes_every_file_in_its_own_format(files, capsys, tmp_path):
    status, _ = run(capsys, "fix", "good.json", "坏*.json", "hopeless.json", "--out-dir", "out")
    assert status == 1
    assert read(tmp_path / "out" / "坏 的.json") == text_to_image()
    for unchanged in ("good.json", "hopeless.json"):
        assert read(tmp_path / "out" / unchanged) == files[unchanged]


def test_no_input_and_no_result_is_overwritten(files, capsys, tmp_path):
    assert run(capsys, "fix", "坏 的.json", "--out-dir", ".")[0] == 2
    assert read(tmp_path / "坏 的.json") == files["坏 的.json"]
    (tmp_path / "other").mkdir()
    (tmp_path / "other" / "good.json").write_text(json.dumps(text_to_image()), encoding="utf-8")
    assert run(capsys, "fix", "good.json", "other/good.json", "--out-dir", "out")[0] == 2
    assert read(tmp_path / "out" / "good.json") == files["good.json"]


def test_convert_goes_both_ways(files, capsys):
    assert json.loads(run(capsys, "convert", "good.json")[1].out)["7:5"]["inputs"]["steps"] == 20
    assert json.loads(run(capsys, "convert", "hopeless.json")[1].out) == files["hopeless.json"]
    assert len(json.loads(run(capsys, "convert", "hopeless.json", "--to", "editor")[1].out)["nodes"]) == 7
    assert run(capsys, "convert", "good.json", "hopeless.json")[0] == 2


def test_a_file_that_is_no_catalog_is_named(files, capsys):
    assert main(["check", "good.json", "--catalog", "hopeless.json"]) == 2
    assert "not a node catalog" in capsys.readouterr().err


def test_the_server_then_the_last_catalog_then_the_bundled_one(files, capsys, comfyui, monkeypatch):
    def check(url):
        monkeypatch.setenv("COMFYUI_URL", url)
        status = main(["check", "hopeless.json", "--json"])
        output = capsys.readouterr()
        return status, records(output)[0]["catalog"], "not checked" in output.err

    assert check("off") == (0, "bundled", True)
    assert check(comfyui.url) == (1, "live", False)
    assert check("off") == (1, "remembered", True)


def test_the_quick_commands_leave_the_heavy_libraries_alone(files):
    script = (
        "import sys; from cli.main import main\n"
        "for verb in ('convert', 'fix'): main([verb, '坏 的.json', '--catalog', 'catalog.json', '--out-dir', verb])\n"
        "main(['check', 'good.json', '--catalog', 'catalog.json'])\n"
        "print('loaded:', [m for m in ('llama_index', 'chainlit', 'chromadb', 'pydantic', 'httpx') if m in sys.modules])"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, encoding="utf-8", check=True)
    assert done.stdout.splitlines()[-1] == "loaded: []"


def test_the_plain_functions(files):
    assert nodewright.convert("good.json", catalog="catalog.json")["8"]["inputs"]["images"] == ["7:6", 0]
    assert [problem.code for problem in nodewright.check(files["坏 的.json"], catalog=catalog())] == [
        "out-of-range"
    ]
    assert nodewright.fix("坏 的.json", catalog=catalog()).workflow.document == text_to_image()
    with pytest.raises(nodewright.InputError, match=r"cut\.json"):
        nodewright.check("cut.json")


def test_the_catalog_command_keeps_facts_only(files, capsys, tmp_path):
    info = files["catalog.json"] | {"Packed": {"input": {}, "python_module": "custom_nodes.pack"}}
    info["KSampler"]["description"] = info["KSampler"]["input"]["required"]["seed"][1]["tooltip"] = "Prose."
    (tmp_path / "catalog.json").write_text(json.dumps(info), encoding="utf-8")
    assert run(capsys, "catalog", "core.json.gz")[0] == 0
    assert nodewright.Catalog.load("core.json.gz").object_info == nodewright.Catalog.bundled().object_info


def test_fix_tells_the_warnings_that_remain(files, tmp_path, capsys):
    (tmp_path / "odd.json").write_text(
        json.dumps(text_to_image(decode={"samples": ["4", 0]})), encoding="utf-8"
    )
    assert main(["fix", "odd.json", "--out-dir", "out", "--catalog", "catalog.json", "--json"]) == 0
    record = json.loads(capsys.readouterr().out)
    assert (record["ok"], [problem["code"] for problem in record["problems"]]) == (True, ["unused-sampler"])
