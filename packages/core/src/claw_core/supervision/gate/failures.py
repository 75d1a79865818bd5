"""Telling an own tool's error that proves that nothing ran from one that leaves the question open.

Errors are known by their classes' names, so that no HTTP client has to be imported.
"""

import re
from collections.abc import Iterator

from claw_core.text import word_set

#: No connection was made, so no request was sent. These are the standard library's, httpx's, urllib3's and aiohttp's.
_NEVER_CONNECTED = word_set(
    """ConnectionRefusedError gaierror SSLCertVerificationError ConnectError ConnectTimeout PoolTimeout
    NewConnectionError ConnectTimeoutError ClientConnectorError ConnectionTimeoutError"""
)
#: The request may have arrived, whatever went wrong in a later try.
_CUT_OFF = word_set(
    """ReadTimeout ReadTimeoutError ReadError WriteTimeout WriteError RemoteProtocolError ConnectionResetError
    ConnectionAbortedError BrokenPipeError ServerDisconnectedError SocketTimeoutError TimeoutError"""
)
_REPORTS_CUT_OFF = re.compile(
    r"(?i)timed?[ _-]?out|deadline exceeded|connection (?:was )?(?:reset|closed|aborted|lost)|disconnected"
    r"|\b50[0234]\b|bad gateway|internal server error|did not (?:answer|respond)|no response"
    r"|protocol ?error|closed (?:the )?connection|read ?error|broken ?pipe"
)
_LONGEST_CHAIN = 20


def proves_nothing_ran(error: BaseException) -> bool:
    """Whether the request never left, or the service answered that it refused it."""
    for link in _causes(error):
        names = {kind.__name__ for kind in type(link).__mro__}
        if names & _NEVER_CONNECTED or _is_refusal(link):
            # A second try may be refused after the first was cut off.
            return not any(_was_cut_off(earlier) for earlier in _before(link))
        if names & _CUT_OFF:
            return False
    return False


def reports_cut_off(message: str) -> bool:
    """Whether a failure that a tool returned, in place of raising it, leaves the question open."""
    return _REPORTS_CUT_OFF.search(message[:1_000]) is not None


def _causes(error: BaseException) -> Iterator[BaseException]:
    """The error, and each that it wraps. One that was merely handled first may be another request's."""
    link: BaseException | None = error
    for _ in range(_LONGEST_CHAIN):
        if link is None:
            return
        yield link
        # requests and urllib3 wrap an error without naming it as the cause.
        is_wrapper = isinstance(link, OSError) or type(link).__name__ == "MaxRetryError"
        link = link.__cause__ or (link.__context__ if is_wrapper else None)


def _before(error: BaseException) -> Iterator[BaseException]:
    """Every error that led to this one, wrapped or not."""
    link: BaseException | None = error
    for _ in range(_LONGEST_CHAIN):
        if link is None or (link := link.__cause__ or link.__context__) is None:
            return
        yield link


def _was_cut_off(error: BaseException) -> bool:
    # A bare TimeoutError is also what a timeout in connecting wraps.
    return any(kind.__name__ in _CUT_OFF - {"TimeoutError"} for kind in type(error).__mro__)


def _is_refusal(error: BaseException) -> bool:
    response = getattr(error, "response", None)
    status = getattr(error if response is None else response, "status_code", getattr(error, "status", None))
    return isinstance(status, int) and 400 <= status < 500 and status != 408
