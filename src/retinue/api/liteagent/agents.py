"""Saves and describes LiteAgent's agents. Each is one of the server's own, with its capability stored beside it."""

import re
import secrets

import msgspec
from msgspec import Struct

from retinue.api.common.request import ApiRequest
from retinue.api.liteagent.capability import Translation, naming
from retinue.api.liteagent.profile import KIND, Profile
from retinue.api.liteagent.requests import LiteAgent
from retinue.api.liteagent.responses import LiteAgentInfo
from retinue.api.liteagent.tools import masked_mcp_server, masked_url
from retinue.core.json_text import JsonObject
from retinue.core.secrets import MASK
from retinue.core.types.api import AgentInfo
from retinue.service.agents.registry import holder_of
from retinue.service.services import Services


class _StoredCapability(Struct):
    version: int | None
    name: str
    capability: JsonObject
    """Masked. The secrets are in the definition alone."""
    profile: Profile


async def save(request: ApiRequest, agent: LiteAgent, agent_id: str | None = None) -> str:
    """Save a new agent, or the next version of one. Returns its id."""
    if agent_id is not None:
        await request.services.agents.to_change(agent_id, request.caller.user)
    translation = Translation(request)
    definition = await translation.whole(agent.capability, "capability.") | {"description": agent.name}
    with naming(translation.fields):
        if agent_id is None:
            info = await request.agents.create(definition | {"name": _new_id(agent.name)})
        else:
            info = await request.agents.update(agent_id, definition)
    shown = _masked(agent.capability.model_dump(exclude_none=True))
    stored = _StoredCapability(info.version, agent.name, shown, translation.profile)
    await request.services.key_values.put(KIND, holder_of(info.name), "", msgspec.to_builtins(stored))
    return info.name


def _new_id(name: str) -> str:
    """Make an id from a name. LiteAgent's names are free text, and needn't be unique."""
    return f"{'-'.join(re.findall('[a-z0-9]+', name.lower()))[:40].rstrip('-') or 'agent'}-{secrets.token_hex(4)}"


async def describe(services: Services, info: AgentInfo) -> LiteAgentInfo:
    stored = await _stored(services, info)
    if stored and stored.version == info.version:
        return LiteAgentInfo(info.name, stored.name, stored.capability)
    # Made or last changed some other way, so a capability can say only a part of it.
    definition = info.definition
    names = {"model": "model", "temperature": "temperature", "max_tokens": "maxTokens", "top_p": "topP"}
    config = {name: definition[key] for key, name in names.items() if definition.get(key) is not None}
    capability = {"systemPrompt": definition.get("instructions", ""), "llmConfig": config}
    return LiteAgentInfo(info.name, stored.name if stored else info.name, _masked(capability))


async def profile_for(services: Services, info: AgentInfo) -> Profile:
    stored = await _stored(services, info)
    profile = stored.profile if stored else Profile()
    profile.agent_id = info.name
    return profile


async def _stored(services: Services, info: AgentInfo) -> _StoredCapability | None:
    found = None if info.read_only else await services.key_values.get(KIND, holder_of(info.name))
    return msgspec.convert(found, _StoredCapability) if found else None


def _masked(capability: JsonObject) -> JsonObject:
    """Mask a capability's secrets in place, and fill in the `llmConfig` keys that SDK 0.1 insists on."""
    config = capability["llmConfig"] = {"model": "", "baseUrl": "", "apiKey": ""} | capability.get("llmConfig", {})
    config |= {"baseUrl": masked_url(config["baseUrl"]), "apiKey": config["apiKey"] and MASK}
    if "headers" in config:
        config["headers"] = dict.fromkeys(config["headers"], MASK)
    for spec in capability.get("openSpecList", ()):
        if spec.get("apiKey", {}).get("apiKey"):
            spec["apiKey"]["apiKey"] = MASK
        if "serverUrl" in spec:
            spec["serverUrl"] = masked_url(spec["serverUrl"])
        if spec["protocol"] == "mcpHttp":
            spec["openSpec"] = masked_mcp_server(spec["openSpec"])
    if "clientOpenTool" in capability:
        capability.setdefault("callbackOpenTool", capability["clientOpenTool"])
    for agent in capability.get("subAgentList", ()):
        _masked(agent["capability"])
    return capability
