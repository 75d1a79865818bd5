"""What went wrong with a request, whether it took effect, and whether to try again."""

import math
import random
import re
from collections.abc import Callable
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from enum import Enum, auto
from time import time
from typing import TypeVar

import httpx

from claw_core.attachment import Attachment
from claw_core.errors import ClawError
from claw_core.outcome import ConsentLink
from claw_core.redaction import redact
from claw_core.sans_io import Operation, Sleep

T = TypeVar("T")

_FIRST_WAIT = 0.5
_LONGEST_BACKOFF = 8.0
_LONGEST_WAIT = 60.0
_LONGEST_QUOTE = 2_000
_BROKE_DOWN = re.compile(
    r"(?i:timed? ?out|connection (?:reset|aborted|error|closed)|disconnected|internal (?:server )?error"
    r"|bad gateway|service unavailable|unexpected error|traceback|object has no attribute)"
    r"|\b(?:Key|Type|Index|Attribute|Runtime|JSONDecode)Error\b|Exception\b"
)


class Fate(Enum):
    NOT_RUN = auto()  # The tool certainly never started.
    FAILED = auto()  # The tool started, and says that it failed.
    UNKNOWN = auto()


@dataclass(frozen=True, slots=True)
class Problem:
    message: str
    fate: Fate
    transient: bool = False
    retry_after: float | None = None
    lacks_consent: bool = False
    status: int | None = None
    #: The vendor's name for the error, if it gave one.
    code: str = ""
    #: The WWW-Authenticate header of a refusal.
    challenge: str = ""
    #: Whether the vendor does not know the tool, or the version of it that was asked for.
    lacks_tool: bool = False
    #: The links that a tool wants its user to open before it runs. Nobody tells claw when they have been used.
    links: tuple[ConsentLink, ...] = ()
    #: The images, sounds and files that came with a tool's error.
    attachments: tuple[Attachment, ...] = ()


class VendorError(ClawError):
    """A request outside a call, such as a listing, failed."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem.message)
        self.problem = problem


def quote(text: object) -> str:
    """A vendor's own words, fit to pass on."""
    return redact(str(text or "")[: 2 * _LONGEST_QUOTE]).strip()[:_LONGEST_QUOTE]


def reads_as_breakdown(message: str) -> bool:
    """Where a tool's error has no status, only its words tell a crash or a lost request from a refusal."""
    return bool(_BROKE_DOWN.search(message))


def from_status(message: str, status: int, headers: httpx.Headers) -> Problem:
    """What an HTTP status says by itself."""
    if status == 409:
        fate = Fate.FAILED
    elif 400 <= status < 500 and status not in (408, 499):
        fate = Fate.NOT_RUN
    else:
        fate = Fate.UNKNOWN
    transient = (status in (408, 409, 429) or status >= 500) and headers.get("x-should-retry") != "false"
    return Problem(message, fate, transient, _retry_after(headers), status=status)


def from_upstream(message: str, status: object, retry_after: float | None = None) -> Problem:
    """What the status of the service behind a tool says.

    A tool may make several requests, so even a 429 does not show that nothing was written.
    """
    if isinstance(status, int) and (status in (408, 429) or status >= 500):
        return Problem(message, Fate.UNKNOWN, transient=True, retry_after=retry_after)
    return Problem(message, Fate.FAILED, lacks_consent=status == 401)


def _retry_after(headers: httpx.Headers) -> float | None:
    try:
        if "retry-after-ms" in headers:
            seconds = float(headers["retry-after-ms"]) / 1000
        elif "GMT" in headers["retry-after"]:
            seconds = parsedate_to_datetime(headers["retry-after"]).timestamp() - time()
        else:
            seconds = float(headers["retry-after"])
    except (KeyError, ValueError):
        return None
    return None if math.isnan(seconds) else max(seconds, 0.0)


def retry_delay(problem: Problem, retries_so_far: int) -> float | None:
    """The seconds to wait before the next attempt. None if the vendor asks for too long a wait."""
    if problem.retry_after is not None:
        return problem.retry_after if problem.retry_after <= _LONGEST_WAIT else None
    return min(_FIRST_WAIT * 2.0**retries_so_far, _LONGEST_BACKOFF) * random.uniform(0.75, 1)


def with_retries(
    attempt: Callable[[], Operation[T | Problem]], retries: int, *, repeatable: bool
) -> Operation[T | Problem]:
    """Try again after a transient problem. What is not repeatable is tried again only if it never ran."""
    result = yield from attempt()
    for number in range(retries):
        if not (
            isinstance(result, Problem) and result.transient and (repeatable or result.fate is Fate.NOT_RUN)
        ):
            break
        delay = retry_delay(result, number)
        if delay is None:
            break
        yield Sleep(delay)
        result = yield from attempt()
    return result
