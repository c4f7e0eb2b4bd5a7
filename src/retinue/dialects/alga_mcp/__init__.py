"""The agent API as MCP tools, so that any MCP host can work on alerts."""
