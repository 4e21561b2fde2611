"""The gateway as an OAuth client: of MCP servers, and of the company's identity provider."""
