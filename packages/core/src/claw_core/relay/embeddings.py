"""Turns texts into the vectors that a relay compares, with a function or a framework's embedding model."""

import inspect
import math
from collections.abc import Awaitable, Callable, Sequence
from typing import Any, Protocol, runtime_checkable

from claw_core.errors import ClawError
from claw_core.redaction import redact
from claw_core.relay.message import RelayError
from claw_core.threads import in_thread

# Models read only the start of a text, and some services refuse a long one.
_EMBEDDED_CHARACTERS = 4_000
_LARGEST_NUMBER = 127


@runtime_checkable
class LangChainEmbeddings(Protocol):
    def embed_query(self, text: str, /) -> Sequence[float]: ...

    def embed_documents(self, texts: list[str], /) -> Sequence[Sequence[float]]: ...


@runtime_checkable
class LlamaIndexEmbedding(Protocol):
    def get_query_embedding(self, query: str, /) -> Sequence[float]: ...

    def get_text_embedding_batch(self, texts: list[str], /) -> Sequence[Sequence[float]]: ...


EmbeddingModel = (
    LangChainEmbeddings | LlamaIndexEmbedding | Callable[[str], Sequence[float] | Awaitable[Sequence[float]]]
)


class Embedder:
    """Some models embed a query and a document differently. Topics and requests are queries."""

    def __init__(self, model: EmbeddingModel) -> None:
        self._query: Callable[[str], Any]
        self._documents: Callable[[list[str]], Any] | None = None
        # The sync methods, on a thread: for a local model, the async ones may run on the event loop.
        if isinstance(model, LangChainEmbeddings):
            self._query, self._documents = model.embed_query, model.embed_documents
        elif isinstance(model, LlamaIndexEmbedding):
            self._query, self._documents = model.get_query_embedding, model.get_text_embedding_batch
        elif callable(model):
            self._query = model
        else:
            raise ClawError(
                "`embeddings` must be a function from a text to its vector, or a LangChain or LlamaIndex "
                f"embedding model, not {type(model).__name__}."
            )
        self._name = _name_of(model)

    async def query_fields(self, text: str) -> dict[str, Any]:
        vector = await _run(self._query, text[:_EMBEDDED_CHARACTERS])
        return {"embedding": _compact(vector), "embedding_model": self._name}

    async def document_fields(self, text: str) -> dict[str, Any]:
        [vector] = await self._embed_documents([text[:_EMBEDDED_CHARACTERS]])
        return {"embedding": vector, "embedding_model": self._name}

    async def skill_fields(self, skills: list[str]) -> dict[str, Any]:
        return {"embeddings": await self._embed_documents(skills), "embedding_model": self._name}

    async def _embed_documents(self, texts: list[str]) -> list[list[int]]:
        if self._documents:
            return list(map(_compact, await _run(self._documents, texts)))
        return [_compact(await _run(self._query, text)) for text in texts]


def _name_of(model: object) -> str:
    """By it, the relay knows not to compare two models' vectors. It is empty if the model has no name."""
    for attribute in ("model_name", "model"):
        name = getattr(model, attribute, None)
        if isinstance(name, str) and name != "unknown":  # LlamaIndex's default.
            # The same model is named with and without its publisher.
            return name.replace("\\", "/").rstrip("/").rpartition("/")[2].lower()[:100]
    return ""


async def _run(embed: Callable[[Any], Any], given: object) -> Any:
    try:
        result = await in_thread(embed, given)
        return await result if inspect.isawaitable(result) else result
    except Exception as error:
        raise RelayError(
            redact(f"The embedding model failed, so nothing was sent. {type(error).__name__}: {error}"),
            "embedding_failed",
        ) from error


def _compact(vector: Any) -> list[int]:
    """Small integers take a sixth of the room in JSON. A cosine ignores the scale, and the rounding barely moves it."""
    try:
        numbers = [float(number) for number in vector]
    except (TypeError, ValueError):
        numbers = []
    if not (any(numbers) and all(map(math.isfinite, numbers))):
        raise RelayError(
            "The embedding model must give one list of finite numbers for a text, and not only zeros.",
            "embedding_failed",
        )
    largest = max(map(abs, numbers))
    return [round(number / largest * _LARGEST_NUMBER) for number in numbers]
