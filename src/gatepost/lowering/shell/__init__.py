"""Reads a strict subset of bash, and works out what a script would do."""
