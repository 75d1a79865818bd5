"""What an error of the SDK or of a transport says about the fate of a request."""

from dataclasses import replace

from mcp import types
from mcp.shared.exceptions import ConnectionClosedError, MCPError, SessionNotFoundError

from claw_core.errors import ClawError
from claw_core.providers.http import MAX_REPLY_BYTES
from claw_core.providers.mcp.over_http import BadStatus, NotDelivered, SessionForgotten, TooLarge
from claw_core.providers.problem import Fate, Problem, from_status, quote

#: The code of a problem for which a new session is the cure.
SESSION_ENDED = "session ended"

_REFUSALS = (types.INVALID_PARAMS, types.METHOD_NOT_FOUND, types.URL_ELICITATION_REQUIRED)


def session_ended(server: str) -> Problem:
    return Problem(f"{server} has ended the session.", Fate.NOT_RUN, transient=True, code=SESSION_ENDED)


def problem_of(server: str, error: BaseException, timeout: float) -> Problem:
    """It keeps words only: the HTTP client's errors carry the request, and so the token."""
    while isinstance(error, BaseExceptionGroup):
        error = error.exceptions[0]
    if isinstance(error, MCPError) and isinstance(error.error.data, Exception):  # From the SSE transport.
        error = error.error.data
    if isinstance(error.__cause__, NotDelivered | TooLarge | BadStatus):
        error = error.__cause__

    def no_answer(cause: str, fate: Fate, transient: bool = False, status: int | None = None) -> Problem:
        return Problem(f"No answer from {server}: {quote(cause)}.", fate, transient, status=status)

    match error:
        case SessionNotFoundError() | SessionForgotten():
            return session_ended(server)
        case NotDelivered(status=status):
            problem = no_answer(str(error), Fate.NOT_RUN, status in (None, 429), status)
            return replace(problem, challenge=error.challenge)
        case BadStatus():
            problem = from_status(
                f"{server} answered with {str(error).strip()}.", error.status, error.headers
            )
            return replace(problem, status=None)  # Callers take a status for a refusal of the credentials.
        case TooLarge():
            return no_answer(f"its answer is over the limit of {MAX_REPLY_BYTES >> 20} MiB", Fate.UNKNOWN)
        case TimeoutError():
            return no_answer(f"it timed out after {timeout:g} s", Fate.UNKNOWN, True)
        case ConnectionClosedError():
            return no_answer("the connection closed", Fate.UNKNOWN, True)
        case MCPError():
            # A tool may raise even "invalid params" half way, so no code shows that nothing ran.
            fate = Fate.FAILED if error.code in _REFUSALS else Fate.UNKNOWN
            return Problem(f"{server} answered with error {error.code}. {quote(error.message)}", fate)
        case OSError():
            return no_answer(f"{error.strerror} ({error.filename})", Fate.UNKNOWN)
        case ClawError():
            return no_answer(str(error), Fate.UNKNOWN)
    return no_answer(f"the exchange broke ({type(error).__name__})", Fate.UNKNOWN)
