"""What a user can build an agent from: models, tools and skills."""

import asyncio

from retinue.core.errors import ConfigError, Forbidden, NotFound, RetinueError
from retinue.core.extras import MissingExtra
from retinue.core.json_text import JsonObject
from retinue.core.types.api import Check, McpLogin, ModelList, ServerInfo, SkillInfo, ToolsetInfo, ToolsetStatus, User
from retinue.runtime.agent.tool_listings import ToolListings
from retinue.service.agents import toolset_status
from retinue.service.agents.resources import SharedResources, UserResources
from retinue.service.definitions import from_spec
from retinue.tools.mcp.errors import LoginNeeded
from retinue.tools.results import cause_of
from retinue.tools.toolset import check

_PATIENCE_SECONDS = 3.0


async def server(shared: SharedResources, version: str) -> ServerInfo:
    settings, audio, saved = shared.settings, shared.settings.audio, await shared.admin_settings.providers()
    kinds = [*(each.type for each in settings.providers.values()), *(each.get("type") for each in saved.values())]
    return ServerInfo(
        version=version,
        providers=list(dict.fromkeys([*settings.providers, *saved])),
        default_model=await shared.admin_settings.default_model(settings),
        is_model_fixed=settings.default_model is not None,
        is_demo=set(kinds) == {"demo"},
        can_transcribe=bool(audio.transcription and audio.transcription.base_url),
        can_speak=bool(audio.tts and audio.tts.base_url),
        has_platform=shared.catalog.platform.is_configured,
    )


async def platform_versions(shared: SharedResources, agent: str) -> list[str]:
    if not (platform := shared.catalog.platform).is_configured:
        raise NotFound(f"This server has no {platform.title}.")
    return await platform.versions(agent)


async def models(shared: SharedResources, user: User) -> ModelList:
    return await (await shared.of(user)).models.listing()


async def toolsets(shared: SharedResources, user: User, *, only_mcp: bool = False) -> list[ToolsetInfo]:
    """The toolsets granted to the user. Each is asked for its tools, and has its connection tested."""
    resources, settings, operators = await shared.of(user), shared.settings, shared.catalog.toolsets
    unasked, saved = settings.mcps_only_by_name(editors_only=True), await shared.saved_toolkits.current()
    bases = [*await shared.saved_bases.current(), *operators.knowledge_names()]
    types = {name: (each.entry or {})["type"] for name, each in saved.items() if each.owner in (None, user.name)}

    async def describe(name: str, is_mcp: bool) -> ToolsetInfo | None:
        specs, failure = [], None
        status: ToolsetStatus = "failed"
        try:
            granted = resources.toolset(name)
            if name in unasked and not operators.is_built_in(name):
                raise ConfigError(unasked[name])
            # A saved one that hangs must not hold up the page on which it is mended.
            [tools] = await ToolListings().of([granted], _PATIENCE_SECONDS if name in types else None)
            if isinstance(tools, BaseException):
                raise tools
            specs = [tool.spec for tool in tools or ()]
        except Forbidden:
            return None
        except Exception as error:
            if isinstance(error, MissingExtra) and operators.is_built_in(name):
                return None  # nobody has asked for it, so nothing has failed
            failure, detail = error, shared.catalog.mask(cause_of(error))
        else:
            status, detail = "checking" if tools is None else "ready", ""
            if status == "ready" and name not in bases:
                status, detail = await _tested(shared, resources, name)
        return ToolsetInfo(
            name=name,
            is_mcp=is_mcp,
            status=status,
            error=detail if status == "failed" else None,
            detail=None if status == "failed" else detail or None,
            tools=specs,
            saved_type=types.get(name),
            credentials=await _credentials_of(shared, name),
            has_own_credentials=f"tool:{name}" in resources.keyring.stored
            and not (name in saved and saved[name].owner),
            login="needed" if isinstance(failure, LoginNeeded) else await _login_of(shared, name),
        )

    kinds = {name: name in settings.mcps or name in settings.disabled_mcps for name in operators.names()}
    kinds |= dict.fromkeys(await shared.saved_bases.current(), False)
    kinds |= {name: kind == "mcp" for name, kind in types.items()}
    found = await asyncio.gather(*(describe(name, is_mcp) for name, is_mcp in kinds.items() if is_mcp or not only_mcp))
    return [info for info in found if info]


async def _tested(shared: SharedResources, resources: UserResources, name: str) -> tuple[ToolsetStatus, str]:
    if not hasattr(toolset := resources.as_used(name), "check"):
        return "ready", ""
    test = toolset_status.started(shared, resources, name)
    await asyncio.wait([test], timeout=_PATIENCE_SECONDS)
    return (toolset_status.status_of(toolset, test.result()), test.result().detail) if test.done() else ("checking", "")


async def _credentials_of(shared: SharedResources, name: str) -> list[str]:
    try:
        return list(getattr(await shared.credentials.toolset(name), "credentials", ()))
    except RetinueError:
        return []


async def _login_of(shared: SharedResources, name: str) -> McpLogin | None:
    if not ((entry := shared.settings.mcps.get(name)) and entry.url):
        return None
    from retinue.tools.mcp import oauth

    return "done" if await oauth.is_logged_in(entry) else None


async def check_toolset(shared: SharedResources, user: User, name: str) -> Check:
    saved = (await shared.saved_toolkits.current()).get(name)
    if name not in shared.catalog.toolsets.names() and not (saved and saved.owner in (None, user.name)):
        raise NotFound(f"There is no toolset called {name!r:.100}.")
    resources = await shared.of(user)
    resources.toolset(name)  # raises, unless some of it is granted
    return await asyncio.shield(toolset_status.started(shared, resources, name, anew=True))


async def check_settings(shared: SharedResources, kind: str, settings: JsonObject) -> Check:
    await shared.admin_settings.current()
    toolkit = from_spec.toolkit_from(shared.catalog.toolsets, kind, kind, settings, "settings")
    try:
        return await check(toolkit, shared.catalog.mask)
    finally:
        await toolkit.close()


def skills(shared: SharedResources) -> list[SkillInfo]:
    shared.registry.reload_if_edited()
    return shared.catalog.skill_infos()
