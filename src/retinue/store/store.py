"""The store: appends on the writer's thread, reads on another."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, Concatenate, ParamSpec, TypeVar, cast

from msgspec.structs import replace
from sqlalchemy import ClauseElement, Connection, Dialect, Row, Select, Table
from sqlalchemy.engine.interfaces import DBAPICursor

from retinue.core.events import StoredEvent
from retinue.core.ids import now
from retinue.core.json_text import JsonObject, to_stored
from retinue.core.usage import Usage
from retinue.store import audit_rows
from retinue.store.copied_history import condensed
from retinue.store.database import OTHER, SETTINGS, ChangeListener, Database
from retinue.store.owners import UNPLACED
from retinue.store.placements import Claim
from retinue.store.reader_threads import ReaderThreads
from retinue.store.rows import (
    AnyWrite,
    Charge,
    SharedWrite,
    Write,
    file_ids_in,
    follow_up,
    is_served,
    label,
    searchable,
    writes_for,
)
from retinue.store.schema import jobs
from retinue.store.search_index.writes import Addition, Removal
from retinue.store.shared_values import SharedValue, release
from retinue.store.statements import Statements
from retinue.store.writer import Writer

T = TypeVar("T")
P = ParamSpec("P")


class Store:
    """The only way into the database. Writes go through one thread, in groups, and reads through a pool."""

    def __init__(
        self, database: Database, owner: str, loop: asyncio.AbstractEventLoop, listener: ChangeListener | None = None
    ) -> None:
        """Connect, on behalf of the process called `owner`. This blocks."""
        self.database = database
        self.listener = listener or ChangeListener()
        self.places_tasks = False
        """In a cluster, a task that a server begins has no owner until it is placed."""
        self.appends = 0
        """How many this process has made."""
        self._owner = owner
        self._sql = Statements.of(database.engine.dialect)
        self._readers = ReaderThreads(database, loop)
        self._writer = Writer(database, self.listener, loop)

    def close(self) -> None:
        """Finish what is queued. This blocks."""
        self._readers.close()
        self._writer.close()

    def refuse_writes(self) -> None:
        """Queue no more. Call it on the event loop, before `close` is called on another thread."""
        self._writer.is_closed = True

    def writes_in_flight(self) -> int:
        return self._writer.in_flight

    def commit_inline(self, when: Callable[[], bool]) -> None:
        self._writer.is_alone = when

    def poll_only(self, when: Callable[[], bool]) -> None:
        """Poll for other processes' commits only while `when()` is true. Call `wake` when it becomes true."""
        self._writer.is_watched = when

    def wake(self) -> None:
        self._writer.wake()

    async def read(self, query: Callable[Concatenate[Connection, P], T], *args: P.args, **kwargs: P.kwargs) -> T:
        """Run one of `queries` against a consistent view."""
        return await self._readers.submit(partial(cast(Callable[..., T], query), *args, **kwargs))

    async def rows(self, query: Select[*tuple[Any, ...]]) -> Sequence[Row[*tuple[Any, ...]]]:
        return await self.read(lambda connection: connection.execute(query).all())

    async def row(self, query: Select[*tuple[Any, ...]]) -> Row[*tuple[Any, ...]] | None:
        return next(iter(await self.rows(query.limit(1))), None)

    def append(
        self,
        root_id: str,
        events: Sequence[StoredEvent],
        *,
        payer: str | None = None,
        key: str | None = None,
        to_follow_up: Sequence[StoredEvent] = (),
        only_if: Callable[[], bool] | None = None,
    ) -> "asyncio.Future[bool]":
        """Commit events that are numbered on from the log's end. False, and no change, if that end has moved.

        The same if `only_if` is false when the write's turn comes. It is called on the writer's thread.
        """
        self.appends += 1
        span = {"session": root_id, "seen": events[0].seq - 1, "last_seq": events[-1].seq}
        receipt = [] if key is None else [(self._sql.add_receipt, {"root_id": root_id, "key": key})]
        writes = self._writes_for(root_id, events, payer)
        writes += [follow_up(self._sql, root_id, event) for event in to_follow_up]
        if payer is not None:  # a server's session
            decisions = (event for event in events if type(event) in audit_rows.DECISIONS)
            writes += [(self._sql.add_audit_entry, audit_rows.of_decision(root_id, payer, each)) for each in decisions]
        advance = self._sql.advance_log, span
        return self._write(root_id, advance, *writes, *receipt, topic=root_id, at_once=True, only_if=only_if)

    async def ends_at(self, root_id: str, seq: int) -> bool:
        """Whether a log ends at `seq`. Unlike a read, this waits for an append that is still under way."""
        return await self._write(root_id, (self._sql.advance_log, {"session": root_id, "seen": seq, "last_seq": seq}))

    async def add_session(
        self,
        session_id: str,
        agent: str,
        setup: JsonObject,
        title: str | None,
        history: Sequence[StoredEvent] = (),
        *,
        user: str | None = None,
        origin: str | None = None,
        time: float | None = None,
        completion: JsonObject | None = None,
        notes_of: str | None = None,
        branched_from: str | None = None,
        branched_at: str | None = None,
    ) -> bool:
        """Add a session. Return False if there is one with this id, or with this `completion`'s key and try.

        What `history` cost is charged to nobody.
        """
        time = time or now().timestamp()
        row = {
            "id": session_id,
            "agent": label(agent),
            "setup": to_stored(setup),
            "title": title and label(title),
            "preview": None,
            "last_seq": len(history),
            "created_at": time,
            "updated_at": time,
            "user_name": user,
            "origin": origin,
            "cleared_seq": 0,
            "notes_of": notes_of,
            "branched_from": branched_from,
            "branched_at": branched_at,
        }
        touch = (self._sql.touch_session, {"session": session_id, "updated_at": time, "start": None})
        copied = [*condensed(self._sql, self._writes_for(session_id, history, None)), touch] if history else []
        copied += [(self._sql.attach, {"root_id": session_id, "file_id": each}) for each in file_ids_in(history)]
        titled = [self._title_text(session_id, title)] if title else []
        asked = [(self._sql.add_completion, {"root_id": session_id, **completion})] if completion else []
        return await self._write(session_id, *asked, (self._sql.add_session, row), *copied, *titled)

    async def mark_answered(self, session_id: str, answer_digest: str) -> None:
        """Record the digest of the answer, for a session that was added with a `completion`."""
        await self._write(session_id, (self._sql.mark_answered, {"root": session_id, "answer_digest": answer_digest}))

    async def set_up(self, session_id: str, agent: str, setup: JsonObject) -> bool:
        row = {"session": session_id, "agent": label(agent), "setup": to_stored(setup)}
        return await self._write(session_id, (self._sql.set_up_session, row), topic=SETTINGS)

    async def rename(self, session_id: str, title: str, *, made_from: str | None = None) -> bool:
        """Set a session's title. One that is `made_from` a task, and not given by a person, replaces no other."""
        statement = self._sql.name_session if made_from else self._sql.rename_session
        row = {"session": session_id, "title": label(title), "title_source": made_from}
        return await self._write(session_id, (statement, row), self._title_text(session_id, title))

    def _title_text(self, session_id: str, title: str) -> Write:
        return self._sql.set_text, {"root_id": session_id, "seq": 0, "text": searchable(title)}

    async def charge(self, user: str, model: str, usage: Usage, cost: float | None) -> None:
        """Add to a user's spending the usage of a reply that is in no log."""
        charge = Charge.of(self._sql, user, now().date(), model, replace(usage, cost=cost))
        await self._writer.submit(lambda cursor: None, session="", shared=[charge])

    def insert(self, table: Table) -> Any:
        """Build an insert for `change` that can say what to do on a conflict."""
        return self._sql.insert(table)

    async def change(self, *statements: ClauseElement, scrub: bool = False, topic: str | None = SETTINGS) -> list[int]:
        """Run statements in one transaction, and return how many rows each changed. For all but the log.

        With no `topic`, other processes are not told, and keep what they have cached.
        """
        options = {"render_postcompile": True}
        compiled = [statement.compile(dialect=self._sql.dialect, compile_kwargs=options) for statement in statements]
        writes = [(str(statement), statement.params or {}) for statement in compiled]

        def write(cursor: DBAPICursor) -> list[int]:
            counts = []
            for statement, parameters in writes:
                cursor.execute(statement, parameters)
                counts.append(cursor.rowcount)
            return counts

        return await self._writer.submit(write, topic=topic, scrub=scrub)

    def transact(
        self,
        work: Callable[[DBAPICursor], T],
        *,
        only: str | None = None,
        topic: str | None = OTHER,
        scrub: bool = False,
    ) -> "asyncio.Future[T]":
        """Read and write in one transaction, on the writer's thread. `work` may be tried again.

        Such transactions take turns in all processes, except one that keeps to the rows of the thing named by `only`.
        """
        return self._writer.submit(work, session=only, topic=topic, scrub=scrub)

    async def try_transaction(self, work: Callable[[DBAPICursor], T]) -> T:
        """Run `work` as `transact` does. If it raises, only its own changes are undone, and its error is raised."""

        def guarded(cursor: DBAPICursor) -> tuple[T] | Exception:
            outcome: tuple[T] | Exception
            cursor.execute("SAVEPOINT work")
            try:
                outcome = (work(cursor),)
            except self.dialect.loaded_dbapi.Error:
                raise
            except Exception as error:
                cursor.execute("ROLLBACK TO SAVEPOINT work")  # others share this commit
                outcome = error
            cursor.execute("RELEASE SAVEPOINT work")
            return outcome

        if isinstance(outcome := await self.transact(guarded), Exception):
            raise outcome
        return outcome[0]

    async def is_turn(self, job: str, seconds: float) -> bool:
        """True for one caller in each period, among all the processes that share the database."""
        time = now().timestamp()
        row = self.insert(jobs).values(name=job, done_at=time)
        is_due = ~jobs.c.done_at.between(time - seconds * 0.9, time + seconds)  # a timer is never quite on time
        taking = row.on_conflict_do_update(index_elements=[jobs.c.name], set_={"done_at": time}, where=is_due)
        return await self.change(taking, topic=None) == [1]

    @property
    def dialect(self) -> Dialect:
        return self._sql.dialect

    async def release_tasks(self, root_id: str | None = None) -> None:
        """Give up this process's unfinished tasks, so that the next owner knows there was no crash."""
        statement = self._sql.release_tasks if root_id is None else self._sql.release_session
        await self._write(root_id or "", (statement, {"me": self._owner, "root": root_id}), topic=root_id or OTHER)

    async def release_unplaced(self) -> None:
        """Release the tasks that a cluster left unplaced. Without Temporal, nothing would ever place them."""
        await self._write("", (self._sql.release_tasks, {"me": UNPLACED}), topic=OTHER)

    async def claim(self, root_id: str, placed_at: float, task_id: str | None) -> Claim:
        """Record a placement unless there is a later one, and take a task that has had no owner."""
        placement = {"root_id": root_id, "placed_at": placed_at, "rested_seq": None}
        task = {"root": root_id, "task": task_id or "", "was": UNPLACED, "owner": self._owner}
        place, claim_task = self._sql.place, self._sql.claim_task

        def write(cursor: DBAPICursor) -> Claim:
            cursor.execute(place, placement)
            if cursor.rowcount == 0:
                return "stale"
            cursor.execute(claim_task, task)
            return "fresh" if cursor.rowcount else "owned"

        return await self._writer.submit(write, session=root_id)

    async def rest(self, root_id: str, placed_at: float, seq: int) -> None:
        """Record that the session needs no node for anything up to `seq`."""
        await self._write(root_id, (self._sql.place, {"root_id": root_id, "placed_at": placed_at, "rested_seq": seq}))

    async def delete(self, root_id: str, *, if_at: int | None = None) -> bool:
        """Delete a session with its sub-agents' sessions. With `if_at`, only if that is still the log's end."""
        statements, advance_log = self._sql.delete_tree, self._sql.advance_log
        shared: list[SharedWrite] = []

        def write(cursor: DBAPICursor) -> bool:
            if if_at is not None:
                cursor.execute(advance_log, {"session": root_id, "seen": if_at, "last_seq": if_at})
                if cursor.rowcount == 0:
                    return False
            for statement in statements:
                cursor.execute(statement, {"root": root_id})
            shared[:] = [*release(self._sql, cursor, root_id), *Removal(root_id).apply(self._sql, cursor)]
            return True

        return await self._writer.submit(write, session=root_id, topic=root_id, shared=shared, scrub=True)

    async def add_to_index(self, addition: Addition) -> None:
        shared: list[SharedWrite] = []

        def write(cursor: DBAPICursor) -> None:
            shared[:] = addition.apply(self._sql, cursor)

        await self._writer.submit(write, shared=shared)

    def _writes_for(self, root_id: str, events: Sequence[StoredEvent], payer: str | None) -> list[AnyWrite]:
        return [
            write for event in events for write in writes_for(self._sql, root_id, event, self.owner_of(event), payer)
        ]

    def owner_of(self, event: StoredEvent) -> str:
        """Return the owner to record for a task that this process starts or resumes with the event."""
        return UNPLACED if self.places_tasks and is_served(event) else self._owner

    def _write(
        self,
        session: str,
        first: Write,
        *rest: AnyWrite,
        topic: str | None = None,
        at_once: bool = False,
        only_if: Callable[[], bool] | None = None,
    ) -> "asyncio.Future[bool]":
        """Queue writes for one transaction. The rest is written only if `first` changes a row."""
        shared: list[SharedWrite] = []

        def write(cursor: DBAPICursor) -> bool:
            shared.clear()
            if only_if and not only_if():
                return False
            cursor.execute(*first)
            if cursor.rowcount == 0:
                return False
            for each in rest:
                if isinstance(each, Removal):
                    shared.extend(each.apply(self._sql, cursor))
                elif not isinstance(each, Charge | SharedValue):
                    cursor.execute(*each)
                elif isinstance(each, Charge) or each.add_use(cursor, session):
                    shared.append(each)
            return True

        return self._writer.submit(write, session=session, topic=topic, shared=shared, at_once=at_once)
