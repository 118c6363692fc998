"""Node types that exist only in the browser. ComfyUI never sees them, so they are never "missing"."""

PRIMITIVE = "PrimitiveNode"
GETTER = "GetNode"

#: These hand on whatever reaches their first input.
PASSING = frozenset({"Reroute", "Reroute (rgthree)", "SetNode"})

_INERT = frozenset({"Note", "MarkdownNote"})

BROWSER_ONLY = PASSING | _INERT | {PRIMITIVE, GETTER}
