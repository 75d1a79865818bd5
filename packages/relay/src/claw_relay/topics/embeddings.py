"""The vectors that clients supply, and their cosine similarity."""

import math
from array import array
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated, NamedTuple

from msgspec import Meta

from claw_relay.settings import EMBEDDING_DIMENSIONS
from claw_relay.wire import InvalidMessage

if TYPE_CHECKING:
    from numpy import float32
    from numpy.typing import NDArray

Numbers = Annotated[list[float], Meta(min_length=1, max_length=EMBEDDING_DIMENSIONS)]
ModelName = Annotated[str, Meta(max_length=100)]
#: The name of a model, and the bytes in one of its vectors.
Space = tuple[str, int]


class Embedding(NamedTuple):
    #: Empty if the client has not named it.
    model: str
    #: 32-bit floats, scaled to length 1, so that a dot product is a cosine.
    vector: bytes

    @property
    def space(self) -> Space:
        return self.model, len(self.vector)

    def is_comparable_to(self, space: Space) -> bool:
        """Whether the vectors of that space may come from the same model as this one."""
        model, size = space
        return size == len(self.vector) and (model == self.model or not (model and self.model))


def embedding_of(numbers: list[float], model: str) -> Embedding:
    length = math.hypot(*numbers)
    if not 0 < length < math.inf:
        raise InvalidMessage("An embedding must have a length that is above zero and finite.")
    return Embedding(model, array("f", [number / length for number in numbers]).tobytes())


def matrix_of(embeddings: Sequence[Embedding]) -> "NDArray[float32]":
    """One row for each. They must have the same size."""
    import numpy

    rows = b"".join(embedding.vector for embedding in embeddings)
    return numpy.frombuffer(rows, numpy.float32).reshape(len(embeddings), -1)


def cosines(matrix: "NDArray[float32]", embedding: Embedding) -> "NDArray[float32]":
    import numpy

    # Not `@`, whose BLAS threads go on spinning after each product.
    found: NDArray[float32] = numpy.einsum(
        "ij,j->i", matrix, numpy.frombuffer(embedding.vector, numpy.float32)
    )
    return found
