"""Nodewright repairs, rewrites and runs ComfyUI workflows."""
