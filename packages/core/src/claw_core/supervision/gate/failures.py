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
    ConnectionAbortedError BrokenPipeError ServerDisconnectedError SocketTimeoutError"""
)
_REPORTS_CUT_OFF = re.compile(
    r"(?i)timed?[ _-]?out|deadline exceeded|connection (?:was )?(?:reset|closed|aborted|lost)|disconnected"
    r"|\b50[0234]\b|bad gateway|internal server error"
)
_LONGEST_CHAIN = 20


def proves_nothing_ran(error: BaseException) -> bool:
    """Whether the request never left, or the service answered that it refused it."""
    chain = list(_causes(error))
    names = {kind.__name__ for link in chain for kind in type(link).__mro__}
    if names & _CUT_OFF:
        return False
    return bool(names & _NEVER_CONNECTED) or _is_refusal(chain[-1])


def reports_cut_off(message: str) -> bool:
    """Whether a failure that a tool returned, in place of raising it, leaves the question open."""
    return _REPORTS_CUT_OFF.search(message[:1_000]) is not None


def _causes(error: BaseException) -> Iterator[BaseException]:
    """The error, and each that led to it."""
    link: BaseException | None = error
    for _ in range(_LONGEST_CHAIN):
        if link is None:
            return
        yield link
        link = link.__cause__ or link.__context__


def _is_refusal(error: BaseException) -> bool:
    response = getattr(error, "response", None)
    status = getattr(error if response is None else response, "status_code", getattr(error, "status", None))
    return isinstance(status, int) and 400 <= status < 500 and status != 408
