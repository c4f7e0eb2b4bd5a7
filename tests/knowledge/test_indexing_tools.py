"""Alita's indexing tools, on stand-ins for Jira, Confluence and TestRail."""

import asyncio
import json
import re

import pytest

from retinue import Agent, Retinue
from retinue.models.by_hand import BY_HAND, message_for
from retinue.testing import ScriptedModel, call
from retinue.toolkits.confluence import Confluence
from retinue.toolkits.jira import Jira
from retinue.toolkits.testrail import TestRail
from retinue.toolkits.toolkit import INDEXING_TOOLS
from tests.compat.alita.pipelines.support import fixed, pipeline, run
from tests.server.harness import write
from tests.toolkits.atlassian.fake_confluence import FakeConfluence
from tests.toolkits.atlassian.fake_jira import FakeJira
from tests.toolkits.atlassian.fake_site import TOKEN
from tests.toolkits.support import using
from tests.toolkits.testrail.fake_testrail import FakeTestRail

ALL = {"index_name": "all", "jql": "project = SHOP"}
SELECTED = {"selected_tools": list(INDEXING_TOOLS)}


@pytest.fixture
async def fake():
    async with FakeJira(cloud=False) as fake:
        fake.add("Cart loses coupons", updated="1")
        fake.add("Login loses coupons", updated="1", status={"name": "Done"})
        yield fake


@pytest.fixture
async def app(fake):
    write("tools/jira.json", json.dumps({"type": "jira", **fake.settings, **SELECTED}))
    async with Retinue() as app:
        yield app


async def by_hand(app, tool, arguments, **agent):
    session = await app.create_session(Agent(model=BY_HAND, tools=["jira"], **agent))
    return await session.run(message_for(f"jira__{tool}", arguments))


async def data(app, tool, **arguments):
    return json.loads((await by_hand(app, tool, arguments)).output)


async def keys(app, **arguments):
    return sorted(
        each["metadata"]["issue_key"] for each in await data(app, "search_index", query="coupon", **arguments)
    )


async def test_they_are_offered_only_if_they_are_selected(fake):
    async with using(plain := Jira(**fake.settings), chosen := Jira("b", **fake.settings, selected_tools="index_data")):
        assert not [tool for tool in await plain.tools() if "index" in tool.spec.name]
        assert [tool.spec.name for tool in await chosen.tools()] == ["b__index_data"]


@pytest.mark.slow
async def test_an_index_grows_with_each_query_until_it_is_cleaned_and_a_wrong_query_changes_nothing(app):
    cart, login = ({"index_name": "all", "jql": f'project = SHOP AND summary ~ "{each}"'} for each in ("Cart", "Login"))
    assert (await data(app, "index_data", index_name="new", jql="nonsense"))["status"] == "error"
    await data(app, "index_data", **cart, chunking_tool="markdown")
    for clean in (False, True):
        assert (await data(app, "index_data", index_name="all", jql="nonsense", clean_index=clean))["status"] == "error"
        assert await keys(app) == ["SHOP-1"]
    made = await data(app, "index_data", **login)
    assert (made["status"], made["report"]["totals"]["unchanged"]) == ("ok", 1)
    assert (await data(app, "list_indexes"), await keys(app)) == (["all"], ["SHOP-1", "SHOP-2"])
    assert await keys(app, filter='{"status": {"$ne": "Done"}, "collection": "all"}') == ["SHOP-1"]

    await data(app, "index_data", **login, clean_index=True)
    assert await keys(app) == ["SHOP-2"]
    await data(app, "index_data", index_name="one", jql="project = SHOP", max_total_issues=1)
    assert await keys(app, collection_suffix="one") == ["SHOP-1"]
    assert "no argument 'jqll'" in (await by_hand(app, "index_data", {"index_name": "a", "jqll": "x"})).error
    assert "no operator" in (await by_hand(app, "search_index", {"query": "a", "filter": {"a": {"$is": 1}}})).error


@pytest.mark.process
async def test_a_pipeline_gets_data(app):
    def node(id, tool, **values):
        mapping = {key: fixed(value) for key, value in values.items()}
        return {"id": id, "type": "toolkit", "toolkit_name": "jira", "tool": tool, "input_mapping": mapping}

    find = node("find", "search_index", query="cart", output_fields=["metadata.issue_key"]) | {"output": ["hits"]}
    say = {"id": "say", "type": "state_modifier", "template": "{{ hits[0].metadata.issue_key }}"}
    say |= {"input": ["hits"], "output": ["key"]}
    state = {"hits": "list", "key": "str"}
    result = await run(app, pipeline(node("fill", "index_data", **ALL), find, say, state=state, tools=["jira"]))
    assert result.output == "SHOP-1"


async def test_a_model_widens_the_query_and_answers_and_the_passages_can_be_cited(app):
    await data(app, "index_data", **ALL)

    def cite(request):
        return re.search(r"\[src:\w{8}\]", request.messages[-1].results[0].content)[0]

    for tool, inner in (("stepback_search_index", ["cart"]), ("stepback_summary_index", ["cart", "It loses them."])):
        model = ScriptedModel(call(f"jira__{tool}", query="basket"), *inner, cite)
        result = await (await app.create_session(Agent(model=model, tools=["jira"]))).run("Go")
        assert ([each.title for each in result.citations], result.warnings) == (["SHOP-1: Cart loses coupons"], [])
    assert model.requests[-1].messages[-1].results[0].content.startswith("It loses them.")


async def test_removing_every_index_asks_whatever_the_rules_allow(app):
    for name in ("a", "b"):
        await data(app, "index_data", **ALL | {"index_name": name})
    allowed = {"approval": {"*": "allow"}}
    assert "has been removed" in (await by_hand(app, "remove_index", {"index_name": "a"}, **allowed)).output
    result = await by_hand(app, "remove_index", {"index_name": " "}, **allowed)
    assert (result.status, await data(app, "list_indexes")) == ("waiting", ["b"])

    session, call_id = await app.session(result.session_id), result.waiting[0].call_id
    assert await session.preview(call_id) == "Delete ALL the indexes of jira: b."
    await session.deny(call_id)
    await session.run(message_for("jira__remove_index", {}), on_approval=lambda call: True)
    assert (await by_hand(app, "list_collections", {})).output == "No indexed collections"


async def test_indexing_that_is_cut_off_goes_on_unasked(fake):
    write("tools/jira.json", json.dumps({"type": "jira", **fake.settings, **SELECTED}))
    reached, answer = asyncio.Event(), fake.handle

    async def hang(request, body):
        if "/issue/" in request.path:
            reached.set()
            await asyncio.Event().wait()
        return await answer(request, body)

    fake.handle = hang
    async with Retinue({"drain_timeout": 0.01}) as app:
        session = await app.create_session(Agent(model=BY_HAND, tools=["jira"]))
        await session.start(message_for("jira__index_data", ALL))
        await reached.wait()
    fake.handle = answer
    async with Retinue() as app:
        result = await (await app.session(session.id)).resume()
        assert (json.loads(result.output)["status"], await keys(app)) == ("ok", ["SHOP-1", "SHOP-2"])


@pytest.mark.slow
async def test_confluence_and_testrail_take_their_own_arguments():
    async with FakeConfluence() as wiki, FakeTestRail() as qa:
        wiki.add("Refunds", labels=["faq"])
        qa.add("case", title="Refund twice", section_id=1)
        async with using(Confluence(**wiki.settings, **SELECTED), TestRail(**qa.settings, **SELECTED)) as hands:
            await hands.ok("confluence__index_data", index_name="a", label="faq", cql="", page_ids=[])
            await hands.ok("testrail__index_data", index_name="a", project_id="1", suite_id="")
            for name, title in (("confluence", "Refunds"), ("testrail", "C1: Refund twice")):
                [found] = json.loads(await hands.ok(f"{name}__search_index", query="refund"))
                assert found["metadata"]["title"] == title


@pytest.mark.slow
async def test_an_index_is_seen_only_by_those_who_could_read_its_documents(stopped_site, fake):
    write("tools/jira.json", json.dumps({"type": "jira", **fake.settings, **SELECTED}))
    site = await stopped_site.start(server={"allowed_urls": [fake.url]})
    ada, bob = await site.user("ada", tools=["*"]), await site.user("bob", tools=["*"])

    async def use(person, agent, tool="list_indexes", **arguments):
        site.play(call(f"jira__{tool}", **arguments), lambda request: request.messages[-1].results[0].content)
        return (await person.run(await person.session(agent)))["output"]

    def inline(token):
        return {"toolsets": {"jira": {"type": "jira", "settings": fake.settings | {"token": token}, **SELECTED}}}

    shared, none = {"tools": ["jira"]}, "No indexed collections"
    await use(ada, shared, "index_data", **ALL | {"index_name": "shared"})
    await ada.ok("PUT", "/api/credentials/tool/jira", {"values": {"token": TOKEN}})
    await use(ada, shared, "index_data", **ALL | {"index_name": "personal"})
    await use(ada, inline(TOKEN), "index_data", **ALL | {"index_name": "inline"})

    assert [await use(ada, each) for each in (shared, inline(TOKEN))] == ['["personal"]', '["inline"]']
    assert [await use(ada, inline("another")), await use(bob, inline(TOKEN))] == [none, none]
    assert await use(bob, shared) == '["shared"]'
    await bob.ok("PUT", "/api/credentials/tool/jira", {"values": {"token": "bobs-own"}})
    assert (await use(bob, shared, "search_index", query="cart")).startswith("No documents")
    assert await site.owner.items("/api/knowledge") == []
