"""Who is calling: projects, keys, and the check of a key."""
