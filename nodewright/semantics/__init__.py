"""What a graph means: its sampling passes, their prompts, models and sizes, and where each is set."""

from nodewright.semantics.pipeline import Pipeline, family_of_workflow, pipelines

__all__ = ["Pipeline", "family_of_workflow", "pipelines"]
