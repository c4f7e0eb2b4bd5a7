"""What operators see: the shapes that their routes return, and the reads that fill them."""

from collections import Counter
from datetime import datetime
from operator import attrgetter
from typing import Any, get_args

from msgspec import Struct

from retinue.alga.chats import DIRECT, incident_of
from retinue.config.sections.incidents import Capability, Severity
from retinue.core.errors import NotFound
from retinue.core.pagination import cut, number_in
from retinue.core.types.sdk import Page
from retinue.incidents.common import directory
from retinue.incidents.db import records as r
from retinue.incidents.db.internal_records import AgentJob, AgentSession
from retinue.incidents.db.search import most_urgent, search, with_words
from retinue.incidents.db.sql import above, at_most, cell
from retinue.incidents.db.transaction import ReadTx
from retinue.incidents.lifecycle import incidents, scheduling
from retinue.incidents.outgoing.threads import direct_chat, investigation_chat
from retinue.jobs.storage import R

_ALERTS_SHOWN = 200
_GROUPED_AT_ONCE = 1000


class AgentStatus(Struct, kw_only=True):
    id: str
    name: str
    agent_type: r.AgentType
    is_local: bool
    """Whether it is one of the server's own agents, which are on call through their files and have no token."""
    capabilities: list[Capability]
    scope: r.AgentScope
    label_selectors: list[r.Condition]
    enabled: bool
    online: bool
    load: int
    """How many investigations it is working on."""
    seen_at: datetime | None
    benched_until: datetime | None
    """Until then it gets no new work."""
    bench_reason: str
    expires_at: datetime | None
    created_at: datetime


class IssuedAgentToken(AgentStatus, kw_only=True):
    token: str
    """Shown only this once."""


class WebhookTokenInfo(Struct, kw_only=True):
    id: str
    name: str
    created_at: datetime


class IssuedWebhookToken(WebhookTokenInfo, kw_only=True):
    token: str
    """Shown only this once."""
    url: str
    """Where to send alerts, with the token as bearer."""


class AlertGroup(Struct, kw_only=True):
    """The alerts of one name."""

    newest: r.Alert
    count: int
    severity: Severity
    """The highest among them."""


class OnCallSession(Struct, kw_only=True):
    """The session of one of the server's own agents on call, and what it is about."""

    session_id: str
    agent_id: str
    agent_name: str
    thread: str | None
    investigation_id: str | None
    incident_number: int | None


class InvestigationDetail(Struct, kw_only=True):
    investigation: r.Investigation
    alerts: list[r.Alert]
    """Up to 200, the most urgent first."""


class IncidentDetail(Struct, kw_only=True):
    incident: r.Incident
    alerts: list[r.Alert]
    """Up to 200, the most urgent first."""
    investigations: list[r.Investigation]
    """Newest first."""
    tasks: list[r.IncidentTask]
    timeline: list[r.TimelineEntry]
    """Oldest first."""
    next_statuses: list[r.IncidentStatus]
    """The statuses that an operator can move it to."""
    missing_for_resolution: list[str]
    """What an agent must supply before it may resolve it. An operator needn't."""


class AlertsOverview(Struct, kw_only=True):
    firing_alerts: int
    pending_investigations: int
    active_investigations: int
    """Those that an agent has, whatever their state."""
    investigations: dict[str, int]
    """How many are in each state but `ended`, by the names of the list's `state` filter."""
    open_incidents: int
    agents: int
    agents_online: int
    webhook_url: str
    notifies: bool
    """Whether `dispatch.notify` is set."""
    services: list[str]
    on_call: dict[str, str]
    """Who has each rotation."""


class Changed(Struct, frozen=True):
    kind: r.ChangeKind
    id: str | None
    """Its id or number, or a chat's `thread`. Null stands for many."""


class LiveChanges(Struct, tag="changed", tag_field="type"):
    """Names the records to read again. The first frame, and one after a lag, names every kind."""

    changes: list[Changed]


class LiveTyping(Struct, tag="typing", tag_field="type"):
    """Someone is typing, or has stopped. Hide it after some seconds, or at that author's next message."""

    thread: str
    author: r.Actor
    active: bool


class LiveDraft(Struct, tag="draft", tag_field="type"):
    """The text so far of a message that is being written. It ends with that author's next message, or when empty."""

    thread: str
    author: r.Actor
    draft_id: str
    text: str


LiveUpdate = LiveChanges | LiveTyping | LiveDraft


def newest_page(tx: ReadTx, kind: type[R], limit: int, cursor: str | None, where: dict[str, Any]) -> Page[R]:
    by = "number" if kind in (r.Alert, r.Incident) else "seq"
    start: dict[str, Any] = {by: at_most(number_in(cursor) - 1)} if cursor else {}
    return cut(tx.find(kind, f"-{by}", limit + 1, **where, **start), limit, attrgetter(by))


def search_page(
    tx: ReadTx, kind: type[R], query: str, limit: int, cursor: str | None, where: dict[str, Any]
) -> Page[R]:
    """Read a page of search results. A ranking has no key to continue from, so the cursor is an offset."""
    skip = number_in(cursor) if cursor else 0
    items, total = search(tx, kind, query, limit, skip, **where)
    return Page(items, str(skip + limit) if skip + limit < total else None)


def alert_groups(tx: ReadTx, limit: int, cursor: str | None, where: dict[str, Any]) -> Page[AlertGroup]:
    """Read a page of alerts by name, each name in the place of its newest alert. In a storm a page may be short."""
    page = newest_page(tx, r.Alert, _GROUPED_AT_ONCE, cursor, where)
    newest: dict[str, r.Alert] = {}
    for alert in page.items:
        newest.setdefault(alert.name, alert)
    if cursor and newest:
        listed = tx.tally(r.Alert, name=tuple(newest), number=above(number_in(cursor) - 1), **where)
        newest = {name: alert for name, alert in newest.items() if cell("name", name) not in listed}
    shown, groups = cut(list(newest.values()), limit, attrgetter("number")), []
    for alert in shown.items:
        counts = tx.tally(r.Alert, **{"severity": r.SEVERITIES} | where, name=alert.name)
        groups.append(AlertGroup(newest=alert, count=sum(counts.values()), severity=min(counts, key=r.rank)))
    return Page(groups, shown.next or page.next)


def investigations(
    tx: ReadTx, query: str, limit: int, cursor: str | None, where: dict[str, Any]
) -> Page[r.Investigation]:
    """Read a page of investigations. The words of `query` must all be in one's own text, or in one of its alerts."""
    if (text := with_words(query)) is None:
        return newest_page(tx, r.Investigation, limit, cursor, where)
    matching = tx.find(r.Alert, "-number", _GROUPED_AT_ONCE, text=text)
    ids = tuple({alert.investigation_id for alert in matching} - {None})
    ways: list[dict[str, Any]] = [{"text": text}, {"id": ids}]
    pages = (newest_page(tx, r.Investigation, limit + 1, cursor, where | way) for way in ways)
    found = {each.seq: each for page in pages for each in page.items}
    return cut([found[seq] for seq in sorted(found, reverse=True)], limit, attrgetter("seq"))


def on_call_session(tx: ReadTx, session_id: str) -> OnCallSession:
    if (session := tx.get(AgentSession, session_id)) is None:
        raise NotFound(f"{session_id!r:.80} is not the session of an agent on call.")
    it = tx.get(r.Investigation, session.investigation_id)
    if it is None and session.chat_id and session.chat_id.startswith("alert_"):  # its agent was only mentioned there
        it = tx.first(r.Investigation, chat_id=session.chat_id)
    return OnCallSession(
        session_id=session.id,
        agent_id=session.agent_id,
        agent_name=tx.need(r.RegisteredAgent, session.agent_id).name,
        thread=direct_chat(session.agent_id).thread if session.chat_id == DIRECT else session.chat_id,
        investigation_id=it.id if it else None,
        incident_number=it.incident_number if it else incident_of(session.chat_id),
    )


def waiting_sessions(tx: ReadTx) -> list[OnCallSession]:
    return [on_call_session(tx, job.session_id) for job in tx.find(AgentJob, "seq") if job.waiting]


def agent_fields(agent: r.RegisteredAgent, loads: Counter[str]) -> dict[str, Any]:
    own = {"label_selectors": agent.selectors, "online": agent.is_online, "load": loads[agent.id]}
    own |= {"benched_until": agent.paused_until, "bench_reason": agent.pause_reason}
    return {name: getattr(agent, name) for name in AgentStatus.__struct_fields__ if name not in own} | own


def agents(tx: ReadTx) -> list[AgentStatus]:
    loads = scheduling.loads(tx)
    shown = (agent for agent in tx.agents() if agent.enabled or not agent.is_local)
    return [AgentStatus(**agent_fields(agent, loads)) for agent in shown]


def agent(tx: ReadTx, agent_id: str) -> AgentStatus:
    return AgentStatus(**agent_fields(tx.need(r.RegisteredAgent, agent_id), scheduling.loads(tx)))


def webhook_tokens(tx: ReadTx) -> list[WebhookTokenInfo]:
    tokens = tx.find(r.WebhookToken, "seq")
    return [WebhookTokenInfo(id=each.id, name=each.name, created_at=each.created_at) for each in tokens]


def investigation(tx: ReadTx, investigation_id: str) -> InvestigationDetail:
    it = tx.need(r.Investigation, investigation_id)
    link: Any = {"investigation_id": it.id} if it.kind == "alert" else {"incident_number": it.incident_number}
    return InvestigationDetail(investigation=it, alerts=most_urgent(tx, _ALERTS_SHOWN, **link))


def incident(tx: ReadTx, number: int) -> IncidentDetail:
    it = tx.need(r.Incident, number)
    return IncidentDetail(
        incident=it,
        alerts=most_urgent(tx, _ALERTS_SHOWN, incident_number=number),
        investigations=tx.find(r.Investigation, "-seq", chat_id=investigation_chat(number)),
        tasks=tx.find(r.IncidentTask, "seq", incident_number=number),
        timeline=tx.find(r.TimelineEntry, "seq", incident_number=number),
        next_statuses=[status for status, before in incidents.FROM_STATUSES.items() if it.status in before],
        missing_for_resolution=incidents.missing_for_resolution(tx, it),
    )


def webhook_url(base_url: str) -> str:
    return f"{base_url}/webhooks/alerts"


def overview(tx: ReadTx, base_url: str) -> AlertsOverview:
    listed = agents(tx)
    states = tuple(state for state in get_args(r.InvestigationState) if state != "ended")
    return AlertsOverview(
        investigations=dict.fromkeys(states, 0) | tx.tally(r.Investigation, state=states),
        firing_alerts=tx.count(r.Alert, status="firing"),
        pending_investigations=tx.count(r.Investigation, status="pending"),
        active_investigations=tx.count(r.Investigation, status=r.HELD),
        open_incidents=tx.count(r.Incident, status=r.OPEN_INCIDENT),
        agents=len(listed),
        agents_online=sum(each.online for each in listed),
        webhook_url=webhook_url(base_url),
        notifies=tx.settings.notify is not None,
        services=list(tx.settings.services),
        on_call=directory.on_call(tx.settings, tx.now),
    )
