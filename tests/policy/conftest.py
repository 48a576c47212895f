import pytest

from tests.support.world import World


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    """Like `trusted`, for tests that change nothing in it."""
    return World(tmp_path_factory.mktemp("policy")).with_secrets().trust()
