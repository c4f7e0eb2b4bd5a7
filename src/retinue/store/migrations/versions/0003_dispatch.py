"""Alerts, investigations, incidents and the agents that work on them."""

from typing import Any

from alembic import op
from sqlalchemy import BigInteger, Column, Double, Text

revision = "0003"
down_revision = "0002"

# Each table's columns besides `data`, of which the first is its key, and the columns of each of its indexes.
_TABLES = {
    "counters": ("id", []),
    "commits": ("seq due_at", ["due_at"]),
    "alerts": (
        "number fingerprint status investigation_id incident_number updated_at "
        "severity acknowledged starts_at created_at text open_fingerprint",
        [
            "fingerprint number",
            "incident_number status",
            "investigation_id status",
            "open_fingerprint",
            "status number",
            "updated_at",
        ],
    ),
    "investigations": (
        "id seq status agent_id holder correlation_key chat_id due_at",
        ["agent_id status", "chat_id seq", "correlation_key seq", "due_at", "holder", "seq", "status seq"],
    ),
    "queue": ("seq lane rank investigation_id", ["investigation_id", "lane rank seq"]),
    "incidents": ("number status due_at", ["due_at", "status number"]),
    "timeline": ("seq incident_number event_type", ["incident_number seq"]),
    "tasks": (
        "id incident_number seq status due_at assignee_role agent_id",
        ["due_at", "incident_number seq", "status seq"],
    ),
    "posts": ("id thread seq", ["thread seq"]),
    "notes": ("id seq is_selective due_at kind author_type tag_list text", ["due_at", "is_selective seq", "seq"]),
    "memories": ("id seq hash due_at memory_type agent_id investigation_id text", ["due_at", "hash", "seq"]),
    "asks": ("id seq addressee from_agent_id due_at status", ["addressee seq", "due_at", "from_agent_id seq", "seq"]),
    "agents": ("id due_at seq digest", ["digest", "due_at"]),
    "webhook_tokens": ("id seq digest", ["digest"]),
    "events": ("seq recipient about due_at", ["about", "due_at", "recipient seq"]),
    "seats": ("id", []),
    "errands": ("id session_id seq about", ["about", "session_id seq"]),
    "notices": ("id due_at seq", ["due_at"]),
    "receipts": ("id due_at", ["due_at"]),
}
_INTEGERS = ("seq", "number", "incident_number", "acknowledged", "is_selective")
_UNIQUE = ("open_fingerprint", "digest")


def upgrade() -> None:
    for short_name, (columns, indexes) in _TABLES.items():
        name, (key, *others) = f"dispatch_{short_name}", columns.split()
        table = op.create_table(
            name, _column(key, is_key=True), *map(_column, others), Column("data", Text, nullable=False)
        )
        for index in indexes:
            op.create_index(f"{name}_by_{index.replace(' ', '_')}", name, index.split(), unique=index in _UNIQUE)
        if short_name == "counters":
            op.bulk_insert(table, [{"id": "all", "data": "{}"}])


def _column(name: str, *, is_key: bool = False) -> Column[Any]:
    kind = BigInteger if name in _INTEGERS else Double if name.endswith("_at") or name == "rank" else Text
    return Column(name, kind, primary_key=is_key, autoincrement=False)
