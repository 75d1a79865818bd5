"""A turn that is one of several at the same job, and must not repeat what an earlier one wrote."""

from dataclasses import dataclass, field, replace

from claw_core.errors import StoreError
from claw_core.serialization import digest, encodable
from claw_core.store import KEPT_FOR
from claw_core.supervision.policy.peers import Peer
from claw_core.supervision.risk import assess
from claw_core.supervision.supervisor import Supervisor
from claw_core.tool import Tier, ToolCall

_FIRST_WRITER = "first"


@dataclass(frozen=True)
class TeamPeer(Peer):
    #: Its store keeps the job's writes.
    supervisor: Supervisor = field(kw_only=True)
    #: The same for a task's turns, a step's attempts, or a roundtable's speeches. Empty for a lone turn.
    job: str = ""
    #: The work is being done again, so any write may be an earlier one in other words.
    is_retry: bool = False

    def doubt(self, call: ToolCall) -> str:
        repeat = self._doubt_of_repeat(call) if self.job else ""
        return super().doubt(call) or repeat

    def _doubt_of_repeat(self, call: ToolCall) -> str:
        call = replace(call, arguments=encodable(call.arguments))
        if (self.supervisor.policy.tier_of(call) or assess(call).tier) is Tier.READ_ONLY:
            return ""
        try:
            is_first_writer = self._is_first_to(_FIRST_WRITER)
            if not self._is_first_to(digest(call.provider_name or call.name, dict(call.arguments))):
                return "An earlier turn at this work made the same call."
        except StoreError as error:
            return f"It may repeat a write from an earlier turn at this work. {error}"
        if self.is_retry and not is_first_writer:
            return "An earlier attempt at this task has sent or changed something, and this may repeat it."
        return ""

    def _is_first_to(self, write: str) -> bool:
        """A call counts once it is proposed, so one that a person rejected does not run in a later turn."""
        store, group = self.supervisor.store, f"job-writes:{self.job}"
        return store.add(group, write, self.key, KEPT_FOR) or store.get(group, write) == self.key
