"""What the store holds of a turn. A message comes again after a crash, and must not repeat a write."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from claw_core.errors import StoreError
from claw_core.store import KEPT_FOR, Store

_SPACE = "relay-turns"


class Reply(NamedTuple):
    type: str
    text: str
    #: For an error: asking again repeats no write.
    is_untouched: bool = False


_CUT_OFF = Reply(
    "error", "The agent was stopped, and may have done part of this. Check before you ask again."
)
_FAILED = Reply("error", "The agent failed, or ran out of time.", is_untouched=True)


class TurnRecord:
    def __init__(self, store: Store, key: str) -> None:
        self._store, self._key = store, key
        self._has_failed = False

    def reply(self) -> Reply | None:
        """None while the message has led to no write and no reply."""
        saved = self._store.get(_SPACE, self._key)
        return Reply(*saved) if saved else None

    def failure(self) -> Reply:
        return self.reply() or _FAILED

    def keep(self, reply: Reply) -> None:
        self._store.put(_SPACE, self._key, list(reply), KEPT_FOR)

    def before_write(self) -> None:
        self._store.add(_SPACE, self._key, list(_CUT_OFF), KEPT_FOR, synced=True)
        if self._has_failed:
            raise StoreError("The turn is over.")

    @contextmanager
    def running(self) -> Iterator[None]:
        """A thread goes on after its turn was cancelled or ran out of time, and may then write nothing."""
        try:
            yield
        except BaseException:
            self._has_failed = True
            raise
