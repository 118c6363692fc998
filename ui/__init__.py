"""Turns the events of a turn into chat."""
