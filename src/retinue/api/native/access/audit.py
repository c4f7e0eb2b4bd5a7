"""Reading and exporting the audit log."""

from collections.abc import AsyncIterator
from datetime import UTC, datetime
from typing import Annotated

from fastapi import Depends, Query
from starlette.responses import Response, StreamingResponse

from retinue.api.common.rendering import PRIVATE_HEADERS
from retinue.api.common.request import ApiRequest
from retinue.api.common.routing import Routes
from retinue.api.native.common import Cursor, Limit
from retinue.core.types.api import AuditEntry, AuditOutcome
from retinue.core.types.sdk import Page
from retinue.service.auth.audit import Filter
from retinue.service.auth.users import user_name

routes = Routes("/api/audit", "Administration")


async def _filter(
    actor: Annotated[str | None, Query(max_length=300, description="Who did it.")] = None,
    area: Annotated[str | None, Query(max_length=300, description="Such as `sign-in`, `users` or `calls`.")] = None,
    outcome: AuditOutcome | None = None,
    q: Annotated[str | None, Query(max_length=1000, description="Text in the action, target or details.")] = None,
    since: datetime | None = None,
    until: datetime | None = None,
) -> Filter:
    since, until = (time and time.replace(tzinfo=time.tzinfo or UTC) for time in (since, until))
    return Filter(actor and user_name(actor), area, outcome, q, since, until)


Only = Annotated[Filter, Depends(_filter)]


@routes.get("", scope="admin")
async def list_audit(request: ApiRequest, only: Only, limit: Limit = 100, cursor: Cursor = None) -> Page[AuditEntry]:
    """List the audit log, newest first. A time without a zone is in UTC."""
    return await request.services.audit.page(only, limit, cursor)


@routes.get("/export", scope="admin", media_type="text/csv", audited=True)
async def export_audit(request: ApiRequest, only: Only) -> Response:
    """Export every entry that matches as CSV, newest first."""

    async def pieces() -> AsyncIterator[str]:
        yield "\ufeff"  # without it, Excel reads UTF-8 as the system's own encoding
        async for piece in request.services.audit.as_csv(only):
            yield piece

    headers = {**PRIVATE_HEADERS, "Content-Disposition": 'attachment; filename="audit.csv"'}
    return StreamingResponse(pieces(), 200, headers, "text/csv")
