"""Conversations of two to four turns, judged after every turn by what changed and what did not."""
