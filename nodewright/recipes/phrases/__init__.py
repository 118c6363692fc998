"""Reads a request in English or Chinese into recipes, with no language model.

Quotations and prompts are set aside first. The rest is cut into clauses, each clause into concepts and
numbers (vocabulary.txt), and rules take what they know from those, in any order.
"""

from nodewright.recipes.phrases.clause import Locking, Wish
from nodewright.recipes.phrases.reader import Reading, read_request

__all__ = ["Locking", "Reading", "Wish", "read_request"]
