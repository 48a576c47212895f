"""The `stage` fixture: a test that takes it runs once for each host, or for those named by `only(...)`."""

import os
import tempfile
from pathlib import Path

import pytest

from tests.e2e.harness.drivers import DRIVERS
from tests.e2e.harness.stage import Stage


@pytest.fixture(params=DRIVERS)
def stage(request):
    host, folder = request.param, os.environ.get("GATEPOST_E2E_HOSTS")
    programs = Path(folder or "", "bin").absolute()
    if not folder or not (programs / host).exists():
        stop = pytest.fail if os.environ.get("CI") else pytest.skip
        stop(f"{host} is not installed for tests: run `.ci/hosts DIR` and set GATEPOST_E2E_HOSTS=DIR")
    # Not under /tmp, which Gatepost and Codex both treat as writable.
    with (
        tempfile.TemporaryDirectory(prefix="gatepost-e2e-", dir="/var/tmp") as scratch,
        Stage(host, programs, Path(scratch).resolve()) as stage,
    ):
        yield stage
