"""Checkpoints of a project, the timeline of who changed what, and the restores that take changes back."""
