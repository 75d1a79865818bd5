"""The policy under which calls run."""

import functools
import os
from collections.abc import Awaitable, Callable, Mapping
from typing import Any, Self

from claw_core import config
from claw_core.auth.identity import agreed_user
from claw_core.errors import ClawError
from claw_core.store import open_store
from claw_core.supervision.approvals import Approval, Approvals
from claw_core.supervision.session import Session
from claw_core.supervision.verdict import Decision, Verdict
from claw_core.tool import ToolCall

Approver = Callable[[ToolCall, Verdict], bool | Decision | Awaitable[bool | Decision]]

_MODES = ("off", "log", "advise", "enforce")


class Supervisor:
    """Judges calls. It holds policy only: what it learns and decides lives in its store."""

    def __init__(
        self,
        mode: str = "enforce",
        store: str | os.PathLike[str] | None = None,
        approver: Approver | None = None,
    ) -> None:
        self.mode = str(mode).strip().lower()
        if self.mode not in _MODES:
            raise ClawError(f"mode must be one of {', '.join(_MODES)}, not {mode!r}.")
        if approver is not None and not callable(approver):
            raise ClawError("approver must be a function that takes the call and the verdict.")
        self.approver = approver
        self.store = open_store(config.store_location() if store is None else store)
        self.approvals = Approvals(self.store)

    def __repr__(self) -> str:
        return f"Supervisor(mode={self.mode!r})"

    def __deepcopy__(self, memo: object) -> Self:
        return self  # Frameworks copy their configuration, and a copy would be another supervisor.

    def session(self, id: str, user_id: str | None = None) -> Session:
        """A session of the user named here or by `acting_as`. Two users' sessions share nothing."""
        return Session(self, str(id), agreed_user(user_id))

    def pending(self, user_id: str | None = None) -> list[Approval]:
        """The calls that wait for an answer, oldest first."""
        return [approval for approval in self.approvals.pending() if user_id in (None, approval.user_id)]

    def approve(self, approval_id: str, *, arguments: Mapping[str, Any] | None = None) -> None:
        """Let a held call run once, when its user makes it again. `arguments` replace the model's."""
        self.approvals.decide(approval_id, Decision(True, arguments=arguments))

    def reject(self, approval_id: str, message: str = "") -> None:
        self.approvals.decide(approval_id, Decision.reject(message))


def given_or_default(supervisor: Supervisor | None) -> Supervisor:
    if not isinstance(supervisor, Supervisor | None):
        raise ClawError(f"supervisor must be a Supervisor, not {type(supervisor).__name__}.")
    return supervisor or _supervisor_at(config.store_location())


@functools.cache
def _supervisor_at(location: str) -> Supervisor:
    return Supervisor(store=location)
