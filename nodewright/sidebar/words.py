"""What the extension says by itself. It must show with Nodewright stopped, so it is written to a file there."""

import json
from pathlib import Path

from nodewright.text import Text, language_names, msg

#: In a checkout.
FILE = Path(__file__).parents[2] / "sidebar" / "web" / "words.json"

#: By the key that `say` in words.js takes. It fills in plain `{placeholders}`, and knows no plurals.
WORDS: dict[str, Text] = {
    # The tab.
    "title": Text.same("Nodewright"),
    "address": msg("Nodewright's address"),
    "badAddress": msg("“{address}” is not an address. Correct it in ComfyUI's settings, under Nodewright."),
    "connecting": msg("Connecting to Nodewright…"),
    "stopped": msg(
        "Nodewright is not running at {address}. Start it in a terminal with this command, and the chat "
        "appears here. If it runs elsewhere, enter its address in ComfyUI's settings, under Nodewright."
    ),
    "retry": msg("Try again"),
    "unpaired": msg(
        "Nodewright is running at {address}, but is not paired with this ComfyUI. Pairing lets it read and "
        "change the workflow on the canvas."
    ),
    "pair": msg("Pair"),
    "oldNodewright": msg(
        "What answers at {address} is an older Nodewright, or another program. Update Nodewright and start it "
        "again, or correct the address in ComfyUI's settings, under Nodewright."
    ),
    "oldSidebar": msg(
        "This sidebar is older than the Nodewright at {address}. Update it with this command or in the Manager, "
        "then reload this page."
    ),
    "needsWindow": msg(
        "The browser cannot show the chat inside this page. In a window of its own it works on this canvas "
        "just the same."
    ),
    "openWindow": msg("Open in a window"),
    "inWindow": msg("The chat is in a window of its own, and works on this canvas."),
    "showWindow": msg("Show the window"),
    "noWindow": msg(
        "No window that can reach this canvas was opened. Allow pop-ups for this page. In ComfyUI Desktop, "
        "open {editor} in your browser and use the sidebar there."
    ),
    # The canvas and its menus.
    "fix": msg("Fix with Nodewright"),
    "dismiss": msg("Dismiss"),
    "explain": msg("Nodewright: Explain this node"),
    "continue": msg("Nodewright: What can follow it?"),
    "sweep": msg("Nodewright: Sweep a value"),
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
