"""Entries for the audit log."""

from gatepost.store.audit import Entry


def entry(**fields):
    return Entry("2031-05-04T09:30:00Z", "/app", "s1", "claude", "Bash", "ls", "allow", "harmless", "")._replace(
        **fields
    )
