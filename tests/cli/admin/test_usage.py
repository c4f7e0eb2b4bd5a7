"""`retinue prices` and `retinue usage`, on a server's database and through its API."""

import asyncio

import pytest

from retinue.core.usage import Usage
from retinue.testing import reply
from tests.cli import shop

pytestmark = pytest.mark.process


async def printed(*arguments):
    return (await asyncio.to_thread(shop.retinue, *arguments)).stdout


async def test_a_price_that_a_command_sets_is_used_by_the_running_server(site, monkeypatch):
    await site.owner.items("/api/prices")  # which it now has cached
    await printed("prices", "set", "*", "--input", "0.5", "--output", "2")
    monkeypatch.delenv("RETINUE_TOKEN", raising=False)
    refused = await asyncio.to_thread(shop.retinue, "prices", "--url", site.url, status=1)
    assert "RETINUE_TOKEN is not set" in refused.stderr and "Bearer" not in refused.stderr
    monkeypatch.setenv("RETINUE_TOKEN", site.owner.token)
    assert (await printed("prices", "--url", site.url)).split()[-4:] == ["lab/scripted", "0.5", "2", "saved"]
    site.play(reply("Hi", usage=Usage(3000, 10)))
    ada = await site.user("ada")
    await ada.run(await ada.session())

    assert (await printed("usage")).split()[-5:] == ["ada", "lab/scripted", "3,000", "10", "0.00152"]
    await site.services.store.charge("ada", "lab/scripted", Usage(1000, 5), None)
    assert (await printed("usage", "--url", site.url)).strip().endswith("0.00152 + 1,005 unpriced tokens")
    exported = await printed("usage", "--csv", "--since", "2020-01-01", "--url", site.url)
    assert exported.splitlines() == (await site.owner.get("/api/usage/export?user=*")).text.splitlines()


async def test_a_change_of_a_price_is_audited(site):
    await printed("prices", "set", "*", "--input", "0.5", "--output", "2")
    await printed("prices", "remove", "*")

    entries = await site.owner.items("/api/audit", area="prices")
    assert [(each["actor"], each["action"], each["target"], each["details"]) for each in entries] == [
        ("(command line)", "delete_price", "*", {}),
        ("(command line)", "set_price", "*", {"input": 0.5, "output": 2}),
    ]
