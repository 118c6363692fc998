"""The chat in ComfyUI's sidebar: it works on the canvas, and its changes land there."""
