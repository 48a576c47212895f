"""Asks the disk what an effect really touches: links, globs, trees, ignore files and git facts."""
