"""What each model family needs, and which family a file or a workflow belongs to."""

from nodewright.families.identifying import identify
from nodewright.families.identity import Identity
from nodewright.families.names import family_of_name
from nodewright.families.pipeline import Pipeline, family_of_workflow, pipelines
from nodewright.families.table import FAMILIES, Family

__all__ = [
    "FAMILIES",
    "Family",
    "Identity",
    "Pipeline",
    "family_of_name",
    "family_of_workflow",
    "identify",
    "pipelines",
]
