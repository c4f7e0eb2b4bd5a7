"""What a pipeline gets from the toolkits, where that differs from what a model reads."""

import ast
import re

import pytest

from retinue.testing import ScriptedModel, call
from retinue.toolkits.confluence import Confluence
from retinue.toolkits.jira import Jira
from retinue.toolkits.testrail import TestRail
from tests.compat.alita.pipelines.support import fixed, fstring, pipeline, printer, run
from tests.documents.samples import picture
from tests.toolkits.atlassian.fake_confluence import FakeConfluence
from tests.toolkits.atlassian.fake_jira import FakeJira
from tests.toolkits.forge.conftest import forge, gitea_token, github, real  # noqa: F401
from tests.toolkits.testrail.fake_testrail import FakeTestRail


def caller(app, toolkit, model=None):
    """A function that calls a tool in a pipeline, and returns what its variable got, as Python prints it."""

    async def value(tool, /, **arguments):
        mapping = {name: fixed(each) for name, each in arguments.items()}
        nodes = (
            {"id": "call", "tool": tool, "input_mapping": mapping, "output": ["got"]},
            printer("show", fstring("{got}")),
        )
        agent = pipeline(*nodes, state={"got": "str"}, tools=[toolkit], approval={"*": "allow"}, model=model)
        result = await run(app, agent)
        assert result.status == "done", result.error
        return result.output.rpartition("\n\n-----")[0]

    return value


@pytest.mark.slow
async def test_a_forge_gives_lists_and_numbers(app, forge):  # noqa: F811
    await forge.push({"a.txt": b"a", "docs/b.txt": b"b"})
    value = caller(app, forge.toolkit())
    assert ast.literal_eval(await value("list_files_in_main_branch")) == ["a.txt", "docs/b.txt"]
    assert "Cut" in ast.literal_eval(await value("list_files_in_main_branch", max_count=1))[-1]

    await value("create_branch", proposed_branch_name="work")
    await value("create_file", branch="work", file_path="c.txt", file_contents="c")
    head, base = [commit["sha"] for commit in ast.literal_eval(await value("get_commits", sha="work"))]
    diff = ast.literal_eval(await value("get_commits_diff", base_sha=base, head_sha=head))
    assert ([each["sha"] for each in diff["commits"]], [each["filename"] for each in diff["files"]]) == (
        [head],
        ["c.txt"],
    )

    assert "ID:1," in await value("create_issue", title="Broken")
    assert "PR #2," in await value("create_pull_request", title="Fix", body="", head="work")
    await value("update_issue", issue_id=1, state="closed")
    assert ["Broken" in await value("get_issues", state=state) for state in ("open", "closed", "all")] == [0, 1, 1]
    assert "Deleted work" in await value("delete_branch", branch_name="work", force=True)


async def test_testrail_takes_alitas_arguments(app):
    async with FakeTestRail() as fake:
        value = caller(app, TestRail(**fake.settings))
        added = await value("add_section", project_id="2", name="Id 9", section_properties='{"suite_id": 3}')
        assert fake.items["section"][int(re.search(r"id - (\d+)", added)[1])]["suite_id"] == 3
        assert '"name":"Id 9"' in await value("get_sections", project_id=2, output_format="json")

        fake.add("case", title="Pay", section_id=1)
        for name, is_completed in (("Old", True), ("New", False)):
            fake.add("run", name=name, project_id=1, is_completed=is_completed)
        fake.add("result", test_id=2, status_id=5, comment="Paid twice")
        runs = await value("get_runs", project_id=1, run_filter='{"is_completed": false}')
        assert re.findall('"name":"(.*?)"', runs) == ["New"]
        assert "Paid twice" in await value("get_results_for_case", run_id=2, case_id="C1")
        assert await value("get_results_for_run", run_id=1, output_format="json") == "[]"


def describing(name, **arguments):
    """A model that calls the tool, and says how many images it was shown."""

    def count(request):
        return f"{sum(part['type'] == 'image' for part in request.messages[-1].results[0].content)} red square"

    return ScriptedModel(call(name, **arguments), count)


@pytest.mark.process
async def test_the_model_describes_the_images_that_an_issue_shows(app):
    async with FakeJira(cloud=False) as fake:
        key = fake.add("Broken", description="See !my_shot.png!")
        fake.comment(key, "No picture")
        for name in ("my_shot.png", "other.png"):
            fake.attach(key, name, picture())
        asked = {"jira_issue_key": key, "field_name": "description"}
        value = caller(app, Jira(**fake.settings), describing("jira__get_field_with_image_descriptions", **asked))
        assert await value("get_field_with_image_descriptions", **asked) == "1 red square"
        assert "No picture" in await value("get_comments_with_image_descriptions", jira_issue_key=key)
        assert "## other.png" in await value("get_attachments_content", jira_issue_key=key)


@pytest.mark.process
async def test_the_model_describes_the_images_that_a_page_shows(app):
    async with FakeConfluence() as fake:
        page = fake.add("Cart", '<p><ac:image><ri:attachment ri:filename="my_shot.png"/></ac:image></p>')
        fake.pages[page]["files"]["my_shot.png"] = picture()
        model = describing("confluence__get_page_with_image_descriptions", page_id=page)
        value = caller(app, Confluence(**fake.settings), model)
        assert await value("get_page_with_image_descriptions", page_id=page) == "1 red square"
