"""Workflows: reading, the flat executable view, edits and writing."""
