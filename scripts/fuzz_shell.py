"""Fuzzes the shell reader and walker with atheris. Nothing is run. libFuzzer's options apply: `-max_total_time=300`."""

import json
import sys
import tempfile
from pathlib import Path

import atheris

with atheris.instrument_imports(include=["gatepost"]):
    from gatepost.disk.view import DiskView
    from gatepost.lowering.programs.catalog import Catalog
    from gatepost.lowering.shell.walker import lower_script
    from gatepost.model.effects import Opaque

PROBES = Path(__file__).parent.parent / "tests" / "soundness" / "probes.jsonl"
CATALOG = Catalog()


def check(data: bytes, folder: str) -> None:
    """Any text ends in effects that lie within it, and never in an error of Gatepost's own."""
    text = data.decode("utf-8", "surrogateescape")
    for effect in lower_script(text, folder, DiskView(folder, folder, {"PATH": "/usr/bin:/bin"}), CATALOG):
        assert 0 <= effect.span[0] <= effect.span[1] <= len(text), effect
        assert not (isinstance(effect, Opaque) and "inside Gatepost" in effect.why), effect


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as corpus, tempfile.TemporaryDirectory() as project:
        for number, line in enumerate(PROBES.read_text("utf-8").splitlines()):
            Path(corpus, str(number)).write_bytes(json.loads(line)["script"].encode())
        atheris.Setup([sys.argv[0], corpus, *sys.argv[1:]], lambda data: check(data, project))
        atheris.Fuzz()
