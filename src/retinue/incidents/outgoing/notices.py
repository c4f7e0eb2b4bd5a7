"""The notices for `dispatch.notify`. They go through the outbox, so a crash may repeat one."""

import logging
from collections.abc import Awaitable, Callable
from typing import Any

from retinue.automations.notices.sending import Content, send
from retinue.config.sections.notices import Receiver
from retinue.incidents.db.database import IncidentDb
from retinue.incidents.db.internal_records import Notice
from retinue.incidents.db.records import new_uuid
from retinue.incidents.db.transaction import WriteTx
from retinue.incidents.outgoing.agent_events import to_wire
from retinue.jobs.outbox import SendResult, run_outbox
from retinue.net.client import HttpClient

logger = logging.getLogger("retinue")


def notify(tx: WriteTx, kind: str, title: str, text: str, path: str, **details: Any) -> None:
    """Store a notice to be sent, if a webhook is configured. `path` is that of the page to link to."""
    if tx.settings.notify:
        about = to_wire(**details)
        tx.add(Notice(id=new_uuid(), kind=kind, title=title, text=text, path=path, details=about, due_at=tx.now))


async def send_notices(
    db: IncidentDb, receiver: Receiver, address: Callable[[], Awaitable[str]], mask: Callable[[str], str]
) -> None:
    """Send the stored notices, without the secrets that `mask` hides, until this is cancelled."""

    async def send_one(notice: Notice) -> SendResult:
        content = Content(
            id=notice.id,
            type=notice.kind,
            time=notice.created_at,
            title=mask(notice.title),
            text=mask(notice.text),
            link=await address() + notice.path,
            fields=notice.details,
        )
        result, error = await send(http, receiver, content)
        if error:
            logger.warning("dispatch.notify took no %s notice, which will go again. %s", notice.kind, error)
        return result

    async with HttpClient() as http:
        await run_outbox(db, Notice, send_one)
