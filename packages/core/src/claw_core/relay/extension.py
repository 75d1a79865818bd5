"""The bases of the classes that give the two clients the methods of one protocol extension."""

from abc import ABC, abstractmethod
from collections.abc import Awaitable, Callable
from typing import Any, TypeVar

T = TypeVar("T")


class ClientExtension(ABC):
    """What such methods need from `RelayClient`."""

    @abstractmethod
    async def _require_extension(self, extension: str) -> None: ...

    @abstractmethod
    async def _command(
        self, type: str, payload: object, expects: str, seconds: float | None = None
    ) -> Any: ...


class BlockingExtension(ABC):
    """What such methods need from `BlockingRelayClient`."""

    @abstractmethod
    def _wait(self, start: Callable[..., Awaitable[T]], /, *arguments: Any, **options: Any) -> T: ...
