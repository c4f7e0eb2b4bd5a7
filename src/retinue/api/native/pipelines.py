"""The route that checks a pipeline, and gives its graph."""

from retinue.api.common.request import ApiRequest
from retinue.api.common.routing import Routes
from retinue.core.types.api import PipelineGraph
from retinue.service.definitions.spec import StrictModel

routes = Routes("/api/pipelines", "Agents")


class PipelineText(StrictModel):
    pipeline: str
    """The graph, as YAML."""


@routes.post("/graph", scope="read")
async def read_pipeline_graph(request: ApiRequest, body: PipelineText) -> PipelineGraph:
    """Check a pipeline, and list its nodes and edges. Nothing is saved. A 422 names the node at fault."""
    return (await request.services.catalog.pipeline(body.pipeline)).describe()
