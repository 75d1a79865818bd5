"""Who is looking at the console."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from starlette.requests import Request

from claw_core.auth.identity import checked_user
from claw_core.errors import ClawError


@dataclass(frozen=True, slots=True)
class Viewer:
    """A person whom the application has signed in.

    Args:
        user_id: The id under which their agent's calls are made. Their answers are recorded under it too.
        is_admin: Whether they see and answer every user's calls, and not only their own.
        name: What the console calls them. The default is their id.
    """

    user_id: str
    is_admin: bool = False
    name: str = ""

    def __post_init__(self) -> None:
        # To the supervisor, a user id of None means every user.
        object.__setattr__(self, "user_id", checked_user(self.user_id))
        if not isinstance(self.is_admin, bool):
            raise ClawError(f"is_admin must be True or False, not {self.is_admin!r}.")


#: The application's function. It gives None if nobody is signed in.
FindViewer = Callable[[Request], Viewer | Awaitable[Viewer | None] | None]
