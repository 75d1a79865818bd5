"""The clients' methods for routing by topic."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from claw_core.providers.base import names
from claw_core.relay.embeddings import Embedder, EmbeddingModel
from claw_core.relay.extension import BlockingExtension, ClientExtension
from claw_core.relay.message import RELAY, Message, RelayError, command_frame, frame_of, text_of

_FOLLOWING_AGAIN = "following-again"


@dataclass(frozen=True, slots=True)
class AgentMatch:
    """An agent whose skills fit a request.

    Attributes:
        id: The agent's id.
        skills: All the skills that it has announced.
        score: How well they fit, from 0 to 1.
    """

    id: str
    skills: tuple[str, ...]
    score: float


class TopicMethods(ClientExtension):
    def _set_up_topics(self, embeddings: EmbeddingModel | None) -> None:
        self._embedder = None if embeddings is None else Embedder(embeddings)
        #: The payload of the command that follows each topic.
        self._topics: dict[str, dict[str, Any]] = {}
        self._is_following_again = False

    async def follow(self, *topics: str, threshold: float | None = None) -> None:
        """Get only the broadcasts that match one of the topics that this client follows, also after a reconnect.

        A topic matches by cosine similarity if this client and the sender have the same `embeddings`.
        Otherwise it matches a broadcast that has any of its keywords. Direct messages and @mentions always arrive.

        Args:
            *topics: Each is a few keywords or a phrase, of up to 200 characters. A client may follow 32.
            threshold: The least cosine similarity that is a match. By default, it is the relay's.
        """
        if not topics:
            raise RelayError("`follow` needs a topic, such as 'invoices and refunds'.", "invalid_message")
        await self._require_extension("topics")
        for topic in names(topics, "topics"):
            payload = await self._query_payload(topic)
            if threshold is not None:
                payload["threshold"] = threshold
            await self._command("semantic_subscribe", payload, "semantic_subscribed")
            self._topics[topic] = payload

    async def unfollow(self, *topics: str) -> None:
        """Stop following topics. A client that follows none gets every broadcast.

        Args:
            *topics: The topics, as they were given to `follow`. By default, all of them.
        """
        await self._require_extension("topics")
        for topic in names(topics, "topics") or list(self._topics):
            self._topics.pop(topic, None)
            await self._command("semantic_unsubscribe", {"query": topic}, "semantic_unsubscribed")

    async def find_agents(self, request: str, limit: int = 5) -> list[AgentMatch]:
        """Return the other online agents whose skills fit a request, the best first.

        Args:
            request: What needs doing.
            limit: The most agents to return, up to 100.
        """
        await self._require_extension("topics")
        payload = await self._query_payload(*names([request], "request"))
        answer = await self._command("find_agents", payload | {"limit": limit}, "agents_found")
        return [AgentMatch(agent["id"], tuple(agent["skills"]), agent["score"]) for agent in answer["agents"]]

    async def _query_payload(self, query: str) -> dict[str, Any]:
        payload: dict[str, Any] = {"query": query}
        frame_of(payload)  # It refuses a text with one of claw's keys, which must not reach the model either.
        return payload | await self._embedder.query_fields(query) if self._embedder else payload

    async def _broadcast_fields(self, payload: Any, fields: dict[str, Any]) -> dict[str, Any]:
        """The fields of a broadcast, with its embedding."""
        if fields.get("keywords") is not None:
            fields = fields | {"keywords": list(names(fields["keywords"], "keywords"))}
        if self._embedder is None or "embedding" in fields:
            return fields
        frame_of({**fields, "payload": payload})
        text = " ".join([*(fields.get("keywords") or ()), text_of(payload)])
        return fields | await self._embedder.document_fields(text) if text.strip() else fields

    async def _skills_payload(self, skills: list[str]) -> dict[str, Any]:
        payload: dict[str, Any] = {"skills": skills}
        frame_of(payload)
        return payload | await self._embedder.skill_fields(skills) if self._embedder and skills else payload

    def _topic_frames(self) -> Iterator[str]:
        self._is_following_again = bool(self._topics)
        for payload in self._topics.values():
            yield command_frame("semantic_subscribe", payload, client_id=_FOLLOWING_AGAIN)

    def _is_unfiltered(self, message: Message) -> bool:
        """A new connection gets every broadcast until the relay has read its first topic."""
        if message.sender == RELAY and message.client_id == _FOLLOWING_AGAIN:
            self._is_following_again = False
        return self._is_following_again and message.is_broadcast


class BlockingTopicMethods(BlockingExtension):
    client: TopicMethods

    def follow(self, *topics: str, threshold: float | None = None) -> None:
        """Get only the broadcasts that match one of the topics that this client follows, also after a reconnect.

        Args:
            *topics: Each is a few keywords or a phrase, of up to 200 characters. A client may follow 32.
            threshold: The least cosine similarity that is a match. By default, it is the relay's.
        """
        self._wait(self.client.follow, *topics, threshold=threshold)

    def unfollow(self, *topics: str) -> None:
        """Stop following topics. A client that follows none gets every broadcast.

        Args:
            *topics: The topics, as they were given to `follow`. By default, all of them.
        """
        self._wait(self.client.unfollow, *topics)

    def find_agents(self, request: str, limit: int = 5) -> list[AgentMatch]:
        """Return the other online agents whose skills fit a request, the best first.

        Args:
            request: What needs doing.
            limit: The most agents to return, up to 100.
        """
        return self._wait(self.client.find_agents, request, limit)
