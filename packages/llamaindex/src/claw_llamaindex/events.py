"""The event that asks about a call, and the events that answer it."""

from collections.abc import Iterable, Mapping
from typing import Any

from pydantic import Field
from workflows.events import HumanResponseEvent, InputRequiredEvent

from claw_core import ClawError, Decision
from claw_core.adapter import Question

_WAKE_KEY = "claw_answered_in_store"
_YES = ("yes", "y", "approve", "true")
_NO = ("no", "n", "reject", "false", "none", "")


class ApprovalRequiredEvent(InputRequiredEvent):
    """A call waits for a person. Send one of the three answers with `handler.ctx.send_event`.

    Attributes:
        prefix: The whole question, for a terminal.
        approval_id: The id of the call's approval.
        tool_call_id: The model's id for the call.
        name: The tool's name.
        args: The call's arguments.
        description: Why the call asks.
        summary: The call in one line, in the user's terms.
        session_id: Names the conversation, as in a notice. Keep the run under it, to `resume` it later.
        group: The same for like calls of one step, which a person can answer together.
        remember_options: Which of "conversation" and "always" to offer.
        grant_scope: What remembering the approval would allow.
        consent_links: If the call waits for its user to connect an account, each link's "url" and what it "covers".
    """

    prefix: str
    approval_id: str
    tool_call_id: str | None
    name: str
    args: dict[str, Any]
    description: str
    # An event that version 0.1 serialized has none of these.
    summary: str = ""
    session_id: str = ""
    group: str = ""
    remember_options: list[str] = Field(default_factory=list)
    grant_scope: str = ""
    consent_links: list[dict[str, str]] = Field(default_factory=list)

    def approve(
        self, *, remember: str | float | None = None, by: str | None = None, approval_ids: Iterable[str] = ()
    ) -> HumanResponseEvent:
        """Give the answer that lets the call run.

        Args:
            remember: For how long such calls need not ask again: "conversation", "always" or a number of seconds.
            by: Who answered, for the record.
            approval_ids: Other calls of its `group` that the person saw, and that get the same answer.
        """
        return self._answer(response="yes", remember=remember, by=by, approval_ids=list(approval_ids))

    def reject(
        self, message: str = "", *, by: str | None = None, approval_ids: Iterable[str] = ()
    ) -> HumanResponseEvent:
        """Give the answer that stops the call.

        Args:
            message: What the model is told of the reason.
            by: Who answered, for the record.
            approval_ids: Other calls of its `group` that the person saw, and that get the same answer.
        """
        return self._answer(response="no", message=message, by=by, approval_ids=list(approval_ids))

    def edit(self, arguments: Mapping[str, Any], *, by: str | None = None) -> HumanResponseEvent:
        """Give the answer that lets the call run with other arguments.

        Args:
            arguments: All the arguments, in place of the model's.
            by: Who answered, for the record.
        """
        return self._answer(response="yes", args=dict(arguments), by=by)

    def _answer(self, **fields: Any) -> HumanResponseEvent:
        reply = HumanResponseEvent(**fields | {"approval_id": self.approval_id})
        _decision(reply)  # A mistake is raised here, where the application can see it.
        return reply


def request_for(question: Question) -> ApprovalRequiredEvent:
    approval, arguments = question.approval, dict(question.call.arguments)
    reasons = " ".join(approval.reasons)
    links = "".join(f"{link['url']}\n" for link in approval.consent_links)
    question_text = f"\n{links}Have you connected it? " if links else f" Run it with {arguments!r}? "
    return ApprovalRequiredEvent(
        prefix=f"{approval.title}\n{reasons}{question_text}",
        tool_call_id=question.call.id,
        session_id=approval.session_id,
        **question.details,
    )


def wake_event(approval_id: str) -> HumanResponseEvent:
    """Ends a pause without answering it, so that the call goes by what the store has."""
    fields: dict[str, Any] = {"approval_id": approval_id, _WAKE_KEY: True}
    return HumanResponseEvent(**fields)


def decision_in(reply: HumanResponseEvent) -> Decision | None:
    """None if the event only wakes the call."""
    if reply.get(_WAKE_KEY):
        return None
    try:
        return _decision(reply)
    except ClawError as error:  # The event was made by hand.
        return Decision.reject(f"their answer could not be read. {error}")


def _decision(reply: HumanResponseEvent) -> Decision:
    """Anything but a plain yes rejects."""
    response, by = str(reply.get("response")).strip(), reply.get("by")
    if response.lower() not in _YES:
        return Decision(False, reply.get("message") or ("" if response.lower() in _NO else response), by=by)
    return Decision(True, arguments=reply.get("args"), remember=reply.get("remember"), by=by)
