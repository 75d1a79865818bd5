"""The conversations that a participant keeps in memory."""

from collections.abc import Callable, Sequence
from typing import Generic, TypeVar

from claw_core.lru import LruCache

M = TypeVar("M")

CONVERSATIONS_KEPT = 256
_TURNS_KEPT = 20


class Histories(Generic[M]):
    """The latest turns of the latest conversations, in a framework's own messages."""

    def __init__(self, starts_turn: Callable[[M], bool]) -> None:
        self._starts_turn = starts_turn
        self._messages: LruCache[str, list[M]] = LruCache(CONVERSATIONS_KEPT)

    def of(self, conversation: str) -> list[M]:
        return list(self._messages.get(conversation, ()))

    def keep(self, conversation: str, messages: Sequence[M]) -> None:
        # Whole turns, since model vendors refuse a result without its call.
        starts = [at for at, message in enumerate(messages) if self._starts_turn(message)][-_TURNS_KEPT:]
        self._messages[conversation] = list(messages[min(starts, default=0) :])
