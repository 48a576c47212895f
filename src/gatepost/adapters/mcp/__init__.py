"""A proxy that stands between an MCP client and a stdio server, and judges what the client asks for."""
