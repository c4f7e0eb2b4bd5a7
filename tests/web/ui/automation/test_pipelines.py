from playwright.async_api import expect

from tests.server.harness import write

REVIEW = """\
state:
  draft: str
entry_point: write
nodes:
  - id: write
    type: llm
    input_mapping:
      system: {type: fixed, value: Write a reply.}
      task: {type: variable, value: input}
    output: [draft]
    transition: review
  - id: review
    type: hitl
    user_message: {type: fstring, value: "Send this? {draft}"}
    routes: {approve: send, edit: write, reject: discard}
    edit_state_key: draft
  - id: send
    type: state_modifier
    template: "Sent: {{ draft }}"
    input: [draft]
    output: [draft]
    transition: END
  - id: discard
    type: state_modifier
    template: Discarded
    output: [draft]
    transition: END
"""


async def test_a_pipeline_is_written_beside_its_graph_or_its_error_and_saved(ui, site, browser):
    graph = ui.page.get_by_role("figure", name="Graph")
    await ui.at("/agents/_new")
    await ui.fill({"Name": "replies", "Follow a pipeline": True})
    browser.expects("422")
    await ui.fill({"Pipeline": REVIEW.replace("transition: review", "transition: reviw")})
    await expect(ui.page.get_by_role("alert")).to_contain_text("reviw")
    await ui.look("pipeline-error")
    await ui.fill({"Pipeline": REVIEW})
    await ui.sees("reject", graph)
    await ui.look("pipeline-editor")
    await ui.click("Create agent")
    await ui.sees("Saved as version 1.")

    await ui.fill({"Pipeline": REVIEW.replace("discard", "shred")})
    await ui.sees("shred", graph)
    await ui.click("Save")
    await ui.sees("Saved as version 2.")
    saved = await site.owner.ok("GET", "/api/agents/replies")
    assert saved["definition"]["pipeline"] == REVIEW.replace("discard", "shred")


async def test_a_run_of_a_pipeline_shows_the_path_that_it_takes(stopped_site, browser):
    write("agents/replies.pipeline.md", f"---\n{REVIEW}---\n")
    site = await stopped_site.start()
    site.play("No.", "Sorry, no.")
    ui = await (await browser.sign_in(site)).at("/?agent=replies")
    graph = ui.page.get_by_role("figure", name="Graph")
    await ui.say("May I have a refund?", until="Send this? No.")
    await expect(graph.locator(".running")).to_contain_text("review")
    await ui.fill({"Action": "edit", "Value": "Be kind"})
    await ui.look("pipeline-run")
    await ui.click("Answer")
    await ui.sees("Send this? Sorry, no.", ui.page.get_by_role("region", name="Question"))
    await ui.fill({"Action": "approve"})
    await ui.click("Answer")
    await ui.sees("Sent: Sorry, no.", ui.page.locator(".answer > .prose"))

    await ui.page.reload()
    await ui.sees("Path: write → review → write → review → send")
    await expect(graph.locator(".visited")).to_have_text(
        ["Start", "writellm · 2 times", "reviewhitl · 2 times", "sendstate_modifier"]
    )
    await expect(graph.locator(".taken")).to_have_count(5)
    await ui.look("pipeline-done")

    await ui.at("/agents/replies")
    await ui.sees("discard", graph)
    await ui.look("pipeline-page")
    await ui.click("Make a copy")
    await ui.click("Create agent")
    await ui.sees("Saved as version 1.")


async def test_a_member_is_not_offered_the_model_and_tools_of_someone_elses_pipeline(stopped_site, browser):
    write("agents/replies.pipeline.md", f"---\n{REVIEW}---\n")
    site = await stopped_site.start()
    ada = await site.user("ada")
    await ada.ok("POST", "/api/agents", {"name": "hers", "pipeline": REVIEW})
    ui = await (await browser.sign_in(site, "ada")).at("/?agent=hers")
    await ui.page.get_by_role("button", name="Chat settings").click()
    await expect(ui.field("Model")).to_be_visible()
    await ui.fill({"Agent": "replies"})
    await ui.sees("someone else's pipeline", ui.dialog)
    await expect(ui.field("Model").or_(ui.dialog.get_by_text("Tools and MCP servers"))).to_have_count(0)
    await ui.fill({"Ask before every call": True})
    await ui.click("Apply")
    site.play("No.")
    await ui.say("May I have a refund?", until="Send this? No.")
