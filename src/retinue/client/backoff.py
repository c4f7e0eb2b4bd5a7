"""Waits that double."""

import random


class Backoff:
    def __init__(self, first: float, longest: float, jitter: tuple[float, float]) -> None:
        """Each wait is multiplied by a random number within `jitter`."""
        self._first = self._wait = first
        self._longest = longest
        self._jitter = jitter

    def reset(self) -> None:
        self._wait = self._first

    def next(self) -> float:
        seconds = self._wait * random.uniform(*self._jitter)
        self._wait = min(self._wait * 2, self._longest)
        return seconds
