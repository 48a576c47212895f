import pytest

from gatepost.disk.view import DiskView
from gatepost.lowering.programs.catalog import Catalog
from gatepost.lowering.shell.walker import lower_script


@pytest.fixture(scope="package")
def project(tmp_path_factory):
    folder = tmp_path_factory.mktemp("home").resolve() / "project"
    (folder / "sub" / "deep").mkdir(parents=True)
    for name in ("a.txt", "b.txt", ".env", "key.p12", "sub/c.md", "sub/deep/d.md"):
        (folder / name).touch()
    (folder / "link").symlink_to("sub/deep")
    return folder


@pytest.fixture(scope="package")
def lower(project):
    """Lowers a script in the project, with the shipped specs. Nothing is run."""
    shipped = Catalog()

    def lower(text, cwd=str(project), catalog=shipped, **variables):
        view = DiskView(str(project), str(project.parent), {"PATH": "/usr/bin:/bin", "EXPORTED": "1", **variables})
        return lower_script(text, cwd, view, catalog)

    return lower
