"""Each cloud's own auth library gets its tokens from a stand-in, and its own client shows where requests belong."""

import asyncio
import hmac
import json
import os
import struct
import sys
import time
from base64 import b64encode
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from hashlib import sha256
from itertools import count
from pathlib import Path
from urllib.parse import quote, urlsplit
from zlib import crc32

import pytest
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from retinue.core.errors import ConfigError, ModelError
from tests.models.hosts import Host, answering, ask, open_models, rejection, text_events
from tests.net.raw_server import Answer, closed_url, json_answer

pytestmark = pytest.mark.slow
HOUR = 3600


@pytest.fixture(autouse=True)
async def no_real_cloud():
    os.environ["AWS_EC2_METADATA_DISABLED"] = "true"
    os.environ["AZURE_TOKEN_CREDENTIALS"] = "ManagedIdentityCredential"
    os.environ["HTTPS_PROXY"] = await closed_url()


def entra(lifetime):
    numbers = count(1)

    def respond(_):
        token = {"access_token": f"a.the-token-{next(numbers)}.c", "token_type": "Bearer", "resource": "r"}
        return json_answer(token | {"expires_on": str(int(time.time() + lifetime))})

    return Host(respond)


def google(lifetime):
    numbers = count(1)
    return Host(lambda _: json_answer({"access_token": f"the-token-{next(numbers)}", "expires_in": lifetime}))


def aws(lifetime):
    numbers = count(1)

    def respond(_):
        ends, number = (datetime.now(UTC) + timedelta(seconds=lifetime)).isoformat(), next(numbers)
        keys = {"AccessKeyId": "AKID", "SecretAccessKey": f"secret-{number}", "Token": f"the-token-{number}"}
        return json_answer(keys | {"Expiration": ends})

    return Host(respond)


def use_entra(url):
    os.environ.update(IDENTITY_ENDPOINT=f"{url}/token", IDENTITY_HEADER="h")


def use_aws(url):
    os.environ.update(AWS_CONTAINER_CREDENTIALS_FULL_URI=f"{url}/role", AWS_REGION="eu-west-1")


def use_google(url):
    key = rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    account = {"type": "service_account", "project_id": "acme", "client_email": "bot@acme.example"}
    Path("account.json").write_text(json.dumps(account | {"private_key": key.decode(), "token_uri": f"{url}/token"}))
    os.environ["GOOGLE_APPLICATION_CREDENTIALS"] = "account.json"


CLOUDS = {"azure": (entra, use_entra), "bedrock": (aws, use_aws), "vertex": (google, use_google)}
each_cloud = pytest.mark.parametrize("cloud", CLOUDS)


def token_of(request):
    return request.headers.get("x-amz-security-token") or request.headers["authorization"].split()[1].strip("a.c")


async def requests_of(cloud, lifetime, respond=answering, times=2, model="gpt-6.2-sol"):
    issuer, use = CLOUDS[cloud]
    async with issuer(lifetime) as tokens, Host(respond) as host:
        use(tokens.url)
        async with open_models(lab={"type": cloud, "api_base": host.url}) as models:
            for _ in range(times):
                assert (await ask(await models.get(model))).text == "ok"
    return host.requests


@each_cloud
async def test_a_token_is_kept_while_it_lasts(cloud):
    assert [token_of(request) for request in await requests_of(cloud, HOUR)] == ["the-token-1", "the-token-1"]


@each_cloud
async def test_a_token_is_renewed_before_it_ends(cloud):
    first, second = await requests_of(cloud, 60)
    assert token_of(first) != token_of(second)


@pytest.mark.parametrize("cloud", ["bedrock", "vertex"])
async def test_a_token_that_is_refused_is_renewed_once(cloud):
    def respond(request):
        return rejection("The token has expired", 401) if token_of(request) == "the-token-1" else answering(request)

    assert [token_of(request) for request in await requests_of(cloud, HOUR, respond, 1)] == [
        "the-token-1",
        "the-token-2",
    ]


@each_cloud
async def test_a_refusal_names_the_role_and_never_the_token(cloud):
    def respond(request):
        return rejection(f"No access for {request.headers.get('x-amz-security-token', request.headers)}", 403)

    with pytest.raises(ModelError, match="identity") as caught:
        await requests_of(cloud, HOUR, respond)
    assert (caught.value.code, "the-token-1" in str(caught.value)) == ("auth", False)


@each_cloud
async def test_credentials_that_cannot_be_had_say_how_to_sign_in(cloud):
    async with Host(lambda _: json_answer({"error": "invalid_grant"}, 400)) as tokens:
        CLOUDS[cloud][1](tokens.url)
        async with open_models(lab={"type": cloud, "api_base": await closed_url()}) as models:
            with pytest.raises(ModelError, match="login`") as caught:
                await ask(await models.get("gpt-6.2-sol"))
    assert caught.value.code == "auth"


@pytest.mark.parametrize(
    ("cloud", "module"), [("azure", "azure.identity"), ("bedrock", "botocore.auth"), ("vertex", "google.auth")]
)
async def test_a_missing_extra_is_named(cloud, module, monkeypatch):
    monkeypatch.setitem(sys.modules, module, None)
    async with open_models(lab={"type": cloud, "api_base": await closed_url(), "region": "us"}) as models:
        with pytest.raises(ConfigError, match=rf"\[{cloud}\]"):
            await ask(await models.get("gpt-6.2-sol"))


async def test_bedrock_can_verify_the_signature():
    (request,) = await requests_of("bedrock", HOUR, times=1, model="anthropic.claude-sonnet-5")
    stated = dict(part.split("=", 1) for part in request.headers["authorization"].split(" ", 1)[1].split(", "))
    scope, names = stated["Credential"].removeprefix("AKID/"), stated["SignedHeaders"]
    headers = "".join(f"{name}:{request.headers[name]}\n" for name in names.split(";"))
    canonical = "\n".join(["POST", quote(request.target), "", headers, names, sha256(request.body).hexdigest()])
    signed = ["AWS4-HMAC-SHA256", request.headers["x-amz-date"], scope, sha256(canonical.encode()).hexdigest()]
    key = b"AWS4secret-1"
    for part in [*scope.split("/"), "\n".join(signed)]:
        key = hmac.digest(key, part.encode(), "sha256")
    assert (stated["Signature"], scope.split("/")[1:3]) == (key.hex(), ["eu-west-1", "bedrock-mantle"])


@pytest.mark.parametrize(
    ("settings", "model", "client"),
    [
        (
            {"type": "azure"},
            "claude-sonnet-5",
            lambda anthropic, url: anthropic.AnthropicFoundry(api_key="k", base_url=f"{url}/anthropic"),
        ),
        (
            {"type": "vertex", "project": "acme", "region": "europe-west1"},
            "claude-haiku-4-5@20251001",
            lambda anthropic, url: anthropic.AnthropicVertex(
                region="europe-west1", project_id="acme", access_token="k", base_url=f"{url}/v1"
            ),
        ),
        (
            {"type": "bedrock", "region": "us-east-1"},
            "us.anthropic.claude-haiku-4-5-20251001-v1:0",
            lambda anthropic, url: anthropic.AnthropicBedrock(api_key="k", aws_region="us-east-1", base_url=url),
        ),
        (
            {"type": "bedrock", "region": "us-east-1"},
            "anthropic.claude-sonnet-5",
            lambda anthropic, url: anthropic.AnthropicBedrockMantle(
                api_key="k", aws_region="us-east-1", base_url=f"{url}/anthropic"
            ),
        ),
    ],
)
async def test_claude_is_asked_as_anthropics_own_client_asks_it(settings, model, client):
    import anthropic  # slow, so not while collecting

    def theirs(url):
        with client(anthropic, url) as made, suppress(anthropic.BadRequestError):
            made.messages.create(model=model, max_tokens=9, messages=[{"role": "user", "content": "hi"}], stream=True)

    async with Host(lambda _: rejection("No.")) as host:
        await asyncio.to_thread(theirs, host.url)
        async with open_models(lab={"api_base": host.url, "api_key": "k", **settings}) as models:
            with pytest.raises(ModelError):
                await ask(await models.get(f"lab/{model}"))
    theirs, ours = host.requests
    assert ours.target.replace("%3A", ":") == theirs.target
    assert ours.json.keys() == theirs.json.keys()
    assert ours.json.get("model") == theirs.json.get("model")
    for header in ("authorization", "x-api-key"):
        assert ours.headers.get(header) == theirs.headers.get(header)


@pytest.mark.parametrize(
    ("settings", "model", "target", "sent_as"),
    [
        ({"type": "azure"}, "my-deployment", "/openai/v1/responses", "my-deployment"),
        ({"type": "azure", "api": "chat"}, "m", "/openai/v1/chat/completions", "m"),
        ({"type": "bedrock"}, "openai.gpt-6.2-sol", "/openai/v1/responses", "openai.gpt-6.2-sol"),
        ({"type": "bedrock"}, "qwen.qwen3-32b", "/v1/chat/completions", "qwen.qwen3-32b"),
        (
            {"type": "vertex", "project": "acme"},
            "gemini-flash-latest",
            "/v1/projects/acme/locations/us/endpoints/openapi/chat/completions",
            "google/gemini-flash-latest",
        ),
    ],
)
async def test_other_models_get_their_clouds_openai_route(settings, model, target, sent_as):
    async with (
        Host(answering) as host,
        open_models(lab={"api_base": host.url, "api_key": "k", "region": "us", **settings}) as models,
    ):
        await ask(await models.get(model))
    assert (urlsplit(host.requests[0].target).path, host.bodies[0]["model"]) == (target, sent_as)


def frame(payload, **headers):
    """One message of AWS's event stream."""
    named = [(f":{name.replace('_', '-')}".encode(), value.encode()) for name, value in headers.items()]
    head = b"".join(bytes([len(name)]) + name + struct.pack(">BH", 7, len(value)) + value for name, value in named)
    body = json.dumps(payload).encode()
    prelude = struct.pack(">II", 16 + len(head) + len(body), len(head))
    message = prelude + struct.pack(">I", crc32(prelude)) + head + body
    return message + struct.pack(">I", crc32(message))


async def test_bedrocks_binary_stream_is_read_with_its_errors():
    events = text_events("anthropic", "Hel", "lo")
    frames = [frame({"bytes": b64encode(json.dumps(each).encode()).decode()}, message_type="event") for each in events]
    throttled = frame({"message": "Too many tokens"}, message_type="exception", exception_type="throttlingException")
    whole = b"".join(frames)
    answers = iter(
        [Answer([whole[start : start + 50] for start in range(0, len(whole), 50)]), Answer([frames[0], throttled])]
    )
    async with (
        Host(lambda _: next(answers)) as host,
        open_models(lab={"type": "bedrock", "api_base": host.url, "api_key": "k", "region": "us-east-1"}) as models,
    ):
        model = await models.get("us.anthropic.claude-sonnet-5")
        assert (await ask(model)).text == "Hello"
        with pytest.raises(ModelError, match="Too many tokens") as caught:
            await ask(model)
    assert caught.value.code == "rate_limit"
