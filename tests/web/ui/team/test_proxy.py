import socket

import pytest
from playwright.async_api import expect

from tests.server.test_proxy import NGINX, start_nginx


@pytest.mark.skipif(not NGINX, reason="needs nginx: apt-get install nginx-light, or brew install nginx")
async def test_the_ui_works_under_a_proxys_path_prefix(stopped_site, browser):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        public = f"http://127.0.0.1:{listener.getsockname()[1]}/team"
        site = await stopped_site.start(server={"public_url": public})
        nginx = await start_nginx(listener, site.url, "proxy_buffering off;")
    try:
        site.play("Through the proxy")
        ui = await browser.sign_in(site)
        await ui.say("Hello", until="Through the proxy")
        assert ui.page.url.startswith(f"{public}/chat/")
        await ui.page.reload()
        await ui.sees("Through the proxy")
        await ui.click("Agents")
        await ui.sees("No agents yet")
        await ui.page.context.close()
    finally:
        nginx.terminate()
        await nginx.wait()


async def test_an_admin_with_no_config_gives_the_server_its_name_and_a_member_comes_by_it(stopped_site, browser):
    site = await stopped_site.start(providers={})
    public = site.url.replace("127.0.0.1", "agents.localhost")  # which a browser takes for loopback by itself
    admin = await (await browser.sign_in(site)).at("/settings/sign-in")
    await admin.fill({"Address that people use": public})
    await admin.click("Save the address")
    await admin.sees("Saved.")
    await admin.fill({"OpenID Connect": True})
    await expect(admin.field("Redirect address to copy")).to_have_value(f"{public}/sign-in/callback")
    await admin.look("server-address")

    await site.user("ada")
    link = (await site.owner.ok("POST", "/api/users/ada/link"))["url"]
    ada = await (await browser.follow(link)).at("/settings")
    await ada.sees("ada", ada.main)
    assert ada.page.url == f"{public}/settings"
