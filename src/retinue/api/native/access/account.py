"""Signing in, and each user's own password, tokens and credentials."""

from contextlib import suppress
from typing import Annotated

from pydantic import Field
from starlette.responses import RedirectResponse, Response

from retinue.api.common.rendering import PRIVATE_HEADERS, json_response
from retinue.api.common.request import COOKIE, ApiRequest
from retinue.api.common.routing import Routes
from retinue.api.native.common import Cursor, Limit, named_user
from retinue.core.errors import Forbidden, NotFound, Unauthorized
from retinue.core.pagination import page_of
from retinue.core.types.api import (
    CredentialInfo,
    CredentialKind,
    Identity,
    LinkHolder,
    NewToken,
    Scope,
    SignInState,
    TokenInfo,
    User,
)
from retinue.core.types.sdk import Page
from retinue.core.types.toolkit import CredentialTarget
from retinue.service.auth import spending
from retinue.service.auth.audit import Actor
from retinue.service.auth.company.rules import Refused
from retinue.service.auth.tokens import BROWSER_DAYS, token_order
from retinue.service.auth.users import SCOPES
from retinue.service.definitions.spec import Headers, Name, StrictModel
from retinue.service.toolkits.credential_targets import credential_targets

routes = Routes("", "Your account")
Password = Annotated[str, Field(max_length=1024)]


class SignIn(StrictModel):
    name: Name
    password: Password


class LinkCode(StrictModel):
    code: Name
    password: Password | None = None
    """Replaces the user's, and signs their other browsers out."""


class PasswordChange(StrictModel):
    password: Password
    current_password: Password | None = None
    """Needed if there is one."""


class TokenRequest(StrictModel):
    name: Name
    """What it is for."""
    scopes: list[Scope] | None = None
    """By default, all that the caller and the user have."""
    days: float | None = None
    """Until it expires. By default it doesn't."""
    user: Name | None = None
    """An admin may make one for someone else."""


class CredentialValues(StrictModel):
    values: Headers
    """For a provider, `api_key`. For a toolset, `token` or the other keys that it takes."""


@routes.post("/api/sign-in", scope=None)
async def sign_in(request: ApiRequest, body: SignIn) -> User | Response:
    """Sign in with a password. This sets the cookie that a browser uses in place of a token."""
    request.refuse_other_origins()
    services = request.services
    try:
        user = await services.users.with_password(body.name, body.password, request.address)
    except Unauthorized:
        name = ""  # one that no user has may be a password in the wrong field
        with suppress(NotFound):
            name = (await services.users.get(body.name)).name
        await services.audit.record(
            Actor("", request.address), "sign-in", "sign_in", name, "refused", method="password"
        )
        raise
    return await start_browser_session(request, json_response(user), user, "password")


@routes.get("/api/sign-in", scope=None)
async def read_sign_in(request: ApiRequest) -> SignInState:
    """Say whether the cookie or token is good, without the 401 that a browser would log as an error."""
    oidc = (await request.services.company.settings.current()).oidc
    label = oidc.label if oidc else None
    try:
        await request.identify()
    except Unauthorized as error:
        refusal = error.reason if isinstance(error, Refused) else None
        return SignInState(is_signed_in=False, company_label=label, refusal=refusal)
    return SignInState(is_signed_in=True, company_label=label)


@routes.get("/sign-in", scope=None, status=303)
async def follow_link(request: ApiRequest, code: str) -> Response:
    """Follow a sign-in link. It leads to a page of the web UI with a button, and by itself signs nobody in."""
    try:
        await request.services.tokens.caller(code, "link")
    except Unauthorized:
        if "text/html" not in request.headers.get("accept", ""):
            raise
        return RedirectResponse("./?link=spent", 303, PRIVATE_HEADERS)
    return RedirectResponse(f"./#link={code}", 303, PRIVATE_HEADERS)


@routes.get("/api/sign-in/link", scope=None)
async def read_sign_in_link(request: ApiRequest, code: str) -> LinkHolder:
    """Say whom a link's code would sign in."""
    user = (await request.services.tokens.caller(code, "link")).user
    return LinkHolder(user=user.name, has_password=user.has_password)


@routes.post("/api/sign-in/link", scope=None)
async def sign_in_with_link(request: ApiRequest, body: LinkCode) -> User | Response:
    """Sign in with a link's code, which uses it up and sets the cookie. It can replace a forgotten password."""
    request.refuse_other_origins()
    tokens, audit = request.services.tokens, request.services.audit
    if body.password is None:
        user = await tokens.redeem(body.code, None)
    else:
        name = (await tokens.caller(body.code, "link")).user.name
        async with audit.recording(Actor(name, request.address), "users", "reset_password", name):
            user = await tokens.redeem(body.code, body.password)
    return await start_browser_session(request, json_response(user), user, "link")


async def start_browser_session(request: ApiRequest, response: Response, user: User, method: str | None) -> Response:
    """Give the response a cookie for the user. With a `method`, the audit log records it as a sign-in."""
    set_cookie(request, response, COOKIE, await request.services.tokens.for_browser(user), BROWSER_DAYS * 86400)
    if method:
        actor = Actor(user.name, request.address, "browser")
        await request.services.audit.record(actor, "sign-in", "sign_in", user.name, method=method)
    return response


def set_cookie(request: ApiRequest, response: Response, name: str, value: str, seconds: int) -> None:
    public = request.services.admin_settings.public_url or ""
    is_secure = request.url.scheme == "https" or public.startswith(f"https://{request.headers.get('host', '')}")
    response.set_cookie(name, value, seconds, secure=is_secure, httponly=True, samesite="lax")


@routes.post("/api/sign-out", scope="read", status=204)
async def sign_out(request: ApiRequest) -> Response:
    """End the cookie's sign-in. A token is left as it is."""
    if request.caller.token_id and not request.bearer:
        await request.services.tokens.revoke(request.caller.token_id)
    response = Response(status_code=204)
    response.delete_cookie(COOKIE)
    return response


@routes.get("/api/me", scope="read")
async def read_identity(request: ApiRequest) -> Identity:
    """Read the caller's user, the scopes of this token or cookie, and the dollars spent this month."""
    user, scopes = request.caller.user, request.caller.scopes
    spent = await spending.this_month(request.services.tables, user.name)
    return Identity(user=user, scopes=[scope for scope in SCOPES[user.role] if scope in scopes], spent_this_month=spent)


@routes.put("/api/me/password", scope="account")
async def change_password(request: ApiRequest, body: PasswordChange) -> User | Response:
    """Change the caller's password, and sign every other browser out."""
    request.caller.require_all()
    users, browser = request.services.users, "" if request.bearer else request.caller.token_id or ""
    user = await users.change_password(request.caller.user, body.current_password, body.password, browser)
    return user if request.bearer else await start_browser_session(request, json_response(user), user, None)


@routes.get("/api/tokens", scope="account")
async def list_tokens(
    request: ApiRequest, user: str | None = None, limit: Limit = 1000, cursor: Cursor = None
) -> Page[TokenInfo]:
    """List the caller's tokens. An admin may name another `user`, or `*` for everyone."""
    whose = named_user(request, user)
    return page_of(await request.services.tokens.all(None if whose == "*" else whose), token_order, limit, cursor)


@routes.post("/api/tokens", scope="account", status=201, keyed=True)
async def create_token(request: ApiRequest, body: TokenRequest) -> NewToken:
    """Create a token. The answer shows it this once."""
    user, held = await request.services.users.get(named_user(request, body.user)), request.caller.scopes
    scopes = [scope for scope in SCOPES[user.role] if scope in held] if body.scopes is None else body.scopes
    if wider := set(scopes) - held:
        raise Forbidden(f"scopes: the caller lacks '{min(wider)}', and so can't give it.")
    days = request.caller.days_within_its_own(body.days)
    made = await request.services.tokens.issue(user, body.name, scopes, days, request=await request.request_id())
    request.audit(id=made.id, user=made.user, scopes=made.scopes)
    return made


@routes.delete("/api/tokens/{token_id}", scope="account", status=204)
async def revoke_token(request: ApiRequest, token_id: str) -> None:
    """Revoke one of the caller's tokens. An admin can revoke anyone's."""
    await request.services.tokens.revoke(token_id, None if "admin" in request.caller.scopes else request.user_name)


@routes.get("/api/credentials", scope="account")
async def list_credentials(request: ApiRequest) -> Page[CredentialInfo]:
    """List the caller's stored credentials. Their values are never shown."""
    return Page(await request.services.credentials.all(request.user_name), None)


@routes.get("/api/credentials/targets", scope="account")
async def list_credential_targets(request: ApiRequest) -> Page[CredentialTarget]:
    """List the providers, toolsets and connectors that the caller can store credentials for."""
    return Page(await credential_targets(request.services.resources, request.caller.user), None)


@routes.put("/api/credentials/{kind}/{name}", scope="account")
async def store_credentials(
    request: ApiRequest, kind: CredentialKind, name: str, body: CredentialValues
) -> CredentialInfo:
    """Store credentials, which the caller's tasks then use in place of the operator's."""
    request.caller.require("run")
    return await request.services.credentials.put(request.user_name, kind, name, body.values)


@routes.delete("/api/credentials/{kind}/{name}", scope="account", status=204)
async def delete_credentials(request: ApiRequest, kind: CredentialKind, name: str) -> None:
    """Delete stored credentials. The caller's tasks go back to the operator's."""
    await request.services.credentials.delete(request.user_name, kind, name)
