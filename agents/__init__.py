"""The specialists, and the AgentWorkflow that joins them."""
