"""Other ways in to the same tools: a project of one's own, MCP and Inspect AI."""
