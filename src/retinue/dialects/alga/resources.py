"""The records that an agent reads and writes outside its chats."""

from functools import partial

from starlette.responses import Response

from retinue.dialects.alga.protocol import ALGA, TAG, agent_of, bare, data, key_of, paged, query_of
from retinue.dispatch import knowledge, lookups, peers, wire
from retinue.dispatch.fields import Fields
from retinue.http.routing import Routes
from retinue.http.visit import Visit

routes = Routes("/api/v1/agent", TAG, ALGA)


def _number(text: str) -> int:
    """Read here, so that a stranger gets 401 whatever the path."""
    return Fields({"incident number": text}).whole("incident number")


@routes.get("/alerts", scope=None)
async def list_alerts(visit: Visit) -> Response:
    return data(await (await agent_of(visit)).alerts(query_of(visit)))


@routes.post("/alerts/{fingerprint:path}/resolve", scope=None, keyed=True)
async def resolve_alert(visit: Visit, fingerprint: str) -> Response:
    backend, rule = await agent_of(visit), partial(lookups.settle_alert, fingerprint=fingerprint, is_resolved=True)
    return data(await backend.write("resolve", key_of(visit), rule), 200, backend)


@routes.post("/alerts/{fingerprint:path}/reopen", scope=None, keyed=True)
async def reopen_alert(visit: Visit, fingerprint: str) -> Response:
    backend, rule = await agent_of(visit), partial(lookups.settle_alert, fingerprint=fingerprint, is_resolved=False)
    return data(await backend.write("reopen", key_of(visit), rule), 200, backend)


@routes.get("/alerts/{fingerprint:path}", scope=None)
async def read_alert(visit: Visit, fingerprint: str) -> Response:
    return data(await (await agent_of(visit)).alert(fingerprint))


@routes.get("/incidents/{number}", scope=None)
async def read_incident(visit: Visit, number: str) -> Response:
    return data(await (await agent_of(visit)).incident(_number(number)))


@routes.patch("/incidents/{number}", scope=None)
async def set_summary(visit: Visit, number: str) -> Response:
    backend, fields = await agent_of(visit), Fields(await visit.json())
    return data(
        await backend.write("summary", None, partial(lookups.set_summary, number=_number(number), fields=fields))
    )


@routes.get("/incidents/{number}/timeline", scope=None)
async def read_timeline(visit: Visit, number: str) -> Response:
    return data(await (await agent_of(visit)).timeline(_number(number)))


@routes.post("/incidents/{number}/timeline", scope=None, keyed=True)
async def add_to_timeline(visit: Visit, number: str) -> Response:
    backend = await agent_of(visit)
    return bare(await backend.add_entry(_number(number), await visit.json(), key_of(visit)), 200, backend)


@routes.get("/incidents/{number}/tasks", scope=None)
async def list_tasks(visit: Visit, number: str) -> Response:
    return data(await (await agent_of(visit)).tasks(_number(number), query_of(visit)))


@routes.get("/knowledge", scope=None)
async def list_notes(visit: Visit) -> Response:
    return paged(await (await agent_of(visit)).page_of_notes(query_of(visit)))


@routes.post("/knowledge", scope=None, status=201, keyed=True)
async def create_note(visit: Visit) -> Response:
    backend = await agent_of(visit)
    return data(await backend.create_note(await visit.json(), key_of(visit)), 201, backend)


@routes.get("/knowledge/{note_id}", scope=None)
async def read_note(visit: Visit, note_id: str) -> Response:
    return data(await (await agent_of(visit)).note(note_id))


@routes.get("/memories", scope=None)
async def list_memories(visit: Visit) -> Response:
    return paged(await (await agent_of(visit)).page_of_memories(query_of(visit)))


@routes.post("/memories", scope=None, status=201, keyed=True)
async def create_memory(visit: Visit) -> Response:
    backend = await agent_of(visit)
    return bare(await backend.create_memory(await visit.json(), key_of(visit)), 201, backend)


@routes.get("/memories/{memory_id}", scope=None)
async def read_memory(visit: Visit, memory_id: str) -> Response:
    return data(await (await agent_of(visit)).memory(memory_id))


@routes.delete("/memories/{memory_id}", scope=None)
async def delete_memory(visit: Visit, memory_id: str) -> Response:
    await (await agent_of(visit)).write("forget", None, partial(knowledge.forget, memory_id=memory_id))
    return bare({"status": "deleted"})


@routes.get("/peer-ask", scope=None)
async def list_asks(visit: Visit) -> Response:
    return paged(await (await agent_of(visit)).page_of_asks(query_of(visit)))


@routes.post("/peer-ask", scope=None, status=201, keyed=True)
async def ask_peer(visit: Visit) -> Response:
    backend = await agent_of(visit)
    return bare(await backend.ask_peer(await visit.json(), key_of(visit)), 201, backend)


@routes.get("/peer-ask/{ask_id}", scope=None)
async def read_ask(visit: Visit, ask_id: str) -> Response:
    return data(wire.ask(await (await agent_of(visit)).read(peers.read, ask_id)))


@routes.post("/peer-ask/{ask_id}/reply", scope=None, keyed=True)
async def reply_to_peer(visit: Visit, ask_id: str) -> Response:
    backend, fields = await agent_of(visit), Fields(await visit.json())
    return data(await backend.reply_to_peer(ask_id, fields.text("reply"), key_of(visit)), 200, backend)


@routes.post("/peer-ask/{ask_id}/cancel", scope=None)
async def cancel_ask(visit: Visit, ask_id: str) -> Response:
    await (await agent_of(visit)).write("cancel", None, partial(peers.cancel, ask_id=ask_id))
    return bare({"status": "cancelled"})


@routes.get("/services", scope=None)
async def list_services(visit: Visit) -> Response:
    return paged(await (await agent_of(visit)).page_of_services(query_of(visit)))


@routes.get("/on-call/current", scope=None)
async def who_is_on_call(visit: Visit) -> Response:
    return data(await (await agent_of(visit)).on_call())


@routes.get("/playbooks", scope=None)
async def list_playbooks(visit: Visit, alert_fingerprint: str = "") -> Response:
    return data(await (await agent_of(visit)).playbooks(alert_fingerprint))


@routes.get("/secrets/{secret_id}", scope=None)
async def read_secret(visit: Visit, secret_id: str) -> Response:
    return bare(await (await agent_of(visit)).read(lookups.secret, secret_id))
