"""The client for scripts that have no event loop."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, Self, TypeVar, cast

from claw_core.relay.client import RelayClient
from claw_core.relay.embeddings import EmbeddingModel
from claw_core.relay.federation import BlockingFederationMethods
from claw_core.relay.message import EVERYONE, Message, RelayError
from claw_core.relay.topics import BlockingTopicMethods
from claw_core.relay.voting import BlockingVotingMethods

T = TypeVar("T")


class BlockingRelayClient(BlockingTopicMethods, BlockingVotingMethods, BlockingFederationMethods):
    """A `RelayClient` for code that has no event loop.

    Use it in `with`, and read its messages with `for`. A thread keeps the connection alive between calls.

    Args:
        url: The relay's address. By default, it comes from ARC_RELAY or the configuration.
        token: The agent's token. By default, it comes from ARC_TOKEN or the saved credentials.
        timeout: The most seconds to wait for the relay to answer a request.
        embeddings: What makes the vectors for routing by topic, as in `RelayClient`.
    """

    def __init__(
        self,
        url: str | None = None,
        token: str | None = None,
        *,
        timeout: float = 60,
        embeddings: EmbeddingModel | None = None,
    ) -> None:
        self.client: RelayClient = RelayClient(url, token, timeout=timeout, embeddings=embeddings)
        self._loop: asyncio.AbstractEventLoop | None = None

    def __enter__(self) -> Self:
        self._loop = asyncio.new_event_loop()
        self._thread = threading.Thread(target=self._loop.run_forever, name="claw-relay", daemon=True)
        self._thread.start()
        try:
            self._wait(self.client.connect)
        except BaseException:
            self._stop()
            raise
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        try:
            self._wait(self.client.__aexit__, kind, error, traceback)
        finally:
            self._stop()

    def _stop(self) -> None:
        if loop := self._loop:
            self._loop = None
            loop.call_soon_threadsafe(loop.stop)
            self._thread.join()
            loop.close()

    def _wait(self, start: Callable[..., Awaitable[T]], /, *arguments: Any, **options: Any) -> T:
        async def work() -> T:
            return await start(*arguments, **options)

        if self._loop is None:
            raise RelayError("The client is not connected. Use it in a `with` block.")
        future = asyncio.run_coroutine_threadsafe(work(), self._loop)
        try:
            return future.result()
        finally:
            future.cancel()  # After Ctrl+C.

    @property
    def id(self) -> str:
        """This agent's id, as the relay knows it."""
        return self.client.id

    def send(
        self,
        payload: Any,
        to: str | Iterable[str] = EVERYONE,
        type: str | None = None,
        ref: str | None = None,
        **fields: Any,
    ) -> str | None:
        """Send a message, and return its id once the relay has acknowledged it.

        A plain ARC relay acknowledges nothing, so there the result is None.

        Args:
            payload: The content, which is any JSON value.
            to: An agent's id, several ids, or "*" for everyone.
            type: The kind of message, such as "question" or "data".
            ref: The id of the message that this one answers.
            **fields: Further fields of the message, and `key` as in `RelayClient.send`.
        """
        return self._wait(self.client.send, payload, to, type, ref, **fields)

    def ask(self, payload: Any, to: str, **options: Any) -> Message:
        """Send a message to one agent, and return that agent's first message that refers to it.

        Args:
            payload: The content, which is any JSON value.
            to: The id of the agent to ask.
            **options: Further arguments for `RelayClient.ask`, such as `timeout`.
        """
        return self._wait(self.client.ask, payload, to, **options)

    def receive(self) -> Message:
        """Wait for the next message. It stays in the mailbox until you pass it to `acknowledge`."""
        return self._wait(self.client.receive)

    def acknowledge(self, message: Message) -> None:
        """Tell the relay that a message has been handled, so that it leaves the mailbox.

        Args:
            message: A message that `receive` returned.
        """

        async def on_its_loop() -> None:
            self.client.acknowledge(message)

        self._wait(on_its_loop)

    def subscribe(self, *agents: str) -> None:
        """Subscribe to agents, also after a reconnect. This never shows their direct messages to others.

        Args:
            *agents: The agents' ids.
        """
        self._wait(self.client.subscribe, *agents)

    def unsubscribe(self, *agents: str) -> None:
        """End subscriptions to agents.

        Args:
            *agents: The agents' ids.
        """
        self._wait(self.client.unsubscribe, *agents)

    def announce(self, skills: Iterable[str]) -> None:
        """Say what this agent can do. On a plain relay, this sends a `discovery` broadcast.

        Args:
            skills: The names of the skills. They replace any that were announced before.
        """
        self._wait(self.client.announce, skills)

    def who(self, skill: str | None = None) -> dict[str, list[str]]:
        """Return the ids of the agents that are online, each with its skills.

        Args:
            skill: Keep only the agents with a skill that contains this text, in any letter case.
        """
        return self._wait(self.client.who, skill)

    def history(self, limit: int = 50) -> list[Message]:
        """Return this agent's latest direct messages, sent and received, oldest first.

        Args:
            limit: The most messages to return.
        """
        return self._wait(self.client.history, limit)

    def ping(self) -> float:
        """Return the seconds that one round trip to the relay takes."""
        return self._wait(self.client.ping)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Message:
        if (message := self._wait(anext, self.client, None)) is None:
            raise StopIteration
        return cast(Message, message)
