import pytest

from gatepost.disk.view import DiskView


@pytest.fixture(scope="session")
def view(tmp_path_factory):
    """A project with the folders that the specs' examples assume. Tests must not change it."""
    top = tmp_path_factory.mktemp("programs").resolve()
    for folder in ("project/src", "project/build", "home"):
        (top / folder).mkdir(parents=True)
    return DiskView(str(top / "project"), str(top / "home"), {"PATH": "/usr/bin:/bin"})
