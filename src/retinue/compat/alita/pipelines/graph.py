"""Reads a pipeline's YAML into a graph, and checks it. An error names the node at fault."""

import re
from functools import lru_cache
from typing import Any, TypeVar

import yaml
from pydantic import ValidationError

from retinue.compat.alita.pipelines.schema import END, NODE_TYPES, HitlNode, Keys, Node, Outline, folded
from retinue.config.parsing.document import FILE_BYTES, dotted
from retinue.config.parsing.validation import same_key
from retinue.core.errors import ConfigError, suggest
from retinue.core.json_text import JsonObject, check_arguments
from retinue.core.limits import ARGUMENT_DEPTH
from retinue.core.types.api import PipelineEdge, PipelineGraph, PipelineNode

K = TypeVar("K", bound=Keys)
_MOST_VALUES = 100_000
_NOT_RUN = {
    "custom": "Give it the type that its settings are for.",
    **dict.fromkeys(("pipeline", "subgraph"), "Use an `agent` node to run another pipeline."),
}


class Graph:
    """A checked pipeline. Every edge of it leads to a node or to `END`."""

    def __init__(self, outline: Outline) -> None:
        self.variables = outline.state
        self.tool_errors_as_results = outline.tool_errors_as_results
        self.nodes: dict[str, Node] = {}
        for position, given in enumerate(outline.nodes, 1):
            node = _read_node(given, position)
            if node.id == END or self.nodes.setdefault(node.id, node) is not node:
                raise fault(node.id, "its id is taken. Give each node its own.")
        self._ids = {_cleaned(name): name for name in self.nodes if _cleaned(name)}
        for node in self.nodes.values():
            self._check(node)
        self.entry = self._known(outline.entry_point, "entry_point")
        self.interrupt_before = self._all_known(outline.interrupt_before, "interrupt_before")
        self.interrupt_after = self._all_known(outline.interrupt_after, "interrupt_after")

    def find(self, name: str) -> str | None:
        """The id, or `END`, that a target or a rendered route stands for."""
        name = name.strip()
        if found := name if name in self.nodes else self._ids.get(_cleaned(name)):
            return found
        return END if _cleaned(name).upper() in (END, "__END__") else None

    def target(self, name: str) -> str:
        """The id, or `END`, that one of the graph's own edges leads to."""
        return self.find(name) or END

    def describe(self) -> PipelineGraph:
        edges: dict[tuple[str, str], list[str]] = {}
        for node in self.nodes.values():
            for target, label in node.edges():
                edges.setdefault((node.id, self.target(target)), []).extend([label] if label else [])
        return PipelineGraph(
            entry=self.entry,
            nodes=[PipelineNode(id=node.id, type=node.type) for node in self.nodes.values()],
            edges=[PipelineEdge(source=a, target=b, label=", ".join(names) or None) for (a, b), names in edges.items()],
        )

    def _check(self, node: Node) -> None:
        for target, _ in node.edges():
            if self.find(target) is None:
                raise fault(node.id, f"it leads to {target!r:.80}, which is no node.{suggest(target[:80], self.nodes)}")
        is_edited = isinstance(node, HitlNode) and any(action == "edit" for _, action in node.edges())
        if isinstance(node, HitlNode) and is_edited and node.edit_state_key not in (*self.variables, "input"):
            raise fault(node.id, f"edit_state_key: {node.edit_state_key!r:.80} is not in `state`, so an edit is lost.")

    def _known(self, name: str, key: str) -> str:
        if (found := self.find(name)) not in self.nodes:
            raise ConfigError(f"The pipeline's {key}: {name!r:.80} is no node.{suggest(name[:80], self.nodes)}")
        return str(found)

    def _all_known(self, names: list[str], key: str) -> set[str]:
        return set(self.nodes) if names == ["*"] else {self._known(name, key) for name in names}


def fault(node: str, problem: str) -> ConfigError:
    return ConfigError(f"Node {node!r:.100}: {problem}")


@lru_cache(maxsize=64)
def read_graph(text: str) -> Graph:
    """Read and check a pipeline. Raises `ConfigError` if it can't run."""
    try:
        return Graph(_validated(Outline, _parse(text)))
    except ValueError as problem:
        raise ConfigError(f"The pipeline's {problem}") from None


def _cleaned(name: str) -> str:
    return re.sub(r"[^A-Za-z0-9_.-]", "", name).replace(".", "_")


def _read_node(given: Any, position: int) -> Node:
    keys = {same_key(key): value for key, value in given.items()} if isinstance(given, dict) else {}
    if keys.get("id") in (None, ""):
        raise ConfigError(f"Node number {position} has no `id`.")
    name, kind = str(keys["id"]), str(folded(keys.get("type")) or "function")
    if kind not in NODE_TYPES:
        advice = _NOT_RUN.get(kind) or suggest(kind[:80], NODE_TYPES).strip() or f"Use one of {', '.join(NODE_TYPES)}."
        raise fault(name, f"the type {kind!r:.80} can't run. {advice}")
    try:
        return _validated(NODE_TYPES[kind], given)
    except ValueError as problem:
        raise fault(name, str(problem)) from None


def _validated(model: type[K], given: JsonObject) -> K:
    try:
        return model.model_validate(given)
    except ValidationError as invalid:
        error = invalid.errors(include_url=False)[0]
    problem = {"missing": "is missing", "model_type": "must be a section of `key: value` lines"}.get(error["type"])
    problem = problem or error["msg"].removeprefix("Value error, ").replace("Input should", "must").rstrip(".")
    raise ValueError(f"{dotted(error['loc'])} {problem}.".lstrip())


class _Loader(yaml.SafeLoader):
    """YAML 1.1, as Alita reads it, but with dates left as text, since variables are stored as JSON."""

    def fetch_flow_collection_start(self, TokenClass: Any) -> None:
        if self.flow_level > ARGUMENT_DEPTH:  # now, since each open bracket slows the reading of all that follows
            raise RecursionError
        super().fetch_flow_collection_start(TokenClass)


_Loader.add_constructor("tag:yaml.org,2002:timestamp", lambda loader, node: node.value)


def _parse(text: str) -> JsonObject:
    if len(text) > FILE_BYTES:
        raise ValueError(f"text is longer than the limit of {FILE_BYTES:,} characters.")
    try:
        loader = _Loader(text)
        root = loader.get_single_node()
        if not isinstance(root, yaml.MappingNode):
            raise ValueError("it must have the keys `entry_point` and `nodes`")
        _check_size(root)
        return check_arguments(loader.construct_document(root))
    except yaml.MarkedYAMLError as error:
        line = f", in line {error.problem_mark.line + 1}" if error.problem_mark else ""
        raise ValueError(f"YAML can't be read{line}: {error.problem}.") from None
    except RecursionError:
        raise ValueError("YAML is nested too deeply.") from None
    except (yaml.YAMLError, ValueError, LookupError, TypeError, OverflowError) as error:  # from a tag such as !!bool
        raise ValueError(f"YAML can't be read: {str(error).replace('the arguments', 'its values'):.300}.") from None


def _check_size(root: yaml.Node) -> None:
    """Refuse a text whose aliases multiply it, before anything copies them out."""
    waiting, values, characters = [root], 0, 0
    while waiting:
        node = waiting.pop()
        if isinstance(node, yaml.ScalarNode):
            characters += len(node.value)
            continue
        children = [part for pair in node.value for part in pair] if isinstance(node, yaml.MappingNode) else node.value
        waiting += children
        if (values := values + len(children)) > _MOST_VALUES:
            break
    if values > _MOST_VALUES or characters > FILE_BYTES:
        raise ValueError(f"with aliases written out, it passes {_MOST_VALUES:,} values or {FILE_BYTES:,} characters")
