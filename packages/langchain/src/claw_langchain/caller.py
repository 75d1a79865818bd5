"""Whom a run is for. On LangGraph Server a client writes its config and context, so there the server decides."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from langchain_core.runnables import RunnableConfig

from claw_core import ClawError
from claw_langchain import _compat


class BadRequest(ClawError, ValueError):
    """The caller's mistake. It is a ValueError because LangGraph Server hides other errors' text from a client."""


@dataclass(frozen=True, slots=True)
class Caller:
    """Who started a run."""

    #: As the run gives it. The core checks it, and compares it with `acting_as` and the toolbox.
    user_id: Any
    source: Any = None
    #: Whether it is a client of LangGraph Server, and not the application's own code.
    is_client: bool = False
    is_signed_in: bool = False

    @classmethod
    def of(cls, config: RunnableConfig) -> "Caller":
        """Raises if the run names two users, or if a client has set what only the application may."""
        settings = config.get("configurable") or {}
        named = _users_named_in(settings)
        server = _compat.server_run(settings)
        if server is None:
            return cls(_only_user(named), settings.get("claw_source"))
        _check_request(settings, server)
        if server.user_id is None:
            # With no authentication, whoever reaches the server is trusted to name the user.
            return cls(_only_user(named), is_client=True)
        for place, user_id in named.items():
            if str(user_id) != server.user_id:
                raise BadRequest(
                    f"The request's {place} is not the user who is signed in, so the run was refused. Leave it out."
                )
        return cls(server.user_id or None, is_client=True, is_signed_in=True)


def _users_named_in(settings: Mapping[str, Any]) -> dict[str, Any]:
    context = _compat.context_of(settings)
    in_context = context.get("user_id") if isinstance(context, Mapping) else getattr(context, "user_id", None)
    named = {
        'configurable["langgraph_auth_user_id"]': settings.get("langgraph_auth_user_id"),
        'configurable["user_id"]': settings.get("user_id"),
        "context.user_id": in_context,
    }
    # A server with no authentication gives an empty id, and so may a context's default.
    return {place: user_id for place, user_id in named.items() if user_id not in (None, "")}


def _only_user(named: Mapping[str, Any]) -> Any:
    if len({str(user_id) for user_id in named.values()}) > 1:
        places = " and ".join(f"{place} is {user_id!r}" for place, user_id in named.items())
        raise BadRequest(f"This run names more than one user_id: {places}. Name one user.")
    return next(iter(named.values()), None)


def _check_request(settings: Mapping[str, Any], server: _compat.ServerRun) -> None:
    if settings.get("claw_source") is not None:
        raise BadRequest(
            "On LangGraph Server a run may not set claw_source, as any client could. "
            "The application can use message_source(...) in its graph's factory."
        )
    if server.forged_key:
        raise BadRequest(
            f"Only the server may set {server.forged_key}, so the run was refused. Leave it out."
        )
