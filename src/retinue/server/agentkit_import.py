"""Imports AgentKit's chats, once. They become the owner's, and the terminal can go on with them too."""

import asyncio
import logging
import sqlite3
from contextlib import suppress
from pathlib import Path, PureWindowsPath
from typing import Any

import msgspec
from msgspec.structs import replace

from retinue.compat.agentkit.history import Chat, read_chats
from retinue.core import limits
from retinue.core.agent import Agent
from retinue.core.agent_ref import AgentRef
from retinue.core.content import Part
from retinue.core.errors import ConfigError, NotFound, RetinueError, UsageError
from retinue.core.events import UserMessage
from retinue.core.ids import keyed_id
from retinue.core.types.api import OWNER
from retinue.runtime.agent.setup import Setup
from retinue.service.services import Services
from retinue.store.reads import queries
from retinue.store.sqlite.database import is_agentkit_database

logger = logging.getLogger("retinue")
_DEFAULT_FILES = ("agentkit.db", "mikoshi.db")


async def import_agentkit(services: Services) -> None:
    """Import the chats of AgentKit's database, if there is one. After a crash, the next start imports the rest."""
    named = services.settings.history_db_path
    source = next(filter(is_agentkit_database, [named] if named else map(Path, _DEFAULT_FILES)), None)
    if source is None or await services.key_values.get("imported", "", source.name):
        return
    chats, count = read_chats(source), 0
    try:
        while chat := await asyncio.to_thread(next, chats, None):
            count += await _import_chat(services, chat)
    except (sqlite3.Error, OSError, KeyError) as error:
        logger.warning("Could not read all of %s, and will try again at the next start: %r", source, error)
        return
    await services.key_values.put("imported", "", source.name, True)
    logger.info("Imported %d chats from %s, which has not been changed.", count, source)


async def _import_chat(services: Services, chat: Chat) -> bool:
    session_id, store = keyed_id("ses", "agentkit", chat.id), services.store
    with suppress(NotFound):
        await store.read(queries.setup, session_id)
        return False
    events = []
    for seq, event in enumerate(chat.events, 1):
        if isinstance(event, UserMessage) and not isinstance(event.content, str):
            parts = [await _attached(services, session_id, p) if p["type"] == "file" else p for p in event.content]
            event = replace(event, content=parts)
        events.append(replace(event, seq=seq, session_id=session_id))
    setup, title = _setup(services, chat), chat.title and chat.title[: limits.TITLE_CHARS]
    name, stored = setup.base["name"], setup.to_json()
    return await store.add_session(session_id, name, stored, title, events, time=chat.time.timestamp())


async def _attached(services: Services, session_id: str, file: Part) -> Part:
    # AgentKit stored absolute paths, which a move from a container or another machine breaks.
    for path in (Path(file["path"]), services.settings.uploads_dir.joinpath(*PureWindowsPath(file["path"]).parts[-2:])):
        try:
            data = await asyncio.to_thread(path.read_bytes)
        except (OSError, ValueError):
            continue
        upload = await services.files.add(OWNER, file["name"], data, keep_unreadable=True)
        await services.files.attach(session_id, [upload.id])
        return (await services.files.parts(upload, room=0))[0]
    logger.warning("The attachment %a of an AgentKit chat was not found.", file["path"])
    return {"type": "text", "text": f"(The attachment {file['name']} was not found.)"}


def _setup(services: Services, chat: Chat) -> Setup:
    """Build a chat's setup, without what it only copied from its plugin, so the plugin's later changes reach it."""
    catalog, base = services.catalog, Agent((chat.agent or "agent")[:200])
    if chat.agent in catalog.agent_names():
        with suppress(ConfigError):
            base = catalog.agent(str(chat.agent))
    definition = base.definition()
    changes: dict[str, Any] = {}
    for name, value in chat.fields.items():
        if value != getattr(definition, name):
            change: dict[str, Any] = {
                name: [t for t in value if _has_toolset(services, t)] if name == "tools" else value
            }
            with suppress(UsageError):
                Agent(**change)
                changes |= change
    stored = msgspec.to_builtins(definition)
    return Setup(AgentRef(chat.agent, None, None if chat.agent else stored, changes), stored)


def _has_toolset(services: Services, name: object) -> bool:
    """Whether a toolset exists. AgentKit passes over those that it can't find."""
    try:
        services.catalog.toolset(str(name))
    except RetinueError:
        return False
    return True
