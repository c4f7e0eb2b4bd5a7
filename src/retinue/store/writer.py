"""The one thread that writes. Whatever queues up during a commit shares the next one.

A lone task has nothing to share a commit with, and waking two threads for each costs a sixth of its CPU. So while the
disk is quick and the database free, its commits are made on the spot.
"""

import asyncio
import threading
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import cycle
from queue import Empty, SimpleQueue
from typing import Any, TypeVar

from sqlalchemy.engine.interfaces import DBAPICursor

from retinue.core.errors import Closed
from retinue.store.database import AnswerLost, ChangeListener, Database, DatabaseUnavailable
from retinue.store.rows import SharedWrite

T = TypeVar("T")
_LOOK_SECONDS = 0.1
_LARGEST_GROUP = 256
_QUICK_SECONDS = 0.005
_MOST_IN_A_ROW = 8
"""Of commits that don't yield, or a run of refused calls would hold up timeouts and the program's other work."""


@dataclass(slots=True)
class _Job:
    write: Callable[[DBAPICursor], Any]
    future: "asyncio.Future[Any]"
    session: str | None
    topic: str | None
    shared: Sequence[SharedWrite]
    scrub: bool
    failures: int = 0
    result: Any = None
    error: Exception | None = None


class Writer:
    """Commits the queued writes in groups, so that many sessions share one sync to disk."""

    def __init__(self, database: Database, listener: ChangeListener, loop: asyncio.AbstractEventLoop) -> None:
        self.is_alone: Callable[[], bool] = lambda: False
        """Whether nothing else of ours would be held up by a commit on the event loop."""
        self.is_watched: Callable[[], bool] = lambda: True
        """Whether anything would act on another process's commit. Call `wake` when that becomes so."""
        self._awake = threading.Event()
        self._database = database
        self._listener = listener
        self._loop = loop
        self._connection = database.connection()
        self._connection.changed_by_others()
        self._jobs: SimpleQueue[_Job | None] = SimpleQueue()
        self.is_closed = False
        self._turn = threading.Lock()
        self.in_flight = 0
        self._was_quick = False
        self._yields = cycle([*[False] * _MOST_IN_A_ROW, True])
        self._thread = threading.Thread(target=self._work, name="retinue-writer", daemon=True)
        self._thread.start()

    def submit(
        self,
        write: Callable[[DBAPICursor], T],
        *,
        session: str | None = None,
        topic: str | None = None,
        shared: Sequence[SharedWrite] = (),
        scrub: bool = False,
        at_once: bool = False,
    ) -> "asyncio.Future[T]":
        """Run `write` in a transaction; the future is done once that is on disk. `write` may be tried again.

        A write keeps to the rows of one `session`, or else has the database to itself among such writes. Unless it
        returns False, the writes in `shared`, which it may fill, are made too.
        With `at_once`, the future may be done already, so awaiting it need not yield.
        """
        if self.is_closed:
            raise Closed
        future: asyncio.Future[T] = self._loop.create_future()
        job = _Job(write, future, session, topic, shared, scrub)
        may_be_here = self.in_flight == 0 and self._was_quick and not scrub and self.is_alone()
        self.in_flight += 1
        if not (may_be_here and self._commit_here(job)):
            self._jobs.put(job)
            self.wake()
        elif at_once and not next(self._yields):
            self._deliver([job])
        else:
            self._loop.call_soon(self._deliver, [job])
        return future

    def wake(self) -> None:
        if not self._awake.is_set():
            self._awake.set()

    def _commit_here(self, job: _Job) -> bool:
        """Commit on the calling thread. Return False, and change nothing, if that would wait for a lock."""
        if not self._turn.acquire(blocking=False):
            return False
        try:
            has_begun = self._commit([job], is_patient=False)
        finally:
            self._turn.release()
        job.error = job.error if has_begun else None
        return has_begun

    def close(self) -> None:
        """Finish what is queued. This blocks."""
        self.is_closed = True
        self._jobs.put(None)
        self.wake()
        self._thread.join()
        self._connection.close()

    def _work(self) -> None:
        next_look = 0.0
        while (group := self._take_group()) is not None:
            if group:
                with self._turn:
                    self._commit(group)
                self._call_on_loop(self._deliver, group)
            if not group or time.monotonic() >= next_look:
                next_look = time.monotonic() + _LOOK_SECONDS
                with self._turn, suppress(Exception):  # a broken database shows at the next write
                    if self._connection.changed_by_others():
                        self._call_on_loop(self._listener.on_change, None)
                    if self._connection.has_traces:
                        self._connection.scrub()

    def _take_group(self) -> list[_Job] | None:
        """Wait for the next group of writes. It is None once closed, and empty when idle."""
        try:
            job = self._jobs.get(timeout=_LOOK_SECONDS)
        except Empty:
            self._awake.clear()  # before looking, so that no `wake` is missed
            if self._jobs.empty() and not (self.is_watched() or self._connection.has_traces):
                self._awake.wait()
            return []
        group = []
        while job is not None:
            group.append(job)
            if self._jobs.empty() or len(group) == _LARGEST_GROUP:
                return group
            job = self._jobs.get()
        self._jobs.put(None)
        return group or None

    def _commit(self, group: list[_Job], *, is_patient: bool = True) -> bool:
        """Commit a group of writes, and return whether its transaction began."""
        connection, began = self._connection, time.monotonic()
        begun, deletes = False, any(job.scrub for job in group)
        try:
            cursor = connection.begin(is_patient=is_patient, is_exclusive=any(job.session is None for job in group))
            begun = True
            _write_in_order(cursor, group)
            connection.commit({job.topic for job in group if job.topic and job.result is not False}, deletes=deletes)
        except BaseException as error:
            is_undone = connection.roll_back()
            if not isinstance(error, Exception):  # a Ctrl-C, which only the event loop's thread gets
                raise
            for job in group:
                # Alone, since one bad write must not fail the others.
                if begun and is_undone and (len(group) > 1 or self._make_room(job, error)):
                    self._commit([job])
                else:
                    job.error = self._database.explain(error)
                    if not is_undone and isinstance(job.error, DatabaseUnavailable):
                        job.error = AnswerLost(str(job.error))
            deletes = False
        self._was_quick = time.monotonic() - began < _QUICK_SECONDS
        if deletes:
            with suppress(Exception):  # the rows are gone, and it is tried again while their traces remain
                connection.scrub()
        return begun

    def _make_room(self, job: _Job, error: Exception) -> bool:
        job.failures += 1
        return self._connection.make_room(error, job.failures, to_delete=job.scrub)

    def _call_on_loop(self, callback: Callable[..., None], *arguments: Any) -> None:
        with suppress(RuntimeError):  # the program ended its loop without closing us
            self._loop.call_soon_threadsafe(callback, *arguments)

    def _deliver(self, group: list[_Job]) -> None:
        self.in_flight -= len(group)
        for job in group:
            if job.future.cancelled():
                continue
            if job.error is None:
                job.future.set_result(job.result)
            else:
                job.future.set_exception(job.error)


def _write_in_order(cursor: DBAPICursor, group: list[_Job]) -> None:
    """Every process locks rows in one order, so that no two deadlock, and the shared ones last."""
    shared: list[SharedWrite] = []
    for job in sorted(group, key=lambda job: job.session or ""):
        job.result = job.write(cursor)
        if job.result is not False:
            shared += job.shared
    for each in sorted(shared, key=lambda each: each.lock_order):
        each.write(cursor)
