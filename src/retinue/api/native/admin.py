"""Users, settings and model providers, for admins."""

from typing import Annotated

from pydantic import AfterValidator, Field

from retinue.api.common.request import ApiRequest
from retinue.api.common.routing import Routes
from retinue.api.native.access.account import Password
from retinue.api.native.common import Cursor, Limit
from retinue.config.sections.general import checked_public_url
from retinue.config.sources.provider_presets import PRESETS
from retinue.core.errors import NotFound
from retinue.core.ids import keyed_id
from retinue.core.pagination import page_of
from retinue.core.types.api import LocalModelInfo, ProviderPreset, ProviderTrial, Role, SavedSettings, SignInLink, User
from retinue.core.types.sdk import Page
from retinue.service.auth.users import user_name
from retinue.service.definitions.spec import Address, Changes, Name, Names, ProviderSpec, StrictModel, Word

routes = Routes("/api", "Administration")


class _UserFields(StrictModel):
    role: Role = "member"
    password: Password | None = None
    tools: Names = []  # noqa: RUF012 - pydantic copies it
    """The toolsets and tools that a member's own agents may use, as names or `*` patterns."""
    monthly_cap: float | None = None
    """In US dollars."""
    disabled: bool = False
    groups: Names = []  # noqa: RUF012 - pydantic copies it
    """Agents can be shared with these. A company account brings its own."""


class UserChanges(_UserFields, Changes):
    follows_groups: bool = False
    """For a company account: its groups decide the role again. Giving a `role` ends that."""
    company: None = None
    """Null disconnects their company account, so that they can have a password."""


class NewUser(_UserFields):
    name: Name
    is_service: bool = False
    """A service account is for triggers and programs. It can have tokens, but nobody can sign in as it."""


class SettingsChanges(Changes):
    allowed_urls: Annotated[list[Address], Field(max_length=1000)] | None = None
    """Private addresses that definitions may name, besides those of `server.allowed_urls`."""
    providers: Annotated[dict[Word, ProviderSpec], Field(max_length=100)] | None = None
    """For everyone, after those of the config. `***` keeps a stored secret."""
    default_model: Name | None = None
    """For agents that name none, unless the config has a `default_model`. It must exist. Null takes it back."""
    demo: bool = False
    """Offer the scripted demo as the provider `demo`."""
    local_model: None = None
    """Null stops offering it. /api/local-models chooses one."""
    public_url: Annotated[Address, AfterValidator(checked_public_url)] | None = None
    """The address that people use. The server answers to its host, and links start with it. Null takes it back."""


@routes.get("/users", scope="admin")
async def list_users(request: ApiRequest, limit: Limit = 1000, cursor: Cursor = None) -> Page[User]:
    """List the users by name, disabled ones included."""
    return page_of(await request.services.users.all(), lambda user: user.name, limit, cursor)


@routes.post("/users", scope="admin", status=201, keyed=True)
async def create_user(request: ApiRequest, body: NewUser) -> User:
    """Add a user. Without a `password`, they need a sign-in link or a token."""
    users, key_values, key = request.services.users, request.services.key_values, request.key
    fields = body.model_dump_json(exclude={"password"})  # no quick hash of a password may be stored
    request_id = key and keyed_id("user", f"{request.user_name} {fields}", key)
    if request_id:
        try:
            existing = await users.get(body.name)
        except NotFound:
            await key_values.put("user request", "", user_name(body.name), request_id)
        else:
            if await key_values.get("user request", "", existing.name) == request_id:
                return existing
    return await users.add(**body.model_dump(exclude_unset=True))


@routes.get("/users/{name}", scope="admin")
async def read_user(request: ApiRequest, name: str) -> User:
    """Read a user's role, granted tools and monthly cap."""
    return await request.services.users.get(name)


@routes.patch("/users/{name}", scope="admin")
async def change_user(request: ApiRequest, name: str, body: UserChanges) -> User:
    """Change the given fields of a user. Users are disabled and never deleted, so a name always means one person."""
    await request.services.users.update(name, body.expected, **body.changes())
    if body.follows_groups:
        await request.services.company.apply_to_all()
    await request.services.stop_disabled_users()
    return await request.services.users.get(name)


@routes.post("/users/{name}/link", scope="admin", status=201)
async def create_link(request: ApiRequest, name: str) -> SignInLink:
    """Create a link that signs the user in once, within a day. With it they can replace a forgotten password."""
    user = await request.services.users.get(name)
    return SignInLink(url=await request.services.sign_in_link(user, request.own_url))


@routes.get("/settings", scope="admin")
async def read_settings(request: ApiRequest) -> SavedSettings:
    """Read the settings that admins have saved, without those of the operator's files. Each secret reads `***`."""
    return await request.services.admin_settings.shown()


@routes.patch("/settings", scope="admin")
async def change_settings(request: ApiRequest, body: SettingsChanges) -> SavedSettings:
    """Change the saved settings. Each given field is replaced whole."""
    if body.providers is not None:
        request.audit(providers=sorted(body.providers))
    return await request.services.admin_settings.edit(body.changes(), body.expected)


class ProviderToTry(StrictModel):
    name: Word
    provider: ProviderSpec
    """`***` stands for the secret that is saved under this name."""
    model: Name | None = None
    """Send it a short message, which also proves the key: some vendors show their list to anyone."""


@routes.get("/provider-presets", scope="admin")
async def list_provider_presets(request: ApiRequest) -> Page[ProviderPreset]:
    """List the known providers, each with its address and default model, and whether it needs a key."""
    presets = [
        ProviderPreset(name=p.name, title=p.title, type=p.type, api_base=p.address, model=p.model, needs_key=p.hosted)
        for p in PRESETS.values()
    ]
    return Page(presets, None)


@routes.post("/settings/check", scope="admin")
async def check_provider(request: ApiRequest, body: ProviderToTry) -> ProviderTrial:
    """Try a provider without saving it."""
    return await request.services.admin_settings.try_provider(body.name, body.provider, body.model)


@routes.get("/local-models", scope="admin")
async def list_local_models(request: ApiRequest) -> Page[LocalModelInfo]:
    """List the models that the server offers to download, and how far each download is."""
    return Page(await request.services.local_models.all(), None)


@routes.put("/local-models/{model_id}", scope="admin", status=202)
async def start_local_model(request: ApiRequest, model_id: str) -> LocalModelInfo:
    """Download a model to the server's machine, and then make it the default. The list shows how far that is."""
    return request.services.local_models.start(model_id)
