import pytest

from gatepost.undo.history import History
from tests.support.programs import require


@pytest.fixture
def project(tmp_path):
    require("git")
    (tmp_path / "project").mkdir()
    return tmp_path / "project"


@pytest.fixture
def state(tmp_path):
    return tmp_path / "state"


@pytest.fixture
def history(project, state):
    return History(str(project), str(state))
