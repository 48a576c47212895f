import subprocess

import pytest

from gatepost.disk.view import DiskView
from tests.support.programs import require


def view_of(world, **environment):
    return DiskView(str(world.project), str(world.home), world.environment | environment)


@pytest.mark.parametrize(
    "pattern",
    [
        "*",
        ".e*",
        "*/",
        "*/*.py",
        "s*/[a-t]*",
        "[!s]*.md",
        "*/../R*",
        "outside/*",
        "no*/*",
        "?ocs/*",
        "*[[:upper:]]*",
        "*[",
        "**/*.md",
    ],
)
def test_a_glob_gives_what_bash_gives(trusted, pattern):
    trusted.write("open[", "")
    command = [require("bash"), "-O", "nullglob", "-c", f"printf '%s\\n' {pattern}"]
    done = subprocess.run(command, cwd=trusted.project, env={"LC_ALL": "C"}, capture_output=True, text=True, check=True)
    assert view_of(trusted).glob(pattern, str(trusted.project)) == done.stdout.split()


def test_a_glob_sees_the_files_that_the_call_will_have_made(world):
    project = str(world.project)
    assert view_of(world).glob("*/*.txt", project, also=[f"{project}/new/a.txt"]) == ["new/a.txt"]


def test_a_glob_past_its_budget_is_unknown(world):
    assert view_of(world).glob("*/../" * 12 + "*", str(world.project)) is None


def test_a_program_is_replaceable_where_the_agent_can_write(world):
    world.write("bin/cat", "").chmod(0o755)
    project = str(world.project)
    assert not view_of(world).is_replaceable("cat", project)
    assert view_of(world).is_replaceable("./cat", project)
    assert view_of(world, PATH="bin:/usr/bin:/bin").is_replaceable("cat", project)
