import sys

import pytest

from gatepost.hosts.wiring.hosts import plan_install
from gatepost.hosts.wiring.machine import Machine, apply
from gatepost.hosts.wiring.values import Hook


class Scratch:
    """A home, a project and an administrator's folder, all under `root`."""

    def __init__(self, root):
        self.root, self.project = root, str(root / "project")
        self.machine = Machine(str(root / "home"), {}, str(root))
        self.write({"lib/gatepost/launcher.py": "", "project/.git/HEAD": ""})

    def hook(self, host, *flags, **options):
        launcher = str(self.root / "lib/gatepost/launcher.py")
        return Hook((sys.executable, "-I", "-S", launcher, "hook", str(host), *flags), **options)

    def install(self, host, *flags, **options):
        apply(plan_install(host, self.machine, self.hook(host, *flags, **options)))

    def write(self, files):
        for name, text in files.items():
            (self.root / name).parent.mkdir(parents=True, exist_ok=True)
            (self.root / name).write_bytes(text.replace("{root}", str(self.root)).encode())

    def text(self, name):
        return (self.root / name).read_bytes().decode()

    def arrange(self, case):
        """Carry out a case's `files`, `edit` and `environment`."""
        self.write(case.get("files", {}))
        if edit := case.get("edit"):
            assert edit["old"] in self.text(edit["file"])
            self.write({edit["file"]: self.text(edit["file"]).replace(edit["old"], edit["new"])})
        self.machine = self.machine._replace(environment=case.get("environment", {}))


@pytest.fixture
def scratch(tmp_path):
    return Scratch(tmp_path.resolve())
