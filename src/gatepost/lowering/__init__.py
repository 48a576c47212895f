"""Turns a call into its effects. Knows tools, the shell and programs; knows nothing of policy."""
