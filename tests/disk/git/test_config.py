import random

import pytest

from gatepost.disk.git.config import parse, settings_in
from gatepost.model.errors import GatepostError

PIECES = [
    *["[core]", '[A "B\\"\\c"]', "[a.B]", '[a ""]', "\n", "\n", "\nKey = ", "\nk-1=", "\nflag\n", "k", "x y", "é"],
    *[" ", "\t", "\r\n", "\r", '"', '" # "', '""', "\\\n", "\\\r\n", "\\n", "\\\\", '\\"', "\\q", "#", ";", "=", "]"],
]


def test_generated_files_are_read_as_git_reads_them(scratch):
    chance = random.Random(1)
    file = scratch.folder / "config"
    valid = 0
    for _ in range(400):
        text = chance.choice(["", "\ufeff"]) + "[s]k=" + "".join(chance.choices(PIECES, k=chance.randint(1, 9)))
        file.write_bytes(text.encode())
        listed = scratch.git("config", "--file", file, "--list", "-z", check=False)
        if listed is None:
            with pytest.raises(GatepostError, match="not valid git config"):
                list(parse(str(file)))
            continue
        valid += 1
        entries = (entry.partition("\n") for entry in listed.split("\0")[:-1])
        assert list(parse(str(file))) == [(key, value if has else "true") for key, has, value in entries], text
    assert valid > 150


def test_includes_are_followed_in_place_whatever_their_condition(scratch):
    top = scratch.write("top", "[a]x=1\n[include]path=in/one\npath=missing\n[a]x=4\n")
    scratch.write("in/one", '[a]x=2\n[includeIf "onbranch:never"]path=~/two\n')
    scratch.write(scratch.home / "two", "[a]x=3\n")
    found = [(setting.value, setting.conditional) for setting in settings_in(str(top), str(scratch.home))]
    assert found == [("1", False), ("2", False), ("3", True), ("4", False)]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[include]path=top", "loop"),
        ("[include]path=~root/x", "not known"),
        ("#" * 2**21, "limit"),
        ("[a]b=\0", "Line 1"),
    ],
    ids=["loop", "other home", "huge", "nul"],
)
def test_config_that_cannot_be_followed_is_an_error(scratch, text, cause):
    with pytest.raises(GatepostError, match=cause):
        settings_in(str(scratch.write("top", text)), str(scratch.home))
