"""Runs commands where the operating system holds them to the policy."""
