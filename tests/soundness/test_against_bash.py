"""Every program that real bash starts, and every file that it changes, was predicted; or the script was opaque."""

import pytest

from gatepost.disk.view import DiskView
from gatepost.lowering.shell.walker import lower_script
from gatepost.model.effects import Opaque, Run
from tests.soundness import real_bash, scripts
from tests.soundness.effort import LONG, random_for
from tests.support.descriptions import CATALOG

COUNT = 20_000 if LONG else 200

FOUND_EARLIER = [
    "for x in a $y; do exit; done; { run; } <missing",
    "no >missing/f; run *",
    "run $((1/0)); cd sub\nrun",
    "{ cd sub 2>&1; run; } >&-",
    "pushd sub >&- || run",
    "run a $(none) b",
    "cd sub <<E\n$((1/0))\nE\nrun",
    "cd //; run $PWD",
    'export x=,{$(echo a b); run "$x"',
    "i=1; run >f$((i++))",
]


@pytest.fixture
def bash(tmp_path):
    return real_bash.RealBash(tmp_path)


@pytest.mark.parametrize("probe", scripts.PROBES, ids=range(len(scripts.PROBES)))
def test_what_a_probe_ran_is_predicted(probe, tmp_path):
    folder = str(tmp_path)
    effects = lower_script(probe["script"], folder, DiskView(folder, folder, {"PATH": "/usr/bin:/bin"}), CATALOG)
    runs = [effect.words for effect in effects if isinstance(effect, Run)]
    missed = [argv for argv in probe["bash_ran"] if not any(real_bash.matches(words, argv) for words in runs)]
    assert not missed or any(isinstance(effect, Opaque) for effect in effects)


@pytest.mark.parametrize("make", [scripts.generated, scripts.mutated_generated, scripts.mutated_probe])
def test_bash_does_nothing_that_was_not_predicted(bash, make):
    random = random_for(make.__name__)
    results = {script: bash.surprises(script) for script in (make(random) for _ in range(COUNT))}
    assert {script: surprises for script, surprises in results.items() if surprises} == {}
    assert sum(surprises is not None for surprises in results.values()) > len(results) // 5, "too few were understood"


@pytest.mark.parametrize("script", FOUND_EARLIER)
def test_hard_scripts_are_understood_and_predicted(bash, script):
    assert bash.surprises(script) == []


@pytest.mark.parametrize("actual", ["run b", "cd sub; run a", "x=1 run a", "run a > f"])
def test_the_comparison_notices_a_wrong_prediction(bash, monkeypatch, actual):
    monkeypatch.setattr(real_bash, "lower_script", lambda _, *rest: lower_script("run a", *rest))
    assert bash.surprises(actual)
