"""Approvals that are remembered, so that the same question is not asked again."""

import logging
import time
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from claw_core.errors import ClawError, NotFound
from claw_core.serialization import digest
from claw_core.store import DAY, KEPT_FOR, Store
from claw_core.store.index import GRANTS, IndexQuery, position
from claw_core.supervision.gate.approval import Approval
from claw_core.supervision.gate.coverage import CallScope, Coverage
from claw_core.supervision.policy.peers import Peer
from claw_core.supervision.verdict import Doubt
from claw_core.tool import Tier, ToolCall

logger = logging.getLogger("claw")

#: A store keeps nothing without an end.
_ALWAYS = 100 * 365 * DAY


@dataclass(frozen=True, slots=True)
class Grant:
    """A remembered approval. It lifts only the reasons that its approval had, for that tool and those destinations.

    Attributes:
        id: The id that `Supervisor.revoke_grant` takes.
        user_id: The user whose calls it covers.
        tool: The tool's name, as the model knows it.
        description: What it allows, such as "Gmail.SendEmail to bob@example.com".
        session_id: The conversation in which it holds, or None if it holds in all.
        created: When it was given, in seconds since 1970.
        expires: When it ends, or None if it lasts until it is revoked.
        granted_by: Who gave it, if their answer said so.
        approval_id: The approval that it remembers.
    """

    id: str
    user_id: str | None
    tool: str
    description: str
    session_id: str | None
    created: float
    expires: float | None
    granted_by: str | None
    approval_id: str

    @property
    def cursor(self) -> str:
        """Pass it as `after` to list the grants that follow this one."""
        return position(self.created, self.id)


class Grants:
    """Each grant is stored twice: in the list that people see, and where a review looks it up."""

    def __init__(self, store: Store) -> None:
        self._store = store

    def add(self, approval: Approval, remember: str | float) -> None:
        if approval._coverage is None:
            logger.warning("The approval %s holds only once, as no grant can lift its reasons.", approval.id)
            return
        is_for_conversation = remember == "conversation"
        holder = _of_session(approval.session_key) if is_for_conversation else _of_user(approval.user_id)
        if isinstance(remember, str):
            lifetime: float = KEPT_FOR if is_for_conversation else _ALWAYS
        else:
            lifetime = remember
        now = time.time()
        record: dict[str, Any] = {
            # Like calls that are approved together make one grant.
            "id": f"gr_{digest(holder, remember, approval._coverage)[:16]}",
            "user_id": approval.user_id,
            "tool": approval.tool,
            "description": approval.grant_scope,
            "session_id": approval.session_id if is_for_conversation else None,
            "created": now,
            "expires": None if remember == "always" else now + lifetime,
            "granted_by": approval.answered_by,
            "approval_id": approval.id,
            "holder": holder,
        }
        # In this order, a crash between the two leaves no grant in force that cannot be seen and revoked.
        self._store.put(GRANTS, record["id"], record, lifetime)
        self._store.put(holder, record["id"], {**approval._coverage, "approval_id": approval.id}, lifetime)

    def page(self, query: IndexQuery) -> list[Grant]:
        records = self._store.page(GRANTS, query).values()
        return [Grant(**{name: record[name] for name in Grant.__slots__}) for record in records]

    def revoke(self, grant_id: str, user_id: str | None = None) -> None:
        record = self._store.get(GRANTS, grant_id) if grant_id.isascii() and grant_id.isidentifier() else None
        if not record or user_id not in (None, record["user_id"]):
            raise NotFound(f"There is no grant {grant_id!r}. See `claw grants list`.")
        self._delete(record["holder"], grant_id)

    def revoke_from(self, approval: Approval) -> None:
        """The person has changed their answer, so what they asked to have remembered goes too."""
        for holder in _holders(approval.session_key, approval.user_id):
            for grant_id, grant in self._store.items(holder).items():
                if grant["approval_id"] == approval.id:
                    self._delete(holder, grant_id)

    def end_conversation(self, session_key: str) -> None:
        for grant_id in self._store.items(_of_session(session_key)):
            self._delete(_of_session(session_key), grant_id)

    def lift(
        self, doubts: Sequence[Doubt], call: ToolCall, tier: Tier, session_key: str, peer: Peer | None
    ) -> tuple[list[Doubt], list[str]]:
        """The doubts that stand, and the ids of the grants that lifted the others."""
        grants: dict[str, Coverage] = {}
        for holder in _holders(session_key, call.user_id):
            grants |= self._store.items(holder)
        if not grants:
            return list(doubts), []
        scope = CallScope.of(call, tier, peer)
        lifting = [scope.lifting(doubt, grants) for doubt in doubts]
        standing = [doubt for doubt, ids in zip(doubts, lifting, strict=True) if not ids]
        return standing, sorted(set().union(*lifting))

    def _delete(self, holder: str, grant_id: str) -> None:
        self._store.delete(holder, grant_id)
        self._store.delete(GRANTS, grant_id)


def check_can_remember(approval: Approval, remember: str | float | None) -> None:
    if remember == "conversation" and not approval.session_id:
        raise ClawError(
            f"The call of {approval.id} was made outside any conversation, so it cannot be remembered for one. "
            'Remember it "always" or for some seconds.'
        )
    if remember not in (None, "conversation") and not approval.user_id:
        raise ClawError(
            f"The run of {approval.id} named no user, so it can be remembered only for its conversation. "
            "Name one with acting_as(...) or the run's user_id."
        )


def _holders(session_key: str, user_id: str | None) -> list[str]:
    return [_of_session(session_key), *([_of_user(user_id)] if user_id else [])]


def _of_session(session_key: str) -> str:
    return f"grants-in:{session_key}"


def _of_user(user_id: str | None) -> str:
    return f"grants-of:{digest(user_id)}"
