"""Agent CLIs: how each one is wired to Gatepost, and how its hook payloads and replies are translated."""
