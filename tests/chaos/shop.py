"""The work: orders that are paid for and shipped. Each effect is noted in a ledger that no fault can touch."""

import asyncio
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from retinue.testing import call

AGENT = "---\nmodel: lab/scripted\ntools: [shop]\ntriggers: {triggers}\n---\nHandle the order."
TOOLS = """
import asyncio

from retinue import ToolContext, tool


async def _act(name, order, context):
    reader, writer = await asyncio.open_connection("{host}", {port})
    writer.write(f"{{name}} {{order}} {{context.call_id}}\\n".encode())
    await reader.readline()
    writer.close()
    return "done"


@tool(writes=True, approval=False)
async def pay(order: str, context: ToolContext):
    return await _act("pay", order, context)


@tool(writes=True, approval=False)
async def ship(order: str, context: ToolContext):
    return await _act("ship", order, context)


@tool(approval=True)
async def refund(order: str, context: ToolContext):
    return await _act("refund", order, context)
"""
WORKFLOW = """
import asyncio

from retinue import OutcomeUnknown, workflow


@workflow(tools=["shop"])
async def fulfil(flow, order: str):
    async def act(name):
        try:
            await flow.call(name, order=order)
        except OutcomeUnknown:
            pass

    await asyncio.gather(act("pay"), flow.sleep(0.5))
    await flow.prompt("Say something")
    await flow.wait("packed")
    if await flow.ask("Refund it too?", bool):
        await asyncio.gather(act("ship"), act("refund"))
    return f"Order {order} is handled."
"""
WITHOUT_EPOCH_CHECK = """
from retinue.cluster.placement import TemporalPlacement
from retinue.runtime.loop.run_context import RunContext

TemporalPlacement.may_act = lambda *_: True
RunContext.is_superseded = property(lambda scope: scope.task.finished is not None)
"""
_TOOL_SECONDS = 1.0
_MODEL_SECONDS = 0.3


class Effect(NamedTuple):
    tool: str
    order: str
    call_id: str


class Ledger:
    def __init__(self):
        self.effects = []
        self.times = {}
        """When each call took effect."""

    async def serve(self, reader, writer):
        with suppress(OSError):
            if len(words := (await reader.readline()).decode().split()) == len(Effect._fields):
                self.effects.append(Effect(*words))
                self.times[self.effects[-1].call_id] = datetime.now(UTC)
            await asyncio.sleep(_TOOL_SECONDS)
            writer.write(b"ok\n")
        writer.close()


async def model(request):
    """It makes a call whose outcome is unknown again, as a real one might. One order in five needs an approval."""
    await asyncio.sleep(_MODEL_SECONDS)
    order, last = request.messages[0].content, request.messages[-1]
    if not order.isdigit():
        return "Something"
    plan = ["pay", "ship", *["refund"] * (int(order) % 5 == 0), None]
    if last.role == "user":
        return call(plan[0], order=order)
    [result] = last.results
    step = result.name if "outcome unknown" in result.content else plan[plan.index(result.name) + 1]
    return call(step, order=order) if step else f"Order {order} is handled."
