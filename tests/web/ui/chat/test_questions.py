import json

from playwright.async_api import expect

from retinue.testing import call
from tests.server.harness import write

REFUNDS = """
from datetime import date, datetime
from decimal import Decimal
from typing import Literal

from pydantic import BaseModel, Field, field_validator

from retinue import workflow


class Line(BaseModel):
    item: str
    count: int = 1


class Address(BaseModel):
    city: str


class Refund(BaseModel):
    order: str = Field(pattern="^A", description="As on the invoice.")
    amount: Decimal
    reason: Literal["late", "broken"]
    due: date
    lines: list[Line]
    note: str | None
    call_at: datetime | None = None
    channels: list[Literal["mail", "phone"]] = ["mail"]
    address: Address | None = None
    extra: dict = {}

    @field_validator("amount")
    @classmethod
    def is_small(cls, amount):
        if amount > 100:
            raise ValueError("that is too much")
        return amount


@workflow
async def refunds(flow) -> Refund:
    return await flow.ask("How much do we <b>refund</b>?", Refund, timeout=3600, answerers=["ada"])
"""

CHECK = '''
from retinue import ToolContext, tool


@tool(approval=False)
async def check(context: ToolContext) -> str:
    """Check the stock."""
    return f"In stock: {await context.ask('Is it in stock?', bool)}"


@tool(approval=False)
async def hurry(context: ToolContext) -> str:
    """Ask in a hurry."""
    return await context.ask("Quick?", timeout=0.01)
'''


async def test_a_named_answerer_fills_in_a_form_in_her_inbox_and_no_refusal_loses_it(stopped_site, browser):
    write("agents/refunds.py", REFUNDS)
    site = await stopped_site.start()
    await site.user("ada")
    ui = await (await browser.sign_in(site)).at("/?agent=refunds")
    await ui.say("Go", until="Waiting for ada to answer.")
    ada = await (await browser.sign_in(site, "ada", timezone_id="Europe/Berlin")).at("/approvals")
    await ada.sees("How much do we <b>refund</b>?")
    await ada.sees("Expires in 1 hour")

    await ada.fill({"Order": "B17", "Amount": "120.50", "Reason": "broken", "Due": "2031-05-04", "phone": True})
    await ada.fill({"Call at": "2031-05-04T09:30", "Address": True, "City": "Graz", "Extra": '{"a": [1]}'})
    for item in ("Cup", "Pot"):
        await ada.click("Add to Lines")
        await ada.fill({"Item": item})
    await ada.click("Remove Lines 1")
    browser.expects("422")
    await ada.click("Answer")
    await expect(ada.page.get_by_role("alert")).to_contain_text("wrong type: order")
    await ada.look("question-form")
    await ada.fill({"Order": "A17"})
    await ada.click("Answer")
    await ada.sees("that is too much")  # the workflow's own check, which asks again
    await expect(ada.field("Call at")).to_have_value("2031-05-04T09:30")
    await ada.fill({"Amount": "20.50"})
    await ada.click("Answer")

    await ada.sees("Nothing waits for you")
    await ui.sees("Answered by ada")
    assert json.loads(await ui.page.locator(".answer .prose pre").inner_text()) == {
        "order": "A17",
        "amount": "20.50",
        "reason": "broken",
        "due": "2031-05-04",
        "note": None,
        "lines": [{"item": "Pot", "count": 1}],
        "call_at": "2031-05-04T07:30:00Z",
        "channels": ["mail", "phone"],
        "address": {"city": "Graz"},
        "extra": {"a": [1]},
    }


async def test_an_agent_and_its_tools_ask_in_the_chat_and_an_expiry_is_no_success(stopped_site, browser):
    write("tools/stock.py", CHECK)
    write("agents/default.agent.md", "---\ntools: [ask_user, stock]\n---\n")
    site = await stopped_site.start()
    choose = call("ask_user", question="Which colour?", options=["Red", "Green"])
    site.play(choose, call("ask_user", question="Why?"), call("check"), call("hurry"), "Ordered")
    ui = await browser.sign_in(site)
    await ui.say("Order a cup", until="Which colour?")
    await ui.tab_to(ui.field("Red"))
    await ui.page.keyboard.press("ArrowDown")
    await ui.look("question-choice")
    await ui.page.keyboard.press("Enter")
    await ui.sees("Why?")
    await ui.click("Decline…")
    await ui.page.keyboard.type("Private\n")
    await ui.sees("Is it in stock?")
    await ui.look("question-nested")
    await ui.click("No")
    await ui.sees("Ordered")

    await ui.page.get_by_role("button", name="hurry").click()
    for state in ("Answered by owner", "Declined", "Expired"):
        await ui.sees(state, ui.page.locator(".call > button"))
    await ui.look("question-ended")
    events = await site.owner.items(f"{ui.session}/events")
    results = [event["content"] for event in events if event["type"] == "tool.result"]
    assert results[:4] == ["Green", "The user declined to answer. Their reason: Private", "false", "In stock: False"]
