"""Reads what a Claude Code session has cost from its transcripts, since no hook is told of tokens."""

import json
import threading
import time
from collections.abc import Iterator, Mapping
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from gatepost.adapters import costs
from gatepost.guard.guard import Guard

_PATIENCE_SECONDS, _POLL_SECONDS = 1.0, 0.02
_END_OF_TURN = ""


class Transcripts:
    """A resumed session's earlier messages are not counted."""

    def __init__(self, guard: Guard) -> None:
        self._guard, self._since, self._lock = guard, datetime.now(UTC), threading.Lock()
        self._read_to: dict[Path, int] = {}
        self._paid: dict[str, float] = {}
        self._seen: set[str] = set()

    def report(self, payload: Mapping[str, Any]) -> None:
        """Spends what is new. Transcripts are written a moment late, so this waits for the message behind the event."""
        main, deadline = Path(payload["transcript_path"]), time.monotonic() + _PATIENCE_SECONDS
        awaited = payload.get("tool_use_id", _END_OF_TURN)
        with self._lock:
            while True:
                for path in (main, *main.with_suffix("").glob("subagents/**/*.jsonl")):
                    for message in self._new_messages(path):
                        self._spend(message, is_main=path == main)
                if awaited in self._seen or time.monotonic() > deadline:
                    self._seen.discard(awaited)
                    return
                time.sleep(_POLL_SECONDS)

    def _spend(self, message: Mapping[str, Any], *, is_main: bool) -> None:
        """A message has a line for each of its blocks, and each has its usage so far."""
        self._seen.update(block["id"] for block in message["content"] if block["type"] == "tool_use")
        if is_main and message.get("stop_reason") not in (None, "tool_use"):
            self._seen.add(_END_OF_TURN)
        cost, paid = _cost_of(message), self._paid.get(message["id"], 0.0)
        if cost > paid:
            self._guard.spend(cost - paid)
            self._paid[message["id"]] = cost

    def _new_messages(self, path: Path) -> Iterator[Mapping[str, Any]]:
        if not path.is_file():
            return
        with path.open("rb") as file:
            file.seek(self._read_to.get(path, 0))
            lines = [line for line in file if line.endswith(b"\n")]
        self._read_to[path] = self._read_to.get(path, 0) + sum(map(len, lines))
        for entry in (json.loads(line) for line in lines if b'"usage"' in line):
            if entry.get("type") == "assistant" and datetime.fromisoformat(entry["timestamp"]) >= self._since:
                yield entry["message"]


def _cost_of(message: Mapping[str, Any]) -> float:
    kinds = ("input", "output", "cache_read_input", "cache_creation_input")
    fresh, output, read, written = (message["usage"].get(f"{kind}_tokens") or 0 for kind in kinds)
    tokens = costs.Tokens(fresh + read + written, output, read, written)
    return costs.price(tokens, message["model"], "anthropic") if any(tokens) else 0.0
