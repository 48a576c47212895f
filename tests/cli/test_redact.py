import subprocess
import sys

from tests.support.world import CANARY

REDACT = [sys.executable, "-m", "gatepost", "redact"]


def redact(world, content):
    environment = world.environment | {"API_TOKEN": CANARY}
    return subprocess.run(REDACT, input=content, cwd=world.project, env=environment, capture_output=True, timeout=120)


def test_secrets_are_masked_and_every_other_byte_is_kept(world):
    world.user_policy("redact = ['corp-\\d+']")
    done = redact(world, b"\xef\xbb\xbfPASSWORD=hunter2\r\n\xff corp-12 " + CANARY.encode())
    assert (done.returncode, done.stdout) == (0, b"\xef\xbb\xbfPASSWORD=[REDACTED]\r\n\xff [REDACTED] [REDACTED]")


def test_a_line_comes_out_before_the_input_ends(world):
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "bufsize": 0}
    with subprocess.Popen(REDACT, cwd=world.project, env=world.environment, **pipes) as process:
        process.stdin.write(b"first\n")
        assert process.stdout.readline() == b"first\n"


def test_text_in_which_nothing_could_be_found_is_refused(world):
    done = redact(world, CANARY.encode("utf-16"))
    assert (done.returncode, done.stdout, b"UTF-16" in done.stderr) == (2, b"", True)


def test_an_invalid_pattern_is_named_and_nothing_is_shown(world):
    world.user_policy("redact = ['corp-(']")
    done = redact(world, b"corp-1")
    assert (done.returncode, done.stdout, b"corp-(" in done.stderr) == (2, b"", True)


def test_a_slow_pattern_is_a_failure(world):
    world.user_policy("redact = ['(a|aa)+$']")
    done = redact(world, b"a" * 200 + b"!")
    assert (done.returncode, b"aaa" in done.stdout, b"took too long" in done.stderr) == (2, False, True)
