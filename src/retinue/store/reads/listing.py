"""Sessions as a list shows them, and searching them."""

from collections.abc import Callable, Sequence
from datetime import UTC, datetime
from itertools import islice
from math import inf
from typing import Any, NamedTuple, get_args

from sqlalchemy import ColumnElement, Connection, and_, bindparam, exists, func, literal_column, select, true, tuple_

from retinue.core.errors import UsageError
from retinue.core.pagination import bad_cursor, cut
from retinue.core.types.sdk import Page, Rating, SessionInfo, SessionStatus
from retinue.core.words import terms
from retinue.store.reads.feedback import has_rating
from retinue.store.reads.queries import HEAD, OPEN_BY_INDEX, TASKS, no_session, usage_in
from retinue.store.reads.visibility import ways_to_own
from retinue.store.rows import label, searchable
from retinue.store.schema import IS_NO_TRIGGER_RUN, events, sessions, tasks, texts
from retinue.store.search_index.lookup import candidates

IsAlive = Callable[[str | None], bool]
_MOST_WORDS = 20
_LONGEST_WORD = 200
_RECENT = 200
_ORDER = (sessions.c.updated_at.desc(), sessions.c.id.desc())
_LATEST_STATUS = select(tasks.c.status).where(tasks.c.root_id == sessions.c.id, tasks.c.id == HEAD).correlate(sessions)
_IS_BUSY = exists().where(tasks.c.root_id == sessions.c.id, OPEN_BY_INDEX)
_AT_REST = ("new", "done", "stopped", "failed")
_SESSIONS = select(sessions, _LATEST_STATUS.scalar_subquery().label("latest"))
_UNFINISHED = TASKS.where(tasks.c.root_id.in_(bindparam("ids", expanding=True)), OPEN_BY_INDEX)


def session_info(connection: Connection, session_id: str, is_alive: IsAlive) -> SessionInfo:
    row = connection.execute(_SESSIONS.where(sessions.c.id == label(session_id))).first()
    if row is None or row.id != session_id:
        raise no_session(session_id)
    return _infos(connection, [row], is_alive)[0]


class Filter(NamedTuple):
    """Which sessions to list. None is any."""

    agent: str | None = None
    origin: str | None = None
    trigger_runs: bool = True
    since: datetime | None = None
    """It has a message from then on."""
    until: datetime | None = None
    """It began before then."""
    status: SessionStatus | None = None
    feedback: Rating | None = None

    def conditions(self) -> list[ColumnElement[bool]]:
        equal = ((sessions.c.agent, self.agent), (sessions.c.origin, self.origin))
        found = [column == label(value) for column, value in equal if value is not None]
        found += [sessions.c.updated_at >= self.since.timestamp()] if self.since else []
        found += [sessions.c.created_at < self.until.timestamp()] if self.until else []
        found += [has_rating(_checked("feedback", self.feedback, Rating))] if self.feedback else []
        if self.status and _checked("status", self.status, SessionStatus) in _AT_REST:
            found += [~_IS_BUSY, func.coalesce(_LATEST_STATUS.scalar_subquery(), "new") == self.status]
        elif self.status:
            found += [sessions.c.id.in_(select(tasks.c.root_id).where(OPEN_BY_INDEX))]
        return found if self.trigger_runs else [*found, literal_column(IS_NO_TRIGGER_RUN)]

    def checks(self, connection: Connection, is_alive: IsAlive) -> list[Callable[[str], bool]]:
        """What is left to ask about the id of each session that meets the conditions."""
        if self.status in (None, *_AT_REST):
            return []
        return [lambda session_id: session_info(connection, session_id, is_alive).status == self.status]


def _checked(name: str, value: Any, kind: Any) -> Any:
    if value not in get_args(kind):
        raise UsageError(f"{name} must be one of {', '.join(get_args(kind))}, not {value!r:.80}.")
    return value


def page_for(
    connection: Connection,
    user: str | None,
    limit: int,
    cursor: str | None,
    is_alive: IsAlive,
    search: str,
    only: Filter,
) -> Page[SessionInfo]:
    """A user's own sessions, or for None everyone's."""
    ways, checks = [true()] if user is None else ways_to_own(user), only.checks(connection, is_alive)
    return session_page(connection, limit, cursor, is_alive, search, *only.conditions(), any_of=ways, checks=checks)


def session_page(
    connection: Connection,
    limit: int,
    cursor: str | None,
    is_alive: IsAlive,
    search: str = "",
    *only: ColumnElement[bool],
    any_of: Sequence[ColumnElement[bool]] = (true(),),
    checks: Sequence[Callable[[str], bool]] = (),
) -> Page[SessionInfo]:
    """Return a page of sessions, latest message first. Each word of `search` must be in the title or a message.

    `any_of` exclude each other, and are read one by one, since an OR would keep the database from using their indexes.
    `checks` are asked about the id of each session that is found, until the page is full.
    """
    if cursor is not None:
        try:
            updated_at, session_id = label(cursor).split(":")
            only += (tuple_(sessions.c.updated_at, sessions.c.id) < (float(updated_at), session_id),)
        except ValueError:
            raise bad_cursor(cursor) from None
    words = words_in(search)
    is_wanted = (lambda found: all(check(found) for check in checks)) if checks else None
    ids = [found for each in any_of for found in _newest(connection, and_(*only, each), words, limit + 1, is_wanted)]
    rows = connection.execute(_SESSIONS.where(sessions.c.id.in_(ids)).order_by(*_ORDER)).all() if ids else []
    page = cut(rows, limit, lambda row: f"{row.updated_at!r}:{row.id}")
    return Page(_infos(connection, page.items, is_alive), page.next)


def _newest(
    connection: Connection,
    is_listed: ColumnElement[bool],
    words: list[str],
    count: int,
    is_wanted: Callable[[str], bool] | None,
) -> list[str]:
    """The ids of the newest sessions that hold every word. The index is asked only if the recent ones are too few."""

    def first(most: int, *conditions: ColumnElement[bool], order: Sequence[ColumnElement[Any]] = _ORDER) -> list[str]:
        query = select(sessions.c.id).where(*conditions).order_by(*order).limit(None if is_wanted else most)
        return list(islice(filter(is_wanted, connection.scalars(query).all()), most))

    if not words:
        return first(count, is_listed)
    with_word = [
        select(texts.c.seq).where(texts.c.root_id == sessions.c.id, texts.c.text.contains(word, autoescape=True))
        for word in words
    ]
    # Unlike EXISTS, this can't make PostgreSQL read every text to check a few sessions.
    has_words = [each.limit(1).scalar_subquery().is_not(None) for each in with_word]
    edge = select(sessions.c.updated_at).where(is_listed).order_by(*_ORDER).offset(_RECENT).limit(1).correlate(None)
    found = first(count, is_listed, sessions.c.updated_at >= func.coalesce(edge.scalar_subquery(), -inf), *has_words)
    if not (missing := count - len(found)) or (read_back_to := connection.scalar(edge)) is None:
        return found
    is_older = is_listed & (sessions.c.updated_at < read_back_to)
    if (ids := candidates(connection, words, _most_candidates(len(found), missing))) is None:
        return found + first(missing, is_older, *(each.exists() for each in with_word))
    # `IS true` and `+ 0` keep the database from walking an index of all the user's sessions.
    order = ((sessions.c.updated_at + 0).desc(), sessions.c.id.desc())
    return found + (first(missing, sessions.c.id.in_(ids), is_older.is_(True), *has_words, order=order) if ids else [])


def _most_candidates(found: int, missing: int) -> int:
    """Beyond so many, reading on in order is likely to fill the page sooner. It costs a third as much a session."""
    left_to_read = missing * _RECENT // found if found else inf
    return int(min(max(left_to_read / 3, 300), 5000))


def words_in(search: str) -> list[str]:
    return [word[:_LONGEST_WORD] for word in terms(searchable(search))[:_MOST_WORDS]]


def acting_session(connection: Connection, user: str, id_start: str, since: float) -> Any:
    """Find a user's session that has `acted`, by starting a tool, or else one that still could."""
    acted = exists().where(events.c.root_id == sessions.c.id, events.c.type == "tool.started")
    is_running = exists().where(tasks.c.root_id == sessions.c.id, tasks.c.last_seq.is_(None))
    query = select(sessions.c.id, acted.label("acted")).where(
        sessions.c.id.between(id_start, f"{id_start}g"),  # ids are hexadecimal
        sessions.c.user_name == user,
        sessions.c.updated_at > since,
        acted | is_running,
    )
    return connection.execute(query.order_by(acted.desc(), sessions.c.updated_at.desc()).limit(1)).first()


def _infos(connection: Connection, rows: Sequence[Any], is_alive: IsAlive) -> list[SessionInfo]:
    unfinished: dict[str, list[Any]] = {row.id: [] for row in rows}
    for task in connection.execute(_UNFINISHED, {"ids": list(unfinished)}) if rows else ():
        if task.session_id == task.root_id:
            unfinished[task.root_id].append(task)
    return [_info(row, unfinished[row.id], is_alive) for row in rows]


def _info(row: Any, unfinished: list[Any], is_alive: IsAlive) -> SessionInfo:
    oldest = min(unfinished, key=lambda task: task.first_seq, default=None)
    status: Any
    status, owner = (oldest.shown, oldest.owner) if oldest else (row.latest or "new", None)
    return SessionInfo(
        id=row.id,
        agent=row.agent,
        title=row.title or row.preview or "",
        status="interrupted" if status in ("running", "queued") and not is_alive(owner) else status,
        created_at=datetime.fromtimestamp(row.created_at, UTC),
        updated_at=datetime.fromtimestamp(row.updated_at, UTC),
        usage=sum(map(usage_in, unfinished), usage_in(row)),
        user=row.user_name,
        origin=row.origin,
        last_seq=row.last_seq,
        branched_from=row.branched_from,
        branched_at=row.branched_at,
    )
