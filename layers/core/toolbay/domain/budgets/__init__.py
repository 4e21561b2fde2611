"""Work on a stranger's text, bounded in steps or in size."""
