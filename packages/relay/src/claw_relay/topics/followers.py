"""The topics that this process's connections follow, indexed so that a broadcast need not visit each."""

from collections import Counter
from itertools import compress
from typing import NamedTuple, TypeVar

from claw_relay.connection import Connection
from claw_relay.settings import TOPIC_VECTOR_BYTES, TOPICS
from claw_relay.topics.broadcasts import keywords_in
from claw_relay.topics.embeddings import Embedding, Space, cosines, matrix_of
from claw_relay.wire import InvalidMessage

T = TypeVar("T")

_NO_EMBEDDING: Space = ("", 0)


class Topic(NamedTuple):
    query: str
    keywords: frozenset[str]
    embedding: Embedding | None
    threshold: float

    @property
    def size(self) -> int:
        return len(self.embedding.vector) if self.embedding else 0

    @property
    def space(self) -> Space:
        return self.embedding.space if self.embedding else _NO_EMBEDDING


class Followers:
    """A topic matches by cosine if it and the broadcast have comparable embeddings, and else by any keyword."""

    def __init__(self) -> None:
        self.topics: dict[Connection, dict[str, Topic]] = {}
        #: How many of a connection's topics have the keyword.
        self._by_keyword: dict[str, dict[Space, Counter[Connection]]] = {}
        self._spaces: Counter[Space] = Counter()
        #: By the size of the vectors. Each is built when a broadcast first needs it after a change.
        self._tables: dict[int, _VectorTable] = {}
        self._vector_bytes = 0

    def follow(self, connection: Connection, topic: Topic) -> None:
        """A topic replaces the connection's earlier one with the same query."""
        own = self.topics.get(connection, {})
        earlier = own.get(topic.query)
        if not earlier and len(own) >= TOPICS:
            raise InvalidMessage(f"A connection may follow {TOPICS} topics.")
        if self._vector_bytes + topic.size - (earlier.size if earlier else 0) > TOPIC_VECTOR_BYTES:
            raise InvalidMessage(
                "The relay holds as many embeddings of topics as it can. Follow by keywords."
            )
        self.unfollow(connection, topic.query)
        self.topics.setdefault(connection, {})[topic.query] = topic
        for keyword in topic.keywords:
            self._by_keyword.setdefault(keyword, {}).setdefault(topic.space, Counter())[connection] += 1
        self._spaces[topic.space] += 1
        self._vector_bytes += topic.size
        self._tables.pop(topic.size, None)

    def unfollow(self, connection: Connection, query: str) -> None:
        topic = self.topics.get(connection, {}).pop(query, None)
        if topic is None:
            return
        if not self.topics[connection]:
            del self.topics[connection]
        for keyword in topic.keywords:
            spaces = self._by_keyword[keyword]
            _count_down(spaces[topic.space], connection)
            if not spaces[topic.space]:
                del spaces[topic.space]
            if not spaces:
                del self._by_keyword[keyword]
        _count_down(self._spaces, topic.space)
        self._vector_bytes -= topic.size
        self._tables.pop(topic.size, None)

    def unfollow_all(self, connection: Connection) -> None:
        for query in list(self.topics.get(connection, ())):
            self.unfollow(connection, query)

    def matching(self, body: bytes, embedding: Embedding | None) -> set[Connection]:
        """The followers that a broadcast is for."""
        found: set[Connection] = set()
        compared = set(filter(embedding.is_comparable_to, self._spaces)) if embedding else set()
        if embedding and compared:
            found.update(self._table(len(embedding.vector)).matching(embedding))
        if len(compared) < len(self._spaces):
            for keyword in keywords_in(body):
                for space, connections in self._by_keyword.get(keyword, {}).items():
                    if space not in compared:
                        found.update(connections)
        return found

    def _table(self, size: int) -> "_VectorTable":
        if size not in self._tables:
            self._tables[size] = _VectorTable(
                [
                    (connection, topic.embedding, topic.threshold)
                    for connection, topics in self.topics.items()
                    for topic in topics.values()
                    if topic.embedding and topic.size == size
                ]
            )
        return self._tables[size]


class _VectorTable:
    """The topics whose embeddings have one size, as arrays."""

    def __init__(self, rows: list[tuple[Connection, Embedding, float]]) -> None:
        import numpy

        self._connections, embeddings, thresholds = zip(*rows, strict=True)
        self._matrix = matrix_of(embeddings)
        # Less a rounding error, so that a threshold of 1 admits the same vector.
        self._thresholds = numpy.array(thresholds, numpy.float32) - 1e-5
        self._model_numbers = {"": 0}
        self._models = numpy.array(
            [self._model_numbers.setdefault(each.model, len(self._model_numbers)) for each in embeddings]
        )

    def matching(self, embedding: Embedding) -> list[Connection]:
        is_match = cosines(self._matrix, embedding) >= self._thresholds
        if embedding.model:
            is_match &= (self._models == 0) | (self._models == self._model_numbers.get(embedding.model, 0))
        return list(compress(self._connections, is_match.tolist()))


def _count_down(counts: Counter[T], key: T) -> None:
    counts[key] -= 1
    if not counts[key]:
        del counts[key]
