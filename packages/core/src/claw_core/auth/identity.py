"""The user on whose behalf calls are made."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from uuid import UUID

from claw_core.errors import ClawError

_acting_as: ContextVar[str | None] = ContextVar("claw_acting_as", default=None)


@contextmanager
def acting_as(user_id: str) -> Iterator[None]:
    """Set the user for the calls inside the block, and in tasks started from it.

    Args:
        user_id: The user's id. A call that also names another user raises `ClawError`.
    """
    token = _acting_as.set(checked_user(user_id))
    try:
        yield
    finally:
        _acting_as.reset(token)


def checked_user(user_id: object) -> str:
    if isinstance(user_id, bool) or not isinstance(user_id, str | int | UUID) or not str(user_id).strip():
        raise ClawError(f"user_id must be the user's id as text, not {user_id!r}.")
    return str(user_id)


def agreed_user(*named: object) -> str | None:
    """The one user that these values and `acting_as` name, if any does."""
    users = {checked_user(user) for user in (*named, _acting_as.get()) if user is not None}
    if len(users) > 1:
        raise ClawError(
            f"This call names more than one user_id ({', '.join(map(repr, sorted(users)))}). "
            "A Toolbox made with user_id= serves that user alone, and a run and acting_as() must agree."
        )
    return users.pop() if users else None


def required_user(*named: object) -> str:
    if user := agreed_user(*named):
        return user
    raise ClawError(
        "No user_id is set, so nothing was sent. Name the user with Toolbox(user_id=...), with acting_as(...), "
        "in Pydantic AI with run(user_id=...), "
        'or in LangChain with config={"configurable": {"user_id": ...}} or a context that has a user_id. '
        "On LangGraph Server, the user is the one whom its authentication signs in."
    )
