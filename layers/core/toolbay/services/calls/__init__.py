"""Running a tool for a caller."""
