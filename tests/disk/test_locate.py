"""Links, roots and ignore files, on a real disk; and the paths of macOS and Windows, as text."""

import pytest

from gatepost import Call
from gatepost.disk.aliases import Alias
from gatepost.disk.links import Links
from gatepost.disk.places import Places, places_of, temporary_folders
from gatepost.model.resolved import HOME, OUTSIDE, PROJECT, TOP


def test_a_trail_has_each_name_on_the_way_and_ends_where_the_kernel_does(trusted):
    project = trusted.project
    (project / "src/note").symlink_to("../notes.txt")
    assert Links().trail(f"{project}/src/note") == [f"{project}/{name}" for name in ("src/note", "notes.txt", ".env")]
    assert Links().trail(f"{project}/src/note", follow_last=False) == [f"{project}/src/note"]
    for name in ("outside/../x", "outside/new/file", "src/./../outside/", "missing/../outside"):
        assert Links().trail(f"{project}/{name}")[-1] == str((project / name).resolve())


def test_links_that_lead_in_a_circle_get_an_answer(trusted):
    (trusted.project / "a").symlink_to("b")
    (trusted.project / "b").symlink_to("a")
    assert trusted.verdict("cat a; grep -R x a", rules={"deny": ["Read(./b)"]}) == "deny"


def test_a_dangling_link_is_judged_by_where_a_write_would_land(trusted):
    (trusted.project / "new").symlink_to(trusted.base / "elsewhere/new")
    assert trusted.check(Call.write("new")).code == "outside_write"


def test_a_project_opened_through_a_link_is_the_same_project(trusted):
    link = trusted.base / "link"
    link.symlink_to(trusted.project)
    guard = trusted.guard(link, mode="accept-edits", rules={"deny": ["Read(docs/**)", f"Edit({link}/tests/**)"]})
    calls = [
        Call.write(f"{link}/a"),
        Call.shell("ls", cwd=str(link)),
        Call.read(f"{link}/docs/guide.md"),
        Call.write("tests/a"),
    ]
    assert [guard.check(call).verdict for call in calls] == ["allow", "allow", "deny", "deny"]


def test_a_deny_on_a_link_means_what_it_leads_to(trusted):
    (trusted.project / "vault").symlink_to("docs")
    for call in ("cat docs/guide.md", "grep -r --include=*.md a ."):
        assert trusted.verdict(call, rules={"deny": ["Read(vault/**)"]}) == "deny"
    assert trusted.verdict("cat README.md", rules={"deny": ["Read(vault/**)"]}) == "allow"


def test_a_deny_on_a_folder_does_not_mean_all_that_is_linked_from_it(trusted):
    (trusted.project / "build/ours").symlink_to("../src")
    verdicts = [
        trusted.verdict(f"cat {path}/app.py", rules={"deny": ["Read(build/**)"]}) for path in ("src", "build/ours")
    ]
    assert verdicts == ["allow", "deny"]


def test_the_file_behind_a_linked_dotenv_is_a_secret(world):
    world.trust().write("config/local.conf", "")
    assert world.verdict("grep -r a config") == "allow"
    (world.project / ".env").symlink_to("config/local.conf")
    assert [world.verdict(call) for call in ("cat config/local.conf", "grep -r a config")] == ["deny", "ask"]


def test_a_linked_worktree_is_inside_and_under_the_same_rules(trusted):
    trusted.git("worktree", "add", "-q", "../topic")
    options = {"mode": "accept-edits", "rules": {"deny": ["Edit(docs/**)"]}}
    assert [trusted.verdict(Call.write(f"../topic/{name}"), **options) for name in ("src/a", "docs/a")] == [
        "allow",
        "deny",
    ]


def test_writing_in_another_trusted_project_or_making_a_worktree_elsewhere_is_confirm(trusted):
    trusted.trust(trusted.base / "elsewhere")
    for call in (Call.write("../elsewhere/a"), "git worktree add ../topic"):
        assert str(trusted.check(call).grade) == "confirm"


def test_the_temporary_folder_is_a_root_unless_it_holds_the_project(trusted):
    scratch = trusted.base / "scratch"
    for folder, verdict in ((scratch, "allow"), (trusted.base, "deny")):
        options = {"mode": "accept-edits", "environment": {"TMPDIR": str(folder)}}
        assert trusted.verdict(Call.write(f"{scratch}/a"), **options) == verdict
    assert places_of("/work/app", [], "/home/user", [], ["/tmp"]).is_in_root(Links().trail("/tmp/a")[-1])


def test_a_repository_cannot_make_just_any_folder_temporary():
    environment = {"TMPDIR": "/opt/data", "TMP": "/run/user/1"}
    assert temporary_folders(environment, only_usual=True) == ["/tmp", "/run/user/1"]


def test_an_ignore_file_hides_from_every_tool(trusted):
    trusted.write(".gatepostignore", "\ufeffdocs/\r\n*.py\r\n!util.py\r\n")
    for call in (Call.read("docs/guide.md"), Call.write("DOCS/a"), "cat src/app.py", "ls docs", "grep -r a src"):
        assert trusted.check(call, mode="bypass").code == "hidden"
    assert trusted.verdict("cat src/util.py") == "allow"


def test_gitignore_hides_only_with_the_setting_and_never_reopens(trusted):
    trusted.write("src/.gatepostignore", "/app.py\n")
    trusted.write("src/.gitignore", "!app.py\n")
    trusted.write(".gatepostignore", "!build/\n")
    for hides, verdicts in ((False, ["allow", "deny"]), (True, ["deny", "deny"])):
        found = [
            trusted.verdict(f"cat {name}", rules={"gitignore_hides": hides}) for name in ("build/out.js", "src/app.py")
        ]
        assert found == verdicts


def test_on_macos_a_rule_on_tmp_means_private_tmp():
    places = Places("/Users/Me/App", ("/Users/Me/App",), "/Users/Me", (), (Alias("/private/tmp", "/tmp"),))
    assert places.anchored("/private/tmp/a") == [
        (OUTSIDE, "private", "tmp", "a"),
        (TOP, "private", "tmp", "a"),
        (TOP, "tmp", "a"),
    ]
    assert (TOP, "tmp", "a") not in places.anchored("/private/tmp2/a")


@pytest.mark.parametrize(
    "spelling", ["{project}/DOCS/Guide.md", "{upper}/docs/guide.md", "/System/Volumes/Data{project}/docs/guide.md"]
)
def test_a_deny_holds_under_the_names_that_macos_takes_for_the_same_file(trusted, spelling):
    path = spelling.format(project=trusted.project, upper=str(trusted.project).upper())
    assert trusted.check(Call.read(path), mode="bypass", rules={"deny": ["Read(./docs/**)"]}).code == "deny_rule"


def test_windows_places():
    places = Places("C:/Users/Me/App", ("C:/Users/Me/App",), "C:/Users/Me", ("C:/Users/Me/App",))
    names = ("C:", "Users", "Me", "App", "a")
    assert places.anchored("C:/Users/Me/App/a") == [(PROJECT, "a"), (TOP, *names), (HOME, "App", "a")]
    assert places.folded().anchored("c:/users/me/app/.env")[0] == (PROJECT, ".env")
    assert not places.is_in_root("D:/Users/Me/App/a")
