"""claw's log and Python's warnings, as lines on stderr."""

import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from claw_core.cli.output import complain


class _Handler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        if not record.getMessage().startswith("Held "):  # A command says that in its own words.
            complain(record.getMessage())


def _warn(message: Warning | str, *details: Any, **more: Any) -> None:
    complain(f"warning: {message}")


@contextmanager
def notices_shown() -> Iterator[None]:
    logger, handler = logging.getLogger("claw"), _Handler(logging.WARNING)
    logger.addHandler(handler)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = _warn
            yield
    finally:
        logger.removeHandler(handler)
