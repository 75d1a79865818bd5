"""The client for scripts that have no event loop."""

import asyncio
import threading
from collections.abc import Awaitable, Callable, Iterable
from typing import Any, Self, TypeVar, cast

from claw_core.relay.client import RelayClient
from claw_core.relay.message import EVERYONE, Message, RelayError

T = TypeVar("T")


class BlockingRelayClient:
    """`RelayClient` without `await`. A thread keeps the connection alive between calls."""

    def __init__(self, url: str | None = None, token: str | None = None, *, timeout: float = 60) -> None:
        self.client = RelayClient(url, token, timeout=timeout)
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
        return self.client.id

    def send(
        self,
        payload: Any,
        to: str | Iterable[str] = EVERYONE,
        type: str | None = None,
        ref: str | None = None,
        **fields: Any,
    ) -> str | None:
        return self._wait(self.client.send, payload, to, type, ref, **fields)

    def ask(self, payload: Any, to: str, **options: Any) -> Message:
        return self._wait(self.client.ask, payload, to, **options)

    def receive(self) -> Message:
        return self._wait(self.client.receive)

    def acknowledge(self, message: Message) -> None:
        async def on_its_loop() -> None:
            self.client.acknowledge(message)

        self._wait(on_its_loop)

    def subscribe(self, *agents: str) -> None:
        self._wait(self.client.subscribe, *agents)

    def unsubscribe(self, *agents: str) -> None:
        self._wait(self.client.unsubscribe, *agents)

    def announce(self, skills: Iterable[str]) -> None:
        self._wait(self.client.announce, skills)

    def who(self, skill: str | None = None) -> dict[str, list[str]]:
        return self._wait(self.client.who, skill)

    def history(self, limit: int = 50) -> list[Message]:
        return self._wait(self.client.history, limit)

    def ping(self) -> float:
        return self._wait(self.client.ping)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> Message:
        if (message := self._wait(anext, self.client, None)) is None:
            raise StopIteration
        return cast(Message, message)
