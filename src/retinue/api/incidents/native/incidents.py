"""Incidents, with their roles, timelines and tasks."""

from collections.abc import Callable
from typing import Any, Literal

from retinue.api.common.request import ApiRequest
from retinue.api.incidents.native.common import (
    NonBlankText,
    Number,
    T,
    Text,
    Title,
    act_once,
    actor_of,
    db_of,
    operator_routes,
)
from retinue.api.native.common import Cursor, Limit
from retinue.config.sections.incidents import Severity
from retinue.core.errors import UsageError
from retinue.core.types.sdk import Page
from retinue.incidents import operator_actions, views
from retinue.incidents.db import records as r
from retinue.incidents.db.records import Alert, Incident, IncidentTask, TimelineEntry
from retinue.incidents.db.transaction import WriteTx, given
from retinue.incidents.lifecycle import correlation, incidents, tasks
from retinue.incidents.outgoing.threads import log
from retinue.service.definitions.spec import Changes, Name, StrictModel

routes = operator_routes()


class NewIncident(StrictModel):
    title: Title
    description: Text = ""
    status: Literal["detected", "active"] = "detected"
    severity: Severity = "warning"
    priority: r.Priority | None = None
    """By default it follows from the severity."""
    service: Name | None = None


class IncidentChanges(Changes):
    title: Title = "Incident"
    description: Text = ""
    severity: Severity = "warning"
    priority: r.Priority = "P4"
    summary: Text = ""
    impact_assessment: Text = ""
    actions_taken: Text = ""
    root_cause: Text = ""
    resolution: Text = ""
    post_mortem: Text = ""


class IncidentMove(StrictModel):
    status: Literal["triaging", "active", "mitigated", "resolved", "closed", "cancelled"]
    reason: Text = ""


class RoleHolder(StrictModel):
    """A user's name or an agent's id."""

    user: Name | None = None
    agent_id: Name | None = None
    scope_description: Text = ""


class NewStatusUpdate(StrictModel):
    message: NonBlankText
    status_level: r.StatusLevel = "investigating"
    internal: bool = False
    """An internal one goes into no notice and no draft of the post-mortem."""


class TimelineNote(StrictModel):
    message: NonBlankText


class NewIncidentTask(StrictModel):
    goal: NonBlankText
    kind: r.TaskKind = "investigate"
    assignee_role: r.TaskRole = "responder"
    preferred_agent_id: Name | None = None


async def _act(request: ApiRequest, number: int, rule: Callable[..., T], *args: Any, **kwargs: Any) -> T:
    return await act_once(request, lambda tx, actor: rule(tx, tx.need(Incident, number), actor, *args, **kwargs))


@routes.get("/incidents", scope="read")
async def list_incidents(
    request: ApiRequest,
    status: r.IncidentStatus | Literal["open"] | None = None,
    limit: Limit = 50,
    cursor: Cursor = None,
) -> Page[Incident]:
    """List incidents, newest first. `open` is detected, triaging, active or mitigated."""
    where = given(status=r.OPEN_INCIDENT if status == "open" else status)
    return await db_of(request).read(views.newest_page, Incident, limit, cursor, where)


@routes.post("/incidents", scope="run", status=201, keyed=True)
async def declare_incident(request: ApiRequest, body: NewIncident) -> Incident:
    """Declare an incident that comes from no alert."""
    return await act_once(request, incidents.declare, **body.model_dump())


@routes.get("/incidents/{number}", scope="read")
async def read_incident(request: ApiRequest, number: Number) -> views.IncidentDetail:
    """Read an incident, with its alerts, investigations, tasks, timeline, and the statuses that it can move to."""
    return await db_of(request).read(views.incident, number)


@routes.patch("/incidents/{number}", scope="run")
async def change_incident(request: ApiRequest, number: Number, body: IncidentChanges) -> Incident:
    """Change the given fields of an incident."""
    actor = actor_of(request)
    return await db_of(request).write(operator_actions.edit_incident, actor, number, body.changes(), body.expected)


@routes.delete("/incidents/{number}", scope="admin", status=204)
async def delete_incident(request: ApiRequest, number: Number) -> None:
    """Delete an incident, with its own investigations and tasks. Its alerts stay."""
    actor = actor_of(request)
    await db_of(request).write(lambda tx: incidents.delete(tx, tx.need(Incident, number), actor))


@routes.post("/incidents/{number}/status", scope="run", keyed=True)
async def move_incident(request: ApiRequest, number: Number, body: IncidentMove) -> Incident:
    """Change an incident's status.

    `active` also reopens one. Resolving it resolves its alerts, and drafts a post-mortem if no person has.
    Cancelling it sends its firing alerts back to their own investigations.
    """
    return await _act(request, number, operator_actions.move_incident, body.status, body.reason)


@routes.put("/incidents/{number}/alerts/{alert_number}", scope="run")
async def attach_alert(request: ApiRequest, number: Number, alert_number: Number) -> Alert:
    """Add an alert to an open incident, with the others of its investigation. 409 if another open one has it."""
    actor = actor_of(request)
    return await db_of(request).write(lambda tx: correlation.attach(tx, tx.need(Incident, number), actor, alert_number))


@routes.delete("/incidents/{number}/alerts/{alert_number}", scope="run")
async def detach_alert(request: ApiRequest, number: Number, alert_number: Number) -> Alert:
    """Take an alert out of an incident, with the others of its investigation, which starts again if one fires."""
    actor = actor_of(request)
    return await db_of(request).write(lambda tx: correlation.detach(tx, tx.need(Incident, number), actor, alert_number))


@routes.put("/incidents/{number}/roles/{role}", scope="run")
async def give_role(request: ApiRequest, number: Number, role: r.RoleType, body: RoleHolder) -> Incident:
    """Give a role to a user or an agent, in place of whoever holds it. A viewer can hold none."""
    if (body.user is None) == (body.agent_id is None):
        raise UsageError("Give either user or agent_id.")
    holder = r.Actor.user((await request.services.users.get(body.user)).name) if body.user else body.agent_id
    actor = actor_of(request)
    return await db_of(request).write(operator_actions.set_role, actor, number, role, holder, body.scope_description)


@routes.delete("/incidents/{number}/roles/{role}", scope="run")
async def end_role(request: ApiRequest, number: Number, role: r.RoleType) -> Incident:
    """Vacate a role. With `dispatch.fill_roles`, an agent that is online takes it at once."""
    return await db_of(request).write(operator_actions.set_role, actor_of(request), number, role, None)


@routes.post("/incidents/{number}/updates", scope="run", status=201, keyed=True)
async def publish_status_update(request: ApiRequest, number: Number, body: NewStatusUpdate) -> TimelineEntry:
    """Tell those affected where it stands. The answer is its entry in the timeline."""
    return await _act(request, number, incidents.publish, body.message, body.status_level, body.internal)


@routes.post("/incidents/{number}/timeline", scope="run", status=201, keyed=True)
async def add_timeline_note(request: ApiRequest, number: Number, body: TimelineNote) -> TimelineEntry:
    """Add a note to the timeline, in the caller's name."""
    return await _act(request, number, log, "note", body.message)


@routes.post("/incidents/{number}/escalate", scope="run", status=204, keyed=True)
async def escalate_incident(request: ApiRequest, number: Number) -> None:
    """Notify those that it escalates to. 409 without `dispatch.escalate_to` and `dispatch.notify`."""
    await _act(request, number, incidents.escalate)


@routes.post("/incidents/{number}/summarize", scope="run", status=204, keyed=True)
async def ask_for_summary(request: ApiRequest, number: Number) -> None:
    """Ask its investigator to write the summary."""
    await act_once(request, lambda tx, _: incidents.ask_for_summary(tx, tx.need(Incident, number)))


@routes.post("/incidents/{number}/tasks", scope="run", status=201, keyed=True)
async def create_incident_task(request: ApiRequest, number: Number, body: NewIncidentTask) -> IncidentTask:
    """Add a task for one of the incident's agents."""
    return await _act(request, number, tasks.create, **body.model_dump())


@routes.delete("/incidents/{number}/tasks/{task_id}", scope="run", status=204)
async def cancel_incident_task(request: ApiRequest, number: Number, task_id: str) -> None:
    """Cancel a task. It stays in the incident's list."""

    def cancel(tx: WriteTx) -> None:
        incident = tx.need(Incident, number)
        tasks.cancel(tx, incident, tasks.find(tx, incident, task_id), actor_of(request))

    await db_of(request).write(cancel)
