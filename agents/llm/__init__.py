"""The language model: LlamaIndex's OpenAI client, with what other providers and small models need."""
