import pytest

from gatepost.disk.git.index import submodule_paths, tracked
from gatepost.disk.git.layout import find
from tests.support.repositories import Scratch


@pytest.mark.parametrize("object_format", ["sha1", "sha256"])
@pytest.mark.parametrize("version", [2, 3, 4])
def test_lists_what_git_lists(tmp_path, version, object_format):
    scratch = Scratch(tmp_path, f"--object-format={object_format}")
    for name in ("é", "with space", "line\nbreak", f"{'d' * 200}/{'e' * 200}", *("n" * size for size in range(1, 10))):
        scratch.write(name, "x")
    scratch.create(scratch.project / "inner", f"--object-format={object_format}")
    scratch.git("add", ".")
    if version > 2:
        scratch.git("add", "--intent-to-add", scratch.write("later", ""))
    scratch.git("update-index", f"--index-version={version}")
    assert (scratch.project / ".git/index").read_bytes()[7] == version
    layout = find(str(scratch.project))
    assert tracked(layout) == scratch.git("ls-files", "-z").split("\0")[:-1]
    assert submodule_paths(layout) == ["inner"]


def test_a_split_index_is_not_listed_but_its_submodules_are_found(scratch):
    scratch.create(scratch.project / "inner")
    scratch.git("add", ".")
    scratch.git("update-index", "--split-index")
    assert tracked(find(str(scratch.project))) is None
    assert "inner" in submodule_paths(find(str(scratch.project)))


def test_a_sparse_index_is_not_listed(scratch):
    scratch.git("sparse-checkout", "set", "--cone", "--sparse-index", "elsewhere")
    assert tracked(find(str(scratch.project))) is None


def test_a_damaged_index_is_not_listed_and_a_missing_one_is_empty(scratch):
    index, layout = scratch.project / ".git/index", find(str(scratch.project))
    whole = index.read_bytes()
    for length in range(0, 150, 7):
        index.write_bytes(whole[:length])
        assert tracked(layout) is None, length
    index.unlink()
    assert tracked(layout) == []
