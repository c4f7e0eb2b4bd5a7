"""Totals and indexes with which a page costs the same in a store of any size."""

import json
from datetime import datetime

from alembic import op
from sqlalchemy import BigInteger, Boolean, Column, Double, Integer, Text, text

revision = "0005"
down_revision = "0004"

_COUNTS = ("input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens", "reasoning_tokens")


def upgrade() -> None:
    _total_sessions()
    _file_waiting_calls()
    op.add_column("tasks", Column("calls", Integer))
    for name, table, columns, where in (
        ("sessions_of_no_user", "sessions", ["updated_at", "id"], "user_name IS NULL"),
        ("warning_events", "events", ["root_id", "seq"], "type = 'task.warning'"),
        ("inherited_events", "events", ["root_id", "seq"], "type IN ('state.updated', 'tools.loaded')"),
        ("unknown_calls", "calls", ["root_id", "seq"], "status = 'unknown'"),
        ("waiting_by_user", "calls", ["user_name", "for_client", "place"], "expires_at IS NOT NULL"),
        ("waiting_by_approvers", "calls", ["approvers", "place"], "expires_at IS NOT NULL"),
    ):
        op.create_index(name, table, columns, sqlite_where=text(where), postgresql_where=text(where))


def _total_sessions() -> None:
    for name in _COUNTS:
        op.add_column("sessions", Column(name, BigInteger, nullable=False, server_default="0"))
    op.add_column("sessions", Column("cost", Double))
    op.add_column("sessions", Column("seconds", Double, nullable=False, server_default="0"))
    names = (*_COUNTS, "seconds")
    sums = ", ".join(f"coalesce(sum(tasks.{name}), 0)" for name in names)
    op.execute(
        f"UPDATE sessions SET ({', '.join(names)}, cost) = (SELECT {sums}, sum(tasks.cost) FROM tasks "
        "WHERE tasks.session_id = sessions.id AND tasks.last_seq IS NOT NULL)"
    )


def _file_waiting_calls() -> None:
    for name, kind in (("user_name", Text), ("for_client", Boolean), ("approvers", Text), ("place", Text)):
        op.add_column("calls", Column(name, kind))
    waiting = text(
        "SELECT calls.root_id, calls.id, calls.seq, coalesce(sessions.user_name, 'owner'), events.payload FROM calls "
        "JOIN events ON events.root_id = calls.root_id AND events.seq = calls.seq "
        "JOIN sessions ON sessions.id = calls.root_id WHERE calls.expires_at IS NOT NULL"
    )
    filing = text(
        "UPDATE calls SET user_name = :user, for_client = :for_client, approvers = :approvers, place = :place "
        "WHERE root_id = :root AND id = :call"
    )
    for root_id, call_id, seq, user, payload in op.get_bind().execute(waiting).all():
        event = json.loads(payload)
        for_client, approvers = event["reason"] == "client", event.get("approvers")
        row = {
            "user": user,
            "for_client": for_client,
            "approvers": json.dumps(approvers) if approvers and not for_client else None,
            "place": f"{datetime.fromisoformat(event['time']):%Y%m%d%H%M%S%f}-{seq:016}-{call_id}",
        }
        op.get_bind().execute(filing, row | {"root": root_id, "call": call_id})
