"""Node types that exist only in the browser. ComfyUI never sees them, so they are never "missing"."""

PRIMITIVE = "PrimitiveNode"
#: KJNodes' and Easy-Use's pairs: a Get node hands on what reaches the Set node of the same name.
SETTERS = frozenset({"SetNode", "easy setNode"})
GETTERS = frozenset({"GetNode", "easy getNode"})

#: These hand on whatever reaches their first input.
PASSING = SETTERS | {"Reroute", "Reroute (rgthree)"}

_RGTHREE = (
    *("Bookmark", "Label", "Node Collector", "Node Combiner", "Random Unmuter", "Fast Actions Button"),
    *("Fast Muter", "Fast Bypasser", "Fast Groups Muter", "Fast Groups Bypasser"),
    *("Mute / Bypass Relay", "Mute / Bypass Repeater"),
)
_INERT = {"Note", "MarkdownNote", "Note Plus (mtb)", "easy bookmark", "VHS_SelectLatest"}

BROWSER_ONLY = PASSING | GETTERS | _INERT | {PRIMITIVE} | {f"{name} (rgthree)" for name in _RGTHREE}
