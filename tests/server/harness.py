"""A real server on loopback in the test's own event loop, with a scripted model behind HTTP."""

import json
import os
import subprocess
import sys
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path

import httpx2

from retinue.server import serving
from retinue.store import schema
from retinue.store.reads import listing, queries
from retinue.testing import ScriptedModel, serve
from tests.support import check_log

MODEL_KEY = "sk-operators-model-key"
STREAM = {"Accept": "text/event-stream"}


class Script:
    """A model whose script a test sets once the server is up."""

    name = "lab/scripted"

    def __init__(self):
        self.play()

    def play(self, *steps):
        self.model = ScriptedModel(*steps)
        self.retry = self.model.retry

    async def complete(self, request, sink):
        return await self.model.complete(request, sink)


class Person(httpx2.AsyncClient):
    """Someone's HTTP client. `ok` returns the JSON of an answer that must be a success."""

    token = None

    async def ok(self, method, path, body=None, **options):
        response = await self.request(method, path, json=body, **options)
        assert response.is_success, f"{method} {path}: {response.status_code} {response.text}"
        return response.json() if response.content else None

    async def refused(self, status, method, path, body=None, **options):
        """The reason given for a refusal, which must be in the form of RFC 9457."""
        response = await self.request(method, path, json=body, **options)
        assert response.status_code == status, f"{method} {path}: {response.status_code} {response.text}"
        assert response.headers["content-type"] == "application/problem+json"
        assert response.json()["status"] == status
        return response.json()["detail"]

    async def items(self, path, **params):
        return (await self.ok("GET", path, params=params))["items"]

    async def session(self, agent=None, **fields):
        """The path of a new session."""
        return "/api/sessions/" + (await self.ok("POST", "/api/sessions", {"agent": agent, **fields}))["id"]

    async def share(self, agent, *shared_with):
        """Let only these use an agent."""
        return await self.ok("PUT", f"/api/agents/{agent}/sharing", {"shared_with": shared_with})

    async def run(self, session, content="Go"):
        """Send a message, and return its result once it has ended or waits."""
        task_id = (await self.ok("POST", f"{session}/messages", {"content": content}))["task_id"]
        return await self.result(session, task_id)

    async def result(self, session, task_id):
        return await self.ok("GET", f"{session}/tasks/{task_id}", params={"wait": 60})

    @asynccontextmanager
    async def events(self, path, body=None, headers=None, **params):
        """The events of a stream, which is posted to if there is a body."""
        method, headers = "GET" if body is None else "POST", STREAM | (headers or {})
        async with self.stream(method, path, json=body, headers=headers, params=params) as response:
            assert response.status_code == 200, await response.aread()
            lines = response.aiter_lines()
            events = (json.loads(line[6:]) async for line in lines if line.startswith("data: "))
            try:
                yield events
            finally:
                await events.aclose()
                await lines.aclose()


def write(path, text):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Path(path).write_text(text)


async def first(events, kind, **fields):
    async for event in events:
        if event["type"] == kind and fields.items() <= event.items():
            return event
    raise AssertionError(f"The stream ended without a {kind} event.")


class Site:
    """Write the operator's files into the working directory before `start`, or before the first use of their kind."""

    def __init__(self, stack, provider):
        self.provider = provider
        """The model's endpoint: its `url`, and the `bodies` that it was sent."""
        self._stack = stack
        self._running = None

    @classmethod
    @asynccontextmanager
    async def open(cls):
        async with AsyncExitStack() as stack:
            script = Script()
            site = cls(stack, await stack.enter_async_context(serve(script)))
            site.script = script
            try:
                yield site
                if site._running:
                    await site._check_logs()
            finally:
                await site.stop()

    def play(self, *steps):
        """Set the model's script. Returns the model, whose `requests` a test can look at."""
        self.script.play(*steps)
        return self.script.model

    def config(self, **more):
        lab = {"api_base": self.provider.url, "api_key": MODEL_KEY, "model_ids": ["scripted"], "max_retries": 0}
        return {"providers": {"lab": lab}, "drain_timeout": 0.01, "title_generation": False, **more}

    async def start(self, **config):
        """Start, or stop and start again on the same port and folder, with these keys of the config."""
        port = self.services.settings.server.port if hasattr(self, "services") else 0
        await self.stop()
        running = AsyncExitStack()
        if os.environ["RETINUE_TEST_NODES"] == "2":
            worker, config = (config | {"server": config.get("server", {}) | {"role": r}} for r in ("worker", "api"))
            self.worker = await running.enter_async_context(serving(self.config(**worker), port=0))
        server = await running.enter_async_context(serving(self.config(**config), port=port))
        self._running = running
        self.services, self.url = server.services, server.url
        if not hasattr(self, "owner"):
            self.nobody = await self.client(None)
            self.owner = await self.client(
                (await self.services.tokens.issue(await self.services.owner(), "test")).token
            )
        return self

    async def stop(self):
        running, self._running = self._running, None
        if running:
            await running.aclose()

    async def client(self, token):
        headers = {"Authorization": f"Bearer {token}"} if token else {}
        person = Person(base_url=self.url, headers=headers, timeout=60, verify=False, trust_env=False)
        person.token = token
        return await self._stack.enter_async_context(person)

    async def user(self, name, scopes=None, **fields):
        """Add a user, by default a member, and return their client."""
        user = await self.services.users.add(name, **fields)
        return await self.client((await self.services.tokens.issue(user, "test", scopes)).token)

    def stored_bytes(self):
        """The database and its write-ahead log. Another process reads them: closing one here would drop its locks."""
        read = "import glob, sys; [sys.stdout.buffer.write(open(f, 'rb').read()) for f in glob.glob(sys.argv[1])]"
        if self.services.settings.postgres_url:
            with self.services.store.database.engine.connect() as connection:
                rows = [connection.execute(table.select()).all() for table in schema.metadata.tables.values()]
            return "\n".join(str(value) for table in rows for row in table for value in row).encode()
        path = self.services.settings.database_path
        stored = subprocess.check_output([sys.executable, "-S", "-c", read, f"{path}"])
        stored += subprocess.check_output([sys.executable, "-S", "-c", read, f"{path}-wal"])
        assert stored.startswith(b"SQLite")
        return stored

    async def _check_logs(self):
        store = self.services.store
        for info in (await store.read(listing.session_page, 1000, None, bool)).items:
            check_log(await store.read(queries.events_after, info.id, 0, None))
