"""The platform's REST API. New servers have only its v2 routes, and old ones mostly v1."""

import math
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from functools import cached_property
from typing import Any, TypeVar

from retinue.config.alita import PROVIDER, PlatformSettings
from retinue.config.known_models import DEFAULT_MODELS, family_of
from retinue.core.errors import ConfigError, ModelError, NotFound, ToolError, suggest
from retinue.core.json_text import JsonObject
from retinue.core.messages import Model
from retinue.core.pagination import Part, read_pages
from retinue.core.secrets import Masker
from retinue.core.types.sdk import PlatformAgent
from retinue.models.http.provider import HttpProvider
from retinue.toolkits import Answer, Service, ServiceError, Toolkit

T = TypeVar("T")
_PAGE = 100
_MOST_AGENTS = 20_000
_DEFAULT_VERSIONS = ("base", "latest")
_WRONG_SECRET = "If the platform's operators have changed its X-SECRET, set XSECRET."


class _Api(Service):
    retries = 2
    longest_wait = 10.0

    def explain(self, answer: Answer) -> str:
        return str(self.parsed(answer)["error"]) if answer.body.startswith(b"{") else super().explain(answer)


class AlitaPlatform(Toolkit):
    """The client of the platform's API. It is a toolkit without tools, which gives it a `Service`."""

    title = "The Alita platform"

    def __init__(self, account: PlatformSettings, mask: Masker) -> None:
        super().__init__()
        self._account = account
        self._project = account.project_id
        self._masker = mask

    @cached_property
    def _api(self) -> Service:
        headers = {"Authorization": f"Bearer {self._account.api_key}", "X-SECRET": self._account.x_secret}
        return _Api(self, self._account.deployment_url, headers)

    async def check(self) -> str:
        return f"Project {self._project} has {len(await self.agents())} agents."

    async def agents(self) -> list[PlatformAgent]:
        async def pages(route: str) -> list[PlatformAgent]:
            seen: set[int] = set()

            async def fetch(offset: int) -> Part:
                page = await self._api.get(route, self._project, offset=offset, limit=_PAGE)
                agents = [agent for agent in map(_agent, page["rows"]) if agent.id not in seen]
                seen.update(agent.id for agent in agents)
                has_more = agents and len(seen) < (page.get("total") or math.inf)
                return Part(agents, following=len(seen) if has_more else None)

            if (found := await read_pages(fetch, _MOST_AGENTS, self.title, 0)).is_cut:
                raise ToolError(
                    f"The platform lists more than the limit of {_MOST_AGENTS:,} agents. Name one by its id."
                )
            return found.items

        return await self._first(pages, _core_routes("applications/prompt_lib/{}"))

    async def models(self) -> list[JsonObject]:
        async def ask(route: str) -> list[JsonObject]:
            items = (await self._api.get(route, self._project, include_shared=True))["items"]
            return [{**item, "name": str(item["name"])} for item in items]

        return await self._first(ask, [f"/api/{version}/configurations/models/{{}}" for version in ("v2", "v1")])

    async def secret(self, name: str) -> str:
        async def ask(route: str) -> str:
            return str((await self._api.get(route, self._project, name))["value"] or "")

        try:
            value = await self._first(ask, [f"/api/{version}/secrets/secret/{{}}/{{}}" for version in ("v2", "v1")])
        except ConfigError as error:
            raise ConfigError(f"The secret {name} can't be read. {error}") from None
        if not value:
            raise ConfigError(f"The platform gave an empty value for the secret {name}. {_WRONG_SECRET}")
        self._masker.add([value])
        return value

    async def version(self, agent: str, version: str | None) -> tuple[JsonObject, JsonObject]:
        """An agent, by its id or exact name, and one of its versions, by name or as `#ID`, with credentials."""
        details = await self._details(agent)
        ids = details["id"], _version_id(details, version)

        async def expand(route: str) -> JsonObject:
            body = {"configurations": await self._configurations()} if "/v1/" in route else None
            try:
                return dict(await self._api.json("PATCH", route, self._project, *ids, json=body, is_read=True))
            except ServiceError as error:
                raise ServiceError(f"{error} {_WRONG_SECRET}", 400) if error.status == 400 else error from None

        return details, await self._first(expand, _core_routes("version/prompt_lib/{}/{}/{}"))

    async def versions(self, agent: str) -> list[str]:
        return list((await self._details(agent))["versions"])

    async def _details(self, agent: str) -> JsonObject:
        """Fetch an agent's record, with `versions` as their ids by their names."""
        agent_id = await self._id_of(agent)

        async def read(route: str) -> JsonObject:
            details = await self._api.get(route, self._project, agent_id)
            versions = {str(version["name"]): int(version["id"]) for version in details["versions"]}
            about = {"name": details["name"], "description": details.get("description")}
            return {"id": agent_id, **about, "versions": versions}

        return await self._first(read, _core_routes("application/prompt_lib/{}/{}"))

    async def _id_of(self, agent: str) -> int:
        if agent.isascii() and agent.isdecimal() and len(agent) < 19:
            return int(agent)
        agents = await self.agents()
        ids = [each.id for each in agents if each.name == agent]
        ids = ids or [each.id for each in agents if each.name.casefold() == agent.casefold()]
        if len(ids) > 1:
            raise ConfigError(f"Several platform agents are called {agent!r}. Name one by its id: {ids}.")
        if not ids:
            raise NotFound(f"The platform has no agent {agent!r:.100}.{suggest(agent, (each.name for each in agents))}")
        return ids[0]

    async def _configurations(self) -> Any:
        with suppress(ToolError):
            route = "/api/v1/integrations/integrations/default/{}"
            return await self._api.get(route, self._project, section="configurations", unsecret=True)
        return []

    async def _first(self, ask: Callable[[str], Awaitable[T]], routes: Sequence[str]) -> T:
        """Return the answer from the first route that the server has."""
        try:
            for route in routes[:-1]:
                try:
                    return await ask(route)
                except ServiceError as error:
                    if error.status not in (404, 405):
                        raise
            return await ask(routes[-1])
        except NotFound:
            raise
        except ToolError as error:
            raise ConfigError(self._masker(str(error).replace("the toolkit's", "the platform's"))) from None
        except (LookupError, TypeError, ValueError, AttributeError) as error:
            raise ConfigError(f"The platform's answer has an unexpected shape ({error!r:.100}).") from None


def _core_routes(rest: str) -> list[str]:
    return [f"/api/v2/elitea_core/{rest}", f"/api/v1/applications/{rest}"]


def _agent(row: JsonObject) -> PlatformAgent:
    return PlatformAgent(id=int(row["id"]), name=str(row["name"]), description=str(row.get("description") or ""))


def _version_id(details: JsonObject, wanted: str | None) -> int:
    versions: dict[str, int] = details["versions"]
    if wanted in versions:
        return versions[str(wanted)]
    if wanted and wanted[0] == "#" and wanted[1:].isdecimal():
        return int(wanted[1:])
    if versions and (wanted is None or wanted.lower() in _DEFAULT_VERSIONS):
        return next((versions[name] for name in _DEFAULT_VERSIONS if name in versions), next(iter(versions.values())))
    raise NotFound(f"The agent {details['name']} has no version {wanted!r:.80}. It has: {', '.join(versions)}.")


class PlatformModels:
    """The model proxy. Claude's models answer only in Anthropic's protocol."""

    def __init__(self, account: PlatformSettings, platform: AlitaPlatform, mask: Masker) -> None:
        self._platform = platform
        settings = account.provider()
        bearer = {**settings.headers, "Authorization": f"Bearer {account.api_key}"}
        self._openai = HttpProvider(PROVIDER, settings, mask)
        as_anthropic = settings.model_copy(update={"type": "anthropic", "headers": bearer})
        self._anthropic = HttpProvider(PROVIDER, as_anthropic, mask)

    def model(self, model_id: str) -> Model:
        return (self._anthropic if family_of(model_id).vendor == "claude" else self._openai).model(model_id)

    async def default_id(self) -> str:
        models = await self._platform.models()
        chosen = [model for model in models if model.get("default")] or models
        return str(chosen[0]["name"]) if chosen else DEFAULT_MODELS["openai"]

    async def list_ids(self) -> Sequence[str]:
        try:
            return list(dict.fromkeys(model["name"] for model in await self._platform.models()))
        except ConfigError as error:
            raise ModelError(str(error)) from None

    async def close(self) -> None:
        await self._openai.close()
        await self._anthropic.close()
