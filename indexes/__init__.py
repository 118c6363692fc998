"""LlamaIndex indexes on Chroma, and retrieval."""
