"""Whether the models of a workflow suit one another and the machine, and the fixes where they do not."""
