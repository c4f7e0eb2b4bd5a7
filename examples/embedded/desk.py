"""A refund desk: an agent inside a FastAPI app. It has no sign-in, so put your own in front of these routes."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Annotated, Any

from fastapi import Body, Depends, FastAPI, Request
from fastapi.responses import JSONResponse
from pydantic import BaseModel

from retinue import Agent, Result, Retinue, Session, client_tool, tool
from retinue.core.errors import Conflict, NotFound, UsageError


class Outcome(BaseModel):
    refunded_cents: int
    reply: str


@tool(approval=True)
def refund(order: str, cents: int) -> str:
    """Refund an order."""
    with Path("refunds.txt").open("a") as ledger:
        print(order, cents, file=ledger)
    return "Refunded"


open_order = client_tool("open_order", "The order that the customer has on screen.", {"type": "object"})
DESK = Agent("desk", instructions="You handle refunds.", tools=[open_order, refund], output_type=Outcome)


def create_api(agent: Agent = DESK) -> FastAPI:
    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[dict[str, Retinue]]:
        async with Retinue() as retinue:
            await retinue.resume(agent)  # what the last run left unfinished
            yield {"retinue": retinue}

    async def reopen(request: Request, ticket: str) -> Session:
        return await request.state.retinue.session(ticket, agent=agent)

    Ticket = Annotated[Session, Depends(reopen)]
    api = FastAPI(lifespan=lifespan)

    @api.post("/tickets")
    async def open_ticket(request: Request, message: Annotated[str, Body(embed=True)]) -> Result:
        session = await request.state.retinue.create_session(agent)
        return await session.run(message)

    @api.get("/tickets/{ticket}")
    async def read_ticket(session: Ticket) -> Result | None:
        return await session.resume()

    @api.post("/tickets/{ticket}/calls/{call_id}/result")
    async def answer(session: Ticket, call_id: str, result: dict[str, Any]) -> Result | None:
        await session.submit(call_id, result)
        return await session.resume()

    @api.post("/tickets/{ticket}/calls/{call_id}/decision")
    async def decide(session: Ticket, call_id: str, approve: Annotated[bool, Body(embed=True)]) -> Result | None:
        await (session.approve(call_id) if approve else session.deny(call_id))
        return await session.resume()

    for kind, status in {NotFound: 404, Conflict: 409, UsageError: 422}.items():

        @api.exception_handler(kind)
        async def refuse(_: Request, error: Exception, status: int = status) -> JSONResponse:
            return JSONResponse({"detail": str(error)}, status)

    return api
