"""Routes for toolkits, MCP servers and connectors."""
