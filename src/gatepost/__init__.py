"""Gatepost: allow, ask or deny each tool call of a coding agent, from what the call would really do."""
