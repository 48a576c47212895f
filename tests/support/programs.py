"""Finds the real programs that tests run."""

import os
import shutil

import pytest


def require(program):
    """The program's path. Where it is missing the test skips by name, except in CI, where it fails."""
    if path := shutil.which(program):
        return path
    if os.environ.get("CI"):
        pytest.fail(f"{program} is not installed, and CI must install it")
    pytest.skip(f"{program} is not installed")
