"""The values that every other part speaks in: calls, effects, grades and decisions."""
