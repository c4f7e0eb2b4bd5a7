"""What other users see of a session: the chat as it stands, without what an edit, a retry or a clear has replaced."""

from functools import partial
from typing import NamedTuple

from msgspec.structs import replace
from sqlalchemy import Connection, select

from retinue.core.types.sdk import Page, Rating, SessionInfo
from retinue.store.reads import feedback, history, listing, matches, queries
from retinue.store.reads.visibility import among_shares_of, owned_by, shared_with
from retinue.store.rows import file_ids_in, preview_of, searchable
from retinue.store.schema import attachments, events, sessions, tasks

_MESSAGES = events.c.type.in_(("task.queued", "user.message", "input.queued"))


class VisibleChat(NamedTuple):
    task_ids: frozenset[str]
    """The root tasks that are in it."""
    last_seq: int
    """The log's end when it was read."""


def chat_of(connection: Connection, root_id: str) -> VisibleChat:
    current = queries.current_tasks(connection, root_id).with_only_columns(tasks.c.id)
    task_ids = frozenset(connection.scalars(current)) - history.replaced_tasks(connection, root_id)
    return VisibleChat(task_ids, queries.session_column(connection, root_id, sessions.c.last_seq))


def title_of(connection: Connection, root_id: str) -> str:
    """The session's title, or the start of the chat's first message if the title may tell of what was replaced."""
    about = select(sessions.c.title, sessions.c.title_source, sessions.c.preview, sessions.c.cleared_seq)
    if (session := connection.execute(about.where(sessions.c.id == root_id)).first()) is None:
        return ""  # it has just been deleted
    if session.title and session.title_source is None:
        return str(session.title)
    if not (session.cleared_seq or history.replaced_tasks(connection, root_id)):
        return session.title or session.preview or ""
    if session.title and session.title_source in chat_of(connection, root_id).task_ids:
        return str(session.title)
    first = queries.current_tasks(connection, root_id).where(tasks.c.follows.is_(None))
    shown = set(connection.scalars(first.with_only_columns(tasks.c.id))) - history.replaced_tasks(connection, root_id)
    return preview_of((shown and queries.message_of(connection, root_id, min(shown))) or "")


def session_info(connection: Connection, root_id: str, is_alive: listing.IsAlive) -> SessionInfo:
    return _for_a_reader(connection, listing.session_info(connection, root_id, is_alive))


def _for_a_reader(connection: Connection, info: SessionInfo) -> SessionInfo:
    """Sharing a branch doesn't share its source, so that is not named."""
    return replace(info, title=title_of(connection, info.id), branched_from=None, branched_at=None)


def page_for(
    connection: Connection,
    user: str,
    limit: int,
    cursor: str | None,
    is_alive: listing.IsAlive,
    search: str,
    wanted: listing.Filter,
) -> Page[SessionInfo]:
    """The sessions that are shared with a user. Each word of `search` must be in the title or the chat as it stands."""
    only = [*wanted.conditions(), among_shares_of(user), owned_by(user).is_not(True)]
    checks = wanted.checks(connection, is_alive)
    checks += [partial(_has_words, connection, words)] if (words := listing.words_in(search)) else []
    checks += [partial(_has_rating, connection, wanted.feedback)] if wanted.feedback else []
    page = listing.session_page(connection, limit, cursor, is_alive, search, *only, checks=checks)
    return Page([_for_a_reader(connection, info) for info in page.items], page.next)


def _has_rating(connection: Connection, rating: Rating, root_id: str) -> bool:
    return not chat_of(connection, root_id).task_ids.isdisjoint(feedback.rated_turns(connection, root_id, rating))


def _has_words(connection: Connection, words: list[str], root_id: str) -> bool:
    title = searchable(title_of(connection, root_id))
    words = [word for word in words if word not in title]
    task_ids = chat_of(connection, root_id).task_ids
    return all(task_ids.intersection(matches.tasks_with(connection, root_id, word)) for word in words)


def has_file(connection: Connection, user: str, file_id: str) -> bool:
    """Whether the file is in a message of some chat that is shared with the user."""
    holders = select(sessions.c.id).join(attachments, attachments.c.root_id == sessions.c.id)
    for root_id in connection.scalars(holders.where(attachments.c.file_id == file_id, shared_with(user))).all():
        task_ids = chat_of(connection, root_id).task_ids
        naming = queries.events_of(root_id, _MESSAGES, queries.may_name(file_id))
        if file_id in file_ids_in(each for each in queries.read_events(connection, naming) if each.task_id in task_ids):
            return True
    return False
