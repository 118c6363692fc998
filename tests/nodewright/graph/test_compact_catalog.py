import json

import pytest

from nodewright.config.home import home
from nodewright.graph import catalog as catalog_module
from nodewright.graph.catalog import Catalog, passing_catalog
from nodewright.graph.compact_catalog import CompactEntries
from tests.support.workflows import object_info

LORAS = [f"风格\\{n}\n.safetensors" for n in range(100)]


def reply(loras=LORAS):
    inputs = {"Old": [loras], "New": ["COMBO", {"options": loras}], "Odd": [[{"options": loras}] * 40]}
    return {
        name: {"input": {"required": {"lora_name": given}}, "output": ["A,B"]}
        for name, given in inputs.items()
    }


def test_it_gives_back_the_reply_and_holds_each_list_once():
    saved = CompactEntries.from_reply(json.dumps(reply() | {"Broken": 1}), "stamp").to_bytes()
    entries = CompactEntries(saved)
    assert (dict(entries), entries.stamp, entries.output_types) == (reply(), "stamp", {"A", "B"})
    assert saved.count(json.dumps(LORAS).encode()) == 1
    assert Catalog(entries).files == Catalog(reply()).files == {"loras": tuple(LORAS)}


def test_all_of_comfyuis_own_nodes_come_back_the_same():
    assert dict(Catalog.bundled().compact()) == Catalog.bundled().object_info


@pytest.mark.parametrize("damage", [lambda b: b[:-9], lambda b: b.replace(b"A,B", b"A,C"), lambda b: b""])
def test_a_damaged_cache_is_made_again(damage):
    content, cache = json.dumps(reply()).encode(), home() / "last_catalog.compact"
    Catalog.from_reply(content)
    cache.write_bytes(damage(cache.read_bytes()))
    assert Catalog.offline().source == "bundled"
    assert dict(Catalog.from_reply(content).object_info) == dict(Catalog.offline().object_info) == reply()


def test_the_first_releases_remembered_catalog_still_opens():
    home().mkdir(exist_ok=True)
    (home() / "last_catalog.json").write_text(json.dumps(reply()), encoding="utf-8")
    assert (Catalog.offline().source, list(Catalog.offline())) == ("remembered", list(reply()))


def test_a_big_file_is_parsed_again_only_when_it_changes(tmp_path, monkeypatch):
    parsed, parse, path = [], CompactEntries.from_reply, tmp_path / "info.json"
    monkeypatch.setattr(catalog_module, "_BIG_FILE_BYTES", 100)
    monkeypatch.setattr(CompactEntries, "from_reply", lambda *given: parsed.append(1) or parse(*given))
    for loras in (LORAS, LORAS[1:]):
        path.write_text(json.dumps(reply(loras)), encoding="utf-16")
        assert Catalog.load(path).files == Catalog.load(path).files == {"loras": tuple(loras)}
    assert len(parsed) == 2
    assert Catalog.offline().source == "bundled"


@pytest.mark.parametrize("style", [{}, {"indent": 1}, {"separators": (",", ":"), "ensure_ascii": False}])
def test_lists_that_begin_alike_and_texts_that_look_like_lists_come_back_the_same(style):
    lists = {"all": LORAS, "fewer": LORAS[:-1], "more": [*LORAS, 1], "few": LORAS[:20], "again": LORAS}
    inputs = {
        name: [options, {"tooltip": json.dumps({"options": options})}] for name, options in lists.items()
    }
    given = {"Node": {"input": {"required": inputs}, "search_aliases": [": [[", *"," * 80]}}
    assert dict(passing_catalog(json.dumps(given, **style).encode()).object_info) == given


def test_a_pack_cannot_point_at_a_line():
    given = reply() | {"Sly": {"input": {}, "description": {"\0list": 9999}}}
    assert passing_catalog(json.dumps(given).encode()).object_info["Sly"]["description"] == {"list": 9999}


def test_the_same_files_are_found_without_parsing_every_node():
    whole, compact = Catalog(object_info()), Catalog(Catalog(object_info()).compact())
    assert (compact.files, compact.loaders) == (whole.files, whole.loaders)
    assert len(compact._specs) < len(compact) / 4


@pytest.mark.parametrize(
    "damage", [lambda t: t[:-1], lambda t: t[:500], lambda t: t + "}", lambda t: "," + t[1:]]
)
def test_a_reply_that_is_not_whole_json_is_refused(damage):
    with pytest.raises(json.JSONDecodeError):
        passing_catalog(damage(json.dumps(reply())).encode())
