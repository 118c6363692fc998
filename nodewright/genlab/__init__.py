"""Sweeps: a workflow run with several values of its inputs, measured, judged and reported."""
