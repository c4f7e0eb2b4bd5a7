import asyncio
import socket
from pathlib import Path

import pytest

from tests.server.test_proxy import CONFIG, NGINX


@pytest.mark.skipif(not NGINX, reason="needs nginx: apt-get install nginx-light, or brew install nginx")
async def test_the_ui_works_under_a_proxys_path_prefix(stopped_site, browser):
    with socket.create_server(("127.0.0.1", 0)) as listener:  # nginx inherits it, so it is up at once
        port, descriptor = listener.getsockname()[1], listener.fileno()
        listener.setblocking(False)
        public = f"http://127.0.0.1:{port}/team"
        site = await stopped_site.start(server={"public_url": public})
        folders = " ".join(f"{kind}_temp_path tmp;" for kind in ("client_body", "proxy", "fastcgi", "uwsgi", "scgi"))
        config = CONFIG.format(folders=folders, port=port, upstream=site.url)
        config = config.replace(
            "proxy_set_header Host agents.example.com; proxy_read_timeout 1s;", "proxy_buffering off;"
        )
        Path("nginx.conf").write_text(config)
        command = [NGINX, "-e", "stderr", "-p", Path.cwd(), "-c", "nginx.conf"]
        nginx = await asyncio.create_subprocess_exec(*command, pass_fds=[descriptor], env={"NGINX": f"{descriptor};"})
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
