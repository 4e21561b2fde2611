"""What a caller has: their view of the connectors and tools, cached for each revision."""
