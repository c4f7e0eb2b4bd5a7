"""A bare ASGI app that streams and commits as Retinue does, with no validation, retries or recovery."""

import asyncio
import gc
import json
import sqlite3
import sys
import threading
from itertools import count
from queue import SimpleQueue
from uuid import uuid4

import aiohttp
import uvicorn

from bench.contenders.floor import SCHEMA, ask
from bench.servers import TOKEN, report_when_asked
from bench.workload import INSTRUCTIONS, lookup

report_when_asked()
url, port = sys.argv[1:]
writes = SimpleQueue()
order = count()
http = None


def write_in_groups():
    database = sqlite3.connect("floor.db")
    database.executescript(SCHEMA)
    while group := [writes.get(), *(writes.get() for _ in range(writes.qsize()))]:
        with database:
            database.executemany("INSERT INTO events VALUES (?, ?, ?)", [row for row, _ in group])
        group[0][1].get_loop().call_soon_threadsafe(lambda group: [done.set_result(None) for _, done in group], group)


async def commit(session, message):
    done = asyncio.get_running_loop().create_future()
    writes.put(((session, next(order), json.dumps(message)), done))
    await done
    return message


async def run(session, prompt, on_text):
    messages = [{"role": "system", "content": INSTRUCTIONS}, await commit(session, {"role": "user", "content": prompt})]
    while True:
        messages.append(reply := await commit(session, await ask(http, url, messages, on_text)))
        if not reply["tool_calls"]:
            return
        for call in reply["tool_calls"]:
            result = await lookup(**json.loads(call["function"]["arguments"]))
            messages.append(await commit(session, {"role": "tool", "tool_call_id": call["id"], "content": result}))


async def app(scope, receive, send):
    global http
    http = http or aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0))
    assert (b"authorization", f"Bearer {TOKEN}".encode()) in scope["headers"]
    body = json.loads((await receive())["body"])

    async def send_text(text):
        frame = f"data: {json.dumps({'type': 'text.delta', 'text': text})}\n\n"
        await send({"type": "http.response.body", "body": frame.encode(), "more_body": True})

    if scope["path"] == "/api/sessions":
        await commit(session := uuid4().hex, body)
        await send({"type": "http.response.start", "status": 201, "headers": [(b"content-type", b"application/json")]})
        await send({"type": "http.response.body", "body": json.dumps({"id": session}).encode()})
    else:
        await send({"type": "http.response.start", "status": 200, "headers": [(b"content-type", b"text/event-stream")]})
        await run(scope["path"].split("/")[3], body["content"], send_text)
        await send({"type": "http.response.body"})


threading.Thread(target=write_in_groups, daemon=True).start()
gc.set_threshold(10_000, 2, 2)  # as `retinue serve` does
gc.freeze()
uvicorn.run(app, port=int(port), lifespan="off", access_log=False, log_level="warning", timeout_keep_alive=75)
