"""The `nodewright` commands, one module each."""
