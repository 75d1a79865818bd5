"""One run's access to a session: its state, its events and its trace."""

import logging
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field, replace
from typing import Any

from claw_core.errors import StoreError
from claw_core.serialization import digest
from claw_core.supervision.state.batching import BatchingStore
from claw_core.supervision.state.events import SessionEvent
from claw_core.supervision.state.journal import Journal
from claw_core.supervision.state.session_state import SessionState
from claw_core.supervision.state.trace import Trace
from claw_core.tool import ToolCall

logger = logging.getLogger("claw")


@dataclass(slots=True)
class SessionLog:
    store: BatchingStore
    journal: Journal
    traces: Trace
    id: str
    user_id: str | None
    #: Parts two conversations that were given one id.
    branch: str = ""
    #: A stateless session knows no conversation. It keeps a trace, but no events.
    is_stateless: bool = False
    #: The turn that this run continues. None follows the session's latest message.
    tip: str | None = None
    #: Whether the run may have been restored from a checkpoint, and so may be making its calls a second time.
    is_resumed: bool = False
    #: The keys of the results that the run has noted since its history was last compared with the session.
    new_results: set[str] = field(default_factory=set)
    key: str = field(init=False)

    def __post_init__(self) -> None:
        self.key = digest(self.user_id, self.id, self.branch)

    def state(self, *, on_any_line: bool = False) -> AbstractContextManager[SessionState]:
        """The session as of now. `on_any_line` is for a reader to whom the tip makes no difference."""
        if self.is_stateless:
            return nullcontext(self.journal.empty_state)
        return self.journal.state(self.key, self.tip, on_any_line=on_any_line)

    def append(self, event: SessionEvent) -> None:
        if self.is_stateless:
            return
        # A run that has a tip has read the session, and another worker seldom adds to it while the run goes on.
        with nullcontext() if self.tip is None else self.journal.trusting_cache():
            self.journal.append(self.key, event)

    def trace(
        self, kind: str, fields: dict[str, Any], started_ns: int | None = None, user_id: str | None = None
    ) -> None:
        self.traces.add(self.key, self.id, user_id or self.user_id, kind, fields, started_ns)

    @contextmanager
    def noting(self) -> Iterator[None]:
        """For notes on what has already happened, which a failing store cannot refuse. They are sent together."""
        try:
            with self.store.batched():
                yield
        except StoreError as error:
            if not self.is_stateless:
                self.journal.note_gap(self.key)
            logger.error("%s", error)

    def is_stored(self) -> bool:
        """Send the events that are held back, and say whether the store has all of them."""
        if self.is_stateless:
            return True
        self.store.flush()
        return not self.journal.has_gap(self.key)

    @property
    def turn(self) -> str:
        """Names the message that is being answered. Empty if claw has seen none."""
        with self.state() as state:
            return state.turn

    @property
    def has_lost_turn(self) -> bool:
        """Whether the run has resumed in a turn whose calls and answers the store may no longer have."""
        if not self.is_resumed:
            return False
        with self.state() as state:
            return state.was_rebuilt and not state.saw_turn_begin

    def as_users(self, call: ToolCall) -> ToolCall:
        """The call as this session's user makes it."""
        return call if call.user_id or not self.user_id else replace(call, user_id=self.user_id)
