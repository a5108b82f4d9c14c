"""Agents: the tool set, its MCP server, and the drivers that put a model behind it."""
