"""The time that an operation may take, so that a hook answers before its host gives up."""

import time


class OutOfTimeError(Exception):
    """The budget is spent. It never leaves this package: callers are told through a result."""


class Budget:
    def __init__(self, seconds: float | None = None) -> None:
        self.is_limited = seconds is not None
        self._end = float("inf") if seconds is None else time.monotonic() + seconds

    def remaining(self) -> float:
        return max(0.0, self._end - time.monotonic())

    def check(self) -> None:
        if time.monotonic() >= self._end:
            raise OutOfTimeError
