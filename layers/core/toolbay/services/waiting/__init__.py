"""Calls that outlive their request: running them in a worker, following them, and people's part in them."""
