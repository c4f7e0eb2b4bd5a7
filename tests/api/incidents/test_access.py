"""Who gets through each of dispatch's routes. A token of one kind opens nothing of another."""

import re

import pytest

from tests.api.native.test_access import routes_of
from tests.incidents.support import ALL

pytestmark = pytest.mark.backends("sqlite")
READERS, MEMBERS, ADMINS = {"viewer", "member", "owner"}, {"member", "owner"}, {"owner"}
OPERATORS = dict.fromkeys(
    (
        "GET /overview",
        "GET /live",
        "GET /chats/{thread}/messages",
        "GET /waiting-sessions",
        "GET /sessions/{session_id}",
        "GET /alerts",
        "GET /alert-groups",
        "GET /alerts/{number}",
        "GET /investigations",
        "GET /investigations/{investigation_id}",
        "GET /incidents",
        "GET /incidents/{number}",
        "GET /agents",
        "GET /knowledge",
        "GET /knowledge/{note_id}",
        "GET /memories",
        "GET /peer-asks",
    ),
    READERS,
)
OPERATORS |= dict.fromkeys(
    (
        "POST /chats/{thread}/messages",
        "POST /chats/{thread}/typing",
        "POST /alerts",
        "POST /alerts/{number}",
        "POST /investigations/{investigation_id}",
        "POST /investigations/{investigation_id}/incident",
        "POST /incidents",
        "PATCH /incidents/{number}",
        "POST /incidents/{number}/status",
        "PUT /incidents/{number}/alerts/{alert_number}",
        "DELETE /incidents/{number}/alerts/{alert_number}",
        "PUT /incidents/{number}/roles/{role}",
        "DELETE /incidents/{number}/roles/{role}",
        "POST /incidents/{number}/updates",
        "POST /incidents/{number}/timeline",
        "POST /incidents/{number}/escalate",
        "POST /incidents/{number}/summarize",
        "POST /incidents/{number}/tasks",
        "DELETE /incidents/{number}/tasks/{task_id}",
        "POST /knowledge",
        "PUT /knowledge/{note_id}",
        "PATCH /knowledge/{note_id}",
        "DELETE /knowledge/{note_id}",
        "DELETE /memories/{memory_id}",
    ),
    MEMBERS,
)
OPERATORS |= dict.fromkeys(
    (
        "DELETE /alerts/{number}",
        "DELETE /incidents/{number}",
        "POST /agents",
        "PATCH /agents/{agent_id}",
        "DELETE /agents/{agent_id}",
        "GET /webhook-tokens",
        "POST /webhook-tokens",
        "DELETE /webhook-tokens/{token_id}",
    ),
    ADMINS,
)
AGENTS = (
    "GET /events",
    "POST /heartbeat",
    "POST /messages",
    "PUT /messages/{message_id}",
    "DELETE /messages/{message_id}",
    "POST /drafts",
    "POST /typing",
    "GET /alerts",
    "GET /alerts/{fingerprint}",
    "POST /alerts/{fingerprint}/resolve",
    "POST /alerts/{fingerprint}/reopen",
    "GET /incidents/{number}",
    "PATCH /incidents/{number}",
    "GET /incidents/{number}/timeline",
    "POST /incidents/{number}/timeline",
    "GET /incidents/{number}/tasks",
    "GET /knowledge",
    "POST /knowledge",
    "GET /knowledge/{note_id}",
    "GET /memories",
    "POST /memories",
    "GET /memories/{memory_id}",
    "DELETE /memories/{memory_id}",
    "GET /peer-ask",
    "POST /peer-ask",
    "GET /peer-ask/{ask_id}",
    "POST /peer-ask/{ask_id}/reply",
    "POST /peer-ask/{ask_id}/cancel",
    "GET /services",
    "GET /on-call/current",
    "GET /playbooks",
    "POST /mcp",
    "GET /secrets/{secret_id}",
)
ROUTES = {
    **{route.replace(" ", " /api/dispatch"): who for route, who in OPERATORS.items()},
    **{route.replace(" ", " /api/v1/agent"): {"agent"} for route in AGENTS},
    "POST /api/v1/agent-tokens": ADMINS,
    "POST /webhooks/alerts": {"webhook", "owner"},
}


async def status_of(person, route):
    method, path = route.split()
    async with person.stream(method, re.sub(r"\{\w+\}", "7", path), json={}) as response:
        return response.status_code


async def tokens_in(room):
    agent = await room.agent("agent", *ALL, online=False)
    webhook = await room.ok("POST", "webhook-tokens", {"name": "sender"})
    return {"agent": agent.http, "webhook": await room.site.client(webhook["token"])}


@pytest.mark.slow
async def test_the_table_has_every_route(site):
    described = (await site.nobody.ok("GET", "/openapi.json"))["paths"]
    assert routes_of(described, lambda tags: tags & {"Dispatch", "Alga"}) == set(ROUTES)


@pytest.mark.slow
async def test_each_route_admits_only_those_in_the_table(room):
    site = room.site
    people = {"nobody": site.nobody, "owner": site.owner, **await tokens_in(room)}
    people |= {role: await site.user(role, role=role) for role in ("member", "viewer")}
    await room.fire("7")

    for route, allowed in ROUTES.items():
        statuses = {name: await status_of(person, route) for name, person in people.items()}
        assert {name for name, status in statuses.items() if status not in (401, 403)} == allowed, (route, statuses)
        assert max(statuses.values()) < 500


@pytest.mark.slow
async def test_these_tokens_open_no_other_route(room):
    described = (await room.site.nobody.ok("GET", "/openapi.json"))["paths"]
    guarded = {
        f"{method.upper()} {path}"
        for path, methods in described.items()
        for method, operation in methods.items()
        if operation["security"]
    }
    assert len(guarded) > 100

    for holder in (await tokens_in(room)).values():
        assert {route: await status_of(holder, route) for route in guarded} == dict.fromkeys(guarded, 401)


@pytest.mark.process
async def test_tokens_are_stored_only_as_hashes(room):
    tokens = [holder.token for holder in (await tokens_in(room)).values()]

    assert [bool(re.fullmatch(r"alga_(agent_)?[\w-]{64}", token)) for token in tokens] == [True, True]
    assert not any(token.encode() in room.site.stored_bytes() for token in tokens)
    listed = str([await room.items("agents"), await room.items("webhook-tokens")])
    assert not any(token in listed for token in tokens)
