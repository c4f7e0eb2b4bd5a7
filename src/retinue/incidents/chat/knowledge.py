"""Notes that people and agents keep for each other, and agents' memories."""

from collections.abc import Sequence
from datetime import datetime
from hashlib import sha256

import msgspec
from pydantic import TypeAdapter

from retinue.config.parsing.validation import as_usage_error
from retinue.config.sections.incidents import Selectors
from retinue.core.edit_conflicts import check_expected
from retinue.core.errors import Forbidden, UsageError
from retinue.core.json_text import JsonObject
from retinue.incidents.common.fields import Fields
from retinue.incidents.common.selectors import conditions
from retinue.incidents.db import records as r
from retinue.incidents.db.search import search
from retinue.incidents.db.sql import has
from retinue.incidents.db.transaction import ReadTx, WriteTx, given

_SELECTORS: TypeAdapter[Selectors] = TypeAdapter(Selectors)


def _expiry(tx: ReadTx, fields: Fields) -> datetime | None:
    if (time := fields.time("expires_at")) and time <= tx.now:
        raise UsageError("expires_at must be in the future.")
    return time


def write_note(tx: WriteTx, author: r.Actor, fields: Fields, before: r.KnowledgeNote | None = None) -> r.KnowledgeNote:
    with as_usage_error("selectors."):
        selectors = conditions(_SELECTORS.validate_python(fields.given.get("selectors") or []))
    note = r.KnowledgeNote(
        id=before.id if before else r.new_uuid(),
        kind=fields.choice("kind", r.NoteKind),
        title=fields.required("title", 500),
        body_markdown=fields.required("body_markdown"),
        author=author,
        tags=fields.texts("tags"),
        selectors=selectors,
        source_investigation_id=fields.id("source_investigation_id"),
        confidence=fields.share("confidence"),
        expires_at=_expiry(tx, fields),
    )
    if author.type == "agent" and (note.source_investigation_id is None or note.confidence is None):
        raise UsageError("source_investigation_id and confidence are required.")
    if before is None:
        return tx.add(note)
    note.seq, note.created_at = before.seq, before.created_at
    note.source_investigation_id = note.source_investigation_id or before.source_investigation_id
    tx.save(note)
    return note


def edit_note(tx: WriteTx, author: r.Actor, note_id: str, changes: JsonObject, expected: JsonObject) -> r.KnowledgeNote:
    before = tx.need(r.KnowledgeNote, note_id)
    check_expected(before, expected, changes)
    return write_note(tx, author, Fields(msgspec.to_builtins(before) | changes), before)


def notes(tx: ReadTx, query: Fields) -> tuple[list[r.KnowledgeNote], int]:
    tag = query.text("tag", 200)
    where = given(kind=query.id("kind"), author_type=query.id("author_type"), tag_list=tag and has([f"[{tag}]"]))
    return search(tx, r.KnowledgeNote, query.text("q"), *query.page(), **where)


def remember(tx: WriteTx, agent: r.RegisteredAgent, fields: Fields) -> r.AgentMemory:
    """Store an agent's memory. The same words from the same agent are stored once."""
    content = fields.required("content")
    memory = r.AgentMemory(
        id=r.new_uuid(),
        content=content,
        hash=sha256(content.encode()).hexdigest(),
        memory_type=fields.choice("memory_type", r.MemoryType, "fact"),
        agent_id=agent.id,
        agent_name=agent.name,
        agent_type=agent.agent_type,
        investigation_id=fields.id("investigation_id"),
        correlation_key=fields.text("correlation_key", 1000) or None,
        labels=fields.labels("labels"),
        confidence=fields.share("confidence"),
        expires_at=_expiry(tx, fields),
    )
    return tx.first(r.AgentMemory, hash=memory.hash, agent_id=agent.id) or tx.add(memory)


def memories(tx: ReadTx, query: Fields) -> tuple[list[r.AgentMemory], int]:
    where = given(**{name: query.id(name) for name in ("memory_type", "agent_id", "investigation_id")})
    return search(tx, r.AgentMemory, query.text("q"), *query.page(), **where)


def count_access(tx: WriteTx, ids: Sequence[str]) -> None:
    for memory in filter(None, (tx.get(r.AgentMemory, each) for each in ids)):
        memory.access_count += 1
        tx.save(memory, quietly=True)


def forget(tx: WriteTx, agent: r.RegisteredAgent, memory_id: str) -> None:
    memory = tx.need(r.AgentMemory, memory_id)
    if memory.agent_id != agent.id and tx.get(r.RegisteredAgent, memory.agent_id):
        raise Forbidden(f"The memory is {memory.agent_name}'s.")
    tx.remove(memory)
