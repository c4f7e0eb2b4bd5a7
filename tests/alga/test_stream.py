import asyncio
import json
import logging
import re

import pytest

from retinue.alga import AlgaAuthError, MessageDedup, SSEClient
from tests.alga.wire import client_of, frame, message, refusal, stream
from tests.net.raw_server import DROP, Answer, RawServer, json_answer

REVOKED = refusal(401)


async def hear(*answers, callbacks=("on_message",), **options):
    """What the callbacks get until the server refuses the token."""
    heard = []
    async with RawServer(*answers, REVOKED) as server, client_of(server, **options) as client:
        for name in callbacks:
            setattr(client, name, lambda *given: heard.append(given[0] if len(given) == 1 else given))
        await client.connect()
        await client.wait()
    return heard, server


@pytest.mark.parametrize(
    ("name", "callback", "shape"),
    [
        ("typing", "on_typing", "TypingEvent"),
        ("investigation_resume", "on_investigation_resume", "InvestigationSignalEvent"),
        ("investigation_abort", "on_investigation_abort", "InvestigationSignalEvent"),
        ("peer_ask", "on_peer_ask", "PeerAskEvent"),
        ("peer_reply", "on_peer_reply", "PeerReplyEvent"),
        ("peer_finding", "on_peer_finding", "PeerFindingEvent"),
        ("coordination_task_dispatched", "on_coordination_task", "CoordinationTaskEvent"),
        ("summarize_incident", "on_summarize_incident", "SummarizeIncidentEvent"),
        ("alert_auto_resolved", "on_alert_auto_resolved", "AlertAutoResolvedEvent"),
        ("incident_comms_stale", "on_incident_comms_stale", "IncidentCommsStaleEvent"),
    ],
)
async def test_each_event_reaches_its_callback_typed_and_with_new_fields(name, callback, shape):
    [event], _ = await hear(stream(frame(name, added_later=1, labels=None, reason=None)), callbacks=[callback])

    assert (type(event).__name__, event.added_later) == (shape, 1)


async def test_unknown_and_unreadable_events_cost_no_others():
    pieces = [
        frame("news", a=1),
        frame("investigation_abort"),
        message("m1", mentions=5),
        b"event: typing\ndata: {broken\n\n",
        message("m2", mentions=None, incident_number=7),
    ]
    heard, _ = await hear(stream(b"".join(pieces)), callbacks=["on_message", "on_unknown_event"])

    *unknown, last = heard
    assert [name for name, _ in unknown] == ["news", "investigation_abort", "message", "typing"]
    assert json.loads(unknown[0][1]) == {"a": 1}
    assert (last.message_id, last.mentions, last.incident_number) == ("m2", [], "7")


async def test_a_second_copy_and_a_private_post_are_dropped_also_after_reconnecting():
    twice = [frame("peer_ask", ask_id="x"), frame("peer_reply", ask_id="x")] * 2
    twice += [frame("coordination_task_dispatched", task_id="x")] * 2
    heard, server = await hear(
        stream(message("x"), message("m2", "\N{LOCK} among us"), *twice, frame("typing", 7), DROP),
        stream(message("x"), message("", "no id"), message("", "no id")),
        callbacks=["on_message", "on_peer_ask", "on_peer_reply", "on_coordination_task"],
    )

    assert sorted(getattr(event, "text", type(event).__name__) for event in heard) == [
        *("CoordinationTaskEvent", "PeerAskEvent", "PeerReplyEvent", "hello", "no id", "no id")
    ]
    assert [request.headers.get("last-event-id") for request in server.requests[:2]] == [None, "7"]


async def test_waits_double_up_to_a_limit_obey_the_server_and_start_over(caplog):
    failures = [DROP, refusal(500), Answer(b"<html>"), refusal(404), DROP, DROP, DROP]
    await hear(*failures, refusal(429, Retry_After="0.05"), stream())

    waits = [float(seconds) for seconds in re.findall(r"again in (\S+) seconds", caplog.text)]
    assert waits == pytest.approx([0.001, 0.002, 0.004, 0.008, 0.016, 0.03, 0.03, 0.05, 0.001], rel=0.11)


async def test_a_stream_that_falls_silent_is_replaced():
    heard, _ = await hear(stream(stays_open=True), stream(message("m1")), stream_timeout=0.05)

    assert [event.message_id for event in heard] == ["m1"]


@pytest.mark.parametrize("status", [401, 403])
async def test_a_refused_token_ends_it_for_good(status):
    errors = []
    async with RawServer(refusal(status, "Revoked.")) as server, client_of(server) as client:
        client.on_err(errors.append)
        await client.connect()
        await client.wait()

    assert [(type(error), error.status_code, error.reason) for error in errors] == [(AlgaAuthError, status, "Revoked.")]
    assert len(server.requests) == 1


async def test_a_refused_heartbeat_ends_an_open_stream(caplog):
    _, server = await hear(stream(stays_open=True), heartbeat_interval=1)

    assert [request.target for request in server.requests] == ["/api/v1/agent/events", "/api/v1/agent/heartbeat"]
    assert "refused the agent's token" in caplog.text


async def test_a_slow_callback_holds_up_only_later_messages_of_its_chat():
    order, other_chat_is_done = [], asyncio.Event()

    async def on_message(event):
        if event.message_id == "slow":
            await other_chat_is_done.wait()
        order.append(event.message_id)
        other_chat_is_done.set()

    first, second = stream(message("slow"), message("behind"), DROP), stream(message("other", chat_id="alert_2"))
    async with RawServer(first, second, REVOKED) as server, client_of(server) as client:
        client.on_message = on_message
        await client.connect()
        await client.wait()

    assert order == ["other", "slow", "behind"]


async def test_a_callback_that_raises_is_logged_and_the_next_still_runs(caplog):
    async with RawServer(stream(message("m1", "0"), message("m2", "4")), REVOKED) as server:
        client, quotients = SSEClient(server.url, "token", reconnect_delay=0.001), []
        client.on_message = lambda event: quotients.append(8 / int(event.text))
        await client.start()
        await client.wait()

    assert quotients == [2]
    assert any(record.levelno == logging.ERROR and record.exc_info for record in caplog.records)


async def test_a_callback_can_disconnect_and_the_client_can_be_used_again():
    answers = [stream(message("m1"), message("m2"), stays_open=True), json_answer({"status": "ok"})]
    async with RawServer(*answers, stream(message("m3"), stays_open=True)) as server, client_of(server) as client:
        done = []

        async def leave(event):
            await client.disconnect()
            done.append(event.message_id)

        client.on_message = leave
        await client.connect()
        await client.wait()
        await client.send_heartbeat()
        await client.connect()
        await client.wait()

    assert done == ["m1", "m3"]


async def test_deduplication_is_bounded_in_size_and_time(monkeypatch):
    clock = [0]
    monkeypatch.setattr("retinue.alga.dedup.monotonic", lambda: clock[0])
    dedup = MessageDedup(max_entries=2, ttl_seconds=10)

    assert [await dedup.is_duplicate(name) for name in "abacab"] == [False, False, True, False, True, False]
    assert dedup.size == 2
    clock[0] = 9
    assert await dedup.is_duplicate("a")
    clock[0] = 18
    assert [await dedup.is_duplicate(name) for name in "ab"] == [True, False]
    await dedup.clear()
    assert dedup.size == 0
