import contextlib
import json
import random
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nodewright.errors import InputError
from nodewright.reading import dump, read_bytes, read_message
from tests.support.reading import API, EDITOR, picture, png_with

SEEDS = {
    **{path.name: path.read_bytes() for path in (Path(__file__).parent / "samples").iterdir()},
    "editor": dump(EDITOR),
    "history": dump({"id": {"prompt": [1, "id", API, {"extra_pnginfo": {"workflow": json.dumps(EDITOR)}}]}}),
    "jpeg": picture("JPEG", comment=json.dumps(API)),
    "packed": png_with((b"zTXt", b"workflow\0\0x\x9c\x03\0\0\0\0\x01")),
    "parameters": b"<lora:a:1> cat\nSteps: 2, Seed: 1, Size: 8x8, Hires upscale: 2, Hires resize: 0x9",
}
SPLINTERS = [
    b"",
    b"\0",
    b"\0\0\0\0",
    b"\xff\xff\xff\xff",
    b"\1",
    b'"',
    b"\\",
    b"{",
    b"]",
    b",",
    b"/*",
    b"1e999",
]

values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False, allow_infinity=False) | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(max_size=4), inner, max_size=3),
    max_leaves=8,
)
quick = settings(max_examples=60, derandomize=True, deadline=None, database=None)


def mutated(content, chance):
    content = bytearray(content)
    for _ in range(chance.randint(1, 3)):
        at = chance.randrange(min(len(content), chance.choice([64, 512, len(content)])))
        splinter = chance.choice([*SPLINTERS, chance.randbytes(2)])
        content[at : at + chance.choice([len(splinter), 1])] = splinter
    return bytes(content[: chance.choice([None, None, chance.randrange(len(content))])])


@pytest.mark.parametrize("name", sorted(SEEDS))
def test_damage_gives_a_workflow_or_a_message(name):
    chance = random.Random(name)
    for _ in range(150):
        content = mutated(SEEDS[name], chance)
        with contextlib.suppress(InputError):
            assert json.loads(dump(read_bytes(content)), parse_constant=pytest.fail)
        with contextlib.suppress(InputError):
            workflow, words = read_message(content.decode("latin-1"))
            assert workflow is not None or words == content.decode("latin-1")


@quick
@given(values, st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]))
def test_any_content_survives_writing_and_reading(value, encoding):
    workflow = {**EDITOR, "extra": value}
    assert read_bytes(dump(workflow).decode().encode(encoding)) == workflow


@quick
@given(values)
def test_mending_commas_never_touches_a_string(value):
    workflow = {"1": {"class_type": "A", "inputs": {"value": value}}}
    pasted = json.dumps(workflow, ensure_ascii=False)[:-1] + ",}"
    assert read_message(f"Look: {pasted}") == (workflow, "Look:")
