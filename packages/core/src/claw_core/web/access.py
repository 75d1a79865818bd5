"""What one viewer may see and do. The pages and the JSON API reach the supervisor only through this."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from starlette.exceptions import HTTPException

from claw_core import Approval, Decision, Grant, Limit, LimitUsage, Supervisor, TracedSession
from claw_core.errors import ClawError, NotFound
from claw_core.serialization import TOO_DEEP, is_too_deep, sendable
from claw_core.web.viewer import Viewer

LONGEST_NOTE = 2_000
MOST_IDS = 500

_ID = re.compile(r"[A-Za-z0-9_-]{1,100}")


@dataclass(frozen=True, slots=True)
class RecordPage:
    session: TracedSession
    records: list[dict[str, Any]]
    #: Pass it as `after` for the next page. None on the last.
    next: int | None


class ViewerAccess:
    """The supervisor, narrowed to a viewer. Every method blocks on the store.

    Args:
        chosen_user: The one user whose lists an administrator has asked for.
    """

    def __init__(self, supervisor: Supervisor, viewer: Viewer, chosen_user: str | None) -> None:
        if not viewer.is_admin and chosen_user not in (None, viewer.user_id):
            raise HTTPException(403, "Only an administrator can look at another user.")
        self._supervisor = supervisor
        self._viewer = viewer
        #: Whose things exist for this viewer, and whose are listed. None means everyone's.
        self._owner = None if viewer.is_admin else viewer.user_id
        self._listed = self._owner or chosen_user

    def approvals(self, state: str | None, limit: int, after: str | None = None) -> list[Approval]:
        return self._supervisor.list_approvals(self._listed, state=state, limit=limit, after=after)

    def approval(self, approval_id: str) -> Approval:
        return self._supervisor.approval(_checked_id(approval_id), self._owner)

    def like_calls(self, approval: Approval) -> list[Approval]:
        return [like for like in self._supervisor.like_calls(approval) if self._may_see(like.user_id)]

    def approve(
        self, ids: Sequence[str], arguments: dict[str, Any] | None, remember: str | float | None
    ) -> list[Approval]:
        if arguments is not None and is_too_deep(arguments):
            raise ClawError(TOO_DEEP)
        return self._answer(ids, Decision(True, "", arguments, remember, self._viewer.user_id))

    def reject(self, ids: Sequence[str], note: str) -> list[Approval]:
        if len(note) > LONGEST_NOTE:
            raise ClawError(f"A note may have {LONGEST_NOTE:,} characters, and this has {len(note):,}.")
        return self._answer(ids, Decision(False, sendable(note.strip()), by=self._viewer.user_id))

    def _answer(self, ids: Sequence[str], decision: Decision) -> list[Approval]:
        if not 0 < len(ids) <= MOST_IDS:
            raise ClawError(f"Choose from 1 to {MOST_IDS} calls to answer.")
        unique = [_checked_id(approval_id) for approval_id in dict.fromkeys(ids)]
        return self._supervisor.answer(unique, decision, user_id=self._owner)

    def sessions(self, limit: int, after: str | None) -> list[TracedSession]:
        return self._supervisor.sessions(self._listed, limit=limit, after=after)

    def session(self, key: str) -> TracedSession:
        session = self._supervisor.trace.session(_checked_id(key))
        if session is None or not self._may_see(session.user_id):
            raise NotFound("There is no such session.")
        return session

    def records(self, session: TracedSession, limit: int, after: int) -> RecordPage:
        records = self._supervisor.trace.records(session.key, after=after, limit=limit + 1)
        # A run that changed its user has left both users' records in one chain.
        own = [record for record in records[:limit] if self._may_see(record["user"])]
        return RecordPage(session, own, records[limit - 1]["number"] if len(records) > limit else None)

    def grants(self, limit: int, after: str | None) -> list[Grant]:
        return self._supervisor.grants(self._listed, limit=limit, after=after)

    def revoke_grant(self, grant_id: str) -> None:
        self._supervisor.revoke_grant(_checked_id(grant_id), user_id=self._owner)

    @property
    def limited_user(self) -> str:
        """The user whose use of the limits is shown, since limits count for each user apart."""
        return self._listed or self._viewer.user_id

    def usage(self) -> list[LimitUsage]:
        return self._supervisor.usage(self.limited_user)

    def other_limits(self) -> list[Limit]:
        """Give an administrator the limits that hold only for other users."""
        if self._listed:
            return []
        own = [usage.limit for usage in self.usage()]
        return [limit for limit in self._supervisor.limits if limit not in own]

    def _may_see(self, user_id: str | None) -> bool:
        return self._owner is None or user_id == self._owner


def _checked_id(text: str) -> str:
    """Keep what cannot be an id from the store, which may refuse its characters or its length."""
    if not _ID.fullmatch(text):
        raise NotFound("There is nothing with that id.")
    return text
