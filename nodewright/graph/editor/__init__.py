"""The editor's file format: what it means when flattened, and how an edit is written back into it."""
