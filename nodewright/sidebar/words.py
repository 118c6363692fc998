"""What the extension says by itself. It must show with Nodewright stopped, so it is written to a file there."""

import json
from pathlib import Path

from nodewright.text import Text, language_names

#: In a checkout.
FILE = Path(__file__).parents[2] / "sidebar" / "web" / "words.json"

#: By the key that `say` in words.js takes. It fills in plain `{placeholders}`, and knows no plurals.
WORDS: dict[str, Text] = {
    # The tab.
    "title": Text.same("Nodewright"),
    # The canvas and its menus.
}


def as_json() -> str:
    """Every text by language, the languages named as a browser would, in lower case."""
    table = {
        language.lower().replace("_", "-"): {key: text.to(language) for key, text in WORDS.items()}
        for language in language_names()
    }
    return json.dumps(table, ensure_ascii=False, indent=2, sort_keys=True) + "\n"


def write() -> None:
    FILE.write_bytes(as_json().encode())
