"""Signatures are derived from a tiny git repository, and read back as the product reads them."""

import json
import os
import subprocess
from textwrap import dedent

import pytest

from ingest.signatures.__main__ import main
from nodewright.packs.signatures import lists_all_options, renames_since, signatures_of


class Pack:
    def __init__(self, folder):
        self.source, self.out = folder / "source", folder / "out"
        self.source.mkdir()
        self.out.mkdir()
        self.day = 0
        self.git("init", "-q")

    def git(self, *args):
        command = ["git", "-C", self.source, "-c", "user.name=t", "-c", "user.email=t@example.org", *args]
        dated = os.environ | {"GIT_COMMITTER_DATE": f"2024-01-{self.day or 1:02}T12:00:00Z"}
        return subprocess.run(command, env=dated, check=True, capture_output=True, text=True).stdout.strip()

    def commit(self, init=None, version=None, **modules):
        files = {f"{name}.py": text for name, text in {"__init__": init, **modules}.items() if text}
        files |= {"pyproject.toml": f'[project]\nversion = "{version}"\n'} if version else {}
        for name, text in files.items():
            (self.source / name).write_text(dedent(text), "utf-8")
        self.day += 1
        self.git("add", "-A")
        self.git("commit", "-qm", "change", "--no-gpg-sign")
        return self.git("rev-parse", "HEAD")

    def reply(self, name, inputs):
        entry = {"input": {"required": inputs}, "output": ["IMAGE"], "python_module": "custom_nodes.demo"}
        (path := self.source.parent / name).write_text(json.dumps({"Blur": entry}), "utf-8")
        return str(path)

    def derive(self, *args, name="Blur"):
        main(["demo", "--out-dir", str(self.out), *(args or ["--git", str(self.source)])])
        return signatures_of(name, self.out)


@pytest.fixture
def pack(tmp_path):
    return Pack(tmp_path)


def node(required, before="", name="Blur", output="image"):
    return dedent(before) + dedent(f"""
        class Blurring:
            RETURN_TYPES = ("IMAGE",)
            RETURN_NAMES = ("{output}",)

            @classmethod
            def INPUT_TYPES(cls):
                return {{"required": {required}}}

        NODE_CLASS_MAPPINGS = {{"{name}": Blurring}}
    """)


def names(specs):
    return [spec.name for spec in specs]


def test_each_layout_is_kept_with_its_days_versions_and_commits(pack):
    first = pack.commit(node('{"image": ("IMAGE",), "size": ("INT",)}'), version="1.0.0")
    pack.commit(node('{"image": ("IMAGE",), "seed": ("INT",), "size": ("INT",)}'), version="1.1.0")
    new, old = pack.derive()
    assert (names(new.widgets), names(old.widgets), names(old.sockets)) == (
        ["seed", "size"],
        ["size"],
        ["image"],
    )
    assert new.widgets[0].has_control
    assert (new.is_current, old.is_current, old.since, old.until) == (True, False, "2024-01-01", "2024-01-01")
    assert [old.was_in(version) for version in ("1.0.0", first, "1.1.0", "7.0")] == [True, True, False, None]
    assert [new.was_in(version) for version in (first, "1.1.0")] == [False, True]


def test_a_wider_range_or_further_option_makes_no_signature_but_a_narrower_does(pack):
    for most, options in [(100, ["a"]), (1, ["a"]), (2, ["a", "b"])]:
        pack.commit(node(f'{{"amount": ("FLOAT", {{"max": {most}}}), "mode": ({options},)}}'))
    assert [(s.widgets[0].maximum, s.since) for s in pack.derive()] == [
        (2, "2024-01-02"),
        (100, "2024-01-01"),
    ]


def test_a_change_to_an_imported_constant_is_a_change_to_the_class(pack):
    pack.commit(node('{"mode": (MODES,)}', "from .shared import *"), shared='MODES = ["fast"]')
    pack.commit(shared='MODES = ["slow"] + [f"x{n}" for n in range(2)]')
    assert [s.widgets[0].options for s in pack.derive()] == [("slow", "x0", "x1"), ("fast",)]


def test_inheritance_loops_and_file_lists_are_followed(pack):
    stack = """
        import folder_paths

        class Any(str):
            pass

        class Base:
            RETURN_TYPES = (Any("*"),)
            OUTPUT_NODE = True

            @classmethod
            def INPUT_TYPES(cls):
                return {"optional": {"text": ("STRING", {"forceInput": True})}, "required": {}}

        class Stack(Base):
            @classmethod
            def INPUT_TYPES(cls):
                inputs = super().INPUT_TYPES()
                for n in range(1, 3):
                    inputs["required"][f"file_{n}"] = (["None"] + folder_paths.get_filename_list("loras"),)
                return inputs
    """
    pack.commit('from . import stack\nNODE_CLASS_MAPPINGS = {"Blur": stack.Stack}', stack=stack)
    (found,) = pack.derive()
    assert found.folders == {"file_1": "loras", "file_2": "loras"}
    assert (found.widgets[0].options, lists_all_options(found.widgets[0])) == (("None",), False)
    assert (names(found.sockets), found.outputs[0].type, found.spec.is_output) == (["text"], "*", True)


def test_a_v3_schema_is_read(pack):
    pack.commit("""
        from comfy_api.latest import ComfyExtension, io

        class Blurring(io.ComfyNode):
            @classmethod
            def define_schema(cls):
                inputs = [io.Int.Input("size", optional=True), io.ClipVision.Input("eye")]
                inputs.append(io.Combo.Input("mode", options=["a", "b"]))
                return io.Schema(node_id="Blur", inputs=inputs, outputs=[io.Custom("FOG").Output("fog")])

        class Extension(ComfyExtension):
            async def get_node_list(self):
                return [Blurring]

        async def comfy_entrypoint():
            return Extension()
    """)
    (found,) = pack.derive()
    assert (names(found.widgets), found.sockets[0].type) == (["mode", "size"], "CLIP_VISION")
    assert (found.outputs[0].name, found.outputs[0].type) == ("fog", "FOG")


@pytest.mark.parametrize(
    ("required", "before"),
    [
        ('{"size": ("INT",), **elsewhere()}', ""),
        ("INPUTS", 'INPUTS = {"size": ("INT",)}\nif elsewhere():\n    INPUTS["more"] = ("INT",)'),
        ('{name: ("INT",) for name in elsewhere()}', ""),
        ('{"size": (elsewhere(),)}', ""),
        ("again()", "def again():\n    return again()"),
        ('{"x" * 10**12: ("INT",)}', ""),
        ("{(", ""),
    ],
)
def test_what_is_read_only_in_part_is_left_out(pack, required, before):
    pack.commit(node('{"size": ("INT",), "last": ("INT",)}'))
    pack.commit(node(required, before))
    assert [names(found.widgets) for found in pack.derive()] == [["size", "last"]]


def test_the_source_is_never_run(pack, tmp_path):
    trace = tmp_path / "ran"
    pack.commit(node("{}", f"open({str(trace)!r}, 'w')\nwhile True:\n    pass"))
    assert len(pack.derive()) == 1
    assert not trace.exists()


def test_renames_are_followed_through_every_version(pack):
    pack.commit(node('{"img": ("IMAGE",), "how": (["Ease In", "v1"],)}'))
    pack.commit(node('{"picture": ("IMAGE",), "how": (["ease_in", "v2"],)}', output="blurred"))
    pack.commit(node('{"image": ("IMAGE",), "mode": (["ease_in", "v2"],)}', output="blurred"))
    found = renames_since(pack.derive()[-1])
    assert found.inputs == {"img": "image", "how": "mode"}
    assert (found.outputs, found.options) == ({"image": "blurred"}, {"mode": {"Ease In": "ease_in"}})


def test_a_dropped_name_leads_to_the_one_that_its_python_class_has_now(pack):
    for name in ("Blur", "Blur 2", "Blur 3"):
        pack.commit(node("{}", name=name))
    (found,) = pack.derive()
    assert (found.is_current, found.renamed_to) == (False, "Blur 3")


def test_two_replies_are_enough_and_their_files_and_prose_stay_out(pack):
    model = [["mine.safetensors"], {"tooltip": "Some prose"}]
    old = pack.reply("old.json", {"lora_name": model})
    new = pack.reply("new.json", {"text": ["STRING", {"default": "Some prose " * 9}], "lora_name": model})
    found = pack.derive("--object-info", old, new)
    assert [(names(s.widgets), s.is_current) for s in found] == [
        (["text", "lora_name"], True),
        (["lora_name"], False),
    ]
    assert found[0].folders == {"lora_name": "loras"}
    assert not any(word in (pack.out / "demo.toml").read_text("utf-8") for word in ("mine", "prose"))


def test_a_class_that_the_server_failed_to_load_is_not_called_removed(pack):
    pack.commit(node("{}") + 'NODE_CLASS_MAPPINGS["Sharpen"] = Blurring')
    found = pack.derive(
        "--git", str(pack.source), "--object-info", pack.reply("reply.json", {}), name="Sharpen"
    )
    assert [signature.is_current for signature in found] == [True]


def test_bad_input_is_named_and_writes_nothing(pack, capsys):
    for args, cause in [
        (["--git", str(pack.source)], "cannot read the history"),
        (["--object-info", "absent.json"], "absent.json"),
        (["--object-info", pack.reply("reply.json", {}), "--module", "other"], "--module"),
    ]:
        with pytest.raises(SystemExit):
            pack.derive(*args)
        assert cause in capsys.readouterr().err
    assert not list(pack.out.iterdir())
