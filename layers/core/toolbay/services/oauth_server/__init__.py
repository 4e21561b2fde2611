"""The gateway as the OAuth authorization server of its MCP clients."""
