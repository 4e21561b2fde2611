"""How the gateway talks to MCP servers, REST APIs and Lambda functions, and which addresses it will talk to."""
