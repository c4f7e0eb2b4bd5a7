"""Routes for the prices of models, and for usage as a file."""

from datetime import date

from pydantic import ConfigDict
from starlette.responses import Response

from retinue.api.common.rendering import PRIVATE_HEADERS
from retinue.api.common.request import ApiRequest
from retinue.api.common.routing import Routes
from retinue.api.native.common import named_user
from retinue.config.sections.general import Price
from retinue.core.csv_text import usage_csv
from retinue.core.types.admin import ModelPrice
from retinue.core.types.sdk import Page
from retinue.service.auth import spending
from retinue.service.definitions.spec import Name

routes = Routes("/api", "Models, tools and usage")


class NewPrice(Price):
    """US dollars for a million tokens. Cached tokens cost as much as `input` unless set."""

    model_config = ConfigDict(defer_build=False, extra="forbid")

    model: Name
    """As `provider/model`, or a pattern such as `provider/*`."""


@routes.get("/prices", scope="admin")
async def list_prices(request: ApiRequest) -> Page[ModelPrice]:
    """List each model's price and where it comes from, and the patterns that a price is set for."""
    return Page(await request.services.prices(request.caller.user).all(), None)


@routes.put("/prices", scope="admin")
async def set_price(request: ApiRequest, body: NewPrice) -> ModelPrice:
    """Set the price of a model, or of all that match a pattern. It counts from the next reply."""
    price = Price(**body.model_dump(exclude={"model"}))
    request.audit(fields=[], **price.model_dump(exclude_none=True))
    return await request.services.prices(request.caller.user).set(body.model, price)


@routes.delete("/prices", scope="admin", status=204)
async def delete_price(request: ApiRequest, model: str) -> None:
    """Remove a price that was set here."""
    await request.services.prices(request.caller.user).remove(model)


@routes.get("/usage/export", scope="read", media_type="text/csv")
async def export_usage(
    request: ApiRequest, user: str | None = None, since: date | None = None, until: date | None = None
) -> Response:
    """Export what /api/usage lists, as CSV."""
    whose = named_user(request, user)
    rows = await spending.all_days(request.services.tables, None if whose == "*" else whose, since, until)
    headers = {**PRIVATE_HEADERS, "Content-Disposition": 'attachment; filename="usage.csv"'}
    return Response(usage_csv(rows).encode(), 200, headers, "text/csv")
