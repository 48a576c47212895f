"""The `agent` fixture: a test that takes it plays each host's side of the hook in turn."""

import pytest

from tests.hosts.agents import AGENTS


@pytest.fixture(params=AGENTS)
def agent(request, trusted):
    return AGENTS[request.param](trusted)
