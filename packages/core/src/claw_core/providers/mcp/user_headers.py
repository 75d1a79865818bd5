"""Headers that tell a server which user a request is for."""

from collections.abc import Awaitable, Callable, Mapping

from claw_core.errors import ClawError
from claw_core.providers.mcp.address import checked_headers

#: Given a user's id, it gives that user's headers.
FindHeaders = Callable[[str], Mapping[str, str] | Awaitable[Mapping[str, str]]]

_USER_ID = "{user_id}"


def header_finder(server: str, given: Mapping[str, str] | FindHeaders) -> FindHeaders:
    """The application's function, or one that fills in its table."""
    if callable(given):
        return given
    table = checked_headers(server, given)
    if not any(_USER_ID in value for value in table.values()):
        raise ClawError(
            f"The user_headers of {server} must hold {_USER_ID}. Put those that all users share in headers."
        )

    def fill_in(user_id: str) -> dict[str, str]:
        # A header loses the spaces round it, so " ann" would become another user.
        if user_id != user_id.strip() or not (user_id.isascii() and user_id.isprintable()):
            raise ClawError(
                f"The user id {user_id[:80]!r} cannot be sent to {server} in a header, which takes plain ASCII "
                "with no spaces round it. Give user_headers a function that encodes it."
            )
        return {name: value.replace(_USER_ID, user_id) for name, value in table.items()}

    return fill_in
