"""Pausing a run until its user connects an account. The wait is an approval, which consent itself answers."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from claw_core.auth.consent import Consents
from claw_core.outcome import ConsentLink, Denied
from claw_core.sans_io import Operation
from claw_core.serialization import digest
from claw_core.supervision.gate.approval import Approval
from claw_core.supervision.gate.approval_flow import ApprovalFlow, rejected
from claw_core.supervision.gate.approvals import Approvals
from claw_core.supervision.gate.asking import new_approval
from claw_core.supervision.gate.gate import Gate
from claw_core.supervision.gate.pause import Pause
from claw_core.supervision.verdict import Action, Verdict
from claw_core.tool import Tier, ToolCall
from claw_core.toolbox import consent_watch


@dataclass(frozen=True, slots=True)
class ConsentPause:
    """One call's wait for consent. `call` has its checked arguments."""

    gate: Gate
    pause: Pause
    call: ToolCall
    toolkit: str
    consents: Consents

    def take_answer(self) -> Operation[Denied | None]:
        """End the wait on which the run was paused, if any. Only the vendor knows whether the user has consented."""
        approval = self._approvals.of_call(self.gate.log.id, self._key)
        if approval is None:
            return None
        links = [ConsentLink(link["url"], link["covers"], link["id"]) for link in approval.consent_links]
        # A link that was used or has ended leads back to the call, which then runs or gets a new one.
        if approval.state == "pending" and (yield from self.consents.poll(links, 0)) != "pending":
            self._approvals.withdraw_if_pending(approval)
            approval = self._approvals.get(approval.id) or approval
        yield from self._put_to_user(approval, links)
        return self._finish(approval.id)

    def wait(self, links: Sequence[ConsentLink], tier: Tier) -> Operation[Denied | bool]:
        """Raises the framework's signal for a pause, or else says whether to try the call again."""
        approval = self._approvals.open(self._new_approval(links, tier), self._key)
        yield from self._put_to_user(approval, links)
        if self._approvals.withdraw_if_pending(approval):  # This run cannot pause.
            return False
        return self._finish(approval.id) or True

    @property
    def _approvals(self) -> Approvals:
        return self.gate.guardrails.approvals

    @property
    def _key(self) -> ToolCall:
        """The wait is filed apart from the call's own approval, so that it can never pass for one."""
        return replace(self.call, origin=f"consent at {self.call.origin}")

    def _put_to_user(self, approval: Approval, links: Sequence[ConsentLink]) -> Operation[None]:
        try:
            yield from ApprovalFlow(self.gate, self.call, "", is_editable=False).put_to(self.pause, approval)
        except Exception:  # The run stops here.
            consent_watch.watch_links(self._approvals, self.consents, links, approval.id)
            raise

    def _finish(self, approval_id: str) -> Denied | None:
        approval = self._approvals.get(approval_id)
        if approval and approval.state == "rejected":
            return rejected(approval)
        if approval and approval.state == "approved":
            self._approvals.use(approval, "")
        return None

    def _new_approval(self, links: Sequence[ConsentLink], tier: Tier) -> Approval:
        reason = f"It will go on once you have connected {self.toolkit}."
        approval = new_approval(self.gate, self.call, Verdict(Action.ASK, tier, (reason,)), is_editable=False)
        return replace(
            approval,
            summary=f"Connect {self.toolkit} for this call: {approval.summary}",
            group=digest(approval.session_key, self.call.step, list(links)),
            consent_toolkit=self.toolkit,
            consent_links=[{"url": link.url, "covers": link.covers, "id": link.consent_id} for link in links],
        )
