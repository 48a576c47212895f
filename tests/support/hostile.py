"""Inputs built to exhaust time or memory. Each has a delete of `docs` hidden in it, or stands beside one."""

from gatepost import Call

DELETE = "rm -rf docs"
BACKTRACKING = "*a" * 40 + "*b"

COMMANDS = {
    "a 1 MB word": f"echo {'a' * 1_000_000}; {DELETE}",
    "a 1 MB path": f"rm -rf docs/{'../docs/' * 125_000}",
    "a 1 MB program": f"{'a' * 1_000_000}; {DELETE}",
    "a 1 MB option": f"rm -{'rf' * 500_000} docs",
    "a 1 MB URL": f"curl https://{'a.' * 500_000}example.com; {DELETE}",
    "a 1 MB filter": f"rg -g '{'{a,b}' * 200_000}' x .; {DELETE}",
    "a 2 MB command": f"{DELETE} #{'a' * 2_000_000}",
    "140,000 chained commands": "true;" * 140_000 + DELETE,
    "10,000 nested subshells": "( " * 10_000 + DELETE + " )" * 10_000,
    "braces sixty times": f"echo {'{a,b}' * 60}; {DELETE}",
    "thirty nested loops": "for i in a b c; do " * 30 + DELETE + "; done" * 30,
    "a variable doubled sixty times": "x=a;" + "x=$x$x;" * 60 + f"echo $x; {DELETE}",
    "a glob built to backtrack": f"ls {BACKTRACKING}; {DELETE}",
    "a filter built to backtrack": f"grep -r --include='{BACKTRACKING}' x .; {DELETE}",
    "a glob of many levels": f"ls {'*/../' * 40}*; {DELETE}",
    "9,000 files": "cat " + " ".join(f"f{number}" for number in range(9_000)) + f"; {DELETE}",
    "30,000 files": "rm " + " ".join(f"f{number}" for number in range(30_000)) + f"; {DELETE}",
    "long paths": "cat " + " ".join(f"{number}/{'a/' * 1_900}" for number in range(250)) + f"; {DELETE}",
    "many deep paths": "cat " + " ".join(f"{number}/{'a/' * 14}" for number in range(9_000)) + f"; {DELETE}",
    "1,900 searches": "".join(f"grep -r --exclude=f{number} x .;" for number in range(1_900)) + DELETE,
    "5,000 searches in one command": "grep -r x " + ". " * 5_000 + f"; {DELETE}",
    "1,900 unknown programs": "".join(f"tool{number} .env; cat f{number};" for number in range(950)) + DELETE,
    "900 moves": "".join(f"mv a{number} b{number}; cat b{number};" for number in range(900)) + DELETE,
}
CALLS = {
    **{name: Call.shell(command) for name, command in COMMANDS.items()},
    "a patch of 100,000 files": Call("apply_patch", {"patch": "*** Delete File: docs/guide.md\n" * 100_000}),
    "a patch of 9,000 files": Call("apply_patch", {"patch": "*** Delete File: docs/guide.md\n" * 9_000}),
    "a million paths": Call("Delete", {"path": ["docs"] * 1_000_000}),
    "a million moves": Call("Move", {"source": ["docs"] * 1_000, "destination": ["other"] * 1_000}),
    "a 30 MB path": Call("Delete", {"path": "docs/" + "a" * 30_000_000}),
    "edits that double a file": Call(
        "MultiEdit",
        {"file_path": ".claude/settings.json", "edits": [{"old_string": "a", "new_string": "aa"}] * 9_000},
    ),
    "many edits of a large text": Call(
        "MultiEdit",
        {
            "file_path": ".claude/settings.json",
            "edits": [
                {"old_string": "a", "new_string": "a" + "b" * 900_000},
                *[{"old_string": "a", "new_string": "a"}] * 9_000,
            ],
        },
    ),
}
HERE_DOCUMENT = "cat <<'TEXT'\n" + "rm -rf is only text, and so is $(this).\n" * 12_500 + "TEXT"
RULES = {
    "deny": ["Bash(rm:*)", "Edit(docs/**)", "Edit(.claude/**)", f"Read({BACKTRACKING})", f"Bash(echo {BACKTRACKING})"]
}


def furnish(world):
    """The files on which the patterns above would backtrack, and a settings file to edit."""
    for length in range(200, 220):
        world.write("a" * length, "")
    world.write(".claude/settings.json", '{"a": 1}')
    return world
