"""What each model family needs, and which family a file or a workflow belongs to."""

from nodewright.families.names import family_of_name
from nodewright.families.table import FAMILIES, Family

__all__ = ["FAMILIES", "Family", "family_of_name"]
