import pytest

from nodewright.config.home import home
from nodewright.config.local_user import LOCAL_USER
from nodewright.errors import InputError
from nodewright.security.pairing import is_paired, origin_of, pair, paired, unpair

EDITOR = "http://127.0.0.1:8188"


@pytest.mark.parametrize(
    ("address", "origin"),
    [
        ("http://localhost:8188/", EDITOR),
        ("http://[::1]:8188", EDITOR),
        (" HTTP://ann:secret@Studio.test:80/comfy?a#b ", "http://studio.test"),
        ("https://studio.test:443", "https://studio.test"),
        ("https://studio.test:80", "https://studio.test:80"),
        ("http://[fe80::1]:8188", "http://[fe80::1]:8188"),
        ("http://bücher.test", "http://xn--bcher-kva.test"),
    ],
)
def test_an_address_is_cut_down_to_its_origin(address, origin):
    assert origin_of(address) == origin


@pytest.mark.parametrize(
    "address",
    [
        "",
        "null",
        "*",
        "http://*",
        "http://*.test",
        "file:///a",
        "http://a.test b.test",
        "http://a;b",
        "http://a:x",
        "http://[",
    ],
)
def test_what_is_no_origin_is_not_paired(address):
    with pytest.raises(InputError, match="not the address of a ComfyUI"):
        pair(LOCAL_USER, address)
    assert paired(LOCAL_USER) == []


def test_a_loopback_origin_stands_for_each_name_on_that_port_alone():
    pair(LOCAL_USER, "http://localhost:8188")
    assert all(is_paired(LOCAL_USER, f"http://{host}:8188") for host in ("localhost", "127.0.0.1", "[::1]"))
    others = [
        "http://localhost:8189",
        "https://localhost:8188",
        "http://localhost.test:8188",
        f"{EDITOR}0",
        "null",
        "",
    ]
    assert not any(is_paired(LOCAL_USER, origin) for origin in others)
    unpair(LOCAL_USER, EDITOR)
    assert paired(LOCAL_USER) == []


def test_the_owner_pairs_for_all_and_an_account_for_itself():
    pair(LOCAL_USER, EDITOR)
    pair("ann", "http://ann.test")
    unpair("ann", EDITOR)
    unpair("bob", "http://ann.test")
    assert paired("ann") == paired(None) == [EDITOR, "http://ann.test"]
    assert paired("bob") == paired(LOCAL_USER) == [EDITOR]


@pytest.mark.parametrize("content", ["{", "[]", '{"local": 1}', '{"local": [1]}', '{"local": ["*"]}'])
def test_a_damaged_file_pairs_nothing_and_is_written_anew(content):
    home().mkdir(parents=True)
    (home() / "paired.json").write_text(content, encoding="utf-8")
    assert paired(None) == []
    pair(LOCAL_USER, EDITOR)
    assert paired(None) == [EDITOR]
