import json

import pytest

from retinue.testing import call
from tests.cli.shop import retinue
from tests.cli.test_toolkits import command
from tests.models.hosts import Host
from tests.net.raw_server import json_answer
from tests.server.harness import write


def findings(done):
    return {item["subject"]: (item["state"], item["detail"]) for item in json.loads(done.stdout)["items"]}


@pytest.mark.process
async def test_a_model_that_cannot_work_with_an_agents_settings_fails():
    listing = json_answer({"data": [{"id": name} for name in ("gpt-6.2-sol", "gpt-5.2", "small")]})
    agents = {
        "fine": ("model: openai/gpt-6.2-sol\ntools: [time]\ntemperature: 0.2", "ok", "`temperature: 0.2` is left out"),
        "chatty": ("model: chat/gpt-6.2-sol", "ok", "chat/gpt-6.2-sol"),
        "on-chat": ("model: chat/gpt-6.2-sol\ntools: [time]", "failed", "Responses API"),
        "ended": ("model: openai/gpt-5", "failed", "doesn't list gpt-5"),
        "ended-fallback": ("model: openai/gpt-5.2\nfallback_models: [openai/o3]", "failed", "doesn't list o3"),
        "unpriced": ("model: chat/small\nbudget: {dollars: 1}", "failed", "price of chat/small"),
        "priced": ("model: openai/gpt-5.2\nbudget: {dollars: 1}", "ok", "gpt-5.2"),
        "crowded": ("model: chat/small\ninstructions: " + "word " * 2000, "failed", "window of chat/small is 512"),
    }
    for name, (settings, _, _) in agents.items():
        head, _, instructions = settings.partition("\ninstructions: ")
        write(f"agents/{name}.agent.md", f"---\n{head}\n---\n{instructions}")
    async with Host(lambda _: listing) as host:
        providers = {
            "openai": {"api_base": "http://api.openai.com/v1", "api_key": "k", "proxy": host.url},
            "chat": {"api_base": host.url, "api": "chat", "models": {"small": {"context_window": 512}}},
        }
        write("config.yaml", json.dumps({"providers": providers}))
        found = findings(await command("doctor", "--json", status=1))
    for name, (_, state, words) in agents.items():
        assert (found[f"agent {name}"][0], words in found[f"agent {name}"][1]) == (state, True), found[f"agent {name}"]
    assert {request.method for request in host.requests} == {"GET"}


@pytest.mark.process
def test_a_model_is_proven_by_a_tiny_call_and_no_real_tool_is_offered(shop):
    model = shop(call("get_weather", city="Oslo"), "Sunny", "It is probably raining.")
    assert "lab/m called a tool and took its result over OpenAI chat" in retinue("doctor", "--prove").stdout
    state, detail = findings(retinue("doctor", "--model", "lab/other", "--json", status=1))["model lab/other"]
    assert (state, "did not call the tool" in detail, "probably raining" in detail) == ("failed", True, True)
    assert {tool.name for request in model.requests for tool in request.tools} == {"get_weather"}
