"""A server that has no config file: its prices, its usage, its default model, and what depends on what."""

import csv
import io

import pytest

from retinue import Client
from retinue.core.errors import NotFound
from retinue.core.usage import Usage
from retinue.testing import ModelError, reply
from tests.server.harness import write


@pytest.fixture
async def site(stopped_site):
    site = await stopped_site.start(providers={})
    providers = {"mine": {"api_base": site.provider.url, "api_key": "sk-saved"}}
    await site.owner.ok("PATCH", "/api/settings", {"providers": providers, "default_model": "scripted"})
    return site


async def test_a_saved_price_lets_a_capped_member_work_and_is_counted_exactly(site):
    ada = await site.user("ada", monthly_cap=5, tools=["time"])
    site.play("OK")  # asked whether it reports costs
    error = (await ada.run(await ada.session()))["error"]
    assert error.endswith("the price of mine/scripted is not known. An admin can set it under Settings, Providers.")

    async with Client(site.url, site.owner.token) as client:
        assert [(each.model, each.source) for each in await client.prices()] == [("mine/scripted", "unknown")]
        await client.set_price("mine/*", input=2, output=10, cache_read=0.5)
        [entry] = [each for each in await site.owner.items("/api/audit") if each["action"] == "set_price"]
        assert entry["details"] == {"model": "mine/*", "input": 2, "output": 10, "cache_read": 0.5}
        found = [(each.model, each.source, each.set_for, each.output) for each in await client.prices()]
        assert found == [("mine/*", "saved", "mine/*", 10), ("mine/scripted", "saved", "mine/*", 10)]
        site.play(reply("Hi", usage=Usage(1234, 56, cache_read_tokens=1000)), reply("Hi", usage=Usage(1, 0)))
        assert (await ada.run(await ada.session()))["usage"]["cost"] == pytest.approx(0.001528)
        await site.owner.run(await site.owner.session())
        await ada.ok("POST", "/api/tools/run", {"tool": "time__get_current_time"})
        await site.services.store.charge("owner", "=cmd/x", Usage(7, 8), None)
        await site.services.store.charge("ada", "mine/scripted", Usage(300, 20), None)

        used = [(each["model"], each["unpriced_tokens"]) for each in await ada.items("/api/usage")]
        assert used == [("mine/scripted", 320)]
        exported = await site.owner.get("/api/usage/export", params={"user": "*"})
        assert [row[1:] for row in csv.reader(io.StringIO(exported.text))][1:] == [
            ["ada", "mine/scripted", "1534", "76", "1000", "0", "0", "0.001528", "320"],
            ["owner", "'=cmd/x", "7", "8", "0", "0", "0", "", "15"],
            ["owner", "mine/scripted", "1", "0", "0", "0", "0", "0.000002", "0"],
        ]
        assert "owner" not in (await ada.get("/api/usage/export")).text
        await ada.refused(403, "GET", "/api/usage/export", params={"user": "*"})

        await client.delete_price("mine/*")
        with pytest.raises(NotFound):
            await client.delete_price("mine/*")
        site.play(*[reply("Hi", usage=Usage(30, 4))] * 2)
        for _ in range(2):
            await site.owner.run(await site.owner.session())
        mixed = (await client.usage())[-1]
        assert (mixed.usage.total_tokens, mixed.usage.cost, mixed.unpriced_tokens) == (69, pytest.approx(2e-6), 68)
    assert "is not known" in (await ada.run(await ada.session()))["error"]


async def test_a_bad_price_is_refused_and_the_configs_comes_first(site):
    await site.start(providers={}, prices={"mine/big-*": {"input": 1, "output": 1}})
    price = {"model": "mine/scripted", "input": 1, "output": 1}
    assert "Did you mean" in await site.owner.refused(422, "PUT", "/api/prices", price | {"model": "mien/scripted"})
    for bad in ({"model": "scripted"}, {"input": -1}, {"ouput": 1}):
        await site.owner.refused(422, "PUT", "/api/prices", price | bad)
    assert "mine/big-*" in await site.owner.refused(409, "PUT", "/api/prices", price | {"model": "mine/big-1"})
    assert {each["source"] for each in await site.owner.items("/api/prices")} == {"config", "unknown"}


@pytest.mark.slow
async def test_a_server_prices_a_vendors_model_from_the_list_unless_told_not_to(site):
    openai = {"api_base": "https://api.openai.com/v1", "model_ids": ["gpt-4o"]}  # so it is never asked
    await site.owner.ok("PATCH", "/api/settings", {"providers": {"openai": openai}})
    [listed] = await site.owner.items("/api/prices")
    assert [listed[key] for key in ("source", "input", "output", "cache_read")] == ["list", 2.5, 10, 1.25]

    async def cost():
        services = site.services
        model = await (await services.resources.of(await services.owner())).model("openai/gpt-4o")
        return await services.manager.process.prices.cost(model.name, model, Usage(1000, 100), needed=False)

    assert await cost() == pytest.approx(0.0035)
    await site.start(providers={}, track_cost=False)
    assert await cost() is None


async def test_a_default_model_must_exist(site):
    async def refusal(model):
        return await site.owner.refused(422, "PATCH", "/api/settings", {"default_model": model})

    assert "no provider called 'mien'. Did you mean" in await refusal("mien/scripted")
    site.play(ModelError("No such model", code="unknown_model"))
    assert "no model called 'scriptde'. Did you mean" in await refusal("mine/scriptde")
    site.play("OK", "OK")  # a server that answers to any name
    assert "no model called 'scriptde'" in await refusal("mine/scriptde")
    assert (await site.owner.ok("GET", "/api/server"))["default_model"] == "mine/scripted"

    site.play("OK", ModelError("No such model", code="unknown_model"))
    saved = await site.owner.ok("PATCH", "/api/settings", {"default_model": "mine/an-alias"})
    assert saved["default_model"] == "mine/an-alias"
    assert (await site.owner.ok("PATCH", "/api/settings", {"providers": {}}))["default_model"] is None


async def test_no_other_model_answers_for_a_default_whose_provider_has_left_the_config(site):
    await site.start()
    await site.owner.ok("PATCH", "/api/settings", {"default_model": "lab/scripted"})
    await site.start(providers={})
    assert "lab/scripted, whose provider is gone" in await site.owner.refused(422, "POST", "/api/sessions", {})
    await site.owner.ok("PATCH", "/api/settings", {"allowed_urls": []})
    await site.owner.ok("PATCH", "/api/settings", {"default_model": "mine/scripted"})
    await site.owner.session()


async def test_errors_about_a_saved_provider_name_the_screen(site):
    refusal = await site.owner.refused(422, "POST", "/api/agents", {"name": "a", "model": "mien/scripted"})
    assert "Did you mean 'mine'?" in refusal and "config" not in refusal

    site.play(*[ModelError("Wrong key", code="auth")] * 2)
    error = (await site.owner.run(await site.owner.session()))["error"]
    assert error.endswith("Check its “API key” under Settings, Providers.")
    await site.owner.ok("PUT", "/api/credentials/provider/mine", {"values": {"api_key": "sk-my-own"}})
    error = (await site.owner.run(await site.owner.session()))["error"]
    assert error.endswith("Check your “API key” under Settings, Credentials.")


@pytest.mark.slow
async def test_what_depends_on_a_thing_is_listed_without_the_names_of_other_users_things(site):
    ada, bob = await site.user("ada"), await site.user("bob")
    await ada.ok("POST", "/api/knowledge", {"name": "notes"})
    await ada.ok("POST", "/api/agents", {"name": "helper", "triggers": [{"name": "daily", "every": "1d"}]})
    lead = {"name": "lead", "agents": [{"name": "inner", "agents": ["helper"], "tools": ["notes__search"]}]}
    await ada.ok("POST", "/api/agents", lead | {"fallback_models": ["mine/scripted"]})
    await bob.ok("POST", "/api/agents", {"name": "bobs", "handoffs": ["helper"], "model": "mine/scripted"})
    await bob.ok("POST", "/api/triggers", {"agent": "helper", "name": "hourly", "every": "1h"})

    async def details(person, kind, name):
        async with Client(site.url, person.token) as client:
            return sorted(each.detail for each in await client.dependents(kind, name))

    assert await details(ada, "agents", "helper") == [
        "Someone else's agent hands conversations to it.",
        "Someone else's trigger starts it, and its runs will fail.",
        "The agent lead has it as a sub-agent.",
        "The trigger daily starts it, and is deleted with it.",
    ]
    assert "The agent bobs hands conversations to it." in await details(site.owner, "agents", "helper")
    assert await details(ada, "agents", "lead") == []
    assert await details(ada, "knowledge", "notes") == ["The agent lead searches it."]
    assert await details(site.owner, "providers", "mine") == [
        "The agent bobs uses mine/scripted.",
        "The agent lead falls back on mine/scripted.",
        "mine/scripted is the default, for chats and agents that name no model. No model is left.",
    ]


async def test_a_provider_is_missed_by_every_base_that_uses_its_models(stopped_site):
    write("tools/manuals.yaml", "type: knowledge\n")
    write("tools/broken.yaml", "type: knowledge\nsorces: [a]\n")
    site = await stopped_site.start(reranker_model="lab/ranker")
    await site.owner.ok("POST", "/api/knowledge", {"name": "notes"})
    await site.owner.ok("POST", "/api/knowledge", {"name": "plain", "reranker_model": "off"})

    found = await site.owner.items("/api/providers/lab/dependents")
    assert {each["name"] for each in found if each["kind"] == "knowledge"} == {"manuals", "notes"}


@pytest.mark.parametrize("path", ["/api/users", "/api/saved-toolkits"])
async def test_an_idempotency_key_that_is_too_long_is_refused(site, path):
    body = {"name": "ada"} | ({"toolkit": {"type": "gitea"}} if "toolkits" in path else {})
    assert "Idempotency-Key" in await site.owner.refused(
        422, "POST", path, body, headers={"Idempotency-Key": "k" * 999}
    )
