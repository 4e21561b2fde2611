"""A project's set-up as a YAML file: reading it, applying it and writing it."""
