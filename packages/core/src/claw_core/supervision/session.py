"""One user's conversation, as the supervisor knows it."""

from dataclasses import replace
from typing import TYPE_CHECKING
from uuid import uuid4

from claw_core.supervision.claims import KEPT_FOR, is_in_doubt
from claw_core.supervision.risk.tools import tool_tier
from claw_core.supervision.verdict import Action, Verdict
from claw_core.tool import Tier, ToolCall, digest
from claw_core.words import words

if TYPE_CHECKING:
    from claw_core.supervision.supervisor import Supervisor

_WHY_ASK = {
    Tier.HIGH_IMPACT: "can spend, book, deploy, grant access or run code",
    Tier.DESTRUCTIVE: "can delete or overwrite",
}


class Session:
    def __init__(self, supervisor: "Supervisor", session_id: str, user_id: str | None) -> None:
        self.supervisor = supervisor
        self.id = session_id
        self.user_id = user_id
        self._key = digest(user_id, session_id)

    @property
    def turn(self) -> str:
        """Names the user's latest message. Empty if claw has seen none."""
        return str(self.supervisor.store.get("turns", self._key) or "")

    def message(self, text: str, source: str = "user", *, id: str | None = None) -> None:
        """Note a message on its way to the model. One from the user starts a turn."""
        if source == "user":
            self.supervisor.store.put("turns", self._key, id or uuid4().hex, KEPT_FOR)

    def review(self, call: ToolCall) -> Verdict:
        call = replace(call, user_id=call.user_id or self.user_id)
        tier = call.tier or tool_tier(words(call.name))
        reasons = []
        if tier in _WHY_ASK:
            reasons.append(f"{call.provider_name or call.name} is {tier}: it {_WHY_ASK[tier]}.")
        if tier > Tier.READ_ONLY and is_in_doubt(self.supervisor.store, self.id, call):
            reasons.append("The same write was sent before, and may already have been carried out.")
        asks = reasons and self.supervisor.mode == "enforce"
        return Verdict(Action.ASK if asks else Action.ALLOW, tier, tuple(reasons))
