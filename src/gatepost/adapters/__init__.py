"""Puts Gatepost into Python agent frameworks and in front of MCP servers. Each needs its extra."""
