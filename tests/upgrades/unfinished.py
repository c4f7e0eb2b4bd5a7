"""Leaves one unfinished task of each kind, and stores the data for test_stored_unfinished.py.

Run it once for a release, with that release installed:
`python -m tests.upgrades.unfinished tests/stored/VERSION/unfinished`.
It uses only commands, routes and documented names, and its waits last ten years.
"""

import asyncio
import json
import os
import re
import shutil
import sqlite3
import sys
from contextlib import asynccontextmanager, chdir, closing
from pathlib import Path
from tempfile import TemporaryDirectory

import httpx2
from aiohttp import web
from aiohttp.test_utils import RawTestServer

from retinue import Agent, Retinue, tool
from retinue.testing import ScriptedModel, call, serve

TOKEN = "the-owners-token-for-this-test-only"
TEN_YEARS = 10 * 365 * 86400
SHOP = """
from pathlib import Path

from retinue import tool


@tool(approval=True)
def refund(order: str):
    with Path("refunds").open("a") as refunds:
        print(order, file=refunds)
    return f"Refunded {order}"
"""
NOTES = """
from retinue import tool


@tool(idempotent=True)
def read_notes():
    return "None yet"
"""
FILES = {
    "tools/shop.py": SHOP,
    "tools/notes.py": NOTES,
    "agents/clerk.agent.md": "---\ntools: [shop, notes]\n---\nYou are the clerk.",
    "server/tools/shop.py": SHOP,
    "server/agents/medic.agent.md": "---\ntools: [shop]\non_call: {selectors: {team: db}}\n---\nYou are the medic.",
}


@tool(approval=True)
def ship(order: str):
    return f"Shipped {order}"


SHIPPER = Agent("shipper", instructions="You are the shipper.", tools=[ship], state={"parcels": 1})


def write_projects(model_url, hook_url, own_url):
    """The working directory is for the terminal, the SDK and the worker. The server has server/."""
    lab = {"api_base": model_url, "model_ids": ["scripted", "other"], "max_retries": 0}
    config = {"providers": {"lab": lab}, "approval_timeout": TEN_YEARS, "title_generation": False}
    waits = dict.fromkeys(["presence_lease", "away_timeout", "stall_timeout", "unattended_timeout"], TEN_YEARS)
    server = {"server": {"allowed_urls": [own_url]}, "dispatch": {"notify": {"url": hook_url}, **waits}}
    configs = {"config.yaml": json.dumps(config), "server/config.yaml": json.dumps(config | server)}
    for path, text in (FILES | configs).items():
        Path(path).parent.mkdir(parents=True, exist_ok=True)
        Path(path).write_text(text)
    Path("papers").mkdir()


@asynccontextmanager
async def command(*words, cwd=".", **variables):
    """A `retinue` process, which is killed at the end."""
    pipes = {"stdin": asyncio.subprocess.PIPE, "stdout": asyncio.subprocess.PIPE, "stderr": asyncio.subprocess.STDOUT}
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-m", "retinue", *words, cwd=cwd, env=os.environ | variables, **pipes
    )
    try:
        yield process
    finally:
        if process.returncode is None:
            process.kill()
        await process.communicate()


async def run(*words, typed=""):
    """The exit code and the output of a command."""
    async with command(*words) as process:
        output = (await process.communicate(typed.encode()))[0].decode()
        return process.returncode, output


async def printed(process, pattern):
    output = ""
    while line := (await process.stdout.readline()).decode():
        output += line
        if found := re.search(pattern, line):
            return found[1]
    raise AssertionError(f"It ended without printing {pattern!r}:\n{output}")


@asynccontextmanager
async def server():
    """The address of `retinue serve`."""
    async with command("serve", "--port", "0", cwd="server", RETINUE_TOKEN=TOKEN) as process:
        yield await printed(process, r"Listening on (http://[\d.:]+)")


def worker(url, token):
    return command("worker", "--url", url, "clerk", ALGA_AGENT_TOKEN=token)


@asynccontextmanager
async def webhook(status):
    """Its address, and a queue of the notices that it gets."""
    notices = asyncio.Queue()

    async def receive(request):
        notices.put_nowait(await request.json())
        return web.Response(status=status)

    async with RawTestServer(receive) as listener:
        yield str(listener.make_url("/")), notices


async def leave_local_tasks(steps):
    steps.append(call("refund", order="terminal"))
    typed = "/add_toolkit time\n/rm_toolkit notes\n/mode always\n/model lab/other\nGo\n"
    code, output = await run("chat", "clerk", "--dir", "papers", typed=typed)
    assert code == 3, output
    async with Retinue() as app:
        [terminal] = await app.pending()
        steps.append(call("ship", order="sdk"))
        session = await app.create_session(SHIPPER, temperature=0.25)
        assert (await session.run("Go")).status == "waiting"
        await session.start("Queued")
    return {"terminal": terminal.session_id, "sdk": session.id}


async def leave_server_tasks(http, steps, own_url):
    async def post(path, body):
        return (await http.post(path, json=body)).raise_for_status().json()

    async def waiting(body, *replies):
        steps.extend(replies)
        session = (await post("/api/sessions", body))["id"]
        task = (await post(f"/api/sessions/{session}/messages", {"content": "Go"}))["task_id"]
        assert (await http.get(f"/api/sessions/{session}/tasks/{task}?wait=60")).json()["status"] == "waiting"
        return session

    saved = {"name": "saved", "instructions": "You are saved.", "tools": ["shop"]}
    await post("/api/agents", saved)
    changes = {"model": "lab/other", "temperature": 0.5, "tools": ["shop", "time"]}
    left = {"saved": await waiting({"agent": "saved", "version": 1, "changes": changes}, call("refund", order="saved"))}
    (await http.put("/api/agents/saved", json=saved | {"instructions": "You are newer."})).raise_for_status()

    providers = {"own": {"api_base": own_url, "api_key": "a-key-of-its-own"}}
    inline = {"instructions": "You are inline.", "tools": ["shop"], "providers": providers}
    left["inline"] = await waiting({"agent": inline}, call("refund", order="inline"))
    left["client"] = await waiting({"agent": {"client_tools": [{"name": "locate"}]}}, call("locate"))
    parent = {"agents": [{"name": "helper", "instructions": "You are the helper.", "tools": ["shop"]}]}
    left["parent"] = await waiting({"agent": parent}, call("helper", task="Go"), call("refund", order="helper"))
    left["by_hand"] = (await post("/api/tools/run", {"tool": "refund", "arguments": {"order": "hand"}}))["session_id"]

    functions = [{"name": "locate", "description": "Finds it.", "parameters": []}]
    document = {"opentool": "1.0.0", "info": {"title": "T", "version": "1"}, "functions": functions}
    tools = {"opentool": json.dumps(document), "timeout": TEN_YEARS}
    made = await post("/liteagent/v1/initSession", {"systemPrompt": "You are lite.", "callbackOpenTool": tools})
    left["lite"] = made["sessionId"]
    steps.append(call("locate"))
    turn = {"content": [{"type": "text", "message": "Go"}], "extraSystemPrompt": "Rhyme."}
    async with http.stream("POST", "/liteagent/v1/chat", params={"sessionId": left["lite"]}, json=turn) as stream:
        async for line in stream.aiter_lines():
            if line == "event:functionCall":
                break
    return left


async def leave_alerts(http, steps, notices):
    async def fire(name, team):
        alert = {"status": "firing", "fingerprint": name, "labels": {"alertname": name, "team": team}}
        (await http.post("/webhooks/alerts", json={"alerts": [alert]})).raise_for_status()

    async def never_answer(_request):
        is_asked.set()
        await asyncio.Event().wait()

    is_asked = asyncio.Event()
    steps.append(call("refund", order="medic"))
    await fire("Waiting", "db")
    while (notice := await notices.get())["type"] != "approval":
        pass
    steps.append(never_answer)
    await fire("Running", "db")
    await is_asked.wait()

    selectors = [{"field": "team", "operator": "exact", "value": "web"}]
    remote = {"name": "remote", "capabilities": ["investigate"], "scope": "labels", "label_selectors": selectors}
    token = (await http.post("/api/v1/agent-tokens", json=remote)).raise_for_status().json()["token"]
    steps.append(call("refund", order="worker"))
    async with worker(str(http.base_url), token) as process:
        await printed(process, "(is on call)")
        await fire("Remote", "web")
        call_id = await printed(process, r"approve (call_\w+)")
    return {"notice": notice, "worker_token": token, "worker_call": call_id}


async def leave_tasks():
    steps = []
    model = ScriptedModel(respond=lambda request: step(request) if callable(step := steps.pop(0)) else step)
    async with serve(model) as provider, webhook(503) as (hook_url, notices):
        write_projects(provider.url, hook_url, provider.url)
        left = {"folder": str(Path.cwd()), "own_url": provider.url, **await leave_local_tasks(steps)}
        headers = {"Authorization": f"Bearer {TOKEN}"}
        async with server() as url, httpx2.AsyncClient(base_url=url, headers=headers, timeout=60) as http:
            return left | await leave_server_tasks(http, steps, provider.url) | await leave_alerts(http, steps, notices)


def main(target):
    with TemporaryDirectory() as folder, chdir(folder):
        os.environ["RETINUE_HOME"] = str(Path("home").resolve())
        left = asyncio.run(asyncio.wait_for(leave_tasks(), 90))
        for path in [*Path().glob("**/data/*.db"), *Path().glob("**/secret.key"), *Path().glob("home/sessions/*")]:
            (target / path).parent.mkdir(parents=True, exist_ok=True)
            if path.suffix != ".db":
                shutil.copy(path, target / path)
                continue
            with closing(sqlite3.connect(path)) as database:
                database.execute("PRAGMA page_size = 512")  # most tables are empty, and each takes a page
                database.execute("VACUUM INTO ?", [str(target / path)])
    (target / "left.json").write_text(json.dumps(left, indent=1) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]).resolve())
