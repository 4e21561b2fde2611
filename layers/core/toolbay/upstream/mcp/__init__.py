"""The MCP client, over HTTP and over stdio."""
