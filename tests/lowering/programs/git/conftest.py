import pytest

from tests.support.repositories import Scratch


@pytest.fixture
def scratch(tmp_path):
    return Scratch(tmp_path)
