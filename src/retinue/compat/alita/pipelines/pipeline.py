"""A pipeline as the code of a workflow."""

from dataclasses import dataclass
from functools import lru_cache

from retinue.compat.alita.pipelines.code_step import CodeStep
from retinue.compat.alita.pipelines.graph import Graph, read_graph
from retinue.compat.alita.pipelines.run import PipelineRun
from retinue.compat.alita.pipelines.schema import CodeNode
from retinue.compat.alita.pipelines.template_step import TemplateStep
from retinue.core.extras import import_extra
from retinue.core.json_text import JsonObject
from retinue.core.types.api import PipelineGraph
from retinue.workflows.flow import Flow

_MOST_NODES = 10_000  # for one message. Some nodes take no step, so nothing else ends a loop of them.


@dataclass(frozen=True, eq=False)
class Pipeline:
    """Implements `PipelineCode`."""

    graph: Graph
    step_limit: int

    name = "pipeline"
    input_schema = None
    own_tools = CodeStep(), TemplateStep()

    def read(self, message: str, record: object) -> str:
        return message

    async def __call__(self, flow: Flow, message: str) -> str | JsonObject:
        return await PipelineRun(self.graph, self.step_limit, flow, message).result()

    def describe(self) -> PipelineGraph:
        return self.graph.describe()


@lru_cache(maxsize=64)  # a waiting run goes on without a replay only if its code is the same object
def pipeline_from(text: str, step_limit: int) -> Pipeline:
    graph = read_graph(text)
    for node in graph.nodes.values():
        if isinstance(node, CodeNode):  # now, and not once the nodes before it have acted
            import_extra("pydantic_monty", "sandbox", f"The pipeline's code node {node.id!r:.80}")
    return Pipeline(graph, min(step_limit, _MOST_NODES))
