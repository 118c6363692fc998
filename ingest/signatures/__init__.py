"""Derives `nodewright/packs/signatures/PACK.toml` from a pack's git history and from /object_info replies."""
