"""A node's lease on one session: Temporal gives the session to no other node while the heartbeats arrive."""

import asyncio
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from temporalio import activity
from temporalio.exceptions import TemporalError
from temporalio.service import RPCError, RPCStatusCode

_BEATS_A_LEASE = 4
_TRUSTED_SHARE = 2 / 3
"""Of a lease. The rest is for an action to get under way, and for clocks that differ."""


class Lease:
    """The lease of the current activity. Only a heartbeat that Temporal has answered renews it."""

    def __init__(self) -> None:
        info = activity.info()
        self.placed_at = info.started_time.timestamp()
        """By Temporal's clock."""
        self._seconds = (info.heartbeat_timeout or timedelta(seconds=10)).total_seconds()
        self._token = info.task_token
        age = max(time.time() - self.placed_at, 0)  # a frozen node gets its work late
        self._renewed_at = time.monotonic() - age, time.time() - age

    @property
    def is_held(self) -> bool:
        """Whether the session is sure to stay on this node a while longer."""
        return self._age() < self._seconds * _TRUSTED_SHARE

    def _age(self) -> float:
        """The seconds since its renewal. One clock stands still while the machine sleeps, and one can be set back."""
        steady, wall = self._renewed_at
        return max(time.monotonic() - steady, time.time() - wall)

    @contextmanager
    def renewing(self, on_return: Callable[[], None]) -> Iterator[None]:
        """Renew it during the block, from the event loop, so that a node whose loop is stuck loses its sessions too.

        `on_return` is called when it is held again after a gap.
        """
        beating = asyncio.create_task(self._send_heartbeats(on_return))
        try:
            yield
        finally:
            beating.cancel()

    async def _send_heartbeats(self, on_return: Callable[[], None]) -> None:
        pause = self._seconds / _BEATS_A_LEASE
        await asyncio.sleep(pause - self._age())
        handle = activity.client().get_async_activity_handle(task_token=self._token)
        sdk_told_at = time.monotonic() - pause
        while True:
            sent_at = time.monotonic(), time.time()
            if sent_at[0] - sdk_told_at > self._seconds * _TRUSTED_SHARE:
                sdk_told_at = sent_at[0]
                activity.heartbeat()  # this kind gets no answer, but the SDK ends an activity that goes without it
            try:
                await handle.heartbeat(rpc_timeout=timedelta(seconds=self._seconds / 2))
            except TemporalError as error:
                if not isinstance(error, RPCError) or error.status == RPCStatusCode.NOT_FOUND:
                    activity.heartbeat()  # Temporal has given up on the activity, so have the SDK cancel it
            else:
                was_held, self._renewed_at = self.is_held, sent_at
                if not was_held:
                    on_return()
            await asyncio.sleep(sent_at[0] + pause - time.monotonic())
