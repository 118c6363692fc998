"""Finding what is wrong with a workflow, and repairing it."""
