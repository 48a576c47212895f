import os

import pytest
from typer.testing import CliRunner

from gatepost.cli.app import build_app


@pytest.fixture
def inside(trusted, monkeypatch):
    """The trusted world, with this process in its project and its environment."""
    for name in [name for name in os.environ if not name.startswith("PYTEST_")]:
        monkeypatch.delenv(name)
    for name, value in trusted.environment.items():
        monkeypatch.setenv(name, value)
    monkeypatch.chdir(trusted.project)
    return trusted


@pytest.fixture
def importing(inside):
    """Runs `gatepost import` in this process. A GatepostError is raised as it is."""
    return lambda *arguments: CliRunner().invoke(
        build_app("import"), ["import", *map(str, arguments)], catch_exceptions=False
    )
