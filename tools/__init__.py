"""Typed functions that agents call."""
