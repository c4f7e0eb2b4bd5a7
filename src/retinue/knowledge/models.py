"""Embedding and reranking: by a provider's API, or by a local ONNX model."""

import asyncio
import math
from array import array
from collections.abc import Awaitable, Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from retinue.core.errors import ModelError
from retinue.core.extras import MissingExtra, is_installed
from retinue.core.json_text import JsonObject

if TYPE_CHECKING:
    from retinue.knowledge.onnx import LocalModel

Post = Callable[[str, str, JsonObject], Awaitable[Any]]
"""Sends a body to a route of a model's provider, and returns the answer's JSON."""
LOCAL = "onnx/"
_MOST_DIMENSIONS = 8192


async def embed(post: Post, model: str, texts: Sequence[str], *, is_query: bool = False) -> list[bytes]:
    """Return each text's vector, of length one, as 32-bit floats."""
    if model.startswith(LOCAL):
        return [*map(_packed, await asyncio.to_thread(lambda: _local(model).embed(texts, is_query=is_query)))]
    answer = await post(model, "/embeddings", {"input": texts, "encoding_format": "float"})
    try:
        items = sorted(answer["data"], key=lambda item: item.get("index") or 0)
        vectors = [_packed(item["embedding"]) for item in items]
        if len(vectors) == len(texts) and len({*map(len, vectors)}) == 1:
            return vectors
    except (KeyError, TypeError, ValueError, AttributeError, OverflowError):
        pass
    raise ModelError(f"{model} did not answer with one vector for each text. Check that it is an embedding model.")


async def rerank(post: Post, model: str, query: str, texts: Sequence[str]) -> list[float]:
    """Return how well each text answers the query."""
    if model.startswith(LOCAL):
        return await asyncio.to_thread(lambda: _local(model).score(query, texts))
    answer = await post(model, "/rerank", {"query": query, "documents": texts})
    try:
        scores = {item["index"]: float(item["relevance_score"]) for item in answer.get("results") or answer["data"]}
        return [scores[place] for place in range(len(texts))]
    except (KeyError, TypeError, ValueError, AttributeError):
        raise ModelError(f"{model} did not answer with a score for each text. Check that it is a reranker.") from None


def _packed(values: Iterable[float]) -> bytes:
    numbers = array("d", values)
    length = math.hypot(*numbers)
    if not (0 < len(numbers) <= _MOST_DIMENSIONS and math.isfinite(length)):
        raise ValueError
    return array("f", [each / length for each in numbers] if length else numbers).tobytes()


def _local(model: str) -> "LocalModel":
    if not is_installed("onnxruntime", "tokenizers", "huggingface_hub"):
        raise MissingExtra(model, "embeddings")
    from retinue.knowledge.onnx import load

    return load(model.removeprefix(LOCAL))
