from pathlib import Path

from playwright.async_api import expect

from tests.server.harness import write

PARCELS = '''
from pydantic import BaseModel

from retinue import workflow


class Order(BaseModel):
    order: str
    is_express: bool = False


def ship(order: str) -> str:
    return f"Shipped {order}"


@workflow(tools=[ship])
async def parcels(flow, given: Order) -> str:
    """Ships an order, and follows it up."""
    await flow.call(ship, given.order)
    place = await flow.wait("delivered", str, timeout=7 * 24 * 3600)
    await flow.sleep(24 * 3600)
    return place
'''

PAYMENTS = """
from pathlib import Path

from retinue import workflow


def pay(cents: int) -> int:
    with Path("ledger").open("a") as ledger:
        print(cents, file=ledger)
    if Path("ledger").read_text().split().count(str(cents)) == 1:
        raise ConnectionResetError
    return cents


@workflow(tools=[pay])
async def payments(flow) -> str:
    return f"Paid {[await flow.call(pay, cents) for cents in (1, 2, 3)]}"
"""

TRIAGE = """
import asyncio

from retinue import Agent, tool, workflow

judge = Agent("judge")
both = asyncio.Barrier(2)


@tool(idempotent=True)
async def look_up(source: str) -> dict:
    await both.wait()
    return {"found": f"<i>{source}</i>"}


@workflow(tools=[look_up], agents=[judge])
async def triage(flow, message: str) -> str:
    await asyncio.gather(flow.call(look_up, "orders"), flow.call(look_up, "mail"))
    verdict = await flow.run(judge, message)
    return verdict if await flow.ask("Send it?", bool) else "Kept"
"""

LONG = """
from retinue import workflow


def count(item: str) -> str:
    return item


@workflow(tools=[count])
async def long(flow) -> str:
    await flow.map(lambda number: flow.call(count, f"item-{number}"), range(1, 600), limit=50)
    return await flow.ask("Last words?")
"""


def steps(ui):
    return ui.page.get_by_role("region", name="Steps").last.get_by_role("listitem")


async def test_without_a_model_a_workflow_takes_a_form_a_signal_and_a_stop(stopped_site, browser):
    write("agents/parcels.py", PARCELS)
    site = await stopped_site.start(providers={})
    ui = await browser.sign_in(site)
    await ui.sees("Or run a workflow")
    await ui.look("workflow-setup")
    await ui.click("parcels")
    await ui.fill({"Order": "A17"})
    await ui.page.reload()
    await expect(ui.field("Order")).to_have_value("A17")
    await ui.misses("No model")
    await ui.look("workflow-input")
    await ui.click("Chat settings: parcels")
    await ui.sees("This is a workflow.")
    await expect(ui.field("Model")).to_have_count(0)
    await ui.click("Cancel")
    await ui.click("Run")

    await ui.sees("in 7 days", ui.page.get_by_role("region", name="Signal delivered"))
    await ui.click("Send it by hand…")
    await ui.fill({"Its value": "At the door"})
    await ui.look("workflow-signal")
    await ui.click("Send the signal")
    await ui.sees("Sleeping until")
    await ui.sees("Sent by owner")
    await ui.click("Stop")
    await ui.click("Continue from the failed step")
    await ui.sees("Sleeping until")
    await expect(steps(ui)).to_contain_text(["A17", "delivered", "2 attempts"])
    await ui.look("workflow-sleep")

    await ui.at("/agents/parcels")
    await ui.sees("Edit its file to change it.")
    await expect(ui.button("Make a copy").or_(ui.button("Agent actions"))).to_have_count(0)
    await ui.look("workflow-page")


async def test_cut_off_steps_are_confirmed_run_again_and_failed_and_the_run_is_continued(stopped_site, browser):
    write("agents/payments.py", PAYMENTS)
    ui = await (await browser.sign_in(await stopped_site.start())).at("/?agent=payments")
    card = ui.page.get_by_role("region", name="Check of pay")
    await ui.say("Go", until="Has pay already happened?")
    await ui.look("cut-off")
    await ui.click("It happened…")
    await ui.fill({"Its result": "100"})
    await ui.look("cut-off-happened")
    await ui.click("Go on with this result")
    await ui.sees('{"cents":2}', card)
    await ui.click("Run it again…")
    await ui.click("Run it again")
    await ui.sees('{"cents":3}', card)
    await ui.click("Fail it…")
    await ui.click("Fail the step")
    await ui.sees("Step 3 (pay) failed")

    await ui.page.reload()
    await ui.sees("Confirmed by owner")
    await steps(ui).last.get_by_role("button").click()
    await ui.sees("Failed by owner")
    await ui.look("workflow-failed")
    await ui.click("Continue from the failed step")
    await ui.click("It happened…")
    await ui.fill({"Its result": "300"})
    await ui.click("Go on with this result")
    await ui.sees("Paid [100, 2, 300]")
    assert Path("ledger").read_text().split() == ["1", "2", "2", "3"]


async def test_the_timeline_shows_parallel_steps_their_values_and_a_sub_agents_usage(stopped_site, browser):
    write("agents/triage.py", TRIAGE)
    site = await stopped_site.start()
    site.play("Refund it")
    ui = await (await browser.sign_in(site)).at("/?agent=triage")
    await ui.say("It broke", until="Needs an answer")
    await expect(steps(ui)).to_contain_text(["orders", "mail", "tokens", "Send it?"])
    one, other, judge = [await steps(ui).nth(row).locator(".work").bounding_box() for row in range(3)]
    assert other["x"] < one["x"] + one["width"] and one["x"] < other["x"] + other["width"]
    assert judge["x"] > one["x"]
    await ui.look("timeline")

    for row in (1, 2):
        await steps(ui).nth(row).get_by_role("button").click()
    await ui.sees('{"found":"<i>mail</i>"}')
    await ui.sees("Refund it", ui.page.get_by_role("region", name="Sub-agent judge"))
    await ui.look("timeline-open")
    await ui.click("Yes")
    await ui.sees("Answered by owner")


async def test_a_long_run_is_paged_and_searched_and_no_page_hides_its_question(stopped_site, browser):
    write("agents/long.py", LONG)
    ui = await (await browser.sign_in(await stopped_site.start())).at("/?agent=long")
    await ui.say("Go", until="581 to 600 of 600")
    await ui.click("First steps")
    await ui.click("Later steps")
    await ui.sees("21 to 40 of 600")
    await expect(steps(ui)).to_have_count(20)
    await ui.look("timeline-long")
    await ui.fill({"Find a step": "item-417"})
    await expect(steps(ui)).to_have_count(1)
    await ui.fill({"Your answer": "All counted"})
    await ui.click("Answer")
    await ui.sees("All counted", ui.page.locator(".answer > .prose"))
