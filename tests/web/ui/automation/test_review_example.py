"""examples/reviews as its README says, with a real Gitea, SMTP server, `retinue serve` and browser."""

import asyncio
import re
import shlex
import shutil
import signal
import socket
import sys
from base64 import b64encode
from pathlib import Path

import httpx2
import pytest
from playwright.async_api import expect

from retinue.testing import call
from tests.automations.support import Mailbox
from tests.gitea import PASSWORD
from tests.server.process import ServerProcess
from tests.web.ui.browser import PHONE, launched

EXAMPLE = Path(__file__).parents[4] / "examples/reviews"
SECRET, OWNERS_PASSWORD = "0123456789abcdef" * 3, "correct horse battery"
REMARK = "This drops the cents: use round(total, 2)."


def readme_block(language):
    return re.search(rf"```{language}\n(.*?)```", Path("README.md").read_text(), re.DOTALL)[1].splitlines()


async def run(command):
    """Run one of the README's commands, and type the password if it asks for one."""
    pipes = {"stdin": asyncio.subprocess.PIPE, "stdout": asyncio.subprocess.PIPE, "stderr": asyncio.subprocess.STDOUT}
    process = await asyncio.create_subprocess_exec(sys.executable, "-m", *shlex.split(command), **pipes)
    output = (await process.communicate(f"{OWNERS_PASSWORD}\n".encode()))[0].decode()
    assert process.returncode == 0, output
    return output


async def ok(request):
    answer = await request
    assert answer.is_success, answer.text
    return answer.json() if answer.content else None


def review_the_diff(request):
    diff = request.messages[-1].results[0].content
    commit, line = re.search(r"commit ([0-9a-f]{7,})", diff)[1], re.search(r"\+(\d+):.*int\(total\)", diff)[1]
    comment = {"path": "price.py", "line": int(line), "body": REMARK}
    return call("code__create_review", pr_number=1, commit_id=commit, summary="One fault.", comments=[comment])


async def open_pull_request(api, repository):
    await ok(api.put(f"{repository}/collaborators/author", json={}))
    code = b64encode(b"def price(total):\n    return int(total)\n").decode()
    author = {"auth": ("author", PASSWORD)}
    await ok(api.post(f"{repository}/contents/price.py", json={"content": code, "new_branch": "round"}, **author))
    await ok(api.post(f"{repository}/pulls", json={"title": "Round prices", "head": "round", "base": "main"}, **author))


async def replay(gitea, hook_page):
    """Press "Replay this webhook" for the first delivery on Gitea's own page, since its API has no such call."""
    async with httpx2.AsyncClient(base_url=gitea, follow_redirects=True, verify=False) as web:
        await web.get("/user/login")
        await web.post("/user/login", data={"user_name": "dev", "password": PASSWORD, "_csrf": web.cookies["_csrf"]})
        *_, action = re.findall(r'action="([^"]+/replay/[^"]+)"', (await web.get(hook_page)).text)
        (await web.post(action, data={"_csrf": web.cookies["_csrf"]})).raise_for_status()


@pytest.mark.timeout(180)
async def test_a_pull_request_gets_one_review_which_is_approved_on_a_phone_after_a_crash(gitea):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = str(free.getsockname()[1])
    async with (
        httpx2.AsyncClient(base_url=f"{gitea}/api/v1", auth=("dev", PASSWORD), timeout=60, verify=False) as api,
        Mailbox.open() as mailbox,
        ServerProcess.open() as server,
        launched() as browser,
    ):
        repository = "/repos/dev/shop"
        await ok(api.post("/user/repos", json={"name": "shop", "auto_init": True, "default_branch": "main"}))
        token = {"name": "reviews", "scopes": ["write:repository", "read:user"]}
        shutil.rmtree("tools")
        shutil.copytree(EXAMPLE, ".", dirs_exist_ok=True)
        variables = {
            "PUBLIC_URL": f"http://127.0.0.1:{port}",
            "MAIL_URL": f"{mailbox.url}&to=you@example.com",
            "GITEA_URL": gitea,
            "GITEA_TOKEN": (await ok(api.post("/users/dev/tokens", json=token)))["sha1"],
            "REPOSITORY": "dev/shop",
            "HOOK_SECRET": SECRET,
        }
        assert [line.partition("=")[0] for line in readme_block("text")] == [*variables]
        models_key = {"OPENAI_BASE_URL": server._provider.url, "OPENAI_API_KEY": "sk-scripted"}
        Path(".env").write_text("".join(f"{name}={value}\n" for name, value in (variables | models_key).items()))
        model = server.play(call("code__list_pull_request_diffs", pr_number=1), review_the_diff, "It is reviewed.")

        *setup, last = readme_block("sh")
        for command in setup:
            await run(command)
        assert (await mailbox.mails.get())[1]["Subject"] == "A test from Retinue"
        assert last == "retinue serve"
        await server.serve("--port", port)
        address = {"url": f"{server.url}/webhooks/triggers/pulls", "content_type": "json", "secret": SECRET}
        hook = {"type": "gitea", "events": ["pull_request"], "active": True, "config": address}
        hook_id = (await ok(api.post(f"{repository}/hooks", json=hook)))["id"]
        await open_pull_request(api, repository)

        recipients, mail = await mailbox.mails.get()
        assert (recipients, mail["Subject"]) == (["you@example.com"], "reviewer asks to run code__create_review")
        link = re.search(r"http\S+/approvals\?call=\w+", mail.get_body(["plain"]).get_content())[0]
        assert await server.end(signal.SIGKILL) == -signal.SIGKILL
        await server.serve("--port", port)

        phone = await browser.open(link, viewport=PHONE, has_touch=True, is_mobile=True)
        await phone.fill({"Name": "owner", "Password": OWNERS_PASSWORD})
        await phone.click("Sign in")
        await phone.sees(REMARK, preview := phone.field("What it would do"))
        await phone.sees("return int(total)", preview)
        await phone.look("review-approval")
        assert await ok(api.get(f"{repository}/pulls/1/reviews")) == []
        await phone.click("Approve")
        await phone.sees("Approved by owner. It has run.")
        await phone.click("See it in its chat")
        await phone.sees("It is reviewed.")

        await replay(gitea, f"/dev/shop/settings/hooks/{hook_id}")
        await phone.click("Automations")
        await phone.click("pulls")
        await phone.click("Deliveries")
        await phone.sees("pull_request · came 1 more time")
        await phone.click("Runs")
        await expect(phone.field("Runs").get_by_role("listitem")).to_have_text([re.compile("Done")])
        assert "done" in await run("retinue triggers show pulls")

        [review] = await ok(api.get(f"{repository}/pulls/1/reviews"))
        [comment] = await ok(api.get(f"{repository}/pulls/1/reviews/{review['id']}/comments"))
        assert (review["body"], review["user"]["login"], len(model.requests)) == ("One fault.", "dev", 3)
        assert (comment["path"], comment["position"], comment["body"]) == ("price.py", 2, REMARK)
