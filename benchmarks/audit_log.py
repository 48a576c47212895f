"""How the cost of reading the audit log grows with its size. Run: python benchmarks/audit_log.py"""

import json
import os
import tempfile
import timeit
from collections.abc import Callable
from itertools import islice

from gatepost.guard.reports import report_on
from gatepost.store.audit import AuditLog, Entry
from gatepost.store.audit_reading import AuditReader

SMALL, LARGE = 10_000, 100_000


def filled(folder: str, entries: int) -> AuditLog:
    log = AuditLog(folder)
    os.makedirs(os.path.dirname(log.path))
    with open(log.path, "w", encoding="utf-8") as file:
        for number in range(entries):
            call, verdict = f"build {number}", "allow" if number % 10 else "deny"
            entry = Entry("2031-05-04T09:30:00Z", "/app", "one", "agent", "Bash", call, verdict, "harmless", "It runs.")
            print(json.dumps(entry.to_json()), file=file)
    return log


def latest(log: AuditLog, count: int | None) -> object:
    with AuditReader(log) as reader:
        return list(islice(reader.newest_first(), count))


READINGS: dict[str, Callable[[AuditLog], object]] = {
    "the latest 50": lambda log: latest(log, 50),
    "every entry": lambda log: latest(log, None),
    "a report on all of it": lambda log: report_on(log, "/app"),
}


def seconds(reading: Callable[[AuditLog], object], log: AuditLog) -> float:
    return min(timeit.repeat(lambda: reading(log), number=1, repeat=3))


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        small, large = filled(f"{folder}/small", SMALL), filled(f"{folder}/large", LARGE)
        for name, reading in READINGS.items():
            ratio = seconds(reading, large) / seconds(reading, small)
            print(f"{name}: {ratio:.1f} times the time for {LARGE // SMALL} times the log")


if __name__ == "__main__":
    main()
