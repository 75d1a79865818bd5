"""What the store holds of a turn. A message comes again after a crash, and must not repeat a write."""

import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple
from uuid import uuid4

from claw_core.errors import StoreError
from claw_core.redaction import redact_whole
from claw_core.store import KEPT_FOR, Store, note_holding

_SPACE = "relay-turns"


class Reply(NamedTuple):
    """What a turn sends back: a message of the type "answer" or "error"."""

    type: str
    text: str
    #: For an error: asking again repeats no write.
    is_untouched: bool = False


_CUT_OFF = Reply(
    "error", "The agent was stopped, and may have done part of this. Check before you ask again."
)
_FAILED = Reply("error", "The agent failed, or ran out of time.", is_untouched=True)
_TOO_OLD = Reply(
    "error", "The message is too old for the agent to know if it has done this. Check before you ask again."
)


class TurnRecord:
    """The stored state of the turn for one message, which makes answering it idempotent."""

    def __init__(
        self, store: Store, key: str, sent_at: float, user_id: str | None = None, session_id: str = ""
    ) -> None:
        self._user_id = user_id
        self._session_id = session_id
        self._store = store
        self._key = key
        self._sent_at = sent_at
        self._has_failed = self._may_write = False
        self._lock = threading.Lock()  # An agent's calls may run in several threads.

    def reply(self) -> Reply | None:
        """Give the stored reply, or None while the message has led to no write and no reply."""
        note_holding(self._store, self._user_id, _SPACE, self._key, 2 * KEPT_FOR, session_id=self._session_id)
        if saved := self._store.get(_SPACE, self._key):
            return Reply(*saved)
        # A mailbox keeps a message for longer than the store keeps its record.
        return _TOO_OLD if time.time() - self._sent_at > KEPT_FOR else None

    def start(self) -> str:
        """Give a random id, which is the same each time that the turn starts with this store."""
        self._store.add("relay-starts", self._key, uuid4().hex, KEPT_FOR)
        return str(self._store.get("relay-starts", self._key))

    def note_lost(self) -> None:
        """The turn was started with a store that is gone, so it may have written."""
        self._store.add(_SPACE, self._key, list(_CUT_OFF), KEPT_FOR, synced=True)

    def failure(self) -> Reply:
        return self.reply() or _FAILED

    def keep(self, reply: Reply) -> Reply:
        """Store a reply, and give the one to send. That differs if another process took the message over."""
        if self._may_write:
            self._store.put(_SPACE, self._key, list(reply), KEPT_FOR)
        elif not self._store.add(_SPACE, self._key, list(reply), KEPT_FOR):
            return self.reply() or reply
        return reply

    def sent(self, reply: Reply) -> None:
        """From now on the record only keeps the turn from running again, and needs no secret for that."""
        if (clean := redact_whole(reply.text)) != reply.text:
            self._store.swap(_SPACE, self._key, list(reply), list(reply._replace(text=clean)), KEPT_FOR)

    def before_write(self) -> None:
        """A new process gets the message while the old one may still be at it. The first to write goes on."""
        with self._lock:
            if not self._may_write:
                self._may_write = self._store.add(_SPACE, self._key, list(_CUT_OFF), KEPT_FOR, synced=True)
        if self._has_failed or not self._may_write:
            raise StoreError("The turn is over, or has passed to another process.")

    @contextmanager
    def running(self) -> Iterator[None]:
        """A thread goes on after its turn was cancelled or ran out of time, and may then write nothing."""
        try:
            yield
        except BaseException:
            self._has_failed = True
            raise
