"""Knowing that a session's work was refused because the store failed. The store itself cannot record that."""

from collections.abc import Iterator
from contextlib import contextmanager
from threading import Event

from claw_core.supervision.state.log import SessionLog

_watched: dict[str, Event] = {}


@contextmanager
def watching_for_outage(log: SessionLog) -> Iterator[Event]:
    """The flag is set once this process has refused one of the session's calls or messages for want of the store."""
    _watched[log.id] = Event()
    try:
        yield _watched[log.id]
    finally:
        del _watched[log.id]


def note_outage(log: SessionLog) -> None:
    if flag := _watched.get(log.id):
        flag.set()
