"""The scripted model: an OpenAI chat endpoint on loopback. It prints its URL, and ends when its input closes.

It refuses a history with a result missing or changed, so no contender can gain by sending less.
"""

import asyncio
import json
import sys
from collections.abc import Iterator
from itertools import count
from typing import Any

from aiohttp import web

from bench.workload import MODEL, WORKLOADS, key_for, result_for, tokens_of

_ids = count()


def text_of(message: dict[str, Any]) -> str:
    content = message["content"]
    return content if isinstance(content, str) else "".join(part["text"] for part in content)


def read_request(body: dict[str, Any]) -> tuple[str, int]:
    """The task, and how many of its calls are answered."""
    prompts = [text_of(message) for message in body["messages"] if message["role"] == "user"]
    if len(prompts) != 1 or prompts[0] not in WORKLOADS:
        raise web.HTTPBadRequest(text="Each task needs a new session, with the task's name as its one message.")
    if not body.get("stream") or [tool["function"]["name"] for tool in body.get("tools", ())] != ["lookup"]:
        raise web.HTTPBadRequest(text="Each request must stream, and offer the one tool.")
    results = [text_of(message) for message in body["messages"] if message["role"] == "tool"]
    if results != [result_for(key_for(prompts[0], step)) for step in range(len(results))]:
        raise web.HTTPBadRequest(text="The history must hold every tool result, unchanged and in order.")
    return prompts[0], len(results)


def chunks(task: str, step: int) -> Iterator[dict[str, Any]]:
    def choice(delta: dict[str, Any], finish_reason: str | None = None) -> dict[str, Any]:
        return {"choices": [{"index": 0, "delta": delta, "finish_reason": finish_reason}]}

    if step < WORKLOADS[task].calls:
        call = {"id": f"call_{next(_ids)}", "type": "function", "function": {"name": "lookup", "arguments": ""}}
        arguments = json.dumps({"key": key_for(task, step)})
        yield choice({"role": "assistant", "content": None, "tool_calls": [{"index": 0, **call}]})
        yield choice({"tool_calls": [{"index": 0, "function": {"arguments": arguments}}]})
        yield choice({}, "tool_calls")
    else:
        yield choice({"role": "assistant", "content": ""})
        yield from (choice({"content": token}) for token in tokens_of(task))
        yield choice({}, "stop")
    yield {"choices": [], "usage": {"prompt_tokens": 100, "completion_tokens": 20, "total_tokens": 120}}


async def serve(token_gap: float) -> None:
    async def complete(request: web.Request) -> web.StreamResponse:
        task, step = read_request(await request.json())
        head = {"id": f"chatcmpl-{next(_ids)}", "object": "chat.completion.chunk", "created": 1, "model": MODEL}
        response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
        await response.prepare(request)
        for chunk in chunks(task, step):
            await response.write(f"data: {json.dumps(head | chunk)}\n\n".encode())
            if token_gap:
                await asyncio.sleep(token_gap)
        await response.write_eof(b"data: [DONE]\n\n")
        return response

    app = web.Application(client_max_size=2**24)
    app.router.add_post("/v1/chat/completions", complete)
    runner = web.AppRunner(app, access_log=None, shutdown_timeout=1)
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, backlog=4096).start()
    print(f"http://127.0.0.1:{runner.addresses[0][1]}/v1", flush=True)
    await asyncio.to_thread(sys.stdin.read)
    await runner.cleanup()


if __name__ == "__main__":
    asyncio.run(serve(float(sys.argv[1])))
