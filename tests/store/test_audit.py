import json
import os
from itertools import islice
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from gatepost import Call
from gatepost.store import audit_reading
from gatepost.store.audit import AuditLog
from gatepost.store.audit_reading import AuditReader
from tests.store.entries import entry
from tests.support.world import CANARY


def calls(entries):
    return [each.call for each in entries]


def test_the_log_is_for_its_owner_and_holds_no_content_or_secret(trusted):
    guard, token = trusted.guard(mode="accept-edits", rules={"checkpoints": False}), "ghp_" + "a1B2" * 9
    guard.authorize(Call.write("src/new.py", CANARY))
    guard.authorize(Call.shell(f"cat > src/new.py <<EOF\n{CANARY}\nEOF"))
    guard.authorize(Call.shell(f"deploy --with {token}"))
    log = AuditLog(str(trusted.state))
    text = Path(log.path).read_text()
    assert [each.verdict for each in log.entries()] == ["allow", "allow", "deny"]
    assert CANARY not in text
    assert token not in text
    assert (os.stat(log.path).st_mode & 0o777, os.stat(os.path.dirname(log.path)).st_mode & 0o777) == (0o600, 0o700)


def test_rotation_drops_only_the_oldest(tmp_path):
    log = AuditLog(str(tmp_path), rotate_at=1)
    for number in range(20):
        log.append(entry(call=str(number)))
    assert calls(log.entries()) == [str(number) for number in range(10, 20)]


@pytest.mark.parametrize(
    "damage",
    [
        b'{"version": 1, "time": "20',
        b"\0\0\xff\n",
        b"[]\n",
        b"7\n",
        b"[" * 100_000,
        json.dumps(entry(call=7).to_json()).encode(),
    ],
    ids=["cut", "binary", "list", "number", "deep", "wrong type"],
)
def test_a_damaged_line_costs_only_itself(tmp_path, damage):
    log = AuditLog(str(tmp_path))
    log.append(entry(call="before"))
    with open(log.path, "ab") as file:
        file.write(damage)
    log.append(entry(call="after"))
    with AuditReader(log) as reader:
        assert calls(reader.newest_first()) == ["after", "before"]


@given(texts=st.lists(st.text(max_size=300), max_size=8), block=st.integers(20, 900))
def test_reading_backwards_is_reading_forwards_reversed(tmp_path_factory, texts, block):
    log = AuditLog(str(tmp_path_factory.mktemp("log")), rotate_at=1500)
    for text in texts:
        log.append(entry(call=text))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(audit_reading, "_BLOCK", block)
        with AuditReader(log) as reader:
            assert calls(reader.newest_first()) == texts[::-1]


@pytest.mark.parametrize("earlier", [0, 1, 2])
def test_following_loses_and_repeats_nothing_across_rotations(tmp_path, earlier):
    log = AuditLog(str(tmp_path), rotate_at=1)
    for _ in range(earlier):
        log.append(entry(call="old"))
    with AuditReader(log) as reader:
        following = reader.follow()
        for batch in ("abcde", "f", "ghi"):
            for letter in batch:
                log.append(entry(call=letter))
            assert calls(islice(following, len(batch))) == list(batch)
        assert calls(reader.newest_first()) == ["old"] * earlier


def test_following_waits_for_the_rest_of_a_line(tmp_path):
    log, line = AuditLog(str(tmp_path)), json.dumps(entry(call="slow").to_json()) + "\n"
    log.append(entry())
    with open(log.path, "a", buffering=1) as file:
        print(line[:30], end="", file=file, flush=True)
        with AuditReader(log) as reader:
            file.write(line[30:])
            assert next(reader.follow()).call == "slow"
