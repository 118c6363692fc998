"""Nodewright's tab in ComfyUI. It is all in the browser: no nodes, no routes and nothing to import."""

WEB_DIRECTORY = "./web"
NODE_CLASS_MAPPINGS: dict[str, type] = {}
