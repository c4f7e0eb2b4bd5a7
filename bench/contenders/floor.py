"""A bare loop that makes the same commits as Retinue, with no validation, retries or recovery."""

import json
import sqlite3
from contextlib import asynccontextmanager, closing
from itertools import count
from uuid import uuid4

import aiohttp

from bench.workload import INSTRUCTIONS, MODEL

PARAMETERS = {"type": "object", "properties": {"key": {"type": "string"}}, "required": ["key"]}
TOOLS = [{"type": "function", "function": {"name": "lookup", "parameters": PARAMETERS}}]
SCHEMA = """
    PRAGMA journal_mode = WAL;
    PRAGMA synchronous = FULL;
    CREATE TABLE IF NOT EXISTS events (session TEXT, seq INTEGER, payload TEXT, PRIMARY KEY (session, seq));
"""


async def ask(http, url, messages, on_text=None):
    pieces, calls = [], []
    body = {"model": MODEL, "messages": messages, "tools": TOOLS, "stream": True}
    async with http.post(f"{url}/chat/completions", json=body, raise_for_status=True) as response:
        async for line in response.content:
            if not line.startswith(b"data: {"):
                continue
            for choice in json.loads(line[6:])["choices"]:
                pieces.append(choice["delta"].get("content") or "")
                if on_text and pieces[-1]:
                    await on_text(pieces[-1])
                for call in choice["delta"].get("tool_calls", ()):
                    if "id" in call:
                        calls.append(call)
                    else:
                        calls[-1]["function"]["arguments"] += call["function"]["arguments"]
    return {"role": "assistant", "content": "".join(pieces), "tool_calls": calls}


@asynccontextmanager
async def open_agent(url, lookup):
    async def run(prompt):
        session, seq, messages = uuid4().hex, count(), []

        def commit(message):
            database.execute("INSERT INTO events VALUES (?, ?, ?)", (session, next(seq), json.dumps(message)))
            messages.append(message)

        commit({"role": "system", "content": INSTRUCTIONS})
        commit({"role": "user", "content": prompt})
        while True:
            reply = await ask(http, url, messages)
            commit(reply)
            if not reply["tool_calls"]:
                return reply["content"]
            for call in reply["tool_calls"]:
                result = await lookup(**json.loads(call["function"]["arguments"]))
                commit({"role": "tool", "tool_call_id": call["id"], "content": result})

    with closing(sqlite3.connect("floor.db", isolation_level=None)) as database:
        database.executescript(SCHEMA)
        async with aiohttp.ClientSession() as http:
            yield run
