"""Handlers for package managers, build tools and what they start."""
