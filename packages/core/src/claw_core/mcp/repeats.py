"""Asking before a call that a host may be sending again.

MCP gives a call no lasting id, and a host may start a new server in the middle of a conversation. So a call is
known by its user, tool and arguments, and what became of it is kept in the store, outside any session.
"""

import logging
from collections.abc import Awaitable
from contextvars import ContextVar
from dataclasses import dataclass

from claw_core.errors import ClawError, StoreError
from claw_core.outcome import Done, Held, Outcome, Unconfirmed
from claw_core.serialization import digest
from claw_core.store import DAY, Store, note_holding
from claw_core.supervision.policy.hooks import CallCheck, Hook, ask_because, log_of
from claw_core.threads import in_thread
from claw_core.tool import Tier, identifying_arguments

logger = logging.getLogger("claw")

_HELD = "mcp-held"
_WRITES = "mcp-writes"
# Hosts give up on a call after a minute or so, and try again at once.
_RETRY_SECONDS = 300.0
_OPEN_SECONDS = 365 * DAY


@dataclass(frozen=True, slots=True)
class _Reviewed:
    store: Store
    is_write: bool
    was_held: bool
    #: What became of the same write before: "done", "in doubt", or None if there was none.
    earlier_write: str | None


#: By key, the calls that the present request has brought to review. A person's edit makes a second one.
_reviewed: ContextVar[dict[str, _Reviewed]] = ContextVar("claw_mcp_reviewed")


class RepeatsHook(Hook):
    """Asks before a call that was held before, and before a write that was done or started before."""

    name, order = "repeats", 55

    def before_call(self, check: CallCheck) -> None:
        call, reviewed = check.call, _reviewed.get()
        key = digest(call.user_id, call.origin, call.provider_name, identifying_arguments(call))
        if key not in reviewed:
            store = log_of(check.session).store
            for group in (_HELD, _WRITES):
                note_holding(store, call.user_id, group, key, _OPEN_SECONDS + DAY)
            reviewed[key] = _begin(store, key, is_write=check.tier > Tier.READ_ONLY)
        if reviewed[key].earlier_write == "done":
            ask_because(
                check,
                "repeat",
                "The same write was carried out a moment ago, and the host may only be trying it again.",
            )
        elif reviewed[key].earlier_write:
            ask_because(
                check, "repeat", "The same write was started before, and may already have been carried out."
            )
        if reviewed[key].was_held:
            ask_because(check, "repeat", "The same call was held or rejected before.")


def _begin(store: Store, key: str, *, is_write: bool) -> _Reviewed:
    was_held, earlier_write = bool(store.get(_HELD, key)), None
    # A write is in doubt until it ends. That covers a retry that overtakes it, a cancellation and a kill.
    if is_write and not store.add(_WRITES, key, "in doubt", _OPEN_SECONDS):
        earlier_write = store.get(_WRITES, key) or "in doubt"
    return _Reviewed(store, is_write, was_held, earlier_write)


async def track_repeats(call: Awaitable[Outcome]) -> Outcome:
    """Make a call under a supervisor that has `RepeatsHook`, and keep what became of it."""
    reviewed: dict[str, _Reviewed] = {}
    token = _reviewed.set(reviewed)
    try:
        outcome = await call
    except ClawError:  # A fault in the set-up, which is found before anything is sent.
        await in_thread(_end, reviewed, None)
        raise
    finally:
        _reviewed.reset(token)
    await in_thread(_end, reviewed, outcome)
    return outcome


def _end(reviewed: dict[str, _Reviewed], outcome: Outcome | None) -> None:
    try:
        for key, call in reviewed.items():
            if isinstance(outcome, Held):
                call.store.put(_HELD, key, True, _OPEN_SECONDS)
            elif isinstance(outcome, Done) and call.was_held:  # So a person has approved it.
                call.store.delete(_HELD, key)
            if call.is_write:
                _end_write(key, call, outcome)
    except StoreError as error:  # The host must still hear how its call ended.
        logger.error("%s", error)


def _end_write(key: str, call: _Reviewed, outcome: Outcome | None) -> None:
    if isinstance(outcome, Done):
        call.store.put(_WRITES, key, "done", _RETRY_SECONDS)
    elif isinstance(outcome, Unconfirmed):
        call.store.put(_WRITES, key, "in doubt", _OPEN_SECONDS)
    elif call.earlier_write is None:  # It was not carried out, and the mark is its own.
        call.store.delete(_WRITES, key)
