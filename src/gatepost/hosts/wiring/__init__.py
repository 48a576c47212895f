"""Puts the hook into each host's settings, reads it back, and starts hosts so that it stays on. Begin at `hosts`."""
