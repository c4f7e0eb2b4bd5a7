import socket

import pytest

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
