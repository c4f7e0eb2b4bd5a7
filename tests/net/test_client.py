import asyncio
import ssl
from base64 import b64encode

import pytest
import trustme
from aiohttp import web
from yarl import URL

from retinue.net.client import HttpClient
from retinue.net.errors import NetError, TooLarge
from retinue.net.proxies import proxy_for
from tests.net.raw_server import DROP, Answer, Proxy, RawServer, closed_url


async def send(client, url, method="GET", **options):
    with await client.request(method, URL(url), **options) as response:
        return response.status, await response.read(1000)


async def fetch(url, **settings):
    async with HttpClient(**settings) as client:
        return await send(client, url)


@pytest.fixture
async def tls_port(tmp_path):
    """A TLS server whose authority is in ca.pem."""
    authority = trustme.CA()
    authority.cert_pem.write_to_path(tmp_path / "ca.pem")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("127.0.0.1").configure_cert(context)

    async def answer(_):
        return web.Response(text="ok", headers={"Connection": "close"})

    runner = web.ServerRunner(web.Server(answer))
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", 0, ssl_context=context).start()
    yield runner.addresses[0][1]
    await runner.cleanup()


async def test_connections_are_reused_and_cookies_are_not():
    answers = [Answer(b"a", headers={"Set-Cookie": "user=1"}), Answer(b"b")]
    async with RawServer(*answers) as server, HttpClient() as client:
        url = f"http://localhost:{server.port}"
        assert [await send(client, url), await send(client, url)] == [(200, b"a"), (200, b"b")]
    assert server.connections == 1
    assert "cookie" not in server.requests[1].headers


@pytest.mark.parametrize("method", ["POST", "PUT", "DELETE"])
async def test_a_write_is_never_sent_again(method):
    async with RawServer(Answer(), DROP, Answer()) as server, HttpClient() as client:
        await send(client, server.url)
        with pytest.raises(NetError, match="was lost"):
            await send(client, server.url, method, body=b"x")
    assert [request.method for request in server.requests] == ["GET", method]


async def test_a_redirect_to_another_origin_is_not_followed():
    async with RawServer() as other, RawServer(Answer(status=307, headers={"Location": other.url})) as server:
        assert await fetch(server.url) == (307, b"")
    assert other.connections == 0


@pytest.mark.parametrize(
    ("method", "status", "followed"), [("POST", 308, True), ("GET", 302, True), ("POST", 302, False)]
)
async def test_redirects_within_an_origin(method, status, followed):
    answers = [Answer(status=status, headers={"Location": "/new"}), Answer(b"ok")]
    async with RawServer(*answers) as server, HttpClient() as client:
        assert await send(client, server.url, method) == ((200, b"ok") if followed else (status, b""))


async def test_a_redirect_loop_ends():
    async with RawServer(*[Answer(status=307, headers={"Location": "/"})] * 10) as server:
        assert await fetch(server.url) == (307, b"")


async def test_more_than_a_hundred_requests_run_at_once():
    everyone = asyncio.Barrier(120)

    async def together():
        await everyone.wait()
        yield b"ok"

    async with RawServer(*(Answer(together()) for _ in range(120))) as server, HttpClient() as client:
        responses = [await client.request("GET", URL(server.url)) for _ in range(120)]
        assert [await response.read(10) for response in responses] == [b"ok"] * 120


async def test_a_large_body_is_sent_whole_and_a_large_answer_is_refused():
    body = b"x" * 3_000_000
    async with RawServer(Answer(b"y" * 2000)) as server, HttpClient() as client:
        with pytest.raises(TooLarge):
            await send(client, server.url, "POST", body=body)
    assert server.requests[0].body == body


async def test_a_refused_connection_names_the_address_and_no_more():
    url = await closed_url()
    with pytest.raises(NetError, match=f"{url.removeprefix('http://')} was refused") as caught:
        await fetch(f"{url}/path?key=demo123")
    assert caught.value.transient
    assert "demo123" not in str(caught.value)


async def test_a_private_authority_needs_the_ca_bundle(tls_port):
    url = f"https://127.0.0.1:{tls_port}"
    with pytest.raises(NetError, match=r"certificate.*ca_bundle") as caught:
        await fetch(url)
    assert not caught.value.transient
    assert await fetch(url, ca_bundle="ca.pem") == (200, b"ok")


async def test_the_ca_bundle_does_not_excuse_a_wrong_name(tls_port):
    with pytest.raises(NetError, match="mismatch"):
        await fetch(f"https://localhost:{tls_port}", ca_bundle="ca.pem")


async def test_a_bad_ca_bundle_is_named_once_tls_is_used(tmp_path):
    (tmp_path / "junk.pem").write_text("junk")
    async with RawServer(Answer(b"ok")) as server:
        assert await fetch(server.url, ca_bundle="missing.pem") == (200, b"ok")
        for file, problem in [("missing.pem", "can't be read"), ("junk.pem", "holds no certificate")]:
            with pytest.raises(NetError, match=f"{file} {problem}"):
                await fetch(f"https://127.0.0.1:{server.port}", ca_bundle=file)


async def test_https_to_a_plain_server_says_so():
    class Plain(RawServer):
        async def exchange(self, reader, writer):
            await reader.read(4096)
            writer.write(b"HTTP/1.1 400 Bad Request\r\n\r\n")

    async with Plain() as server:
        with pytest.raises(NetError, match="use http://"):
            await fetch(f"https://127.0.0.1:{server.port}")


async def test_tls_goes_through_a_proxy_that_alone_sees_its_password(tls_port):
    async with Proxy(tls_port) as proxy:
        login = f"http://ann:p%40ss@127.0.0.1:{proxy.port}"
        assert await fetch(f"https://127.0.0.1:{tls_port}", proxy=login, ca_bundle="ca.pem") == (200, b"ok")
    [request] = proxy.requests
    assert (request.method, request.target) == ("CONNECT", f"127.0.0.1:{tls_port}")
    assert request.headers["proxy-authorization"] == f"Basic {b64encode(b'ann:p@ss').decode()}"


async def test_a_proxy_that_refuses_is_named_without_its_password():
    async with RawServer(Answer(status=407)) as proxy:
        with pytest.raises(NetError, match="HTTP 407") as caught:
            await fetch(f"https://127.0.0.1:{proxy.port}", proxy=f"ann:hunter2@127.0.0.1:{proxy.port}")
    assert "hunter2" not in str(caught.value)


async def test_proxy_variables_are_read_once_for_an_address(monkeypatch):
    answers = [Answer(b"a", headers={"Connection": "close"}), Answer(b"b")]
    async with RawServer(*answers) as server, Proxy(server.port) as proxy, HttpClient() as client:
        monkeypatch.setenv("HTTP_PROXY", proxy.url)
        assert await send(client, "http://models.test/x") == (200, b"a")
        monkeypatch.setenv("HTTP_PROXY", await closed_url())
        assert await send(client, "http://models.test/y") == (200, b"b")
    assert [request.target for request in proxy.requests] == ["http://models.test/x", "http://models.test/y"]


@pytest.mark.parametrize(
    ("url", "configured", "expected"),
    [
        ("https://a.test", None, "http://secure.test:1"),
        ("http://a.test", None, "http://any.test:2"),
        ("https://a.inside.test", None, None),
        ("https://notinside.test", None, "http://secure.test:1"),
        ("https://port.test:8443", None, None),
        ("https://port.test", None, "http://secure.test:1"),
        ("https://192.0.2.7", None, None),
        ("http://localhost:11434", None, None),
        ("http://[::1]:11434", None, None),
        ("https://a.test", "none", None),
        ("https://a.inside.test", "own.test:3", "http://own.test:3"),
    ],
)
def test_which_proxy(monkeypatch, url, configured, expected):
    monkeypatch.setenv("HTTPS_PROXY", "secure.test:1")
    monkeypatch.setenv("ALL_PROXY", "http://any.test:2")
    monkeypatch.setenv("NO_PROXY", ".inside.test, port.test:8443,192.0.2.0/24")
    assert proxy_for(URL(url), configured) == (expected and URL(expected))


def test_a_socks_proxy_is_a_clear_error(monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "socks5://proxy.test:1080")
    with pytest.raises(NetError, match=r"ALL_PROXY.*SOCKS"):
        proxy_for(URL("https://a.test"))


async def test_a_long_header_is_read():
    async with RawServer(Answer(b"ok", headers={"Content-Security-Policy": "a" * 20_000})) as server:
        assert await fetch(server.url) == (200, b"ok")
