"""Managing connectors and their accounts, and reviewing changes of their tools."""
