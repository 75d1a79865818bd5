"""What the chat commands and the `claw` command both say of approvals."""

from collections.abc import Sequence

from claw_core.supervision.gate.approval import Approval


def remember_offer(group: Sequence[Approval]) -> str:
    """Completes "Add ...". It is empty if the calls cannot all be remembered in one way."""
    options = [
        option
        for option in group[0].remember_options
        if all(option in approval.remember_options for approval in group)
    ]
    scopes = "; ".join(dict.fromkeys(approval.grant_scope for approval in group))
    return f"{' or '.join(options)} to go on allowing {scopes}" if options else ""


def untold_origins(approval: Approval) -> list[str]:
    """A sentence for each value in doubt whose source the reasons do not give already."""
    return [
        f"{origin['value']}, in {origin['argument']}, comes from {origin['source']}."
        for origin in approval.origins
        if not any(origin["value"] in reason and origin["source"] in reason for reason in approval.reasons)
    ]


def after_approving(approvals: Sequence[Approval], *, was_to_remember: bool) -> str:
    """What happens next."""
    subject = "It runs" if len(approvals) == 1 else "Each runs"
    if any(approval.is_paused for approval in approvals):
        sentence = f"{subject} when the application resumes its run."
    else:
        sentence = f"{subject} when the agent makes it again."
    if not was_to_remember:
        return sentence
    once = [approval.id for approval in approvals if not approval.remember_options]
    if once:
        return f"{sentence} The answer to {', '.join(once)} cannot be remembered, and holds only once."
    return f"{sentence} The answer is remembered."
