"""Background work that turns a project's snapshots into its published index."""
