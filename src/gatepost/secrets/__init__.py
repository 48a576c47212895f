"""Keeps secrets out of commands, output and files."""
