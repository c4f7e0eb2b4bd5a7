"""Setting models up without editing a file."""

from retinue.config.presets import PRESETS
from retinue.core.records import Page
from retinue.core.served import LocalModelInfo, ProviderPreset, ProviderTrial
from retinue.http.routing import Routes
from retinue.http.visit import Visit
from retinue.team import provider_trials
from retinue.team.spec import Name, ProviderSpec, Shape, Word

routes = Routes("/api", "Administration")


class ProviderToTry(Shape):
    name: Word
    provider: ProviderSpec
    """`***` stands for the secret that is saved under this name."""
    model: Name | None = None
    """Send it a short message, which also proves the key: some vendors show their list to anyone."""


@routes.get("/provider-presets", scope="admin")
async def list_provider_presets(visit: Visit) -> Page[ProviderPreset]:
    """The known providers, each with its address and default model, and whether it needs a key."""
    presets = [
        ProviderPreset(name=p.name, title=p.title, type=p.type, api_base=p.address, model=p.model, needs_key=p.hosted)
        for p in PRESETS.values()
    ]
    return Page(presets, None)


@routes.post("/settings/check", scope="admin")
async def check_provider(visit: Visit, body: ProviderToTry) -> ProviderTrial:
    """Try a provider without saving it."""
    return await provider_trials.try_out(visit.team, body.name, body.provider, body.model)


@routes.get("/local-models", scope="admin")
async def list_local_models(visit: Visit) -> Page[LocalModelInfo]:
    """Those that the server offers to download, and how far each is."""
    return Page(await visit.team.local_models.all(), None)


@routes.put("/local-models/{model_id}", scope="admin", status=202)
async def start_local_model(visit: Visit, model_id: str) -> LocalModelInfo:
    """Download it to the server's machine, and then make it the default model. The list shows how far that is."""
    return visit.team.local_models.start(model_id)
