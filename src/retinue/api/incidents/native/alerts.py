"""Alerts and their investigations."""

from typing import Annotated, Literal

from fastapi import Query
from pydantic import Field

from retinue.api.common.request import ApiRequest
from retinue.api.incidents.native.common import Number, Text, Title, act_once, actor_of, db_of, operator_routes
from retinue.api.native.common import Cursor, Limit
from retinue.config.sections.incidents import Severity
from retinue.core.types.sdk import Page
from retinue.incidents import operator_actions, views
from retinue.incidents.db.records import (
    UNFINISHED,
    Alert,
    Incident,
    Investigation,
    InvestigationState,
    InvestigationStatus,
    Priority,
)
from retinue.incidents.db.search import with_words
from retinue.incidents.db.transaction import ReadTx, given
from retinue.incidents.lifecycle import alerts, incidents, intake, silences
from retinue.service.definitions.spec import Headers, Name, StrictModel

routes = operator_routes()
Search = Annotated[str, Query(max_length=1000)]
Hours = Annotated[float, Field(gt=0, le=24 * 365)]


class SampleAlert(StrictModel):
    labels: Headers = {}  # noqa: RUF012 - pydantic copies it
    """These replace or join `alertname: TestAlert` and `severity: warning`, so that selectors can be tried."""
    summary: Annotated[str, Field(max_length=2000)] | None = None


class AlertAction(StrictModel):
    action: operator_actions.AlertAction
    hours: Hours = silences.DEFAULT_HOURS
    """How long `silence` lasts."""


class InvestigationAction(StrictModel):
    action: operator_actions.InvestigationAction
    """`pause` and `requeue` are for one that an agent has, and `resume` for one that is paused or has ended."""
    reason: Text = ""
    agent_id: Name | None = None
    """For `assign`."""
    hours: Hours = silences.DEFAULT_HOURS
    """How long `silence` lasts. It silences each of the investigation's firing alerts."""


class Promotion(StrictModel):
    title: Title | None = None
    severity: Severity | None = None
    priority: Priority | None = None


@routes.get("/alerts", scope="read")
async def list_alerts(
    request: ApiRequest,
    status: Literal["firing", "resolved"] | None = None,
    severity: Severity | None = None,
    search: Search = "",
    name: Search = "",
    limit: Limit = 50,
    cursor: Cursor = None,
) -> Page[Alert]:
    """List alerts, newest first."""
    where = given(status=status, severity=severity, name=name, text=with_words(search))
    return await db_of(request).read(views.newest_page, Alert, limit, cursor, where)


@routes.get("/alert-groups", scope="read")
async def list_alert_groups(
    request: ApiRequest,
    status: Literal["firing", "resolved"] | None = None,
    severity: Severity | None = None,
    search: Search = "",
    limit: Limit = 50,
    cursor: Cursor = None,
) -> Page[views.AlertGroup]:
    """List alerts with one item for each name, newest first. A page may be short, or empty, and still have a next."""
    where = given(status=status, severity=severity, text=with_words(search))
    return await db_of(request).read(views.alert_groups, limit, cursor, where)


@routes.post("/alerts", scope="run", status=201, keyed=True)
async def send_test_alert(request: ApiRequest, body: SampleAlert) -> Alert:
    """Fire a test alert. It is handled like one from the webhook."""
    return await act_once(request, intake.fire_test, body.labels, body.summary)


@routes.get("/alerts/{number}", scope="read")
async def read_alert(request: ApiRequest, number: Number) -> Alert:
    """Read an alert: its labels and status, and the investigation and incident that it belongs to."""
    return await db_of(request).read(ReadTx.need, Alert, number)


@routes.post("/alerts/{number}", scope="run", keyed=True)
async def act_on_alert(request: ApiRequest, number: Number, body: AlertAction) -> Alert:
    """Acknowledge, silence, unsilence, resolve or reopen an alert."""
    return await act_once(request, operator_actions.on_alert, number, body.action, body.hours)


@routes.delete("/alerts/{number}", scope="admin", status=204)
async def delete_alert(request: ApiRequest, number: Number) -> None:
    """Delete an alert. If it was its investigation's last, that and its thread go too."""
    await db_of(request).write(lambda tx: alerts.delete(tx, tx.need(Alert, number), actor_of(request)))


@routes.get("/investigations", scope="read")
async def list_investigations(
    request: ApiRequest,
    status: InvestigationStatus | Literal["open"] | None = None,
    state: InvestigationState | None = None,
    agent_id: Name | None = None,
    search: Search = "",
    limit: Limit = 50,
    cursor: Cursor = None,
) -> Page[Investigation]:
    """List investigations, newest first. `open` is pending, assigned, investigating or paused.

    `search` reads titles, labels, outcomes and agents' names, and also the newest 1,000 alerts that match it.
    """
    where = given(status=UNFINISHED if status == "open" else status, state=state, agent_id=agent_id)
    return await db_of(request).read(views.investigations, search, limit, cursor, where)


@routes.get("/investigations/{investigation_id}", scope="read")
async def read_investigation(request: ApiRequest, investigation_id: str) -> views.InvestigationDetail:
    """Read an investigation, with up to 200 of its alerts."""
    return await db_of(request).read(views.investigation, investigation_id)


@routes.post("/investigations/{investigation_id}", scope="run", keyed=True)
async def act_on_investigation(request: ApiRequest, investigation_id: str, body: InvestigationAction) -> Investigation:
    """Pause, resume, requeue, cancel, assign or silence an investigation. Cancelling leaves its alerts firing."""
    action = body.action, body.reason, body.agent_id, body.hours
    return await act_once(request, operator_actions.on_investigation, investigation_id, *action)


@routes.post("/investigations/{investigation_id}/incident", scope="run", status=201, keyed=True)
async def promote_investigation(request: ApiRequest, investigation_id: str, body: Promotion) -> Incident:
    """Make an investigation an active incident. 409 if it belongs to one, or none of its alerts is firing."""
    about = body.title, body.severity, body.priority
    return await act_once(request, incidents.promote, investigation_id, *about)
