"""Turns sources of knowledge into documents and statistics."""
