"""Finds what a workflow lacks, and installs it. Only `download` and `Manager`'s installs change anything."""
