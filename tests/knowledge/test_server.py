"""Knowledge bases on a server: made through the API, synced by themselves, and searched only by those who may."""

import re
from pathlib import Path

import pytest

from retinue import Client
from retinue.core.errors import Conflict, Forbidden, NotFound
from retinue.testing import call
from tests.knowledge.support import found, write_base, write_documents
from tests.server.harness import write

pytestmark = pytest.mark.backends("sqlite", "postgres", "split")


def cite(request):
    return re.search(r"\[src:\w{8}\]", request.messages[-1].results[0].content)[0]


async def until(person, name, **wanted):
    while not wanted.items() <= (info := await person.ok("GET", f"/api/knowledge/{name}")).items():
        pass
    return info


async def private_base(site, person, name="notes"):
    async with Client(site.url, person.token) as client:
        base = await client.create_knowledge(name)
        await base.upload(b"My salary is private.", "hr/pay.txt")
        await base.sync()


@pytest.mark.slow
async def test_a_member_fills_a_base_gives_it_to_her_agent_and_opens_the_cited_file(site):
    await private_base(site, ada := await site.user("ada"))
    await site.start()
    site.play(call("notes__search", query="salary"), cite)
    session = await ada.session({"tools": ["notes"]})
    [citation] = (await ada.run(session))["citations"]

    assert (citation["source"], [each["name"] for each in await ada.items("/api/tools")]) == ("hr/pay.txt", ["notes"])
    file = await ada.get(f"{session}/citations/{citation['id']}/file")
    assert (file.content, file.headers["content-disposition"][:10]) == (b"My salary is private.", "attachment")
    async with Client(site.url, ada.token) as client:
        await client.knowledge("notes").remove("hr/pay.txt")
        assert await client.knowledge("notes").search("salary") == []
        await client.knowledge("notes").delete()
        assert await client.knowledge_bases() == []


@pytest.mark.slow
async def test_a_private_base_reaches_nobody_else_by_any_way(site):
    ada, bob = await site.user("ada"), await site.user("bob", tools=["*"])
    await private_base(site, ada)
    await ada.ok("POST", "/api/agents", {"name": "adas", "tools": ["notes"]})
    await (carol := await site.user("carol")).refused(
        403, "POST", "/api/agents", {"name": "carols", "tools": ["notes"]}
    )

    await ada.share("adas", "*")
    for person, status in ((bob, 404), (carol, 404), (site.owner, 403)):
        for path in ("/search?q=salary", "/documents"):
            await person.refused(status, "GET", f"/api/knowledge/notes{path}")
        for agent in ("adas", {"tools": ["notes__search"]}):
            assert "private" in await person.refused(403, "POST", "/api/sessions", {"agent": agent})
    assert await bob.items("/api/knowledge") == []
    assert [(each["owner"], each["may_search"]) for each in await site.owner.items("/api/knowledge")] == [
        ("ada", False)
    ]

    site.play(call("notes__search", query="salary"), cite)
    [citation] = (await ada.run(session := await ada.session("adas")))["citations"]
    await ada.ok("PUT", f"{session}/shares", {"users": ["bob"]})
    await bob.refused(404, "GET", f"{session}/citations/{citation['id']}/file")


@pytest.mark.slow
async def test_a_base_of_the_operators_is_synced_by_itself_and_granted_like_a_toolset(stopped_site):
    write_documents(leave="Ten days of leave.")
    write_base(sync_every="1s")
    write("agents/support.agent.md", "---\ntools: [handbook]\n---\nHelp.")
    site = await stopped_site.start()
    ada, bob = await site.user("ada", tools=["handbook"]), await site.user("bob")
    await until(ada, "handbook", documents=1)
    write_documents(cars="Cars go in the basement.")
    await until(ada, "handbook", documents=2, status="ready")

    async with Client(site.url, ada.token) as client:
        assert await found(client.knowledge("handbook"), "basement") == ["cars"]
        with pytest.raises(Forbidden, match="an admin"):
            await client.knowledge("handbook").upload(b"Forty days of leave.", "leave.md")
    await bob.refused(404, "GET", "/api/knowledge/handbook/search?q=leave")
    site.play(call("handbook__search", query="leave"), cite)
    [citation] = (await bob.run(session := await bob.session("support")))["citations"]
    assert (await bob.get(f"{session}/citations/{citation['id']}/file")).text == "Ten days of leave."
    assert "operator's files" in await site.owner.refused(409, "DELETE", "/api/knowledge/handbook")


async def test_an_admins_base_can_be_granted_and_made_private_again(site):
    await private_base(site, site.owner)
    ada = await site.user("ada", tools=["notes"])
    async with Client(site.url, site.owner.token) as admin, Client(site.url, ada.token) as client:
        await admin.knowledge("notes").update(is_private=False)
        assert await found(client.knowledge("notes"), "salary") == ["pay"]
        await admin.knowledge("notes").update(is_private=True)
        with pytest.raises(NotFound):
            await client.knowledge("notes").search("salary")
        for taken in ("notes", "time"):
            with pytest.raises(Conflict, match="is taken"):
                await client.create_knowledge(taken)


@pytest.mark.backends("sqlite")
async def test_the_api_names_no_folder_private_address_or_ungranted_toolkit(site):
    write("tools/wiki.yaml", "type: confluence\nbase_url: https://wiki.example.com\ntoken: a-long-token")
    ada = await site.user("ada")
    for person, body in [
        (site.owner, {"sources": ["docs"]}),
        (site.owner, {"sources": [site.provider.url]}),
        (site.owner, {"embedding_model": f"onnx/{Path.cwd()}"}),
        (ada, {"sources": [{"toolkit": "wiki"}]}),
        (ada, {"embedding_model": "lab/large"}),
        (ada, {"is_private": False}),
    ]:
        await person.refused(403, "POST", "/api/knowledge", {"name": "notes", **body})
    assert await site.owner.items("/api/knowledge") == []


async def test_embeddings_are_charged_to_a_bases_owner_and_stop_at_her_cap(stopped_site, embeddings):
    providers = stopped_site.config()["providers"] | {"vectors": embeddings.provider}
    prices = {"vectors/*": {"input": 1_000_000, "output": 0}}
    site = await stopped_site.start(providers=providers, prices=prices, embedding_model="vectors/large")
    await private_base(site, ada := await site.user("ada", monthly_cap=1))
    answer = await ada.ok("GET", "/api/knowledge/notes/search?q=salary")

    assert [(each["model"], each["usage"]["cost"]) for each in await ada.items("/api/usage")] == [("vectors/large", 1)]
    assert (len(answer["items"]), "the cap is $1" in answer["warnings"][0]) == (1, True)


@pytest.mark.backends("sqlite")
async def test_embeddings_without_a_price_are_refused_to_someone_with_a_cap(stopped_site, embeddings):
    providers = stopped_site.config()["providers"] | {"vectors": embeddings.provider}
    site = await stopped_site.start(providers=providers, embedding_model="vectors/large")
    await private_base(site, ada := await site.user("ada", monthly_cap=1))

    assert "the price of vectors/large is not known" in str(await ada.ok("GET", "/api/knowledge/notes"))
    assert await ada.items("/api/usage") == []


@pytest.mark.backends("sqlite")
async def test_a_source_that_is_no_longer_allowed_does_not_block_an_edit(site):
    await site.owner.ok("PATCH", "/api/settings", {"allowed_urls": [site.provider.url]})
    pages = [f"{site.provider.url}/{name}" for name in "ab"]
    made = await site.owner.ok("POST", "/api/knowledge", {"name": "notes", "sources": pages})
    await site.owner.ok("PATCH", "/api/settings", {"allowed_urls": []})

    changed = await site.owner.ok("PATCH", "/api/knowledge/notes", {"sources": made["settings"]["sources"][1:]})
    assert changed["settings"]["sources"] == [{"url": pages[1]}]


@pytest.mark.slow
async def test_a_cited_file_opens_neither_through_a_branch_nor_in_a_version_from_after_a_revoked_grant(site):
    async with Client(site.url, site.owner.token) as admin:
        base = await admin.create_knowledge("notes", is_private=False)
        await base.upload(b"Ten days of leave.", "leave.txt")
        await base.sync()
        ada, bob, carol = [await site.user(name, tools=["notes"] * (name != "bob")) for name in ("ada", "bob", "carol")]
        site.play(call("notes__search", query="leave"), cite)
        [citation] = (await ada.run(session := await ada.session({"tools": ["notes"]})))["citations"]
        await ada.ok("PUT", f"{session}/shares", {"users": ["bob", "carol"]})
        file = f"citations/{citation['id']}/file"

        async def in_a_branch(person):
            branch = await person.ok("POST", f"{session}/branch", {})
            return (await person.get(f"/api/sessions/{branch['id']}/{file}")).status_code

        await site.owner.ok("PATCH", "/api/users/ada", {"tools": []})
        assert [await in_a_branch(each) for each in (ada, bob, carol)] == [200, 404, 200]
        await base.upload(b"Ten days of leave. Layoffs are in May.", "leave.txt")
        await base.sync()

    assert "has changed" in await ada.refused(404, "GET", f"{session}/{file}")
    assert "Layoffs" in (await carol.get(f"{session}/{file}")).text


@pytest.mark.slow
@pytest.mark.backends("sqlite")
async def test_a_source_that_is_taken_out_of_a_bases_file_leaves_when_the_server_starts(stopped_site):
    write_documents(leave="Ten days of leave.")
    write("hr/pay.md", "Salaries.")
    write_base(sources=["docs", "hr"])
    await until((await stopped_site.start()).owner, "handbook", documents=2, status="ready")
    write_base(sources=["docs"])
    site = await stopped_site.start()
    await until(site.owner, "handbook", documents=1, status="ready")

    assert await site.owner.items("/api/knowledge/handbook/search", q="salaries") == []


async def test_a_deleted_bases_grants_do_not_pass_to_the_next_of_its_name(site):
    await site.owner.ok("POST", "/api/knowledge", {"name": "handbook", "is_private": False})
    ada = await site.user("ada", tools=["handbook", "time"])
    assert [each["name"] for each in await ada.items("/api/knowledge")] == ["handbook"]
    await site.owner.ok("DELETE", "/api/knowledge/handbook")
    await site.owner.ok("POST", "/api/knowledge", {"name": "handbook", "is_private": False})
    assert await ada.items("/api/knowledge") == []
    assert (await site.owner.ok("GET", "/api/users/ada"))["tools"] == ["time"]
