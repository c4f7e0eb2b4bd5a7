"""Canned answers of an agent API, for faults that a real server doesn't make on request."""

import asyncio
import json

from retinue.alga import AlgaClient
from tests.net.raw_server import Answer, json_answer


def frame(name, number=None, **fields):
    return (f"id: {number}\n" if number else "").encode() + f"event: {name}\ndata: {json.dumps(fields)}\n\n".encode()


def message(message_id, text="hello", chat_id="alert_1", **fields):
    return frame("message", message_id=message_id, chat_id=chat_id, text=text, **fields)


def stream(*pieces, stays_open=False):
    async def each():
        for piece in (frame("connected", agent_id="a1"), *pieces):
            yield piece
        if stays_open:
            await asyncio.Event().wait()

    return Answer(each(), headers={"Content-Type": "text/event-stream"})


def refusal(status, text="No.", **headers):
    return json_answer({"error": {"code": "some_code", "message": text, "details": []}}, status, **headers)


def client_of(server, **options):
    return AlgaClient(server.url, "alga_agent_secret", **{"reconnect_delay": 0.001, **options})
