"""Whose calls a toolbox makes."""

import logging
from collections.abc import Callable, Mapping

from claw_core.auth.identity import agreed_user, checked_user, required_user
from claw_core.errors import ClawError
from claw_core.providers.base import Provider
from claw_core.store import DAY
from claw_core.supervision.session.session import Session
from claw_core.supervision.supervisor import Supervisor, open_gate

logger = logging.getLogger("claw")

_SESSION_USER_LIFE = 365 * DAY


class Users:
    """Decides whose call it is. All who name a user must agree, or `ClawError` is raised.

    Args:
        fixed: The user at each provider, or None where each call names its own.
        supervisor: A function that gives the supervisor whose store keeps the users of chat sessions.
        from_session: Whether people name themselves with `/claw whoami`.
    """

    def __init__(
        self,
        fixed: Mapping[Provider, str | None],
        supervisor: Callable[[], Supervisor],
        *,
        from_session: bool,
    ) -> None:
        self._supervisor = supervisor
        self.from_session = from_session
        self.fix(fixed)

    def fix(self, fixed: Mapping[Provider, str | None]) -> None:
        """Set the users that every call is made as.

        Args:
            fixed: The user at each provider, or None where each call names its own.
        """
        self._fixed = {
            provider: None if user is None else checked_user(user) for provider, user in fixed.items()
        }
        if self.from_session and any(self._fixed.values()):
            raise ClawError('A Toolbox takes user_id or user_from="session", not both.')

    def fixed(self, provider: Provider) -> str | None:
        """Give the user of every call at a provider, or None if each call names its own.

        Args:
            provider: One of the toolbox's providers.
        """
        return self._fixed[provider]

    def named(self, provider: Provider, user_id: str | None) -> str | None:
        """Give the user at a provider, or None if nobody names one.

        Args:
            provider: One of the toolbox's providers.
            user_id: The user that the call names, if any.
        """
        return agreed_user(self._fixed[provider], user_id)

    def required(self, provider: Provider, user_id: str | None) -> str:
        """Give the user at a provider, and raise `ClawError` if nobody names one.

        Args:
            provider: One of the toolbox's providers.
            user_id: The user that the call names, if any.
        """
        return required_user(self._fixed[provider], user_id)

    def check(self, user_id: str | None) -> None:
        """Raise `ClawError` if no provider would have a user, so that nothing is fetched in vain.

        Args:
            user_id: The user that the call names, if any.
        """
        if not self._at_any_provider(user_id):
            required_user(None)

    def sole(self, user_id: str | None) -> str | None:
        """Give the user if it is the same at every provider that has one, and otherwise None.

        Args:
            user_id: The user that the call names, if any.
        """
        users = self._at_any_provider(user_id)
        return users.pop() if len(users) == 1 else None

    def _at_any_provider(self, user_id: str | None) -> set[str | None]:
        return {self.named(provider, user_id) for provider in self._fixed} - {None}

    def of_session(self, session_id: str) -> str | None:
        """Give the user that `/claw whoami` set for a session, or None if it set none.

        Args:
            session_id: The id of the chat session.
        """
        if not (self.from_session and session_id):
            return None
        user: str | None = self._supervisor().store.get("session-users", session_id)
        return user

    def set_for_session(self, session_id: str, user_id: str, *, force: bool) -> None:
        """Set the user of a chat session.

        Args:
            session_id: The id of the chat session.
            user_id: The new user.
            force: Whether to replace another user. That is logged, and clears what the session knows.
        """
        if not self.from_session:
            raise ClawError("The application sets the user here, so it cannot be changed from the chat.")
        supervisor = self._supervisor()
        user_id = checked_user(user_id)
        if supervisor.store.add("session-users", session_id, user_id, _SESSION_USER_LIFE):
            return
        if (before := self.of_session(session_id)) == user_id:
            return
        if not force:
            raise ClawError(
                f"This session is {before}'s. Add --force to change its user; the change is logged."
            )
        logger.warning("The user of session %r was changed from %r to %r.", session_id, before, user_id)
        for owner in (None, before):  # What the first user said gives the second no authority.
            gate = open_gate(supervisor, session_id, owner)
            if owner:
                gate.log.trace("identity", {"reasons": [f"The user was changed to {user_id}."]})
            Session(gate).end()
        supervisor.store.put("session-users", session_id, user_id, _SESSION_USER_LIFE)
