"""Patterns, rules, settings and the judge. Pure: nothing here touches the disk."""
