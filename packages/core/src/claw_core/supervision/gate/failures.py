"""Telling an own tool's error that proves that nothing ran from one that leaves the question open.

Errors are known by their classes' names, so that no HTTP client has to be imported.
"""

import re
from collections.abc import Callable, Iterator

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
    for link in _chain(error, _wrapped_by):
        names = _class_names(link)
        if names & _NEVER_CONNECTED or _is_refusal(link):
            # A second try may be refused after the first was cut off.
            return not any(map(_was_cut_off, _chain(_led_to(link), _led_to)))
        if names & _CUT_OFF:
            return False
    return False


def reports_cut_off(message: str) -> bool:
    """Whether a failure that a tool returned, in place of raising it, leaves the question open."""
    return _REPORTS_CUT_OFF.search(message[:1_000]) is not None


def _chain(
    link: BaseException | None, earlier: Callable[[BaseException], BaseException | None]
) -> Iterator[BaseException]:
    for _ in range(_LONGEST_CHAIN):
        if link is None:
            return
        yield link
        link = earlier(link)


def _led_to(error: BaseException) -> BaseException | None:
    return error.__cause__ or error.__context__


def _wrapped_by(error: BaseException) -> BaseException | None:
    """An error that was merely handled first may be another request's."""
    # requests and urllib3 wrap an error without naming it as the cause.
    is_wrapper = isinstance(error, OSError) or type(error).__name__ == "MaxRetryError"
    return _led_to(error) if is_wrapper else error.__cause__


def _class_names(error: BaseException) -> set[str]:
    return {kind.__name__ for kind in type(error).__mro__}


def _was_cut_off(error: BaseException) -> bool:
    # A bare TimeoutError is also what a timeout in connecting wraps.
    return bool((_class_names(error) - {"TimeoutError"}) & _CUT_OFF)


def _is_refusal(error: BaseException) -> bool:
    response = getattr(error, "response", None)
    status = getattr(error if response is None else response, "status_code", getattr(error, "status", None))
    return isinstance(status, int) and 400 <= status < 500 and status != 408
