"""Signing in with a company account, and the settings for it."""

import logging
import re
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

from pydantic import AfterValidator, Field
from starlette.responses import RedirectResponse, Response

from retinue.api.common.rendering import PRIVATE_HEADERS, json_response
from retinue.api.common.request import ApiRequest
from retinue.api.common.routing import Routes
from retinue.api.native.access.account import set_cookie, start_browser_session
from retinue.config.sections.sign_in import GroupRule, OidcSettings, ProxySettings
from retinue.core.errors import Conflict, RetinueError, Unauthorized
from retinue.core.types.api import OWNER, Check, Role, SignInLink, SignInSetup, SignOutPage
from retinue.net.errors import NetError
from retinue.service.auth.audit import Actor
from retinue.service.auth.company.rules import Refused
from retinue.service.definitions.spec import Changes, StrictModel

if TYPE_CHECKING:
    from retinue.service.auth.company.oidc import Detour

routes = Routes("", "Company sign-in")
logger = logging.getLogger("retinue")
_CALLBACK = "/sign-in/callback"
_ATTEMPT_COOKIE = "retinue-sign-in-"


def _page(path: str) -> str:
    return path if re.fullmatch(r"[!-~]*", path) else ""


class SignInStart(StrictModel):
    page: Annotated[str, Field(max_length=1500), AfterValidator(_page)] = ""
    """Where in the web UI to go afterwards, such as `approvals`."""


class ProxyChange(ProxySettings):
    def check_secret(self) -> None:
        """It may read `***`, so it is checked once the stored one has been put in."""


class SignInChanges(Changes):
    """The keys of the config's `sign_in`. `***` keeps a stored secret."""

    oidc: OidcSettings | None = None
    proxy: ProxyChange | None = None
    allowed_domains: list[str] = []  # noqa: RUF012 - pydantic copies it
    groups: list[GroupRule] = []  # noqa: RUF012 - pydantic copies it
    default_role: Role | None = None
    monthly_cap: float | None = None
    recheck_minutes: float = 15
    unconfirmed_hours: float = 24


@routes.post("/api/sign-in/company", scope=None)
async def begin_company_sign_in(request: ApiRequest, body: SignInStart) -> SignInLink | Response:
    """Begin a sign-in at the OpenID Connect provider, and return where to send the browser."""
    request.refuse_other_origins()
    return await _begin(request, body.page)


@routes.post("/api/me/company", scope="account", audited=False)
async def connect_company_account(request: ApiRequest) -> SignInLink | Response:
    """Begin a sign-in whose company account then becomes the caller's way in, in place of their password."""
    user = request.caller.user
    if request.bearer:
        raise Conflict("Only a browser that is signed in can connect a company account.")
    if user.name == OWNER or user.company:
        why = "The owner keeps a way in that needs no provider." if user.name == OWNER else "You already have one."
        raise Conflict(f"No company account can be connected. {why}")
    return await _begin(request, "settings", user.name)


async def _begin(request: ApiRequest, page: str, connects: str | None = None) -> Response:
    try:
        async with request.services.company.oidc() as oidc:
            detour = await oidc.begin(request.own_url + _CALLBACK, page, connects)
    except NetError as error:
        logger.warning("A company sign-in could not begin. %s", error)
        raise NetError("Your company's sign-in can't be reached. Try again later, or tell an admin.") from None
    return _holding(request, json_response(SignInLink(url=detour.url)), detour)


@routes.get(_CALLBACK, scope=None, status=303)
async def finish_company_sign_in(request: ApiRequest) -> Response:
    """Take the provider's answer, set the cookie, and send the browser on to the web UI."""
    cookie, signed_in = _cookie_for(request.query_params.get("state", "")), None
    with suppress(Unauthorized):
        signed_in = (await request.identify()).user
    try:
        async with request.services.company.oidc() as oidc:
            outcome = await oidc.finish(request.cookies.get(cookie, ""), request.query_params, signed_in)
    except RetinueError as error:
        response = await _refuse(request, error, "settings" if signed_in else "")
    else:
        from retinue.service.auth.company.oidc import Detour

        if isinstance(outcome, Detour):
            response = _holding(request, RedirectResponse(outcome.url, 303, PRIVATE_HEADERS), outcome)
        else:
            response = RedirectResponse(f"{request.own_url}/{outcome.page}", 303, PRIVATE_HEADERS)
            await start_browser_session(request, response, outcome.user, "oidc")
    response.delete_cookie(cookie)
    return response


async def _refuse(request: ApiRequest, error: RetinueError, page: str) -> Response:
    """The cause goes to the audit log. The address gets only a code, or anyone could make the page say anything."""
    services, why = request.services, request.services.mask(str(error))
    reason, who = (error.reason, error.who) if isinstance(error, Refused) else ("failed", "")
    if reason == "failed":
        logger.warning("A company sign-in failed. %s", why)
    await services.audit.record(
        Actor("", request.address), "sign-in", "sign_in", who, "refused", method="oidc", why=why
    )
    await services.stop_disabled_users()
    return RedirectResponse(f"{request.own_url}/{page}?refused={reason}", 303, PRIVATE_HEADERS)


def _cookie_for(state: str) -> str:
    """Each attempt has a cookie of its own, so that two tabs can sign in at once."""
    return _ATTEMPT_COOKIE + re.sub("[^A-Za-z0-9]", "", state)[:12]


def _holding(request: ApiRequest, response: Response, detour: "Detour") -> Response:
    from retinue.service.auth.company.oidc import ATTEMPT_SECONDS

    set_cookie(request, response, _cookie_for(detour.state), detour.sealed, ATTEMPT_SECONDS)
    return response


@routes.get("/api/sign-out", scope="read")
async def read_sign_out_page(request: ApiRequest) -> SignOutPage:
    """Say where a browser goes after signing out here, to sign out at the provider or the proxy too."""
    company = request.services.company
    url = None if request.bearer else await company.sign_out_url(request.caller.user, f"{request.own_url}/")
    return SignOutPage(url=url)


@routes.get("/api/settings/sign-in", scope="admin")
async def read_sign_in_settings(request: ApiRequest) -> SignInSetup:
    """Read the sign-in settings, and the addresses to give the provider. Each secret reads `***`."""
    saved = request.services.company.settings
    return SignInSetup(
        settings=await saved.shown(),
        is_fixed=saved.is_fixed,
        redirect_uri=request.own_url + _CALLBACK,
        sign_out_uri=f"{request.own_url}/",
        your_peer=request.peer,
        owner_has_password=(await request.services.owner()).has_password,
    )


@routes.patch("/api/settings/sign-in", scope="admin")
async def change_sign_in_settings(request: ApiRequest, body: SignInChanges) -> SignInSetup:
    """Change the sign-in settings. Each given field is replaced whole, and every user is held to them at once."""
    await request.services.company.change(changes := body.changes(), body.expected)
    await request.services.stop_disabled_users()
    setup = await read_sign_in_settings(request)
    request.audit(**{name: setup.settings[name] for name in changes}, fields=None)
    return setup


@routes.post("/api/settings/sign-in/check", scope="admin")
async def check_sign_in_settings(request: ApiRequest, body: SignInChanges) -> Check:
    """Try the OpenID Connect provider as it would be after these changes. Nothing is saved."""
    return await request.services.company.check(body.changes(), request.own_url + _CALLBACK)
