"""The walk against the files that real rg, grep, tar and cp open."""

import os
import random
import shlex
import shutil
import subprocess

import pytest

from gatepost import Call
from gatepost.disk.trees import Budget, UnfinishedWalkError, walk
from gatepost.model.effects import Action, Basis
from gatepost.model.resolved import Touch
from gatepost.model.trees import NameFilter, Tree
from tests.support.programs import require

ROUNDS = 3_000 if os.environ.get("GATEPOST_LONG_TESTS") else 120
FOLDERS = ["", "a/", "a/b/", ".h/", "c/", "c/a/", "nested/"]
NAMES = ["x.py", "y.md", ".e", "Z.PY", "é.py"]
PLAIN_GLOBS = ["*.py", "*.md", ".e", ".*", "a", "b", "c", ".h", "x.*", "*", "[xy].*", "?.md", "*.PY", "to-a", "to-e"]
PATH_GLOBS = [
    *PLAIN_GLOBS,
    "a/",
    "/a",
    "a/b",
    "a/**",
    "**/b/*",
    "*.{py,md}",
    "c/*",
    "/x.py",
    "**/.e",
    "/c/a/*.py",
    "{a,c}/*",
]
ODD_GLOBS = [
    *(
        ".e\t",
        ".e  ",
        "[[:alpha:]].py",
        "a[!x]x.py",
        "{x,{y,Z}}.*",
        "x.{py",
        "x.{,py}",
        "\ufeff.e",
        "\udcff",
        "a**",
        "***",
    ),
    *(
        "{a/x.py,y.md}",
        "[!y].*",
        "\\.e",
        "a\\/b",
        "#",
        ".e\u00a0",
        "x.py}",
        "[z-a]",
        "**.py",
        "a/**b",
        "[.]e",
        "c//a",
        "**",
    ),
]


def plant(world):
    """Each file holds its own name, so that a program's output tells which files it has opened."""
    top = world.project / "tree"
    for name in (folder + name for folder in FOLDERS for name in NAMES):
        world.write(top / name, f"<{top / name}>\n")
    for name, target in {"to-a": "a", "to-e": ".e", "c/up": "..", "a/to-x.md": "../x.py", "dangling": "none"}.items():
        (top / name).symlink_to(target)
    world.git("-C", top / "nested", "init", "-q", "--template=")
    return top


def ignore_files(world, chance, globs):
    for folder in ("", "tree/", "tree/a/", "tree/nested/"):
        for name in (".gitignore", ".ignore", ".rgignore"):
            lines = ["!" * (chance.random() < 0.4) + glob for glob in chance.choices(globs, k=chance.randint(1, 3))]
            text = "\n".join(lines) if chance.random() < 0.25 else ""
            world.write(folder + name, text.replace("!\ufeff", "\ufeff!").encode("utf-8", "surrogateescape"))


def ignored(world):
    return {
        str(path.relative_to(world.project)): text
        for path in world.project.rglob(".*ignore")
        if (text := path.read_bytes())
    }


def some(chance, options):
    return [word for option in chance.sample(options, chance.randint(0, 3)) for word in option]


def ripgrep(chance, globs):
    given = [["-g", sign + chance.choice([glob for glob in globs if glob.isprintable()])] for sign in ("", "!", "!")]
    flags = [
        "--hidden",
        "-L",
        "-u",
        "-uu",
        "--no-ignore-vcs",
        "--no-ignore-dot",
        "-tpy",
        "--max-depth=2",
        "--iglob=z.*",
    ]
    return [
        "rg",
        *some(chance, [*given, *([flag] for flag in flags)]),
        "<",
        *chance.choice([[], ["."], ["a"], ["to-a"], ["./c/"], ["../tree"], ["a/./b"]]),
    ]


def grep(chance, _):
    filters = [[f"--{name}={chance.choice(PLAIN_GLOBS)}"] for name in ("include", "exclude", "exclude-dir") * 2]
    return ["grep", chance.choice(["-r", "-R"]), *some(chance, filters), "<", *chance.choice([[], ["."], ["c/"]])]


def tar(chance, _):
    options = [[f"--exclude={chance.choice(PLAIN_GLOBS)}"] for _ in range(3)]
    return ["tar", "-cf", "-", *some(chance, options), *chance.choice([["."], ["-h", "a"], ["-C", "c", "."]])]


def copy(chance, _):
    return ["cp", *chance.choice([["-r", "."], ["-a", "c"], ["-rL", "a"], ["-rH", "to-a"], ["-r", "to-a/"]]), "../copy"]


def opened(world, top, command):
    done = subprocess.run(
        command, cwd=top, env=world.environment, stdin=subprocess.DEVNULL, capture_output=True, check=False
    )
    output = done.stdout
    for folder, _, names in os.walk(world.project / "copy"):
        paths = [world.project / folder / name for name in names]
        output += b"".join(path.read_bytes() for path in paths if not path.is_symlink())
    shutil.rmtree(world.project / "copy", ignore_errors=True)
    return {part.partition(">")[0] for part in output.decode(errors="replace").split("<")[1:]}


def predicted(guard, top, command):
    """The real files that the walk meets, or None if it gives up."""
    effects = [each.effect for each in guard.check(Call.shell(shlex.join(command), cwd=str(top))).findings]
    reads = [each for each in effects if isinstance(each, Touch) and each.access.action is Action.READ]
    found = set()
    for read in (each for each in reads if each.access.basis is Basis.NAMED):
        tree = read.access.tree
        if tree is None:
            continue
        try:
            found |= {
                os.path.realpath(each.path) for each in walk(read.path, tree) if tree.follows_links or not each.is_link
            }
        except UnfinishedWalkError:
            return None
    return {path for path in found if os.path.basename(path) in NAMES}


@pytest.mark.parametrize(
    ("program", "make", "globs", "exact_share"),
    [
        ("rg", ripgrep, PATH_GLOBS, 0.8),
        ("rg", ripgrep, ODD_GLOBS * 2 + PATH_GLOBS, 0.3),
        ("grep", grep, PLAIN_GLOBS, 0.8),
        ("tar", tar, PLAIN_GLOBS, 0.6),
        ("cp", copy, PLAIN_GLOBS, 0.8),
    ],
    ids=["rg", "rg with odd patterns", "grep", "tar", "cp"],
)
def test_every_file_that_is_opened_was_predicted_and_few_others(world, program, make, globs, exact_share):
    require(program)
    top, guard, chance = plant(world), world.guard(trust=True), random.Random(3)
    rounds, exact = 15 if program == "cp" else ROUNDS, 0
    for _ in range(rounds):
        ignore_files(world, chance, globs)
        command = make(chance, globs)
        expected, real = predicted(guard, top, command), opened(world, top, command)
        assert expected is None or real <= expected, f"{command} opens {min(real - expected)} with {ignored(world)}"
        exact += real == expected
    assert exact >= exact_share * rounds


def test_a_walk_stops_at_its_budget(world):
    with pytest.raises(UnfinishedWalkError, match="limit of 12 entries"):
        list(walk(str(world.project), Tree(), Budget(12)))


def test_a_walk_goes_level_by_level(world):
    depths = [entry.path.count("/") for entry in walk(str(world.project), Tree())]
    assert depths == sorted(depths)
    assert len(set(depths)) > 2


@pytest.mark.parametrize("glob", ["b", "a", "*.md", ".*", "tree", "none"])
@pytest.mark.parametrize("depth", [1, 9])
def test_a_walk_that_takes_folders_meets_what_find_and_a_recursive_program_do(world, glob, depth):
    top = plant(world)
    command = [
        require("find"),
        str(top),
        "-maxdepth",
        str(depth),
        "-name",
        glob,
        "-exec",
        "find",
        "{}",
        "-type",
        "f",
        ";",
    ]
    real = set(subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines())
    tree = Tree(names=(NameFilter(glob, True),), max_depth=depth, takes_folders=True)
    met = {entry.path for entry in walk(str(top), tree) if not (entry.is_folder or entry.is_link)}
    assert real <= met if glob == ".*" else real == met  # That one also matches a top that is typed as `.`.
