import posixpath

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatepost.model import paths


@given(st.lists(st.sampled_from(["a", ".", "..", "", ".b", "..."]), max_size=8))
def test_collapse_agrees_with_the_standard_library(names):
    path = "/top/" + "/".join(names)
    assert paths.collapse(path) == posixpath.normpath(path)


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("src\\a.py", "C:/work/src/a.py"),
        ("..\\a", "C:/work/../a"),
        ("c:\\work\\a", "C:/work/a"),
        ("D:/a", "D:/a"),
        ("C:a", "C:/work/a"),
        ("D:a", "D:/a"),
        ("\\\\?\\C:\\work\\.env", "C:/work/.env"),
        ("\\\\.\\c:\\work\\.env", "C:/work/.env"),
        ("/c/work/.env", "C:/work/.env"),
        ("/dev/null", "/dev/null"),
        ("\\\\server\\share\\a", "//server/share/a"),
    ],
)
def test_join_on_windows(path, expected):
    assert paths.join("C:/work", path) == expected


def test_elsewhere_drives_and_backslashes_are_plain_characters():
    assert [paths.join("/work", path) for path in ("C:\\a", "/c/a")] == ["/work/C:\\a", "/c/a"]


def test_the_top_of_a_disk_is_its_own_parent():
    assert [paths.parent(path) for path in ("/", "/a", "C:/", "C:/a")] == ["/", "/", "C:/", "C:/"]
    assert paths.collapse("C:/a/../../b") == "C:/b"


def test_inside_goes_by_whole_names():
    assert [paths.relative(path, "/a/b") for path in ("/a/b", "/a/b/c", "/a/bc", "/a")] == ["", "c", None, None]
    assert paths.relative("C:/a", "C:/") == "a"


@pytest.mark.parametrize(
    ("path", "expected"),
    [
        ("C:/Work/.ENV", "c:/work/.env"),
        ("C:/work./.env. .", "c:/work/.env"),
        ("C:/work /.env::$DATA", "c:/work/.env"),
        ("C:/work::$INDEX_ALLOCATION/a:stream", "c:/work/a"),
        ("/Users/CAFE\u0301", "/users/café"),
        ("/a/.\u017fsh", "/a/.ssh"),
        ("/a/../b", "/a/../b"),
    ],
)
def test_fold_gives_one_name_to_each_file_of_macos_and_windows(path, expected):
    assert paths.fold(path) == expected
