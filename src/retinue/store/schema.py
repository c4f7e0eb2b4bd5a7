"""The tables. They use only what SQLite and PostgreSQL have in common; times are Unix seconds."""

from typing import Any

from sqlalchemy import (
    BigInteger,
    Boolean,
    Column,
    Double,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Table,
    Text,
    false,
    text,
)

from retinue.core.usage import Usage

REVISION = "0017"
"""The newest migration. Knowing it here spares every ordinary start the import of Alembic."""
VERSION_TABLE = "retinue_version"
PAYLOAD_VERSION = 2
"""The newest format of a payload. 1 holds the whole event, and 2 also has references to `shared_values`."""
USAGE_COLUMNS = Usage.__struct_fields__
# A query finds a partial index only if it has the condition word for word, and not as a parameter.
IS_WARNING = "type = 'task.warning'"
IS_INHERITED = "type IN ('state.updated', 'tools.loaded')"
IS_UNKNOWN = "status = 'unknown'"
IS_WAIT = "type = 'tool.waiting'"
IS_NO_TRIGGER_RUN = "coalesce(origin, '') <> 'trigger'"
IS_UNINDEXED = "NOT is_indexed"

metadata = MetaData()


def _partial_index(name: str, *columns: str, where: str, unique: bool = False) -> Index:
    """Describe an index that the migrations make in both databases. Naming PostgreSQL here would load its dialect."""
    return Index(name, *columns, unique=unique, sqlite_where=text(where))


def _usage_columns() -> list[Column[Any]]:
    counts = [Column(name, BigInteger, nullable=False, server_default="0") for name in USAGE_COLUMNS if name != "cost"]
    return [*counts, Column("cost", Double)]


def _key(*names: str) -> list[Column[str]]:
    return [Column(name, Text, primary_key=True) for name in names]


# Root sessions. A sub-agent's session is a part of its root's log, and has no row.
sessions = Table(
    "sessions",
    metadata,
    Column("id", Text, primary_key=True),
    Column("agent", Text, nullable=False),
    Column("setup", Text, nullable=False),  # JSON: the agent that the next task will use
    Column("title", Text),
    Column("preview", Text),
    Column("last_seq", BigInteger, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("updated_at", Double, nullable=False),
    Column("user_name", Text),  # null if no server made it
    Column("origin", Text),
    Column("cleared_seq", BigInteger, nullable=False, server_default="0"),
    *_usage_columns(),  # with `seconds`, the totals of its finished tasks
    Column("seconds", Double, nullable=False, server_default="0"),
    Column("title_source", Text),  # the task that a title was made from; null if a person gave it, `*` if unknown
    Column("notes_of", Text),  # whose notes it has: nobody's if null, its user's if empty, or else an end user's
    Column("switched_to", Text),  # the task that the conversation ends with, if that is not the latest
    Column("branched_from", Text),
    Column("branched_at", Text),  # the last task that was copied
    Index("sessions_by_update", "updated_at", "id"),
    _partial_index("sessions_by_user", "user_name", "updated_at", "id", where="user_name IS NOT NULL"),
    _partial_index(
        "chats_by_user", "user_name", "updated_at", "id", where=f"user_name IS NOT NULL AND {IS_NO_TRIGGER_RUN}"
    ),
    _partial_index("sessions_of_no_user", "updated_at", "id", where="user_name IS NULL"),
)

events = Table(
    "events",
    metadata,
    Column("root_id", Text, primary_key=True),
    Column("seq", BigInteger, primary_key=True, autoincrement=False),
    Column("task_id", Text, nullable=False),
    Column("call_id", Text),
    Column("type", Text, nullable=False),
    Column("lasting", Boolean, nullable=False),
    Column("version", Integer, nullable=False),
    Column("payload", Text, nullable=False),  # the event, as ASCII JSON
    _partial_index("one_result_per_call", "root_id", "call_id", where="type = 'tool.result'", unique=True),
    _partial_index("one_end_per_task", "root_id", "task_id", where="type = 'task.finished'", unique=True),
    _partial_index("lasting_events", "root_id", "seq", where="lasting"),
    _partial_index("warning_events", "root_id", "seq", where=IS_WARNING),
    _partial_index("inherited_events", "root_id", "seq", where=IS_INHERITED),
    _partial_index("waits_by_call", "call_id", where=IS_WAIT),
)

# Large fields that events have in common, and the sessions that use each. shared_values.py describes them.
shared_values = Table(
    "shared_values",
    metadata,
    *_key("digest"),
    Column("parent", Text),  # the row before it in its chain
    Column("json", Text, nullable=False),
    Index("shared_values_by_parent", "parent"),
)
shared_value_uses = Table(
    "shared_value_uses",
    metadata,
    *_key("root_id", "digest"),
    Column("first", Text, nullable=False),  # the first row of that value's chain
    Index("shared_value_uses_by_digest", "digest"),
    sqlite_with_rowid=False,
)

# A branch copies its history, ids included, so task and call ids are unique within a root only.
tasks = Table(
    "tasks",
    metadata,
    *_key("root_id", "id"),
    Column("session_id", Text, nullable=False),
    Column("follows", Text),
    Column("status", Text, nullable=False),
    Column("owner", Text),
    Column("epoch", Integer, nullable=False),
    Column("first_seq", BigInteger, nullable=False),
    Column("last_seq", BigInteger),  # set when it finishes
    Column("created_at", Double, nullable=False),
    *_usage_columns(),
    Column("seconds", Double),  # set when it finishes
    Column("origin", Text),
    Column("calls", Integer),  # with its sub-agents'; set when it finishes, but not by versions before schema 0005
    Index("tasks_by_session", "session_id", "first_seq"),
    _partial_index("open_tasks", "root_id", "first_seq", where="last_seq IS NULL"),
    sqlite_with_rowid=False,
)

calls = Table(
    "calls",
    metadata,
    *_key("root_id", "id"),
    Column("task_id", Text, nullable=False),
    Column("status", Text, nullable=False),
    Column("seq", BigInteger, nullable=False),  # of the event that set the status
    Column("expires_at", Double),  # set while it waits
    # These four say whose list of waiting calls it is in, and where.
    Column("user_name", Text),
    Column("for_client", Boolean),
    Column("approvers", Text),  # JSON, if it waits for an approval and its agent names any
    Column("place", Text),
    _partial_index("waiting_calls", "root_id", "task_id", where="expires_at IS NOT NULL"),
    _partial_index("waiting_by_user", "user_name", "for_client", "place", where="expires_at IS NOT NULL"),
    _partial_index("waiting_by_approvers", "approvers", "place", where="expires_at IS NOT NULL"),
    _partial_index("unknown_calls", "root_id", "seq", where=IS_UNKNOWN),
    sqlite_with_rowid=False,
)

# What a search looks through, folded: each message, and the title at seq 0.
texts = Table(
    "texts",
    metadata,
    *_key("root_id"),
    Column("seq", BigInteger, primary_key=True, autoincrement=False),
    Column("text", Text, nullable=False),
    Column("is_indexed", Boolean, nullable=False, server_default=false()),
    _partial_index("unindexed_texts", "root_id", "seq", where=IS_UNINDEXED),
    sqlite_with_rowid=False,
)

# The index of `texts`: whose each filter is, and the filters' bits. The package `search_index` describes them.
search_filters = Table(
    "search_filters",
    metadata,
    Column("id", BigInteger, primary_key=True, autoincrement=False),
    Column("root_id", Text, nullable=False),
    Index("search_filters_by_session", "root_id"),
    sqlite_with_rowid=False,
)
search_slices = Table(
    "search_slices",
    metadata,
    Column("id", Integer, primary_key=True, autoincrement=False),
    Column("bits", LargeBinary, nullable=False),  # little-endian; a slice with no bit set has no row
)

# The idempotency keys of decisions, claims and results, each written with its events.
receipts = Table("receipts", metadata, *_key("root_id", "key"), sqlite_with_rowid=False)

# The request that began each session of /v1. The digests lead a later request to it.
completions = Table(
    "completions",
    metadata,
    *_key("root_id"),
    Column("key_digest", Text),  # these three are set if it had an idempotency key
    Column("body_digest", Text),
    Column("try_number", Integer),
    Column("conversation", Text),  # its first session, or its chat. Null, like the rest, if it can't act
    Column("messages_digest", Text),
    Column("answer_digest", Text),
    Column("created_at", Double, nullable=False),
    _partial_index("completions_by_key", "key_digest", "try_number", where="key_digest IS NOT NULL", unique=True),
    *(
        _partial_index(f"completions_by_{name}", name, "created_at", where=f"{name} IS NOT NULL")
        for name in ("conversation", "messages_digest", "answer_digest")
    ),
)

# By UTC day, as YYYY-MM-DD. It outlives sessions, so that deleting one frees no part of a cap.
spending = Table("spending", metadata, *_key("user_name", "day", "model"), *_usage_columns(), sqlite_with_rowid=False)

# A user is disabled and never deleted, so that a name in a log or a list of approvers never passes to someone else.
users = Table(
    "users",
    metadata,
    *_key("name"),
    Column("role", Text, nullable=False),
    Column("password_hash", Text),
    Column("tools", Text, nullable=False),  # JSON: the patterns of the granted tools
    Column("monthly_cap", Double),
    Column("disabled", Boolean, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("is_service", Boolean, nullable=False, server_default=false()),
    Column("group_names", Text, nullable=False, server_default="[]"),  # JSON
    # The rest is about a company account.
    Column("group_tools", Text, nullable=False, server_default="[]"),  # JSON
    *(Column(name, Text) for name in ("issuer", "subject", "email")),
    Column("lockout", Text),  # set if the user is disabled only until their next sign-in
    Column("confirmed_until", Double),
    Column("follows_groups", Boolean, nullable=False, server_default=false()),
    Index("users_by_subject", "issuer", "subject", unique=True),
)

tokens = Table(
    "tokens",
    metadata,
    *_key("id"),
    Column("digest", Text, nullable=False),
    Column("kind", Text, nullable=False),  # api, browser or link
    Column("user_name", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("scopes", Text, nullable=False),  # separated by spaces
    Column("created_at", Double, nullable=False),
    Column("expires_at", Double),
    Index("tokens_by_digest", "digest", unique=True),
)

# The user name `*` stands for everyone.
shares = Table("shares", metadata, *_key("root_id", "user_name"), Index("shares_by_user", "user_name"))

agent_versions = Table(
    "agent_versions",
    metadata,
    *_key("name"),
    Column("version", Integer, primary_key=True, autoincrement=False),
    Column("author", Text, nullable=False),
    Column("definition", Text, nullable=False),  # JSON, with each secret encrypted
    Column("request_key", Text),
    Column("created_at", Double, nullable=False),
)

# Who may use an agent, if someone has chosen that. `born` tells it from a namesake, and is 0 for a file.
agent_access = Table(
    "agent_access",
    metadata,
    *_key("name"),
    Column("born", Double, nullable=False),
    Column("shared_with", Text, nullable=False),  # JSON
)

audit = Table(
    "audit",
    metadata,
    *_key("id"),
    Column("time", Double, nullable=False),
    *(Column(name, Text, nullable=False) for name in ("actor", "area", "action", "target", "outcome")),
    Column("details", Text, nullable=False),  # JSON
    Column("address", Text),
    Column("via", Text),
    Index("audit_by_time", "time", "id"),
    Index("audit_by_actor", "actor", "time", "id"),
)

files = Table(
    "files",
    metadata,
    *_key("id"),
    Column("user_name", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("media_type", Text, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("created_at", Double, nullable=False),
    Column("attached", Boolean, nullable=False),
    Index("files_by_user", "user_name", "created_at"),
)

attachments = Table("attachments", metadata, *_key("root_id", "file_id"), Index("attachments_by_file", "file_id"))

# Small encrypted JSON documents: credentials, settings, and what a protocol keeps about its sessions.
documents = Table(
    "documents",
    metadata,
    *_key("kind", "holder", "name"),
    Column("sealed", Text, nullable=False),
    Index("documents_by_holder", "holder"),
)

# What the `memory` toolset keeps. notes.py describes a note's scope.
notes = Table(
    "notes",
    metadata,
    *_key("user_name", "id"),
    *(Column(name, Text, nullable=False) for name in ("end_user", "agent", "text")),
    *(Column(name, Double, nullable=False) for name in ("created_at", "updated_at")),
    Index("notes_by_scope", "user_name", "end_user", "agent"),
)

feedback = Table(
    "feedback",
    metadata,
    *_key("root_id", "task_id"),
    Column("rating", Text, nullable=False),
    Column("note", Text, nullable=False),  # JSON
)

# The turns that have been added to a server's evals. A case is made from its turn each time, so nothing is copied.
saved_cases = Table(
    "saved_cases",
    metadata,
    *_key("root_id", "task_id"),
    Column("agent", Text, nullable=False),
    Column("name", Text, nullable=False),
    Column("expect", Text, nullable=False),  # JSON
    Index("saved_cases_by_agent", "agent"),
)

# In a cluster, the latest time that Temporal gave a session to a node. Only that node may take its tasks over.
placements = Table(
    "placements",
    metadata,
    *_key("root_id"),
    Column("placed_at", Double, nullable=False),
    Column("rested_seq", BigInteger),  # the log's end when the node left it; null while the node has it
)

jobs = Table("jobs", metadata, *_key("name"), Column("done_at", Double, nullable=False))

# Triggers, their runs, notices, and the events that these still have to act on. `automations` gives them types.
records = Table(
    "records",
    metadata,
    *_key("kind", "id"),
    Column("parent", Text, nullable=False),  # what it is listed under
    Column("seq", BigInteger, nullable=False),  # its place in that list
    Column("due_at", Double),
    Column("data", Text, nullable=False),  # JSON, with each secret encrypted
    Index("records_by_parent", "kind", "parent", "seq"),
    _partial_index("due_records", "kind", "due_at", where="due_at IS NOT NULL"),
)

# A knowledge base's content. Its search index is a file of each machine's own, which is made from these tables.
knowledge_bases = Table(
    "knowledge_bases",
    metadata,
    *_key("id"),
    Column("name", Text, nullable=False),
    Column("owner", Text),  # null unless it was saved through the API
    Column("settings", Text),  # JSON; null if a file has them
    Column("is_private", Boolean, nullable=False),
    Column("revision", Text, nullable=False),  # random, and new whenever the search index must change
    Column("model", Text),  # the embedding model whose vectors are searched
    Column("syncing", Text),  # the process that syncs it
    Column("report", Text, nullable=False),  # JSON: how far its sync is, or how the last one went
    Column("request", Text),  # `sync` or `prune`, if someone has asked for a sync that has not begun
    Column("created_at", Double, nullable=False),
    _partial_index("saved_knowledge", "name", where="owner IS NOT NULL", unique=True),
)

knowledge_documents = Table(
    "knowledge_documents",
    metadata,
    *_key("base_id", "id"),
    Column("source_id", Text, nullable=False),  # the entry of `sources` that listed it
    Column("source", Text, nullable=False),  # its path or address, as a list sorts it
    Column("about", Text, nullable=False),  # JSON: its exact source, title, link, notes and metadata
    Column("stamp", Text),  # its version as its source tells it. While that is the same, it is not read again
    Column("digest", Text),  # of its content
    Column("language", Text),
    Column("model", Text),  # the last embedding model that all its passages got a vector from
    Column("error", Text),
    Column("passages", Integer, nullable=False),
    Column("read_at", Double, nullable=False),
    Index("knowledge_by_source", "base_id", "source"),
)

knowledge_passages = Table(
    "knowledge_passages",
    metadata,
    *_key("base_id", "document_id"),
    Column("position", Integer, primary_key=True, autoincrement=False),
    Column("id", Text, nullable=False),  # what a citation names
    Column("digest", Text, nullable=False),  # of the text that is embedded
    Column("place", Text, nullable=False),
    Column("page", Integer),
    Column("text", Text, nullable=False),
    Index("passages_by_id", "base_id", "id"),
    Index("passages_by_digest", "base_id", "digest"),
)

# By the passage's digest, so that an edit pays only for the passages that it changed. A vector is 32-bit floats.
knowledge_vectors = Table(
    "knowledge_vectors", metadata, *_key("base_id", "digest", "model"), Column("vector", LargeBinary, nullable=False)
)

knowledge_files = Table(
    "knowledge_files",
    metadata,
    *_key("base_id", "name"),
    Column("digest", Text, nullable=False),
    Column("size", BigInteger, nullable=False),
    Column("data", LargeBinary, nullable=False),
)
