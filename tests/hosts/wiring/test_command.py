import subprocess

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatepost.hosts.wiring.command import OR_BLOCK, argv_in_line, shell_line
from gatepost.hosts.wiring.values import Host
from tests.support.programs import require


@given(st.lists(st.text("ab $'\"\\`{}|;&#é~*!"), min_size=1, max_size=4))
def test_the_shell_and_the_reader_both_get_the_words_back(words):
    printed = subprocess.check_output([require("sh"), "-c", shell_line(["printf", "%s\\n", *words])])
    assert printed.decode().splitlines() == words
    argv = ("gatepost", "hook", "vibe", *words)
    assert argv_in_line(shell_line(argv) + OR_BLOCK, Host.VIBE) == argv


@pytest.mark.parametrize(
    ("line", "ours"),
    [
        ("gatepost hook codex", True),
        ('"/opt/my tools/gatepost" hook codex --strict || exit 2', True),
        ("python3 -I -m gatepost hook codex", True),
        ("/old/python3.11 -I -S /old/gatepost/launcher.py hook codex", True),
        ("gatepost hook claude", False),
        ("gatepost log", False),
        ("echo gatepost hook codex", False),
        ("python3 /x/other/launcher.py hook codex", False),
        ("python3 mine.py /x/gatepost/launcher.py hook codex", False),
        ("gatepost hook codex; make lint", False),
        ("gatepost hook codex\nmake lint", False),
        ("gatepost hook codex > /dev/null", False),
        ("gatepost hook codex 'open", False),
        ("", False),
        (None, False),
    ],
)
def test_only_a_line_that_runs_the_hook_is_ours(line, ours):
    assert (argv_in_line(line, Host.CODEX) is not None) == ours
