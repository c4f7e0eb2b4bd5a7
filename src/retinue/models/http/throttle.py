"""Joining the tokens of a quick stream, so that its readers wake less often."""

import asyncio

from retinue.core.messages import DeltaSink

_SECONDS = 0.04
"""The least time between two deltas. At 25 a second, text still flows to the eye."""


class ThrottledSink:
    """A `DeltaSink` that passes a piece on at once, unless it has just passed one on. Close it to pass on the rest."""

    def __init__(self, sink: DeltaSink) -> None:
        self._sink = sink
        self._loop = asyncio.get_running_loop()
        self._text: list[str] = []
        self._reasoning: list[str] = []
        self._next_at = 0.0
        self._timer: asyncio.TimerHandle | None = None

    def text(self, piece: str, /) -> None:
        self._text.append(piece)
        self._schedule()

    def reasoning(self, piece: str, /) -> None:
        self._reasoning.append(piece)
        self._schedule()

    def close(self) -> None:
        if self._timer:
            self._timer.cancel()
            self._flush()

    def _schedule(self) -> None:
        if self._timer:
            return
        if self._loop.time() < self._next_at:
            self._timer = self._loop.call_at(self._next_at, self._flush)
        else:
            self._flush()

    def _flush(self) -> None:
        self._next_at, self._timer = self._loop.time() + _SECONDS, None
        for pieces, pass_on in ((self._reasoning, self._sink.reasoning), (self._text, self._sink.text)):
            if pieces:
                pass_on("".join(pieces))
                pieces.clear()
