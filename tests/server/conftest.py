"""Servers for tests: one of a test's own, one that a module shares, and a browser."""

import pytest

from tests.server.served import Served
from tests.support.world import World


@pytest.fixture
def server(trusted):
    with Served(trusted) as started:
        yield started


@pytest.fixture(scope="session")
def shared(tmp_path_factory):
    """For tests that leave nothing behind."""
    with Served(World(tmp_path_factory.mktemp("served")).with_secrets().trust()) as started:
        yield started
