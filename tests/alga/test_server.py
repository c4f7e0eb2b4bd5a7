"""The SDK and the table of tools against a real server."""

import asyncio
from contextlib import AsyncExitStack

import pytest
from jsonschema import validate

from retinue import alga
from retinue.core.errors import ToolError
from retinue.incidents.on_call.backend import RemoteBackend
from retinue.incidents.on_call.tools import ACTIONS
from tests.incidents.support import ALL, DOCUMENTS
from tests.test_docs import ROOT, blocks

DIRECTORY = {
    "services": {"db": {"selectors": {"job": "db"}}},
    "on_call": {"primary": {"users": ["ana"]}},
    "playbooks": {"Full disk": {"summary": "Grow it.", "selectors": {"job": "db"}}},
    "secrets": {"pager": {"secret": "hunter2-hunter2", "agents": ["chief"]}},
    "escalate_to": ["ana"],
}


class Agent(alga.AlgaClient):
    def __init__(self, url, peer):
        super().__init__(url, peer.http.token, reconnect_delay=0.01)
        self.id, self._heard = peer.id, asyncio.Queue()
        for name in vars(alga.sse.Callbacks):
            if name.startswith("on_") and name != "on_unknown_event":
                setattr(self, name, self._heard.put_nowait)

    async def hears(self, shape, **fields):
        while True:
            event = await self._heard.get()
            if isinstance(event, shape) and fields.items() <= dict(event).items():
                return event


@pytest.fixture
async def enrol(stopped_room):
    room = await stopped_room.start(**DIRECTORY)
    async with AsyncExitStack() as stack:

        async def enrol(name, *capabilities):
            peer = await room.agent(name, *capabilities, online=False)
            agent = await stack.enter_async_context(Agent(room.site.url, peer))
            await agent.connect()
            assert (await agent.hears(alga.ConnectedEvent)).agent_id == peer.id
            return agent

        yield enrol


@pytest.mark.slow
async def test_two_agents_take_an_alert_through_an_incident_to_its_resolution(stopped_room, enrol):
    finder = await enrol("finder", "investigate")
    await stopped_room.fire("a/b", job="db")
    chat = (await finder.hears(alga.MessageEvent, trigger="dispatch")).chat_id
    chief = await enrol("chief", "command", "communicate")

    assert [alert.labels["job"] for alert in await finder.list_alerts({"status": "firing"})] == ["db"]
    assert [playbook.title for playbook in await finder.get_playbooks("a/b")] == ["Full disk"]
    assert (await finder.send_command(chat, alga.set_outcome("Disk"))).ok
    assert "Disk" in (await chief.hears(alga.PeerFindingEvent)).text
    number = (await finder.send_command(chat, alga.promote_to_incident("Down"))).incident_number
    own, coordination = f"incident_inv_{number}", f"incident_coord_{number}"

    await chief.send_command(coordination, alga.dispatch_task(number, alga.TASK_KIND_VERIFY, "Check", "responder"))
    task = await finder.hears(alga.CoordinationTaskEvent, goal="Check")
    await finder.send_command(task.chat_id, alga.complete_task(task.task_id, {"disk": "fine"}))
    await finder.add_incident_timeline(number, "Grown", "agent_note")
    assert (await finder.update_incident_summary(number, "Better")).summary == "Better"
    with pytest.raises(alga.AlgaError):
        await finder.send_command(own, alga.mitigate_incident(number))
    for command in (
        alga.set_incident_priority(number, "P1"),
        alga.set_incident_severity(number, "high"),
        alga.synthesize_findings(number, "It was the disk."),
        alga.mitigate_incident(number),
        alga.set_incident_resolution_docs(number, **DOCUMENTS),
        alga.publish_status_update(number, "Over", "resolved"),
        alga.resolve_incident(number),
    ):
        assert (await chief.send_command(coordination, command)).op == command.op

    incident = (await chief.get_incident(number)).incident
    assert (incident.status, incident.priority, incident.severity) == ("resolved", "P1", "high")
    assert [(t.task_id, t.result) for t in await chief.list_incident_tasks(number)] == [
        (task.task_id, {"disk": "fine"})
    ]
    assert "Grown" in [entry["message"] for entry in await chief.get_incident_timeline(number)]
    assert (await finder.get_alert("a/b")).status == "resolved"


async def test_the_rest_of_the_methods(stopped_room, enrol):
    chief, other = await enrol("chief", *ALL), await enrol("other", "communicate")
    alert = await stopped_room.fire("f1")
    chat = alert["chat"]

    kept, gone = [(await chief.send_message_with_key(chat, text, None, text)).message_id for text in ("One", "Two")]
    assert (await chief.send_message_with_key(chat, "One", None, "One")).message_id == kept
    await chief.edit_message(kept, chat, "Uno")
    await chief.delete_message(gone, chat)
    await asyncio.gather(chief.send_typing(chat), chief.send_draft(chat, "d1", "So far"), chief.send_heartbeat())
    assert [post["text"] for post in await stopped_room.thread(chat) if post["kind"] == "text"] == ["Uno"]
    await chief.resolve_alert("f1")
    await chief.reopen_alert("f1")
    await chief.hears(alga.InvestigationSignalEvent, investigation_id=alert["investigation_id"])

    fields = {"kind": "fact", "title": "Disks", "body_markdown": "They fill.", "confidence": 0.5}
    note = await chief.create_knowledge(fields | {"source_investigation_id": alert["investigation_id"]})
    assert (await other.list_knowledge({"q": "fill"})).items == [await other.get_knowledge(note.id)]
    memory = await chief.create_memory({"content": "Logs fill disks."})
    assert (await other.get_memory(memory.id)).content == "Logs fill disks."
    await chief.delete_memory(memory.id)
    assert (await other.list_memories()).total == 0

    ask, needless = [await chief.create_peer_ask({"question": q, "to_agent_id": other.id}) for q in ("Why?", "How?")]
    await other.reply_peer_ask((await other.hears(alga.PeerAskEvent, question="Why?")).ask_id, "Logs.")
    assert (await chief.hears(alga.PeerReplyEvent, ask_id=ask.id)).reply == "Logs."
    await chief.cancel_peer_ask(needless.id)
    assert (await chief.get_peer_ask(needless.id)).status == "cancelled"
    assert (await chief.list_peer_asks({"role": "sent"})).total == 2

    assert [service.name for service in (await chief.list_services()).items] == ["db"]
    assert [entry.user_name for entry in await chief.who_is_on_call()] == ["ana"]
    secret = await chief.get_secret("pager")
    assert (secret.value, "hunter2" in repr(secret)) == ("hunter2-hunter2", False)


async def test_it_outlasts_a_restart_and_ends_when_its_token_is_revoked(stopped_room, enrol):
    agent, errors = await enrol("finder", "investigate"), []
    agent.on_err(errors.append)

    await stopped_room.start()
    alert = await stopped_room.fire()
    await agent.hears(alga.MessageEvent, chat_id=alert["chat"])
    await stopped_room.ok("DELETE", f"agents/{agent.id}")
    await agent.wait()

    assert [error.status_code for error in errors] == [401]


@pytest.mark.slow
async def test_every_tool_is_understood_by_the_server(stopped_room, enrol):
    chief, other = await enrol("chief", *ALL), await enrol("other", "communicate")
    backend, used = RemoteBackend(chief.transport, keeps_keys=True), set()

    async def use(name, home, **arguments):
        validate(arguments, ACTIONS[name].schema(has_current_chat=True))
        used.add(name)
        return await ACTIONS[name].run(backend, arguments, key=alga.transport.new_key(), current_chat=home)

    alert, paused, cancelled = [await stopped_room.fire(name, job=name) for name in ("db", "p", "c")]
    chat, triage = alert["chat"], (await stopped_room.investigation(alert))["triage"]
    await use("pause_investigation", paused["chat"], reason="Later")
    await use("cancel_investigation", cancelled["chat"])
    await use("triage_feedback", chat, triage_result_id=triage["id"], agreed=True)
    await use("set_outcome", chat, root_cause="Disk")
    await use("post_message", chat, text="Found it")
    await use("resolve_alert", chat)
    await use("reopen_alert", chat)
    await use("create_memory", chat, content="Disks fill")
    source = {"source_investigation_id": alert["investigation_id"], "confidence": 1}
    await use("create_knowledge", chat, kind="fact", title="Disks", body_markdown="They fill.", **source)
    await use("ask_peer", chat, question="Why?", to_agent_id=other.id)
    asked = await other.create_peer_ask({"question": "How?", "to_agent_id": chief.id})
    await use("reply_peer_ask", chat, ask_id=asked.id, reply="So.")
    for name in ("list_alerts", "search_knowledge", "search_memories", "list_peer_asks", "list_services"):
        assert len(await use(name, chat)) >= 1
    assert await use("who_is_on_call", chat) and await use("get_playbooks", chat, fingerprint="db")
    assert (await use("get_alert", chat, fingerprint="db"))["status"] == "firing"
    with pytest.raises(ToolError, match="incident_number"):
        await use("begin_triage", chat)

    number = (await stopped_room.ok("POST", "incidents", {"title": "Down"}))["number"]
    home = f"incident_coord_{number}"
    await use("begin_triage", chat, incident_number=number)
    await use("promote_incident", home)
    await use("set_incident_priority", home, priority="P1")
    await use("set_incident_severity", home, severity="high")
    await use("assign_incident_role", home, role_type="responder", agent_token_id=chief.id)
    await use("dispatch_task", home, goal="Look", input_context={"host": "db"})
    [task] = await use("list_incident_tasks", home)
    await use("complete_task", home, task_id=task["task_id"], result={"seen": True})
    await use("synthesize_findings", home, summary="Seen")
    await use("add_incident_timeline", home, message="Noted")
    await use("send_incident_summary", home, text="Short")
    await use("post_handoff", home, message="Yours")
    await use("mitigate_incident", home)
    await use("set_incident_resolution_docs", home, **DOCUMENTS)
    await use("publish_status_update", home, message="Over", status_level="resolved")
    await use("resolve_incident", home)
    assert (await use("get_incident", home))["incident"]["status"] == "resolved"
    assert len(await use("get_incident_timeline", home)) > 10

    # These need more of a scene. The server's own tests have it, and here the refusal shows that it knows them.
    for name, where, arguments, words in [
        ("trigger_escalation", home, {}, "resolved"),
        ("claim_task", home, {"task_id": task["task_id"]}, "complete"),
        ("assign_investigation", paused["chat"], {"target_agent_id": other.id}, "investigate"),
        ("promote_to_incident", cancelled["chat"], {"title": "Late"}, "firing|cancelled"),
    ]:
        with pytest.raises(alga.AlgaAPIError, match=words):
            await use(name, where, **arguments)
    assert used == ACTIONS.keys()


async def test_the_agent_in_the_docs_works(room):
    names = {"__name__": "sample"}
    exec(blocks(ROOT / "docs/migration/alga-sdk.md", "python")[0], names)
    running = asyncio.create_task(
        names["main"](room.site.url, (peer := await room.agent("a", online=False)).http.token)
    )

    await room.reaches(await room.fire(), root_cause="The disk is full.")
    await room.ok("DELETE", f"agents/{peer.id}")
    await running
