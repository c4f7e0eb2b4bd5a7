"""Converting or comparing a long text takes seconds, during which the event loop must serve everyone else."""

import threading
from importlib import import_module

import pytest

from retinue.toolkits.confluence import Confluence
from retinue.toolkits.jira import Jira
from tests.toolkits.atlassian.fake_confluence import FakeConfluence
from tests.toolkits.atlassian.fake_jira import FakeJira
from tests.toolkits.support import using

SLOW = {
    "atlassian.markdown": "parser",
    "confluence.storage": "parse",
    "jira.render": "to_markdown",
    "text": "unified_diff",
}


@pytest.fixture
def ran(monkeypatch):
    """Each slow function that has run, with whether that was on the event loop."""
    seen = set()

    def watched(name, function):
        def run(*arguments, **named):
            seen.add((name, threading.current_thread() is threading.main_thread()))
            return function(*arguments, **named)

        return run

    for module, name in SLOW.items():
        module = import_module(f"retinue.toolkits.{module}")
        monkeypatch.setattr(module, name, watched(name, getattr(module, name)))
    return seen


async def test_jira_converts_and_compares_on_a_thread(ran):
    async with FakeJira(True) as fake, using(Jira(**fake.settings)) as jira:
        fake.add("Cart is slow", description=fake.text("It takes 9 s."))
        await jira.ok("update_issue", issue_json={"key": "SHOP-1", "description": "It takes **8 s**."})
        await jira.ok("add_comments", issue_key="SHOP-1", comment="*Better.*")
        await jira.ok("get_issue", issue_key="SHOP-1")
        await jira.ok("list_comments", issue_key="SHOP-1")
        await jira.ok("get_specific_field_info", jira_issue_key="SHOP-1", field_name="description")
        await jira.ok("search_using_jql", jql="project = SHOP")
    assert ran == {("parser", False), ("to_markdown", False), ("unified_diff", False)}


async def test_confluence_converts_and_compares_on_a_thread(ran):
    async with FakeConfluence(True) as fake, using(Confluence(**fake.settings, space="ENG")) as wiki:
        page = fake.add("Checkout", "<p>Cards</p>")
        await wiki.ok("create_page", title="Refunds", body="# Soon", representation="markdown")
        await wiki.ok("update_page_by_id", page_id=page, new_body="Cards and *cash*", representation="markdown")
        await wiki.ok("edit_page", page_id=page, old_text="Cards", new_text="Coupons")
        await wiki.ok("delete_page", page_id=page)
    assert ran == {("parser", False), ("parse", False), ("unified_diff", False)}
