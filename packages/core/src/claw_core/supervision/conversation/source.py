"""Who a run's message is from. The application says so; the text never does."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from claw_core.errors import ClawError

_SOURCES = ("user", "agent", "cron", "system")

_source: ContextVar[str | None] = ContextVar("claw_source", default=None)


@contextmanager
def message_source(source: str) -> Iterator[None]:
    """Say where the messages of the runs started in the block come from: user, agent, cron or system."""
    token = _source.set(checked_source(source))
    try:
        yield
    finally:
        _source.reset(token)


def checked_source(source: object) -> str:
    if (name := str(source).strip().lower()) not in _SOURCES:
        raise ClawError(f"A message's source must be one of {', '.join(_SOURCES)}, not {source!r}.")
    return name


def current_source() -> str | None:
    return _source.get()
