"""Background work that turns each server's `tools/list` into a stored snapshot."""
