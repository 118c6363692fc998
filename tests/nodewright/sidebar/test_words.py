import json
import re

from nodewright.sidebar import words


def test_the_extensions_file_is_fresh():
    assert words.FILE.read_text(encoding="utf-8") == words.as_json(), (
        "run python -m nodewright.locales.update"
    )


def test_every_key_that_the_extension_says_has_words():
    scripts = "".join(path.read_text(encoding="utf-8") for path in words.FILE.parent.glob("*.js"))
    assert set(re.findall(r'\bsay\("([^"]+)"', scripts)) <= set(json.loads(words.as_json())["zh"])
