"""The routes under /v1."""

from functools import partial
from typing import Literal

from msgspec import Struct

from retinue.api.common.request import ApiRequest
from retinue.api.common.routing import ApiFamily, Routes
from retinue.api.openai.answers import Completion, CompletionWriter
from retinue.api.openai.errors import error_response, invalid, no_model
from retinue.api.openai.history import notes_in
from retinue.api.openai.request import ChatRequest
from retinue.api.openai.responses.items import as_messages, check_outputs
from retinue.api.openai.responses.output import Output, ResponseObject, ResponseRecord, ResponseWriter
from retinue.api.openai.responses.request import ResponsesRequest
from retinue.api.openai.responses.stored import DeletedResponse, StoredResponses, session_of
from retinue.api.openai.turns import Earlier, TurnRequest, names_an_agent
from retinue.core.types.api import AgentInfo
from retinue.service.agents import catalog

routes = Routes("/v1", "OpenAI's API", ApiFamily("v1", error_response))


class ListedModel(Struct, kw_only=True):
    id: str
    object: Literal["model"] = "model"
    created: int = 0
    owned_by: str


class ListedModels(Struct, kw_only=True):
    object: Literal["list"] = "list"
    data: list[ListedModel]


@routes.get("/models", scope=("read", "run"))
async def list_models(request: ApiRequest) -> ListedModels:
    """List the agents, and then the providers' models."""
    agents = [
        _of_agent(info) for info in await request.services.agent_access.all(request.caller.user) if not info.error
    ]
    models = (await catalog.models(request.services.resources, request.caller.user)).items
    return ListedModels(data=[*agents, *map(_of_provider, models)])


@routes.get("/models/{model:path}", scope=("read", "run"))
async def read_model(request: ApiRequest, model: str) -> ListedModel:
    if await names_an_agent(request, model):
        return _of_agent(await request.services.agent_access.describe(request.caller.user, model))
    if model not in (await catalog.models(request.services.resources, request.caller.user)).items:
        raise no_model(f"No provider lists a model called {model!r:.200}.")
    return _of_provider(model)


def _of_agent(info: AgentInfo) -> ListedModel:
    return ListedModel(id=info.name, created=int(info.saved_at.timestamp()) if info.saved_at else 0, owned_by="retinue")


def _of_provider(name: str) -> ListedModel:
    return ListedModel(id=name, owned_by=name.partition("/")[0])


@routes.post("/chat/completions", scope="run", streams=True, keyed=True)
async def create_completion(request: ApiRequest, body: ChatRequest) -> Completion | CompletionWriter:
    """Run an agent or a model on these messages, in a new session. If the caller leaves, the task stops."""
    placed = [(f"messages.{index}", message) for index, message in enumerate(body.messages)]
    turn = await TurnRequest.of(request, body, placed)
    return CompletionWriter(request, body, await turn.start(Earlier()), turn.sending.created_at)


@routes.post("/responses", scope="run", streams=True, keyed=True)
async def create_response(request: ApiRequest, body: ResponsesRequest) -> ResponseObject | ResponseWriter:
    """Run an agent or a model on this input, in a new session. If the caller leaves, the task stops."""
    stored = StoredResponses(request)
    placed = as_messages(await stored.with_references_resolved(body.items()))
    previous_id = body.previous_response_id
    previous = session_of(previous_id, "previous_response_id") if previous_id else None
    turn = await TurnRequest.of(request, body.as_chat(placed), placed, previous)
    earlier = Earlier()
    if previous_id and not turn.sending.answered_by:
        earlier = await stored.continued(previous_id, placed, body.model)
    if not turn.sending.answered_by:
        check_outputs(each for each in placed if each[0] not in earlier.taken)
    record = ResponseRecord.of(body, turn.sending.created_at, [*earlier.notes, *notes_in(placed)])
    exchange = await turn.start(earlier, body.instructions or "", partial(stored.save, record))
    return ResponseWriter(request, exchange, Output(exchange.session_id, record))


@routes.get("/responses/{response_id}", scope=("read", "run"))
async def read_response(request: ApiRequest, response_id: str, stream: bool = False) -> ResponseObject:
    """Read one of your own responses."""
    if stream:
        raise invalid("stream", "is not supported: a stream can't be resumed")
    return await StoredResponses(request).read(response_id)


@routes.delete("/responses/{response_id}", scope="run")
async def delete_response(request: ApiRequest, response_id: str) -> DeletedResponse:
    """Stop one of your own responses, and erase its session."""
    await StoredResponses(request).delete(response_id)
    return DeletedResponse(id=response_id)
