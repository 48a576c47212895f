"""Finds the root of the project that a folder belongs to."""

import os

from gatepost.disk.places import real
from gatepost.model import paths


def find_project(folder: str) -> str:
    """The real path of the nearest folder with `.git` or `.gatepost`, else of the folder itself."""
    start = candidate = real(folder)
    while not any(os.path.lexists(paths.join(candidate, marker)) for marker in (".git", ".gatepost")):
        if paths.parent(candidate) == candidate:
            return start
        candidate = paths.parent(candidate)
    return candidate
