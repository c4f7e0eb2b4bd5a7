"""The work of `retinue alerts`. It changes the database directly, and a running server notices at once."""

from collections.abc import Sequence
from datetime import timedelta
from typing import Any

import msgspec
from pydantic import ValidationError

from retinue.cli.terminal.output import Terminal
from retinue.cli.terminal.sanitize import one_line
from retinue.config.parsing.validation import field_problems
from retinue.core.errors import NotFound, UsageError
from retinue.core.ids import now
from retinue.core.types.api import OWNER
from retinue.incidents import views
from retinue.incidents.agents import tokens
from retinue.incidents.db.records import Actor, Alert, Investigation, RegisteredAgent, WebhookToken
from retinue.incidents.db.transaction import ReadTx, WriteTx
from retinue.incidents.lifecycle import intake
from retinue.incidents.service import open_db
from retinue.service.auth.audit import COMMAND_LINE
from retinue.service.services import Services

_LISTED = 50
_OPTIONS = {"capabilities": "--can", "label_selectors": "--label", "agent_type": "--type", "name": "NAME"}


def _labels(pairs: Sequence[str]) -> dict[str, str]:
    parts = [pair.partition("=") for pair in pairs]
    if not all(name.strip() and value.strip() for name, _, value in parts):
        raise UsageError("--label must be NAME=VALUE, such as team=db.")
    return {name.strip(): value.strip() for name, _, value in parts}


async def list_alerts(services: Services, terminal: Terminal, *, as_json: bool) -> None:
    def read(tx: ReadTx) -> list[tuple[Alert, Investigation | None]]:
        return [(each, tx.get(Investigation, each.investigation_id)) for each in tx.find(Alert, "-number", _LISTED)]

    found = await open_db(services).read(read)
    if as_json:
        return terminal.print_items([alert for alert, _ in found])
    rows = [
        (str(a.number), a.status, a.severity, one_line(a.name, 60), _labels_of(a), _times(a), _state(a, it))
        for a, it in found
    ]
    return terminal.print_table([("ALERT", "STATUS", "SEVERITY", "NAME", "LABELS", "FIRED", "INVESTIGATION"), *rows])


def _labels_of(alert: Alert) -> str:
    telling = (f"{name}={value}" for name, value in alert.labels.items() if name not in ("alertname", "severity"))
    return one_line(" ".join(telling), 60)


def _times(alert: Alert) -> str:
    start, end = alert.starts_at.astimezone(), alert.ends_at and alert.ends_at.astimezone()
    if end is None:
        return f"{start:%F %H:%M}"
    return f"{start:%F %H:%M} to {end:%H:%M}" if end.date() == start.date() else f"{start:%F %H:%M} to {end:%F %H:%M}"


def _state(alert: Alert, investigation: Investigation | None) -> str:
    if alert.incident_number:
        return f"incident {alert.incident_number}"
    if alert.silenced or investigation is None:
        return "silenced" if alert.silenced else "none"
    state = (investigation.status if investigation.state == "ended" else investigation.state).replace("_", " ")
    return one_line(f"{state} ({investigation.agent_name})" if investigation.agent_name else state, 80)


async def send_test(
    services: Services, terminal: Terminal, labels: Sequence[str], summary: str | None, *, as_json: bool
) -> None:
    db = open_db(services)
    alert = await db.write(intake.fire_test, Actor.user(OWNER), _labels(labels), summary)
    if as_json:
        return terminal.print_json(msgspec.to_builtins(alert))
    investigation = await db.read(ReadTx.get, Investigation, alert.investigation_id)
    if investigation and investigation.status == "pending":
        return terminal.print(f"Alert {alert.number} is firing, and waits for an agent that is online and matches it.")
    return terminal.print(f"Alert {alert.number} is firing. Its investigation: {_state(alert, investigation)}.")


async def create_token(
    services: Services,
    terminal: Terminal,
    given: dict[str, Any],
    days: float | None,
    *,
    for_webhook: bool,
    as_json: bool,
) -> None:
    if days is not None and not 0 < days <= 36500:
        raise UsageError("--days must be above 0, and at most 36500.")
    labels, can = _labels(given["labels"]), " ".join(given["can"]).lower().replace(",", " ").split()
    fields = {
        "name": given["name"],
        "agent_type": given["type"].strip().lower(),
        "capabilities": can or ["investigate"],
    }
    fields |= {"scope": "labels", "label_selectors": labels} if labels else {}
    try:
        wanted = tokens.NewAgentToken(**fields, expires_at=now() + timedelta(days) if days else None)
    except ValidationError as error:
        field, why = field_problems(error.errors())[0]
        raise UsageError(f"{_OPTIONS.get(field.partition('.')[0], field)}: {why}.") from None
    db = open_db(services)
    action = "create_webhook_token" if for_webhook else "create_agent_token"
    async with services.audit.recording(COMMAND_LINE, "tokens", action, wanted.name) as change:
        made, token = await (
            db.write(tokens.issue_for_webhook, wanted.name) if for_webhook else db.write(tokens.register, wanted)
        )
        change.details["id"] = made.id
    if as_json:
        return terminal.print_json({"id": made.id, "name": made.name, "token": token})
    url = await services.address()
    use = f"Send alerts to {views.webhook_url(url)} with it." if for_webhook else f"An agent connects to {url} with it."
    terminal.note(f"A token with the id {made.id}. It is shown only now. {use}")
    return terminal.print(token)


async def list_tokens(services: Services, terminal: Terminal, *, as_json: bool) -> None:
    agents, senders = await open_db(services).read(lambda tx: (views.agents(tx), views.webhook_tokens(tx)))
    if as_json:
        return terminal.print_json(msgspec.to_builtins({"agents": agents, "webhooks": senders}))
    rows = [
        (a.id, "file" if a.is_local else "agent", ",".join(a.capabilities), "yes" if a.online else "no", a.name)
        for a in agents
    ]
    rows += [(sender.id, "webhook", "", "", sender.name) for sender in senders]
    return terminal.print_table([("ID", "KIND", "CAN", "ONLINE", "NAME"), *rows])


async def revoke_token(services: Services, terminal: Terminal, token_id: str) -> None:
    def revoke(tx: WriteTx, token_id: str) -> None:
        if tx.get(WebhookToken, token_id):
            tokens.revoke_for_webhook(tx, token_id)
        elif tx.get(RegisteredAgent, token_id):
            tokens.revoke(tx, token_id)
        else:
            raise NotFound(f"There is no token with the id {token_id!r:.60}. `retinue alerts tokens` lists them.")

    async with services.audit.recording(COMMAND_LINE, "tokens", "revoke_token", token_id.strip()):
        await open_db(services).write(revoke, token_id.strip())
    terminal.note(f"Revoked {token_id.strip()}.")
